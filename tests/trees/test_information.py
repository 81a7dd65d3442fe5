"""Weights of evidence and information values, against a cross-table made by hand."""

import numpy as np
import pandas as pd
import pytest

import ntk_core
from ntk_core.trees.evidence_table import evidence_note, evidence_table
from ntk_core.trees.information import weigh_evidence
from tests.evaluation.lender import lender


def by_hand(groups, favoured, weights):
    table = pd.crosstab(groups, favoured, weights, aggfunc="sum", normalize="columns")
    evidence = np.log(table[True] / table[False])
    return evidence, ((table[True] - table[False]) * evidence).sum()


@pytest.mark.parametrize("high", ["repaid", "default"])
def test_they_follow_the_weights_and_the_sign_of_the_points(high):
    case = lender(high)
    X, y = case.table.drop(columns="outcome"), case.table["outcome"]
    weights = np.random.default_rng(0).uniform(1, 3, len(X))
    result = ntk_core.interpret(case.model, X, y, sample_weight=weights)
    values = result.information.set_index("column")["information_value"]

    (term,) = (own for own in case.model.gp_.terms if own.at == 0)
    bands = pd.cut(X["income"], [-np.inf, *term.slots.edges, np.inf], right=False, labels=False)
    evidence, value = by_hand(bands.fillna(99), y == high, weights)
    own = result.evidence[result.evidence["column"] == "income"]
    assert own["weight_of_evidence"].tolist() == pytest.approx(evidence.tolist())
    assert np.corrcoef(own["weight_of_evidence"], own["points"])[0, 1] > 0.9
    assert values["income"] == pytest.approx(value)
    without = ntk_core.correct(case.model, "It is noise").drop_term("noise")
    unread = ntk_core.interpret(without, X, y, sample_weight=weights).information
    _, value = by_hand(pd.qcut(X["noise"], 10), y == high, weights)
    assert unread.set_index("column")["information_value"]["noise"] == pytest.approx(value)

    table = evidence_table(result.rules, result.evidence, high, "default")
    assert list(table)[2:] == [
        *("Points", "Standard error", "Rows"),
        *('"default" rate', "Predicted", "WoE"),
    ]
    rate = np.average(y[bands == 0] == "default", weights=weights[bands == 0])
    assert table['"default" rate'].iloc[0] == f"{rate:.0%}"
    assert f'favours "{high}" where it is positive' in evidence_note(result.rules, result.evidence)


def test_an_entry_of_one_class_gets_half_a_row_of_the_other():
    evidence, parts = weigh_evidence(np.array([[0, 30], [0, 0], [50, 69.9], [0, 0.1]]))
    assert evidence[[0, 3]] == pytest.approx([np.log(0.3 / 0.01), 0])
    assert np.isnan(evidence[1]) and parts[0] == pytest.approx(0.29 * np.log(30))


def test_a_line_is_measured_on_deciles(scorecard):
    result = ntk_core.interpret(scorecard.model, scorecard.X, scorecard.y)
    income = scorecard.X["income"]
    groups = pd.qcut(income, 10, labels=False).fillna(-1)
    _, value = by_hand(groups, scorecard.y == "good", np.ones(len(income)))
    found = result.information.set_index("column").loc["income"]
    assert not found["by_entries"] and found["information_value"] == pytest.approx(value, rel=0.02)


@pytest.mark.parametrize("name", ["multiclass", "regression"])
def test_other_models_have_none(name, request):
    fitted = request.getfixturevalue(name)
    result = ntk_core.interpret(fitted.model, fitted.X, fitted.y)
    assert result.information.empty and result.evidence["weight_of_evidence"].isna().all()
