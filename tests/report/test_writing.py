import hashlib
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pypdfium2 as pdfium
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score, roc_auc_score

import ntk_core
from ntk_core.decisions.decision import decide
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.validation import labelled_rows
from ntk_core.evaluation.stability import Agreement, ColumnStability, Stability, model_state
from ntk_core.report.brief import SECTIONS
from ntk_core.report.decision_page import decision_pdf
from ntk_core.report.fonts import MissingFontWarning
from ntk_core.report.sections.record import data_hash

PURPOSE = "Screen *new* loans: $5 <b>each</b> #emph[x]."


def all_rows(fitted):
    return pd.concat([fitted.X, fitted.X_new]), pd.concat([fitted.y, fitted.y_new])


def stability_of(model):
    column = ColumnStability("amount", 0.1, 0.08, 0.1, 0.12, 4, 4, 10, 0.9)
    agreement = Agreement("a new seed", 4, 0.95, 0.9)
    return Stability(True, 4, (column,), (agreement,), "Refitted four times.", model_state(model))


def auc_text(model, X, y):
    return f"{roc_auc_score(y == model.classes_[1], model.predict_proba(X)[:, 1]):.3f}"


@pytest.fixture
def report(tmp_path, pdf_text):
    def write(model, X, y, **options):
        ntk_core.write_report(model, X, y, tmp_path / "report.pdf", **options)
        return pdf_text(tmp_path / "report.pdf")

    return write


@pytest.fixture(scope="module")
def edited(binary):
    """The two-class model after one merge, with a cut-off from costs."""
    merge = ntk_core.interpret(binary.model, binary.X, binary.y).merges.head(1)
    return ntk_core.merge_nodes(binary.model, merge).with_cutoff(Cutoff(0, 1 / 6, (5, 1)))


