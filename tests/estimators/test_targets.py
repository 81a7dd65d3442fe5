"""Targets that are never negative, long-tailed or absurd, and weights that are very uneven."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from ntk_core import (
    InputWarning,
    ModelReport,
    NeuralTreeClassifier,
    NeuralTreeRegressor,
    explain,
    interpret,
)
from ntk_core.estimators.model_file import from_bytes, to_bytes
from ntk_core.estimators.weighting import capped
from ntk_core.tables.special_codes import target_codes

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(3000, 3)), columns=list("abc"))
SIZE = np.exp(X["a"] + 0.7 * X["b"] - 1)
AMOUNTS = {"counts": rng.poisson(SIZE), "claims": SIZE * rng.lognormal(0, 0.5, len(X))}
NOISE = rng.normal(size=len(X))


@pytest.mark.parametrize("kind", AMOUNTS)
def test_an_amount_is_never_negative_and_its_intervals_grow_with_it(kind):
    y = np.asarray(AMOUNTS[kind])
    model = from_bytes(to_bytes(NeuralTreeRegressor("scorecard").fit(X[:1000], y[:1000])))
    new, truth = X[1000:], y[1000:]
    values, (low, high) = model.predict(new), model.predict_interval(new).T
    assert values.min() > 0
    assert low.min() >= 0
    assert values.mean() == pytest.approx(truth.mean(), rel=0.25)
    inside = (low <= truth) & (truth <= high)
    assert inside.mean() > 0.86
    assert inside[values.argsort()[-200:]].mean() > 0.78
    shap = explain(model, new[:40])
    np.testing.assert_allclose(shap.base_values + shap.values.sum(1), values[:40], atol=1e-9)
    assert "Multiply by" in interpret(model, new, truth).rules_text()


@pytest.mark.parametrize("preset", ["readable", "scorecard"])
def test_shapley_values_are_those_of_the_floored_prediction(preset):
    model = NeuralTreeRegressor(preset).fit(X[:1000], AMOUNTS["counts"][:1000])
    row, others = X.iloc[X["a"].argmin()], X[:30]

    def worth(names):
        return model.predict(others.assign(**row[list(names)])).mean()

    expected = pd.Series(0.0, X.columns)
    for order in permutations(X.columns):
        for i, name in enumerate(order):
            expected[name] += (worth(order[: i + 1]) - worth(order[:i])) / 6
    np.testing.assert_allclose(
        explain(model, row.to_frame().T, others).values[0], expected, atol=1e-5
    )


def test_even_noise_keeps_even_intervals_and_a_signed_target_has_no_floor():
    assert NeuralTreeRegressor("scorecard").fit(X, 20 + X["a"] + NOISE).spread_.slope == 0
    assert NeuralTreeRegressor("scorecard").fit(X, X["a"] + NOISE).predict(X).min() < 0


def test_codes_in_a_target_are_left_out_of_training_and_scores_unless_declared_real():
    y = (50 + 10 * X["a"] + NOISE).rename("price")
    y[[3, 70]] = 9_999_999.0, -999
    with pytest.warns(InputWarning, match="-999 and 9999999, as a code"):
        model = from_bytes(to_bytes(NeuralTreeRegressor("scorecard").fit(X[:200], y[:200])))
    assert model.stray_targets_ == (-999, 9_999_999)
    y[[250, 251]] = 9_999_999.0, 99_999  # Training never met the second.
    scores = ModelReport(model, X, y).scores
    assert (scores.rows, scores["r2"].value > 0.98) == (len(X) - 202, True)
    kept = NeuralTreeRegressor("scorecard", special_values={"price": []}).fit(X[:200], y[:200])
    assert (kept.stray_targets_, kept.n_rows_) == ((), 200)
    assert ModelReport(kept, X, y).scores.rows == len(X) - 200


@pytest.mark.parametrize(
    ("outer", "codes"),
    [
        ([25_000] * 40, ()),
        ([1_234_567, -88_000.5], ()),
        ([99], ()),
        ([999, 998], (998, 999)),
        ([np.float32(999.9)], (float(np.float32(999.9)),)),
        ([9999, 1e6], ()),
        ([-99, 1e6], (-99,)),
    ],
)
def test_only_a_run_of_nines_far_from_the_rest_is_a_code(outer, codes):
    assert target_codes(np.append(np.arange(20.0, 80), outer)) == codes


@pytest.mark.parametrize(
    "values", [np.exp(2 * NOISE), np.where(NOISE > 2.8, 1e5 * NOISE, 0), AMOUNTS["counts"]]
)
def test_long_tails_and_rare_claims_are_no_strays(values):
    assert target_codes(np.asarray(values, dtype=float)) == ()


@pytest.mark.parametrize("unit", ["s", "ns"])
def test_a_duration_is_predicted_in_hours(unit):
    hours = 10 + X["a"][:200]
    y = pd.to_timedelta(hours * 3600, "s").dt.as_unit(unit)
    model = NeuralTreeRegressor("scorecard").fit(X[:200], y)
    np.testing.assert_allclose(model.predict(X[:200]), hours, atol=0.1)


def test_very_uneven_weights_do_not_make_the_model_give_up():
    y = rng.random(len(X)) < expit(2 * X["a"] - X["b"])
    with pytest.warns(UserWarning, match="heaviest were capped"):
        model = NeuralTreeClassifier("scorecard").fit(X, y, sample_weight=np.exp(4 * NOISE))
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > 0.85


def test_weights_that_balance_classes_or_favour_a_subgroup_are_kept():
    rare = np.arange(2000) < 10
    for weights, groups in [(1 + 199.0 * rare, rare), (1 + 999.0 * (X["a"] > 1), X["a"] > 99)]:
        weights = np.asarray(weights)
        np.testing.assert_array_equal(capped(weights, np.asarray(groups)), weights)
