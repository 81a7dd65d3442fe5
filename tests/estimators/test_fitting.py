import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import expit
from sklearn.base import clone

from ntk_core import (
    InputError,
    ModelReport,
    NeuralTreeClassifier,
    NeuralTreeRegressor,
    interpret,
    read_table,
)
from ntk_core.estimators.model_file import from_bytes, to_bytes
from ntk_core.runs.samples import DEFAULT_SAMPLE
from ntk_core.training.dense import fitting, variational
from ntk_core.training.dense.paper import fitting as paper


def columns_per_node(model):
    return [count for tree in model.gp_.drawn.trees for count in tree.reads(model.encoder_).sum(1)]


@pytest.mark.parametrize(
    ("kind", "least"),
    [
        ("binary", 0.74),
        ("multiclass", 0.65),
        ("regression", 0.7),
        ("ensemble", 0.74),
        ("networks", 0.67),
    ],
)
def test_each_preset_learns(kind, least, request):
    model, _, _, X, y = request.getfixturevalue(kind)
    assert model.score(X, y) > least
    assert list(model.set_aside_) == ["loan_id"]


@pytest.mark.parametrize(
    "kind",
    ["binary", "multiclass", "regression", "binary_trees", "multiclass_trees", "regression_trees"],
)
def test_readable_is_small(kind, request):
    counts = columns_per_node(request.getfixturevalue(kind).model)
    assert len(counts) <= 64
    assert set(counts) <= {1, 2, 3}


def test_german_credit_takes_few_nodes_whose_rules_hold():
    X = read_table(DEFAULT_SAMPLE.path).frame
    y = X.pop(DEFAULT_SAMPLE.target)
    model = NeuralTreeClassifier(random_state=0).fit(X, y)
    assert len(columns_per_node(model)) <= 28
    assert interpret(model, X, y).rule_agreement >= 0.95


@pytest.mark.parametrize("kind", ["multiclass", "regression", "ensemble"])
def test_a_rows_answer_ignores_its_neighbours_and_the_column_order(kind, request):
    model, _, _, X, _ = request.getfixturevalue(kind)
    alone = model.predict_interval(X.iloc[[7], ::-1])
    np.testing.assert_allclose(alone[0], model.predict_interval(pd.concat([X] * 30))[4007], 1e-9)


def test_the_seed_alone_decides_the_model(loans):
    X, y = loans[["amount", "income", "purpose"]][:60], loans["loss"][:60]
    model = NeuralTreeRegressor("accurate", n_trees=2, depth=2, random_state=1)
    state, heard = torch.get_rng_state(), []
    first = clone(model).fit(X, y, progress=heard.append).predict(X)
    assert torch.equal(state, torch.get_rng_state())
    np.testing.assert_array_equal(first, model.set_params(n_jobs=2).fit(X, y).predict(X))
    assert not np.array_equal(
        first, model.set_params(n_jobs=1, random_state=2).fit(X, y).predict(X)
    )
    fractions = [event.fraction for event in heard]
    assert fractions == sorted(fractions)
    assert 0.9 < fractions[-1] <= 1


@pytest.mark.parametrize("preset", ["readable", "accurate", "paper"])
def test_pure_noise_gives_the_base_rate(preset):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 6)), rng.random(200) < 0.3
    model = NeuralTreeClassifier(preset, n_trees=4, random_state=0).fit(X, y)
    assert not model.found_signal_
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], y.mean(), 1e-5)


def test_a_pure_interaction_is_found_among_twenty_columns():
    X = np.random.default_rng(0).normal(size=(7000, 20))
    y = (X[:, 3] > 0) ^ (X[:, 11] > 0)
    model = NeuralTreeClassifier(random_state=0).fit(X[:6000], y[:6000])
    assert model.score(X[6000:], y[6000:]) > 0.97


def test_probability_intervals_cover_narrow_and_follow_the_data():
    def truth(X):
        return expit(X[:, 0] - X[:, 1] / 2)

    rng = np.random.default_rng(0)
    X_new = rng.normal(size=(1000, 3))
    widths = []
    for rows in (250, 4000):
        X = rng.normal(size=(rows, 3))
        model = NeuralTreeClassifier(random_state=0).fit(X, rng.random(rows) < truth(X))
        low, high = model.predict_interval(X_new)[:, 1].T
        assert np.mean((low <= truth(X_new)) & (truth(X_new) <= high)) > 0.75
        widths.append(np.mean(high - low))
        # Both rows have a true probability of one half; few training rows lie near the second.
        crowded, lonely = np.diff(model.predict_interval([[0, 0, 0], [1.4, 2.8, 0]])[:, 1])
        assert lonely > crowded
    assert widths[1] < 0.7 * widths[0]


