"""Made-up loans, and models fitted to them once for the whole run. Treat both as read-only."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
import torch

import ntk_core

torch.set_num_threads(1)


class Fitted(NamedTuple):
    """A model, its training rows and rows that it never saw."""

    model: Any
    X: pd.DataFrame
    y: pd.Series
    X_new: pd.DataFrame
    y_new: pd.Series


TARGETS = ["outcome", "grade", "loss"]


@pytest.fixture(scope="session")
def loans():
    """800 rows with an id, numbers, a long tail, levels, a date, gaps and three targets."""
    rng = np.random.default_rng(0)
    n = 800
    frame = pd.DataFrame(
        {
            "loan_id": [f"L{i:04}" for i in range(n)],
            "age": rng.integers(19, 75, n),
            "income": rng.lognormal(10.4, 0.7, n).round(2),
            "amount": rng.integers(5, 300, n) * 100,
            "purpose": rng.choice(["car", "café", "education", "repairs"], n),
            "sex": rng.choice(["female", "male"], n),
            "opened": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
        }
    )
    risk = (
        frame["amount"] / 6000
        - 2 * np.log(frame["income"] / 33_000)
        + 2.0 * frame["purpose"].isin(["café", "repairs"])
        + 1.5 * (frame["age"] < 30)
        + 1.0 * (frame["opened"] > "2022-06-01")
        - 5
    )
    frame["outcome"] = np.where(risk + rng.logistic(size=n) > 0, "bad", "good")
    frame["grade"] = np.array(list("ABC"))[np.digitize(risk + rng.normal(size=n), [-1.8, 0.5])]
    frame["loss"] = (1000 + 150 * (risk + rng.normal(size=n))).round(2)
    frame.loc[rng.random(n) < 0.05, "income"] = np.nan
    frame.loc[rng.random(n) < 0.05, "purpose"] = None
    return frame


def _fit(model, loans, target):
    X, y = loans.drop(columns=TARGETS), loans[target]
    return Fitted(model.fit(X[:600], y[:600]), X[:600], y[:600], X[600:], y[600:])


@pytest.fixture(scope="session")
def binary(loans):
    return _fit(ntk_core.NeuralTreeClassifier(random_state=0), loans, "outcome")


@pytest.fixture(scope="session")
def multiclass(loans):
    return _fit(ntk_core.NeuralTreeClassifier(random_state=0), loans, "grade")


@pytest.fixture(scope="session")
def regression(loans):
    return _fit(ntk_core.NeuralTreeRegressor(random_state=0), loans, "loss")


def _fit_joint(model, loans, bands):
    """Three columns add up, and beside them the amount works one way for the young."""
    rng, amount = np.random.default_rng(1), loans["amount"] / 15_000 - 1
    risk = 3 * amount * np.where(loans["age"] < 45, 1, -1) + rng.logistic(size=len(loans)) / 2
    risk += 3 * loans["purpose"].isin(["café", "repairs"]) + 3 * (loans["opened"] > "2022-04-01")
    risk -= 2.5 * np.log(loans["income"].fillna(33_000) / 33_000) + 3
    y = 1000 + 150 * risk if bands is None else np.array(list("ABC"))[np.digitize(risk, bands)]
    fitted = _fit(model, loans.assign(loss=y), "loss")
    assert fitted.model.gp_.trees
    return fitted


@pytest.fixture(scope="session")
def binary_trees(loans):
    """Unlike the three above, these models print a tree."""
    return _fit_joint(ntk_core.NeuralTreeClassifier(), loans, [0])


@pytest.fixture(scope="session")
def multiclass_trees(loans):
    return _fit_joint(ntk_core.NeuralTreeClassifier(), loans, [-1.5, 1.5])


@pytest.fixture(scope="session")
def regression_trees(loans):
    return _fit_joint(ntk_core.NeuralTreeRegressor(), loans, None)


@pytest.fixture(scope="session")
def scorecard(loans):
    return _fit(ntk_core.NeuralTreeClassifier("scorecard", random_state=0), loans, "outcome")


@pytest.fixture(scope="session")
def ensemble(loans):
    return _fit(ntk_core.NeuralTreeClassifier("accurate", random_state=0), loans, "outcome")


@pytest.fixture(scope="session")
def networks(loans):
    """Nodes that are small networks."""
    model = ntk_core.NeuralTreeClassifier("paper", n_trees=2, depth=2, hidden=(4,), random_state=0)
    return _fit(model, loans, "outcome")


@pytest.fixture(scope="session")
def treeless(binary):
    """The two-class model with every tree and term dropped, as after pure noise."""
    from ntk_core.kernel.shape import ForestShape

    gp = binary.model.gp_
    frozen = {(tree.number, tree.leaves[0]): 0.0 for tree in gp.shape.trees}
    model = binary.model.with_gp(replace(gp.pruned(ForestShape(()), frozen), terms=()))
    model.found_signal_ = False
    return binary._replace(model=model)
