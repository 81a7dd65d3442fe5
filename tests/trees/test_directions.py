"""Whatever edits are accepted, directions hold: by brute force, in the model and in its rules."""

import numpy as np
import pandas as pd
import pytest

from ntk_core import InputError, NeuralTreeRegressor, correct, interpret, merge_nodes
from ntk_core.trees.rules.placed import placed_tables
from tests.handmade import applicants, tabled

GRADES = ["low", "middle", "high", "top"]


def table(rng, rows, reach=1.0):
    frame = pd.DataFrame(rng.normal(size=(rows, 3)) * reach, columns=["a", "b", "c"])
    frame.loc[rng.random(rows) < 0.05, "b"] = np.nan
    return frame.assign(grade=pd.Categorical(rng.choice(GRADES, rows), GRADES, ordered=True))


def random_edit(rng, model, X):
    fix, kind = correct(model, "At random"), rng.choice(5, p=[0.2, 0.2, 0.3, 0.1, 0.2])
    tree = rng.choice(model.gp_.trees)
    if kind == 0:
        return fix.move_cut(tree.number, rng.choice(list(tree.shape.children)), rng.normal(0, 9))
    if kind == 1:
        at = rng.integers(len(tree.values))
        amount = round(tree.leaf_effects[at, 0] + rng.normal(), 1)
        return fix.set_leaf(tree.number, tree.shape.leaves[at], amount)
    if kind == 2:
        placed = rng.choice(placed_tables(model))
        name, points = placed.printed.name, placed.printed.table.points
        value = rng.choice(GRADES) if name == "grade" else round(rng.normal(), 1)
        return fix.set_points(
            name, {value: rng.uniform(points.min(), points.max())}, tree=placed.tree
        )
    if kind == 3:
        return fix.regroup("grade", rng.choice(GRADES, 2, replace=False))
    return merge_nodes(model, interpret(model, X, X["a"]).merges.head(1))


@pytest.mark.parametrize("seed", range(2))
def test_directions_hold_after_any_accepted_edits(seed):
    rng = np.random.default_rng(seed)
    X, signs = table(rng, 600), {"a": 1, "b": -1, "grade": 1}
    sum_ = X["a"] - X["b"].fillna(0) + X["grade"].cat.codes / 2
    y = 3 * np.tanh(2 * sum_) + X["c"] + rng.normal(0, 0.3, len(X))
    model, rows = NeuralTreeRegressor(monotonic_cst=signs).fit(X, y), table(rng, 30, reach=2)
    sweeps = {"a": np.linspace(-5, 5, 41), "b": np.linspace(-5, 5, 41), "grade": GRADES}
    cells = {
        name: model.read_cells(pd.concat([rows.assign(**{name: value}) for value in values]))
        for name, values in sweeps.items()
    }
    refusals = []
    while len(model.history_) < 15 and model.gp_.trees:
        try:
            model = random_edit(rng, model, X[:100])
        except InputError as error:
            refusals.append(str(error))
            continue
        rules = interpret(model, X[:5], y[:5]).rules
        for name, sign in signs.items():
            for found in (model.latent_mean(cells[name]), rules.predict(cells[name])):
                assert (sign * np.diff(found.reshape(-1, len(rows)), axis=0)).min() > -1e-9
    assert len(model.history_) > 5
    assert any("breaks the direction" in refusal for refusal in refusals)


def test_a_refusal_names_the_direction():
    X = applicants()
    model = tabled(X)
    model.directions_ = {"age": 1, "rate": -1}
    fix = correct(model, "Why")
    with pytest.raises(InputError, match='higher "rate" never raises the chance of "yes": 0 would'):
        fix.set_points("rate", {5: 0.5})
    with pytest.raises(InputError, match=r'"age" never lowers .* leaf 2 on its yes side'):
        fix.set_leaf(1, 3, 0.6)
    model = fix.set_leaf(1, 3, 0.5)
    merges = interpret(model, X, model.predict(X)).merges
    with pytest.raises(InputError, match='"age" never lowers'):
        merge_nodes(model, merges[merges["node"] == 2].assign(value=-1.0))
    assert len(merge_nodes(model, merges).gp_.trees) == 0
