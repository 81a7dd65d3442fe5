"""What `readable` and `scorecard` find in tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from ntk_core import ModelReport, NeuralTreeClassifier, NeuralTreeRegressor, explain, interpret

PRESETS = ["readable", "scorecard"]


def normal(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x"), rng


def drawn(log_odds, rng):
    return rng.random(len(log_odds)) < expit(log_odds)


def test_columns_that_add_up_are_drawn_as_a_tree_and_printed_as_terms():
    X, rng = normal(1500, 8)
    y = drawn(X @ [1.5, 1.2, 1.0, 0.4, 0.4, 0, 0, 0], rng)
    model = NeuralTreeClassifier().fit(X, y)
    result = interpret(model, X, y)
    asked = result.weights.groupby("node")["column"].unique().map(list).tolist()
    assert asked == [["x0"], ["x1"], ["x1"], ["x2"], ["x2"], ["x2"], ["x2"]]
    assert set(result.terms["column"][:2]) == {"x3", "x4"}
    assert result.trees["importance"].sum() + result.terms["importance"].sum() == pytest.approx(1)
    assert "x0, x1 and x2, simply add up" in result.findings["finding"][0]
    scorecard = NeuralTreeClassifier("scorecard").fit(X, y)
    assert result.rules_text() == interpret(scorecard, X, y).rules_text()
    as_tree = model.with_gp(model.gp_.drawn)
    np.testing.assert_allclose(as_tree.predict_proba(X), model.predict_proba(X), atol=1e-12)


def test_the_leading_tree_departs_from_a_sum_where_its_columns_multiply():
    X, rng = normal(1500, 5)
    y = (2 + X["x0"]) * (3 + X["x1"]) + 0.5 * X["x2"] + 0.3 * rng.normal(size=len(X))
    result = interpret(NeuralTreeRegressor().fit(X, y), X, y)
    assert (result.ranking[0], result.trees["is_sum"][0]) == (1, False)
    assert not {"x0", "x1"} & set(result.terms["column"])
    assert result.findings["gain"][0] > 0.6


def test_a_column_that_acts_with_many_is_met_in_few_places():
    X, rng = normal(4000, 13)
    shapes = np.sin(np.outer(X["x0"], rng.uniform(1, 3, 12)) + rng.uniform(0, 6, 12))
    y = X["x0"] + (shapes * X.iloc[:, 1:]).sum(axis=1) + 5 * rng.normal(size=len(X))
    model = NeuralTreeRegressor().fit(X, y)
    assert sum(table.at == 0 for table in model.gp_.tables) == 4


def test_no_large_points_come_from_a_handful_of_rows():
    X, rng = normal(9000, 2, seed=3)
    y = drawn(-3.2 + 0.8 * X["x0"], rng)
    X["late"], good = 0, np.flatnonzero(~y)
    X.loc[good[:60], "late"], X.loc[good[:3], "late"] = 1, 4
    model = NeuralTreeClassifier().fit(X, y)
    scores = model.latent_mean(model.read_cells(X[:1].loc[[0, 0]].assign(late=[0, 4])))
    assert np.ptp(scores) < 0.8


@pytest.mark.parametrize("unit", [1, 7, 1e-6])
def test_rounding_keeps_the_total(unit):
    X, rng = normal(5000, 2)
    y = unit * 20 * (rng.random(len(X)) < 0.01 + 0.02 * (X["x0"] > 0))
    predicted = NeuralTreeRegressor("scorecard").fit(X, y).predict(X)
    assert predicted.sum() == pytest.approx(y.sum(), rel=0.002)


def test_an_exclusive_or_among_noise_is_found():
    X, rng = normal(3000, 12)
    y = (X["x3"] > 0) ^ (X["x11"] > 0) ^ (rng.random(len(X)) < 0.05)
    model = NeuralTreeClassifier().fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) > 0.92


@pytest.mark.parametrize("preset", PRESETS)
def test_a_step_between_knots_stays_sharp(preset):
    X, rng = normal(2000, 2)
    y = 3.0 * (X["x0"] > 0.37) + 0.3 * rng.normal(size=len(X))
    near = pd.DataFrame({"x0": [0.33, 0.41], "x1": 0.0})
    model = NeuralTreeRegressor(preset).fit(X, y)
    np.testing.assert_allclose(model.predict(near), [0, 3], atol=0.35)


def test_the_size_settings_are_limits():
    X, rng = normal(800, 6)
    y = X["x0"] * X["x1"] + X["x2"] * X["x3"] + X["x4"] + 0.1 * rng.normal(size=len(X))
    result = interpret(NeuralTreeRegressor(n_trees=2, depth=2, feature_rate=0.3).fit(X, y), X, y)
    assert len(result.trees) == 2
    assert result.trees["nodes"].max() <= 3
    assert result.weights.groupby("tree")["column"].nunique().max() <= 2


@pytest.mark.parametrize("preset", PRESETS)
def test_no_seed_moves_the_model_or_its_reasons(preset):
    X, rng = normal(300, 4)
    y = drawn(2 * X["x0"] - X["x1"], rng)
    one, other = (NeuralTreeClassifier(preset, random_state=seed).fit(X, y) for seed in (0, 1))
    assert interpret(one, X, y).rules_text() == interpret(other, X, y).rules_text()
    np.testing.assert_array_equal(explain(one, X[:3]).values, explain(other, X[:3]).values)


@pytest.mark.parametrize("classes", [None, 2, 3])
def test_a_scorecard_has_no_tree_and_equals_its_rules(classes):
    X, rng = normal(400, 3)
    y = 30 * np.abs(X["x0"]) - 10 * X["x1"] + 5 * rng.normal(size=len(X))
    y = pd.qcut(y, classes, labels=False) if classes else y
    model = (NeuralTreeClassifier if classes else NeuralTreeRegressor)("scorecard").fit(X, y)
    result = interpret(model, X, y)
    assert model.found_signal_
    assert result.trees.empty
    assert model.score(X, y) > 0.75
    np.testing.assert_allclose(result.rules.predict(result.cells), result.latent, atol=1e-12)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("coded", [True, False])
def test_many_levels_are_learned_even_as_bare_numbers_and_print_few_points(preset, coded):
    rng = np.random.default_rng(0)
    branch, risks = rng.integers(150, size=4000), 1.5 * rng.normal(size=150)
    X, y = pd.DataFrame({"branch": branch}), drawn(risks[branch], rng)
    X = X if coded else X.map("b{}".format)
    model = NeuralTreeClassifier(preset).fit(X[:3000], y[:3000])
    best = roc_auc_score(y[3000:], risks[branch[3000:]])
    assert roc_auc_score(y[3000:], model.predict_proba(X[3000:])[:, 1]) > best - 0.04
    notes = ModelReport(model, X, y).summary.notes
    assert any('"branch" are read as categories' in note for note in notes) == coded
    assert max(len(table.points) for table in model.gp_.tables) < 20


@pytest.mark.parametrize(
    ("part", "values", "words"),
    [
        ("day_of_week", [5, 6], "Saturday or Sunday"),
        ("month", [12], "December"),
        ("hour", [3], "03:00"),
    ],
)
def test_a_part_of_a_date_is_used_only_where_it_helps(part, values, words):
    rng = np.random.default_rng(0)
    when = pd.Timestamp("1968-01-01") + pd.to_timedelta(rng.integers(10**8, size=2000), "s")
    X, y = (
        pd.DataFrame({"when": when}),
        getattr(when, part).isin(values) + rng.normal(size=2000) / 9,
    )
    text = interpret(NeuralTreeRegressor("scorecard").fit(X, y), X, y).rules_text()
    assert words in text
    assert text.count(" of when:") == 1
    directed = NeuralTreeRegressor("scorecard", monotonic_cst={"when": 1}).fit(X, y)
    assert " of when" not in interpret(directed, X, y).rules_text()


def test_a_rare_class_keeps_its_base_rate():
    X, rng = normal(20_000, 2)
    y = drawn(1.5 * X["x0"] - 5.5, rng)
    chances = NeuralTreeClassifier("scorecard").fit(X, y).predict_proba(X)[:, 1]
    assert chances.mean() == pytest.approx(y.mean(), rel=0.2)
    assert roc_auc_score(y, chances) > roc_auc_score(y, X["x0"]) - 0.01


def test_a_very_wide_table_keeps_the_columns_that_matter():
    X, rng = normal(200, 450)
    y = 2 * X["x400"] - X["x7"] + 0.3 * rng.normal(size=len(X))
    result = interpret(NeuralTreeRegressor("scorecard").fit(X, y), X, y)
    assert result.terms["column"][:2].tolist() == ["x400", "x7"]