def test_regression_intervals_cover_new_rows(regression):
    model, _, _, X, y = regression
    low, high = model.predict_interval(X).T
    assert 0.83 < y.between(low, high).mean() < 0.96
    mean, std = model.predict(X, return_std=True)
    np.testing.assert_allclose(high - mean, 1.6449 * std, 1e-4)


def test_weights_move_the_probabilities():
    X = np.repeat([[0.0], [1.0]], 100, axis=0)
    y = np.concatenate([np.arange(100) < 10, np.arange(100) < 50])
    model = NeuralTreeClassifier(class_weight={True: 3}, random_state=0).fit(X, y)
    np.testing.assert_allclose(model.predict_proba([[0], [1]])[:, 1], [0.25, 0.75], atol=0.07)


def test_readable_takes_networks_and_feature_subsets(loans):
    X, y = loans[["age", "amount", "income", "purpose", "sex"]][:150], loans["loss"][:150]
    model = NeuralTreeRegressor(hidden=(3,), feature_rate=0.4, n_trees=5, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.5
    assert max(columns_per_node(model)) <= 2


@pytest.fixture
def float64():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("preset", ["accurate", "paper"])
def test_training_works_where_pytorch_defaults_to_float64(preset, float64):
    X = np.random.default_rng(0).normal(size=(45, 2))
    y = np.digitize(X[:, 0], [-0.5, 0.5])
    model = NeuralTreeClassifier(preset, n_trees=2, depth=1, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.8


@pytest.mark.parametrize(
    ("preset", "trainer", "first"), [("accurate", variational, 0.05), ("paper", paper, 0.03)]
)
def test_a_diverged_fit_starts_again_more_slowly(preset, trainer, first, monkeypatch):
    rates = {}

    def poisoned(rate, done):
        rates[rate] = None
        return np.nan if rate > limit else rate

    monkeypatch.setattr(trainer, "decayed", poisoned)
    X = np.random.default_rng(0).normal(size=(60, 2))
    model = NeuralTreeRegressor(preset, n_trees=2, random_state=0)
    limit = 0.02
    assert model.fit(X, X[:, 0]).score(X, X[:, 0]) > 0.5
    assert list(rates) == pytest.approx([first, 0.3 * first])
    before, limit = model.predict(X), 0
    with pytest.raises(InputError, match="diverged"):
        model.fit(X[:, :1], X[:, 1])
    np.testing.assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"depth": 20}, "depth is 20"),
        ({"depth": 8, "n_trees": 100}, "too large"),
        ({"preset": "best"}, "readable, scorecard, accurate, paper"),
        ({"hidden": 8}, "layer widths"),
        ({"feature_rate": 2}, "feature_rate"),
        ({"base_kernel": "linear"}, "rbf"),
        ({"device": "abacus"}, "device"),
    ],
)
def test_bad_settings_are_refused_before_training(settings, message):
    with pytest.raises(InputError, match=message):
        NeuralTreeClassifier(**settings).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize(
    ("y", "message"),
    [(["a"] * 3, "one class"), (["a", None, "b"], "missing"), (["a", "b"], "3 rows but y has 2")],
)
def test_bad_targets_are_refused(y, message):
    with pytest.raises(InputError, match=message):
        NeuralTreeClassifier().fit([[0], [1], [2]], y)


def test_a_missing_column_is_named_with_its_near_match(binary):
    with pytest.raises(InputError, match=r"income.*Income"):
        binary.model.predict(binary.X.rename(columns={"income": "Income"}))


def test_the_summary_gives_the_size_of_a_sample(monkeypatch):
    monkeypatch.setattr(fitting, "MOST_ROWS", 500)
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=2000)})
    model = from_bytes(to_bytes(NeuralTreeRegressor("paper", n_trees=1).fit(X, X["x"])))
    said = ModelReport(model, X, X["x"]).summary.size
    assert said.startswith("Learned from a sample of 500 of 2,000 rows")
