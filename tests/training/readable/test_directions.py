"""A direction holds for every row, in the model and in its rules, whatever the data says."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ntk_core import InputError, NeuralTreeClassifier, NeuralTreeRegressor, interpret
from ntk_core.estimators.model_file import from_bytes, to_bytes

GRADES = ["none", "low", "mid", "high", "top"]


def table(rows, rng, grades=GRADES):
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["income", "debt", "free"])
    X["grade"] = pd.Categorical(rng.choice(grades, rows), GRADES, ordered=True)
    return X.mask(rng.random(X.shape) < 0.03)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("preset", ["readable", "scorecard"])
def test_a_direction_holds_against_wavy_and_interacting_effects(preset, seed):
    rng = np.random.default_rng(seed)
    X = table(700, rng, grades=["none", "low", "high", "top"])
    income, debt, free = X.iloc[:, :3].fillna(0).to_numpy().T
    grade = rng.normal(size=6)[X["grade"].cat.codes]
    y = (
        income
        + np.sin(3 * income)
        - debt * (1 + free)
        + grade * (1 + income)
        + rng.normal(size=700)
    )
    signs = {"income": 1, "debt": -1, "grade": 1}
    estimator, y = (NeuralTreeRegressor, y) if seed % 2 else (NeuralTreeClassifier, y > 0)
    model = from_bytes(to_bytes(estimator(preset, monotonic_cst=signs).fit(X, y)))
    assert model.found_signal_
    assert model.get_params()["monotonic_cst"] == signs
    rules, rows = interpret(model, X, y).rules, table(150, rng)
    for name, sign in signs.items():
        values = GRADES if name == "grade" else np.linspace(-5, 5, 81)
        swept = rows.loc[rows.index.repeat(len(values))].assign(**{name: np.tile(values, 150)})
        cells = model.read_cells(swept)
        for latent in (model.latent_mean(cells), rules.predict(cells)):
            assert (sign * np.diff(latent.reshape(150, -1))).min() > -1e-12


def test_a_right_direction_costs_little_and_a_wrong_one_is_named():
    rng = np.random.default_rng(0)
    X = table(3000, rng)
    y = rng.random(3000) < expit(X[["income", "debt", "free"]].fillna(0) @ [1.5, -1, 0.5])
    free, right, wrong = (
        NeuralTreeClassifier(monotonic_cst=signs).fit(X[:1000], y[:1000])
        for signs in (None, [1, -1, 1, 0], {"income": 1, "debt": 1})
    )
    assert right.score(X[1000:], y[1000:]) > free.score(X[1000:], y[1000:]) - 0.01
    assert (right.contradicted_, wrong.contradicted_) == ((), ("debt",))


@pytest.mark.parametrize(
    ("settings", "classes", "message"),
    [
        ({"monotonic_cst": {"incme": 1}}, 2, '"incme", which the table does not have'),
        ({"monotonic_cst": {"income": 2}}, 2, "Choose 1"),
        ({"monotonic_cst": [1]}, 2, "each of the 5 columns"),
        ({"monotonic_cst": {"town": 1}}, 2, '"town" holds labels in no stated order'),
        ({"monotonic_cst": {"income": 1}}, 3, "has 3 classes"),
        ({"monotonic_cst": {"income": 1}, "preset": "accurate"}, 2, "Only the presets"),
        ({"monotonic_cst": {"income": 1}, "hidden": (4,)}, 2, "linear nodes"),
    ],
)
def test_a_direction_that_cannot_hold_is_refused(settings, classes, message):
    X = table(30, np.random.default_rng(0)).assign(town=["Ulm", "Bonn"] * 15)
    with pytest.raises(InputError, match=message):
        NeuralTreeClassifier(**settings).fit(X, np.arange(30) % classes)