@pytest.fixture(scope="module")
def full(binary, edited, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "full.pdf"
    options = {"purpose": PURPOSE, "stability": stability_of(edited), "rows": [3]}
    ntk_core.write_report(ntk_core.ModelReport(edited, *all_rows(binary)), path, **options)
    return path


def test_every_section_is_there_in_order_and_nothing_overlaps(full, pdf_clashes):
    titles = [mark.get_title() for mark in pdfium.PdfDocument(full).get_toc() if mark.level == 0]
    assert titles == [f"{n} {title}" for n, title in enumerate(SECTIONS.values(), 1)]
    assert not pdf_clashes(full)


def test_training_rows_in_the_table_feed_the_baselines_and_not_the_scores(
    full, binary, edited, pdf_text
):
    text = pdf_text(full)
    assert f"AUC is {auc_text(edited, binary.X_new, binary.y_new)} " in text
    assert "200 held-out rows" in text and "600 training rows are kept out" in text
    assert "Logistic regression" in text and "Precedents" in text


def test_the_authors_words_and_edits_are_on_record(full, edited, pdf_text, tmp_path):
    text = pdf_text(full)
    ntk_core.save(edited, tmp_path / "m.ntk")
    assert hashlib.sha256((tmp_path / "m.ntk").read_bytes()).hexdigest() in text
    for words in (PURPOSE, "16.7% or more", "Merges applied", "Merges suggested", "By sex"):
        assert words in text
    assert "Refitted four times." in text and "when this was checked" not in text


def test_each_tree_that_matters_has_its_panels(full, binary, edited, pdf_text):
    text, result = pdf_text(full), ntk_core.interpret(edited, binary.X, binary.y)
    assert result.leading_trees
    for tree in result.leading_trees:
        assert [words for words in result.reading(tree).sentences if words not in text] == []


def test_a_chosen_training_row_is_marked_as_one(full, pdf_pages):
    (page,) = (page for page in pdf_pages(full)[1:] if "Row 4: chosen" in page)
    assert "trained on this row" in page


def test_training_rows_alone_are_never_called_held_out(report, binary):
    text = report(binary.model, binary.X, binary.y, sections=list(SECTIONS)[:-1])
    assert f"AUC is {auc_text(binary.model, binary.X, binary.y)} " in text
    assert "600 training rows. The model has seen them" in text
    assert "held-out" not in text and "Logistic regression" not in text


def test_a_few_training_rows_give_no_baselines_or_precedents(report, binary):
    X, y = (part[590:] for part in all_rows(binary))
    text = report(binary.model, X, y, sections=["performance", "decisions"])
    assert "200 held-out rows" in text and "10 training rows are kept out" in text
    assert "There are no baselines" in text and "Precedents" not in text


def test_rule_agreement_is_shown_whatever_is_picked_where_rules_restate(report, binary, networks):
    assert "agreement" not in report(binary.model, binary.X_new, binary.y_new)
    text = report(networks.model, binary.X_new, binary.y_new, sections="sign-off")
    agreement = ntk_core.interpret(networks.model, binary.X_new, binary.y_new).rule_agreement
    assert f"Rule agreement {agreement:.1%}" in text
    assert "1 Sign-off" in text and "Summary" not in text


def test_stability_of_an_earlier_model_is_marked(report, binary, edited):
    options = {"sections": ["stability"], "stability": stability_of(binary.model)}
    assert "when this was checked" in report(edited, binary.X_new, binary.y_new, **options)


@pytest.mark.parametrize("name", ["multiclass", "regression", "scorecard", "networks", "treeless"])
def test_every_kind_of_model_gets_a_whole_report(name, request, report, pdf_clashes, tmp_path):
    fitted = request.getfixturevalue(name)
    text = report(fitted.model, *all_rows(fitted))
    assert ("The model found nothing" in text) == (name == "treeless")
    assert not {"nan", "None", "inf"} & set(text.replace("%", " ").split())
    assert not pdf_clashes(tmp_path / "report.pdf")
    if name == "regression":
        assert f"R² is {r2_score(fitted.y_new, fitted.model.predict(fitted.X_new)):.3f} " in text


def test_an_ensemble_says_how_few_of_its_trees_are_drawn(report, ensemble):
    text = report(ensemble.model, ensemble.X_new[:40], ensemble.y_new[:40], sections=["trees"])
    assert "The first 4 are drawn below" in text and "too many to print" in text


def test_one_new_row_given_as_an_array_is_enough(report, binary):
    text = report(binary.model, binary.X_new[:1].to_numpy(), list(binary.y_new[:1]))
    assert "from 1 held-out row," in text


def test_a_missing_font_is_a_warning(report, binary, no_system_fonts):
    with pytest.warns(MissingFontWarning, match="Noto Sans CJK"):
        report(binary.model, binary.X_new, binary.y_new, title="地区", sections=["purpose"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sections": ["tree"]}, 'no section "tree"'),
        ({"sections": []}, "at least one section"),
        ({"sections": ["groups"], "groups": ["Sexe"]}, "Sexe"),
        ({"sections": ["decisions"], "rows": [5000]}, "Row 5001 is not in the table"),
    ],
)
def test_a_bad_request_leaves_the_old_file_alone(options, message, binary, tmp_path):
    (path := tmp_path / "report.pdf").write_bytes(b"old")
    with pytest.raises(ntk_core.InputError, match=message):
        ntk_core.write_report(binary.model, binary.X_new, binary.y_new, path, **options)
    assert path.read_bytes() == b"old"


def test_another_kind_of_model_is_refused(binary, tmp_path):
    with pytest.raises(ntk_core.InputError, match="Ridge"):
        ntk_core.write_report(Ridge(), binary.X, binary.y, tmp_path / "report.pdf")


def test_the_data_hash_follows_the_values_and_not_the_format(binary):
    model, X, y = binary[:3]
    reread = ntk_core.read_table(X.to_csv(index=False, sep=";").encode()).frame
    assert data_hash(model, labelled_rows(model, reread.iloc[:, ::-1], y)) == data_hash(
        model, labelled_rows(model, X, y)
    )
    changed = X.assign(age=X["age"] + (np.arange(len(X)) == 7))
    hashes = {
        data_hash(model, labelled_rows(model, *rows))
        for rows in ((X, y), (changed, y), (X, y[::-1]))
    }
    assert len(hashes) == 3


def test_the_seed_on_record_is_the_one_that_was_given(report, binary):
    model = copy(binary.model).set_params(random_state=41, depth=2)
    text = report(model, binary.X_new, binary.y_new, sections=["record"])
    assert "Seed 41" in text and "preset = readable, depth = 2 " in text


@pytest.mark.parametrize(
    "name", ["binary_trees", "multiclass_trees", "regression_trees", "treeless"]
)
def test_a_decision_is_one_page_with_the_models_numbers(name, request, pdf_pages, pdf_clashes):
    fitted = request.getfixturevalue(name)
    row = fitted.X_new[:1].assign(purpose="<b>boat</b>", age=140)
    decision = decide(fitted.model, row)
    content = decision_pdf(fitted.model, decision).content
    (page,) = pdf_pages(content)
    reasons = [r.sentence for group in decision.main_reasons.values() for r in group]
    for words in (decision.verdict, decision.summary, *reasons, *decision.warnings, "<b>boat</b>"):
        assert words in page
    if decision.classes:
        assert f"{fitted.model.predict_proba(row)[0, decision.scale.output]:.1%}" in page
    assert not pdf_clashes(content)


def test_a_wide_row_still_fits_one_page(binary, pdf_pages):
    decision = decide(binary.model, binary.X_new[:1])
    values = {f"column {n}": "a long value " * 3 for n in range(2000)} | decision.values
    (page,) = pdf_pages(decision_pdf(binary.model, replace(decision, values=values)).content)
    assert f"24 of its {2006 - len(decision.worksheet.terms):,} values" in page


def test_a_what_if_marks_its_changes_and_gives_the_real_verdict(binary, pdf_text):
    row = binary.X_new[:1]
    real, changed = decide(binary.model, row), decide(binary.model, row.assign(age=18))
    text = pdf_text(decision_pdf(binary.model, changed, before=real).content)
    assert f"18 (changed from {row['age'].iloc[0]})" in text and "loan_id L0600" in text
    assert f'The real verdict is "{real.verdict}"' in text and real.value_text in text


def test_of_three_classes_each_figure_names_the_one_that_was_picked(report, multiclass, pdf_text):
    model, _, _, X, y = multiclass
    text = report(model, X, y, sections=["performance", "groups"], label="B")
    assert f'AUC {roc_auc_score(y == "B", model.predict_proba(X)[:, 1]):.3f} for "B"' in text
    assert 'Called "B"' in text
    decision = decide(model.with_cutoff(Cutoff(2, 0.9)), X[:1])
    assert 'Cut-off for "C" 90.0%' in pdf_text(decision_pdf(model, decision).content)


def test_very_long_names_and_titles_are_shortened(binary, tmp_path, pdf_pages, pdf_clashes):
    names = {name: f"{'very long ' * 300}{name}" for name in binary.X}
    X, y = all_rows(binary)
    X = X.rename(columns=names)[:300].drop(columns=names["loan_id"])
    model = ntk_core.NeuralTreeClassifier(n_trees=2, random_state=0).fit(X[:200], y[:200])
    ntk_core.write_report(model, X, y[:300], path := tmp_path / "r.pdf", title="Loans " * 20_000)
    pages = pdf_pages(path)
    assert len(pages) < 25 and "are shortened" in pages[0] and "Contents" in pages[0]
    assert not pdf_clashes(path)
