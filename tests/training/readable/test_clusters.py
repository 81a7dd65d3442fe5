"""Copies of a row, and the rows of one group, count as the evidence that they are."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ntk_core import NeuralTreeClassifier, NeuralTreeRegressor, interpret


def columns(rng, rows, count):
    return pd.DataFrame(rng.normal(size=(rows, count))).add_prefix("x")


@pytest.mark.parametrize("times", [2, 10])
def test_a_table_repeated_is_no_surer_than_once(times):
    rng = np.random.default_rng(0)
    X = columns(rng, 400, 6)
    y = rng.random(len(X)) < expit(1.5 * X["x0"] - X["x1"])
    once = NeuralTreeClassifier().fit(X, y)
    again = NeuralTreeClassifier().fit(pd.concat([X] * times), np.tile(y, times))
    widths = [np.diff(model.predict_interval(X)).mean() for model in (once, again)]
    assert widths[1] == pytest.approx(widths[0], rel=0.2)
    assert np.abs(once.predict_proba(X) - again.predict_proba(X)).mean() < 0.04


@pytest.mark.parametrize("seed", range(3))
def test_copies_of_noise_are_no_signal(seed):
    rng = np.random.default_rng(seed)
    X, y = columns(rng, 150, 6), rng.random(150) < 0.5
    assert not NeuralTreeClassifier().fit(pd.concat([X] * 12), np.tile(y, 12)).found_signal_


def test_a_group_is_one_observation_of_what_it_shares_and_many_of_what_it_does_not():
    rng, shops, days = np.random.default_rng(0), 60, 80
    shop = np.repeat(np.arange(shops), days)
    X = columns(rng, shops, 5).iloc[shop].reset_index(drop=True)
    X = X.assign(shop=shop, offer=rng.choice(["on", "off"], len(X)))
    y = 2 * X["x0"] + rng.normal(size=shops)[shop] + 0.2 * (X["offer"] == "on")
    y += 0.5 * rng.normal(size=len(X))
    model = NeuralTreeRegressor(split_by_group="shop").fit(X, y)
    new = columns(rng, 2000, 5).assign(offer="off")
    assert np.std(model.predict(new) - 2 * new["x0"]) < 0.55
    lift = model.predict(new.assign(offer="on")) - model.predict(new)
    assert lift.mean() == pytest.approx(0.2, abs=0.06)
    errors = interpret(model, X, y).evidence.groupby("column")["standard_error"].min()
    assert errors["x0"] > 0.1 > 0.03 > errors["offer"]
