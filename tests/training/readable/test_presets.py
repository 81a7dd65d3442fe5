"""What `readable` and `scorecard` find in tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from ntk_core import ModelReport, NeuralTreeClassifier, NeuralTreeRegressor, explain, interpret
from ntk_core.training.readable import fitting

PRESETS = ["readable", "scorecard"]


def normal(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x"), rng


def drawn(log_odds, rng):
    return rng.random(len(log_odds)) < expit(log_odds)


def test_the_strongest_columns_go_into_trees_and_the_others_get_terms():
    X, rng = normal(1500, 8)
    y = drawn(X @ [1.5, 1.2, 1.0, 0.4, 0.4, 0, 0, 0], rng)
    result = interpret(NeuralTreeClassifier().fit(X, y), X, y)
    assert set(result.weights["column"]) == {"x0", "x1", "x2"}
    assert set(result.terms["column"][:2]) == {"x3", "x4"}
    assert result.trees["importance"].sum() > 0.5
    assert result.trees["importance"].sum() + result.terms["importance"].sum() == pytest.approx(1)
    assert result.rule_agreement > 0.965
    effects = result.effects[result.effects["label"]].merge(result.leaves)
    assert effects.sort_values("value")["effect"].is_monotonic_increasing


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


@pytest.mark.parametrize("seed", range(6))
def test_some_training_row_reaches_every_leaf_of_the_rules(seed):
    X, rng = normal(90, 4, seed)
    X = X.round()
    y = drawn(3 * X["x0"] + 2 * X["x1"] - X["x2"], rng)
    result = interpret(NeuralTreeClassifier().fit(X, y), X, y)
    places = result.leaves[["tree", "position"]].to_numpy()
    assert len(places)
    assert all(len(result.rows_through(*place)) for place in places)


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


def test_a_sample_of_a_large_table_keeps_the_rare_class_and_the_base_rate(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_ROWS", 1500)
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
