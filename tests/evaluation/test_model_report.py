from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.special import expit
from sklearn.pipeline import make_pipeline

import ntk_core
from ntk_core import InputError, ModelReport
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.evaluation.assessment import assess_model
from ntk_core.evaluation.groups import group_rates


@pytest.fixture(scope="module")
def report(binary, loans):
    return ModelReport(binary.model, loans, loans["outcome"])


def test_only_new_rows_are_scored_and_the_others_teach_the_baselines(report, binary):
    assert list(report.predictions.rows) == list(range(600, 800))
    accuracy = binary.model.score(binary.X_new, binary.y_new)
    assert report.scores["accuracy"].value == pytest.approx(accuracy)
    assert len(report.performance().scores.comparisons) == 2
    assert report.interpretation.total_rows == 600


def test_training_rows_are_never_called_held_out(binary):
    found = assess_model(binary.model, binary.X, binary.y).scores
    assert found.ours.sentence.endswith("on 600 training rows.")
    assert "trained on all these rows" in found.notes[0]


def test_rows_that_are_left_out_are_counted_and_do_not_shift_the_groups(binary, loans):
    mixed = loans[590:]
    found = assess_model(binary.model, mixed, mixed["outcome"])
    assert "10 rows that the model was trained on" in found.scores.notes[0]
    rates = group_rates(found.predictions, mixed["sex"])
    expected = (binary.y_new == "bad").groupby(binary.X_new["sex"]).mean()
    assert rates["actual"].values == pytest.approx(expected[list(rates.groups)].to_numpy())


def test_an_edit_recomputes_only_what_it_can_change(report):
    stricter = report.with_model(report.model.with_cutoff(Cutoff(0, 0.1)))
    assert stricter.influence is report.influence
    assert (stricter.predictions.chosen == 0).sum() > (report.predictions.chosen == 0).sum()
    merges = report.interpretation.merges.tail(1)
    merged = report.with_model(ntk_core.merge_nodes(report.model, merges))
    assert merged.baselines is report.baselines
    assert not np.allclose(merged.predictions.values, report.predictions.values)
    assert merged.influence is not report.influence


def test_a_notebook_gets_inline_figures_and_literal_text(report):
    renamed = report.model.with_gp(report.model.gp_)
    renamed.target_name_ = "<script>&"
    html = report.with_model(renamed)._repr_html_()
    page = ElementTree.fromstring(html)
    assert page.findtext("h3") == "Predicting <script>&"
    assert page.findall("{http://www.w3.org/2000/svg}svg")
    assert report.scores.sentence in page.findtext("p")


def test_a_pipeline_is_refused_with_the_remedy(binary):
    with pytest.raises(InputError, match="pass its last step"):
        assess_model(make_pipeline(binary.model), binary.X_new, binary.y_new)


def test_new_rows_of_a_coarse_table_are_not_taken_for_training_rows(loans):
    X, y = loans[["sex", "purpose"]], loans["outcome"]
    model = ntk_core.NeuralTreeClassifier(random_state=0).fit(X[:200], y[:200])
    new = assess_model(model, X[600:750], y[600:750]).scores
    assert new.ours.basis == "150 held-out rows"
    assert assess_model(model, X[:200], y[:200]).scores.ours.basis == "200 training rows"


def test_full_agreement_on_one_class_is_not_left_to_reassure(networks):
    model, _, _, X, y = networks
    summary = ModelReport(model.with_cutoff(Cutoff(0, 1.0)), X, y).summary
    rules = ntk_core.interpret(model, X, y).rules
    gaps = 100 * np.abs(
        expit(rules.predict(model.read_cells(X))[:, 0]) - model.predict_proba(X)[:, 1]
    )
    assert summary.rule_agreement == 1 and "says little here" in summary.agreement.meaning
    assert (
        f"{gaps.mean():.1f} points on average, and by {gaps.max():.1f}" in summary.agreement.meaning
    )
    assert 'calls no row "bad"' in summary.notes[0]
