"""What a validator looks for in the PDF, and a decision that can be redone with a pencil."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import ntk_core
from ntk_core.decisions.decision import decide
from ntk_core.report.decision_page import decision_pdf
from tests.evaluation.lender import lender


def numbers(column):
    return column.str.replace("−", "-").replace("", None).astype(float)


@pytest.fixture(scope="module")
def signed(tmp_path_factory):
    case, path = lender(), tmp_path_factory.mktemp("signed") / "report.pdf"
    ntk_core.write_report(case.report(), path, later=case.later, incumbent="bureau")
    return path


def test_the_pdf_prints_the_reports_own_tables(signed, pdf_text, pdf_clashes):
    case, text = lender(), pdf_text(signed)
    report = case.report()
    incumbent = report.incumbent("bureau")
    for table in (report.score_bands, report.side_by_side(case.later), incumbent.swaps):
        lines = (" ".join(row) for row in table.frame().itertuples(index=False))
        assert [line for line in lines if line not in text] == []
    for words in (*incumbent.notes, "Information value", "weight of evidence", "Bands and whole"):
        assert words in text
    assert not pdf_clashes(signed)


def test_a_scorecard_has_one_worked_decision_and_no_shap(signed, pdf_text):
    text = pdf_text(signed)
    assert text.count("The true outcome was") == 1 and 'the verdict is "default"' in text
    assert "The sum, term by term" in text and "Codes for adverse reasons" in text
    assert "SHAP" not in text


@pytest.mark.parametrize(
    "sections", [["summary", "card", "record"], ["summary", "card"], ["summary"]]
)
def test_a_direction_is_stated_once(sections, tmp_path, pdf_text):
    rows, path = lender().table, tmp_path / "report.pdf"
    X, y = rows[["income", "debts"]], rows["outcome"]
    model = ntk_core.NeuralTreeClassifier("scorecard", monotonic_cst={"income": 1})
    ntk_core.write_report(model.fit(X[:900], y[:900]), X[900:], y[900:], path, sections=sections)
    assert pdf_text(path).count("A higher income never") == 1


@pytest.mark.parametrize("high", ["repaid", "default"])
def test_the_printed_numbers_give_the_score_and_the_codes(high):
    case = lender(high)
    rows = case.held[case.model.predict(case.held) == "default"]
    rows = pd.concat([rows[:6], rows[rows["income"].isna()][:1], rows[:1].assign(home="boat")])
    codes = ntk_core.adverse_reasons(case.model, rows).filter(like="code").to_numpy()
    for at, score in enumerate(case.model.predict_points(rows)):
        table = decide(case.model, rows[at : at + 1]).worksheet.frame().set_index("Term")
        points = numbers(table["Points"])
        assert points[:-2].sum() == points["Score (the sum)"] == score
        assert (score < points["Cut-off"]) == (high == "repaid")
        lost = (numbers(table["Reference points"]) - points).dropna()
        lost *= 1 if high == "repaid" else -1
        assert lost.tolist() == numbers(table["Points lost"]).dropna().tolist()
        worst = lost[lost > 0].sort_values(ascending=False, kind="stable")[:4]
        assert table["Code"][worst.index].tolist() == [code for code in codes[at] if code]
    assert table.loc["home", "On the card"] == "not listed"


def test_a_card_without_a_scale_is_worked_in_log_odds(scorecard):
    model, row = scorecard.model.with_cutoff(0.8), scorecard.X_new[:1]
    table = decide(model, row).worksheet.frame().set_index("Term")
    points = numbers(table["Points"])
    assert points[:-2].sum() == pytest.approx(logit(model.predict_proba(row)[0, 1]), abs=1e-3)
    assert points["Cut-off"] == pytest.approx(np.log(4), abs=1e-3)
    assert "Code" not in table and table["On the card"].str.startswith("between").any()


def test_the_page_of_one_decision_holds_the_same_sum(pdf_pages):
    case = lender()
    decision = decide(case.model, case.held[case.model.predict(case.held) == "default"][:1])
    (page,) = pdf_pages(decision_pdf(case.model, decision).content)
    for table in (decision.worksheet.frame(), decision.adverse_table()):
        for row in table.itertuples(index=False):
            assert " ".join(filter(None, row)) in page
    assert "SHAP" not in page
