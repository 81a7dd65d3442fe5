"""The evidence beside each number, the reasons for unused columns, and the trees' findings."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ntk_core import NeuralTreeClassifier, NeuralTreeRegressor, correct, interpret
from ntk_core.trees.node_effects import NodeEffects
from ntk_core.trees.reading import describe_position
from tests.handmade import applicants, ramped

rng = np.random.default_rng(0)
N = 3000
X = pd.DataFrame(
    {
        "id": [f"r{i}" for i in range(N)],
        "home": rng.choice(["own", "rent", "free"], N, p=[0.6, 0.3, 0.1]),
        "age": rng.integers(20, 70, N),
        "noise": rng.normal(size=N),
    }
)
X["older"] = np.where(X["age"] + rng.normal(0, 8, N) > 45, "yes", "no")
TRUTH = X["home"].map({"own": 0, "rent": 2, "free": 5}) + X["age"] / 10
Y = TRUTH + rng.normal(size=N)
WEIGHTS = rng.integers(1, 4, N) / 2


def test_each_entry_has_its_rows_and_their_weighted_means():
    model = NeuralTreeRegressor().fit(X, Y)
    evidence = interpret(model, X, Y, sample_weight=WEIGHTS).evidence
    for level, entry in zip(
        ("free", "rent", "own"), evidence[evidence["column"] == "home"].itertuples(), strict=False
    ):
        rows = X["home"] == level
        assert (entry.entry, entry.rows) == (f'"{level}"', rows.sum())
        assert entry.nearest_rows == rows.sum()
        assert entry.observed == pytest.approx(np.average(Y[rows], weights=WEIGHTS[rows]))
        predicted = np.average(model.predict(X[rows]), weights=WEIGHTS[rows])
        assert entry.predicted == pytest.approx(predicted)
        # A level's points are its mean less that of all rows.
        error = np.sqrt(1 / rows.sum() - 1 / N)
        assert entry.standard_error == pytest.approx(error, rel=0.1)
    totals = evidence.groupby(["tree", "column"], dropna=False)["rows"].sum()
    np.testing.assert_allclose(totals, N)


def test_a_leaf_counts_each_row_by_its_path_probability():
    rows = applicants()
    y = np.where(rows["rate"] > 4, "yes", "no")
    evidence = interpret(ramped(rows), rows, y).evidence.query("tree == 2").set_index("entry")
    share = ((rows["age"] - 30) / 20).clip(0, 1) * (rows["job"] == "chef")
    assert evidence.loc["leaf 1", "rows"] == pytest.approx(share.sum())
    assert evidence.loc["leaf 1", "nearest_rows"] == (share >= 0.5).sum()
    observed = np.average(y == "yes", weights=share)
    assert evidence.loc["leaf 1", "observed"] == pytest.approx(observed)


def test_a_typed_number_has_no_standard_error_and_the_others_keep_theirs():
    model = NeuralTreeRegressor("scorecard").fit(X, Y)
    corrected = correct(model, "Why").set_points("home", {"rent": 9})
    before, after = (interpret(own, X, Y).evidence.set_index("entry") for own in (model, corrected))
    assert after.index[after["standard_error"].isna()].tolist() == ['"rent"']
    assert after.loc['"own"', "standard_error"] == before.loc['"own"', "standard_error"]


def test_with_three_classes_each_class_has_its_own_line():
    y = pd.qcut(Y, 3, labels=list("abc")).astype(str)
    evidence = interpret(NeuralTreeClassifier().fit(X, y), X, y).evidence
    free = evidence[evidence["entry"] == '"free"'].set_index("label")
    expected = (
        y[X["home"] == "free"].value_counts(normalize=True).reindex(list("abc"), fill_value=0)
    )
    np.testing.assert_allclose(free["observed"], expected)


def test_each_unused_column_has_its_reason():
    model = correct(NeuralTreeRegressor().fit(X, Y), "Why").drop_term("home")
    reasons = dict(interpret(model, X, Y).unused.to_numpy())
    assert list(reasons) == ["id", "home", "noise", "older"]
    assert "An id" in reasons["id"]
    assert "took it out" in reasons["home"]
    assert "chance" in reasons["noise"]
    assert "say already" in reasons["older"]


def test_a_finding_gives_the_effects_that_the_model_has():
    rows = applicants()
    result = interpret(ramped(rows, classes=None), rows, rows["rate"])
    assert result.findings.set_index("tree").loc[2, "finding"] == (
        'Where age ≤ 30, job works the other way. There, job "chef" rather than "clerk" adds −1 '
        "to target; where age ≥ 50, it adds +1.5. These are the whole model's averages."
    )


def test_a_planted_interaction_is_found_said_and_worth_what_it_gains():
    loans = pd.DataFrame(
        {"months": rng.integers(6, 60, N), "savings": rng.choice(["low", "high"], N)}
    )
    odds = 2.5 * (loans["months"] > 24) * (loans["savings"] == "low") - 1
    y = rng.random(N) < expit(odds)
    result = interpret(NeuralTreeClassifier().fit(loans, y), loans, y)
    finding = result.findings.iloc[0]
    assert finding["finding"].startswith('Where savings is "high", months matters less')
    weak, strong = map(
        float, re.findall(r"adds ([-+][\d.]+\d)", finding["finding"].replace("−", "-"))
    )
    assert (weak, strong) == pytest.approx((0, 2.5), abs=0.6)
    losses = [
        -np.log(
            NeuralTreeClassifier(preset).fit(loans, y).predict_proba(loans)[range(N), y * 1]
        ).mean()
        for preset in ("readable", "scorecard")
    ]
    assert finding["gain"] == pytest.approx(1 - losses[0] / losses[1], abs=0.005)


def test_a_value_counts_for_what_hangs_below_its_node():
    rows = applicants()
    effects = NodeEffects.of(interpret(ramped(rows, classes=None), rows, rows["rate"]).tree(2), 0)
    chef = dict(zip(effects.names, effects.values.T, strict=True))["job: chef"]
    older = ((rows["age"] - 30) / 20).clip(0, 1)
    others = [np.average(rows["job"] != "chef", weights=side) for side in (older, 1 - older)]
    np.testing.assert_allclose(chef, [np.nan, 1.5 * others[0], -1 * others[1]])


def test_a_leaf_is_described_by_the_rows_that_come_all_the_way():
    rows = applicants()
    y = rows["age"] * 1.0
    view = interpret(ramped(rows, classes=None), rows, y).tree(2)
    is_whole = (rows["age"] >= 50) & (rows["job"] == "chef")
    share, mean = re.match(
        r"(\d+)% of the rows come all .* mean target of ([\d.]+)\. ", describe_position(view, 4)
    ).groups()
    assert int(share) == round(100 * is_whole.mean())
    assert float(mean) == pytest.approx(y[is_whole].mean(), abs=0.05)
    young = rows[rows["age"] < 45]
    view = interpret(ramped(rows, classes=None), young, young["rate"]).tree(2)
    assert describe_position(view, 4).startswith("No row comes all the way")


def test_a_finding_names_answers_that_enough_rows_give():
    rows = applicants()
    young = pd.concat([rows[rows["age"] < 45], rows[rows["age"] >= 50][:1]])
    result = interpret(ramped(rows, classes=None), young, young["rate"])
    finding = result.findings.set_index("tree").loc[2, "finding"]
    least, effect = map(float, re.search(r"age ≥ (\d+), .*?adds −([\d.]*\d)", finding).groups())
    older = young["age"][young["age"] >= least]
    assert 0.05 <= len(older) / len(young) < 0.2
    assert effect == pytest.approx(np.interp(older, [30, 50], [-1, 1.5]).mean(), abs=0.02)


def test_a_finding_holds_for_real_rows_where_two_columns_say_the_same():
    rng = np.random.default_rng(1)
    days = pd.DataFrame({"day": rng.integers(0, 7, N), "hour": rng.uniform(0, 24, N)})
    days["works"] = np.where(days["day"] < 5, "yes", "no")
    y = np.where(days["day"] < 5, 1, -1) * days["hour"] + rng.normal(size=N)
    result = interpret(NeuralTreeRegressor().fit(days, y), days, y)
    assert (
        "hour works the other way" in result.findings["finding"][result.findings["gain"].idxmax()]
    )


def test_a_tree_says_where_an_edit_made_it_and_a_sum_where_it_is_not_all():
    rows = applicants()
    model = ramped(rows, classes=None)
    edited = correct(model, "Why").set_leaf(1, 1, 5)
    before, after = (
        interpret(own, rows, rows["rate"]).findings.set_index("tree").loc[1, "finding"]
        for own in (model, edited)
    )
    assert "simply add up" in before
    assert after.startswith("In training these columns each had a term; a later change")


def test_a_column_that_goes_against_its_direction_is_left_out_for_that_reason():
    model = NeuralTreeRegressor(monotonic_cst={"age": -1}).fit(X[["home", "age"]], Y)
    assert "direction" in interpret(model, X, Y).unused.set_index("column").loc["age", "reason"]
