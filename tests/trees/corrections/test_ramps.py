"""Corrections of a tree of ramps and of the leading terms, and the refit around them."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ntk_core import (
    InputError,
    NeuralTreeClassifier,
    NeuralTreeRegressor,
    correct,
    interpret,
    merge_nodes,
    undo,
)
from ntk_core.estimators.model_file import from_bytes, model_hash, to_bytes
from ntk_core.trees.history import stages
from tests.handmade import applicants, ramped

X = applicants()
MODEL = ramped(X, classes=None)
CHEF = (X["job"] == "chef") * 1.0
HOME = X["home"].map({"own": 0.3, "rent": -0.2}).fillna(0)


def fix(model=MODEL):
    return correct(model, "A test")


def by_hand(older=None, chefs=(CHEF, CHEF), leaves=(1.5, 0, -0.5, 0.5), terms=None):
    older = np.interp(X["age"], [30, 50], [0, 1]) if older is None else older
    sides = [
        chef * yes + (1 - chef) * no
        for chef, (yes, no) in zip(chefs, np.reshape(leaves, (2, 2)), strict=True)
    ]
    terms = 0.4 - X["rate"] / 10 + HOME if terms is None else terms
    return 0.1 + older * sides[0] + (1 - older) * sides[1] + terms


def rules(model):
    return interpret(model, X, X["rate"]).nodes.set_index(["tree", "node"])["rule"]


@pytest.mark.parametrize(
    ("corrected", "expected"),
    [
        (MODEL, by_hand()),
        (fix().move_cut(2, 1, 25), by_hand(np.interp(X["age"], [15, 35], [0, 1]))),
        (fix().set_leaf(2, 3, -7.25), by_hand(leaves=(1.5, 0, -7.25, 0.5))),
        (fix().set_points("job", {"clerk": 0.25}), by_hand(chefs=[0.25 + 0.75 * CHEF] * 2)),
        (fix().set_points("home", {"own": 1}, tree=1), by_hand() + 0.7 * (X["home"] == "own")),
        (
            fix().set_leaf(1, 1, 1.7),
            by_hand() + (1 - X["rate"] / 10) * (HOME + 0.2) / 0.5,
        ),
    ],
)
def test_a_correction_does_what_it_says_and_survives_its_file(corrected, expected):
    np.testing.assert_allclose(corrected.predict(X), expected, atol=1e-12)
    opened = from_bytes(to_bytes(corrected))
    np.testing.assert_array_equal(opened.predict(X), corrected.predict(X))
    assert model_hash(opened) == model_hash(corrected)


@pytest.mark.parametrize("to", [20, 21, 38, 59])
def test_any_threshold_is_kept_as_typed_whatever_is_corrected_later(to):
    moved = fix().move_cut(2, 1, to)
    assert f"50% yes at {to} " in rules(moved)[2, 1]
    later = fix(fix(moved).set_points("rate", {0: 3})).set_points("job", {"clerk": 0.5})
    assert rules(later)[2, 1] == rules(moved)[2, 1]


def test_a_cut_moves_at_the_node_that_is_named_alone():
    model = ramped(X, classes=None, first="job")
    moved = fix(model).move_cut(2, 3, 45)
    assert rules(model).compare(rules(moved)).index.tolist() == [(2, 3)]
    np.testing.assert_allclose(moved.predict(X[CHEF > 0]), model.predict(X[CHEF > 0]), atol=1e-12)
    with pytest.raises(InputError, match="tree= and node="):
        fix(moved).set_points("age", {30: 0.1}, tree=2)
    again = fix(moved).set_points("age", {30: 0.1}, tree=2, node=2)
    assert rules(moved).compare(rules(again)).index.tolist() == [(2, 2)]


def test_a_dropped_column_leaves_the_blend_of_its_two_sides():
    dropped, share = fix().drop_column("age"), np.interp(X["age"], [30, 50], [0, 1]).mean()
    np.testing.assert_allclose(dropped.predict(X.drop(columns="age")), by_hand(share), atol=0.07)
    assert list(dropped.gp_.shape.node_index) == [(2, 3)]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: fix().set_points("rate", {}, otherwise=1), "no row is anything else"),
        (lambda: fix().set_points("age", {30: 12}), "shares of yes"),
        (lambda: fix(fix().set_leaf(1, 1, 2)).set_points("home", {"own": 9}), "only count from"),
        (lambda: fix().move_cut(2, 2, 1), "has no cut"),
        (lambda: fix().refit(X, X["rate"]), "Make a correction first"),
    ],
)
def test_what_cannot_be_done_is_refused(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


def twins(rows=2000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    frame["b"] = 0.8 * frame["a"] + 0.6 * frame["b"]
    return frame, frame["a"] + frame["b"] + np.abs(frame["c"]), rng


def test_a_refit_hands_a_dropped_columns_work_to_its_twin_and_renews_the_intervals():
    rows, signal, rng = twins()
    y = signal + 0.2 * rng.normal(size=len(rows))
    dropped = fix(NeuralTreeRegressor().fit(rows, y)).drop_column("b")
    rest = rows.drop(columns="b")
    refitted = fix(dropped).refit(rest, y)
    anew = NeuralTreeRegressor().fit(rest, y)
    assert dropped.score(rest, y) + 0.1 < refitted.score(rest, y)
    assert refitted.score(rest, y) == pytest.approx(anew.score(rest, y), abs=0.005)
    assert y.between(*refitted.predict_interval(rest).T).mean() == pytest.approx(0.9, abs=0.02)
    assert dropped.interval_caution
    assert not refitted.interval_caution
    assert model_hash(undo(refitted)) == model_hash(dropped)
    *_, repeated = stages(from_bytes(to_bytes(refitted)))
    np.testing.assert_array_equal(repeated.predict_interval(rest), refitted.predict_interval(rest))


@pytest.mark.parametrize("classes", [2, 3])
def test_a_refit_keeps_what_was_typed_and_every_direction(classes):
    rows, signal, rng = twins()
    y = pd.qcut(signal + rng.logistic(size=len(rows)), classes, labels=False)
    signs = {"b": 1} if classes == 2 else None
    model = NeuralTreeClassifier(monotonic_cst=signs).fit(rows, y)
    (term,) = (term for term in model.gp_.terms if term.at == 0)
    steeper = dict(zip(term.slots.knots, (4 * term.points).round(2).tolist(), strict=False))
    corrected = fix(model).set_points("a", steeper)
    refitted = fix(corrected).refit(rows, y)
    np.testing.assert_array_equal(refitted.gp_.terms[0].points, corrected.gp_.terms[0].points)
    evidence = interpret(refitted, rows, y).evidence.query("tree.isna()")
    assert evidence["standard_error"].isna().equals(evidence["column"] == "a")
    chances = [own.predict_proba(rows)[range(len(y)), y] for own in (corrected, refitted)]
    assert np.log(chances[1]).mean() > np.log(chances[0]).mean() + 0.02
    if signs:
        sweep = rows[:1].loc[[0] * 50].assign(b=np.linspace(-4, 4, 50))
        assert np.diff(refitted.predict_proba(sweep)[:, 1]).min() >= 0


def test_a_refit_after_a_change_of_nothing_moves_next_to_nothing():
    rows, signal, rng = twins()
    y = rng.random(len(rows)) < expit(signal * rows["c"])
    model = NeuralTreeClassifier(class_weight="balanced").fit(rows, y)
    tree = model.gp_.trees[0]
    same = fix(model).set_leaf(tree.number, 1, float(tree.values[0]))
    refitted = fix(same).refit(rows, y)
    assert np.abs(refitted.predict_interval(rows) - model.predict_interval(rows)).mean() < 0.01


def test_a_refit_takes_the_training_rows_and_no_others():
    rows, y, _ = twins()
    corrected = fix(NeuralTreeRegressor().fit(rows[:1000], y[:1000])).drop_term("b")
    for others in (slice(None), slice(500), slice(1000, None)):
        with pytest.raises(InputError, match="not the 1,000 rows"):
            fix(corrected).refit(rows[others], y[others])


def test_a_refit_holds_a_tree_that_an_edit_made_from_terms():
    rows, signal, rng = twins()
    y = pd.qcut(signal + rng.logistic(size=len(rows)), 3, labels=False)
    model = NeuralTreeClassifier().fit(rows, y)
    merged = merge_nodes(model, interpret(model, rows, y).merges.query("tree == 1").head(1))
    refitted = fix(merged).refit(rows, y)
    np.testing.assert_array_equal(refitted.gp_.tree(1).values, merged.gp_.tree(1).values)
    for before, after in zip(merged.gp_.terms, refitted.gp_.terms, strict=True):
        np.testing.assert_array_equal(after.points, before.points)
