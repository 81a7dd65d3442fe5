"""Each kind of correction, on hand-made models whose right answers can be worked out."""

from csv import DictReader
from dataclasses import replace
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ntk_core import InputError, correct, interpret, load, merge_nodes
from ntk_core.export.python_file import export_python
from ntk_core.features.points import Slots
from ntk_core.gp.model import ForestGP
from ntk_core.gp.term import Term
from ntk_core.trees.rules.placed import placed_tables
from tests.handmade import applicants, build, gate, random_model, tabled

X = applicants()
MODEL = tabled(X, classes=None)
HOME = X["home"].map({"own": 15, "rent": -10, "tied": -10, "free": 0})


def fix(model=MODEL):
    return correct(model, "A test")


def by_hand(home=HOME, cut=20, old=49.5, leaves=(1, 0.5, -1), rate=None, base=0.1):
    root, older = expit((X["age"] - 20 + home - cut) / 2), expit(X["age"] - old)
    tree = root * (older * leaves[0] + (1 - older) * leaves[1]) + (1 - root) * leaves[2]
    rate = 0.4 - X["rate"] / 10 if rate is None else rate
    return base + tree + rate + 0.3 * (X["job"] == "chef")


def described(model, rows=X):
    return interpret(model, rows, model.predict(rows))


@pytest.mark.parametrize(
    ("corrected", "expected", "printed"),
    [
        (fix().move_cut(1, 1, 12.345), by_hand(cut=12.345), "at least 12.345 points"),
        (fix().move_cut(1, 2, 45), by_hand(old=44.5), "age ≥ 45"),
        (fix().set_leaf(1, 2, 0.1234), by_hand(leaves=(1, 0.1234, -1)), "leaf 2: add 0.1234"),
        (fix().set_leaf(1, 3, -7), by_hand(leaves=(1, 0.5, -7)), "leaf 3: add -7"),
        (
            fix().set_points("home", {"Tied ": 4}, tree=1),
            by_hand(home=HOME.where(X["home"] != "tied", 4)),
            '4 if "tied"',
        ),
        (
            fix().set_points("rate", {10: None, 4: 0, 8: -1}),
            by_hand(rate=np.interp(X["rate"], [0, 4, 8], [0.4, 0, -1])),
            "rate: 0.4 at 0 → 0 at 4 → -1 at 8",
        ),
        (fix().set_points("rate", {np.nan: 2}), by_hand(), "2 if missing"),
        (fix().set_points("job", {"clerk": 0}, otherwise=1), by_hand(), "1 if anything else"),
        (fix().drop_term("rate"), by_hand(rate=(0.4 - X["rate"] / 10).mean()), "job: 0.3"),
    ],
)
def test_a_correction_does_what_it_says_and_prints_as_typed(corrected, expected, printed):
    slack = 0.002 if corrected.history_[0].action == "drop_term" else 1e-9
    np.testing.assert_allclose(corrected.predict(X), expected, atol=slack)
    assert printed in described(corrected).rules_text()
    np.testing.assert_allclose(MODEL.predict(X), by_hand(), atol=1e-9)


def test_regrouped_levels_get_their_mean_by_training_share():
    members = X["home"].isin(["own", "free"])
    merged = HOME.where(~members, round(HOME[members].mean()))
    corrected = fix().regroup("home", ["own", "free"])
    np.testing.assert_allclose(corrected.predict(X), by_hand(home=merged), atol=1e-9)


def test_a_dropped_column_is_not_read_and_takes_its_nodes_along():
    corrected, rest = fix().drop_column("age"), X.drop(columns="age")
    assert list(corrected.gp_.shape.node_index) == [(1, 1)]
    assert "age" not in described(corrected, rest).rules_text().replace("agreement", "")
    assert corrected.predict(rest).mean() == pytest.approx(by_hand().mean(), abs=0.05)
    spoilt = X.assign(age="not a number")
    np.testing.assert_array_equal(
        corrected.predict_interval(rest), corrected.predict_interval(spoilt)
    )
    assert corrected.seen(X).all()
    assert not corrected.seen(rest).any()


def test_intervals_widen_for_what_is_dropped_and_say_that_they_are_not_refitted():
    corrected = fix().drop_term("rate")
    _, spread = corrected.predict(X, return_std=True)
    np.testing.assert_allclose(spread, (X["rate"] / 10).std(), rtol=0.02)
    assert "not fitted again" in corrected.interval_caution
    assert not MODEL.interval_caution


def test_a_corrected_scorecard_is_still_exactly_its_card():
    card = fix(fix(tabled(X, trees=False, classes=None)).drop_term("job")).set_points(
        "rate", {5: 1}
    )
    result = described(card)
    assert "Base score: 0.2\n" in result.rules_text()
    np.testing.assert_allclose(result.rules.predict(result.cells), result.latent, atol=1e-12)


def test_a_leaf_set_far_out_leaves_the_other_leaves_and_their_intervals_alone():
    model = load(Path(__file__).parents[2] / "estimators/format_2/corrected.ntk")
    tree = model.gp_.trees[0]
    corrected = fix(model).set_leaf(
        tree.number, tree.shape.leaves[0], 4, label=model.classes_[-model.gp_.n_latents]
    )
    new = corrected.gp_.trees[0]
    np.testing.assert_allclose(new.leaf_effects[:, 0], [4, *tree.leaf_effects[1:, 0]], atol=1e-9)
    x = model.inputs(model.background_cells_)
    far = tree.route(x).paths[0] < 1e-3
    np.testing.assert_allclose(corrected.gp_.variance(x)[far], model.gp_.variance(x)[far], rtol=0.1)


def test_with_many_classes_an_amount_may_name_its_class(multiclass_trees):
    model = multiclass_trees.model
    tree, term = model.gp_.trees[0], described(model, multiclass_trees.X).rules.terms[0]
    assert fix(model).set_leaf(tree.number, 1, 0.5).gp_.trees[0].values[0] == 0.5
    corrected = fix(model).set_leaf(tree.number, 1, 0.55, label="C")
    assert corrected.gp_.trees[0].leaf_effects[0, 2] == pytest.approx(0.55)
    with pytest.raises(InputError, match="label="):
        fix(random_model(X, 0, classes=list("abc"))).set_leaf(1, 1, 0.5)
    with pytest.raises(InputError, match="one for each class"):
        fix(model).set_points(term.name, {None: 1})


@pytest.mark.parametrize(
    "fitted",
    [
        "binary",
        "multiclass",
        "regression",
        "binary_trees",
        "multiclass_trees",
        "regression_trees",
        "networks",
    ],
)
def test_any_column_of_a_trained_model_can_be_dropped(fitted, request):
    model, rows = request.getfixturevalue(fitted)[:2]
    for name in model.encoder_.names[:-1]:
        model, rows = fix(model).drop_column(name), rows[:20].drop(columns=name)
        assert np.isfinite(model.predict_interval(rows)).all()
        assert name not in described(model, rows).weights["column"].tolist()
    with pytest.raises(InputError, match="only column"):
        fix(model).drop_column(model.encoder_.names[0])


def test_models_without_tables_take_what_can_be_done_exactly():
    stump = build(X, [gate(X, -3.3, rate=1)], [0.5, -0.25], depth=1)
    moved = fix(stump).move_cut(1, 1, 7.12345)
    np.testing.assert_allclose(moved.predict(X), 1.5 * expit(X["rate"] - 7.12345) - 0.5, atol=1e-9)
    assert described(moved).nodes["rule"][0].startswith("rate ≥ 7.12345 ")

    model = random_model(X, 3)
    amount = round(float(model.gp_.trees[0].leaf_effects[1, 0]) / 2, 2)
    assert fix(model).set_leaf(1, 1, amount).gp_.leaf_effects[0, 0] == pytest.approx(amount)
    grouped, others = fix(model).regroup("home", ["own", "tied"]), X["home"].isin(["rent", "free"])
    own, tied = (grouped.predict(X.assign(home=level)) for level in ("own", "tied"))
    np.testing.assert_allclose(own, tied, atol=1e-9)
    np.testing.assert_allclose(grouped.predict(X[others]), model.predict(X[others]), atol=1e-9)


def test_a_date_is_cut_at_a_date():
    days = pd.DataFrame({"opened": pd.date_range("2024-01-01", "2024-01-30")})
    moved = fix(build(days, [[-5.0, 0.0]], [1, 0], depth=1)).move_cut(
        1, 1, pd.Timestamp("2024-01-09")
    )
    assert described(moved, days).leaves["rule"][0] == "opened before 2024-01-09"


DENSE = build(
    X,
    [gate(X, -5, age=0.1, rate=0.2)],
    [0.5, -0.25],
    depth=1,
    curves=np.cos(np.arange(12.0))[None, :, None],
)
NETWORKS = load(Path(__file__).parents[2] / "estimators/format_1/networks.ntk")


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: correct(MODEL, " "), "needs a reason"),
        (lambda: correct(MODEL, "x" * 501), "Shorten it"),
        (lambda: fix().move_cut(2, 1, 0), "no tree 2"),
        (lambda: fix().move_cut(1, 3, 0), "no node 3"),
        (lambda: fix().move_cut(1, 1, 56), "every row one way"),
        (lambda: fix().move_cut(1, 2, 99), "cannot cut"),
        (lambda: fix().move_cut(1, 2, "old"), "no value of"),
        (lambda: fix().set_leaf(1, 4, 0), "no leaf 4"),
        (lambda: fix().set_leaf(1, 1, np.nan), "no usable number"),
        (lambda: fix().set_points("home", {"castle": 1}), "no level"),
        (lambda: fix().set_points("home", {"own": 15}), "has already"),
        (lambda: fix().set_points("rate", {0: None, 10: None}), "at least one amount"),
        (lambda: fix().set_points("rate", {0: 1}, tree=1), "as a term"),
        (lambda: fix().set_points("pay", {0: 1}), "gives no points"),
        (lambda: fix().regroup("home", "own"), "at least two"),
        (lambda: fix().regroup("rate", [0, 10]), "amounts, not levels"),
        (lambda: fix().drop_term("age"), "no term"),
        (lambda: fix().drop_column("pay"), "no column"),
        (lambda: fix(DENSE).move_cut(1, 1, 50), "no other rule can be moved exactly"),
        (lambda: fix(DENSE).set_points("age", {20: 1}), "no points tables"),
        (lambda: fix(DENSE).set_leaf(1, 1, 3), "can only add from"),
        (lambda: fix(NETWORKS).move_cut(1, 1, 0), "small networks"),
    ],
)
def test_what_cannot_be_done_is_refused_with_the_cause(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


def test_weekdays_and_codes_go_by_their_printed_names():
    days = pd.DataFrame({"opened": pd.date_range("2024-01-01", periods=14), "debt": [-9, 5] * 7})
    model = build(days, [gate(days)], [0, 0], depth=1)
    weekend = Term(0, Slots(groups=((5, 6),), part="weekday"), np.array([[1.0], [0]]))
    debt = Term(1, Slots((0, 10), codes=(-9,)), np.array([[0.0], [2], [0]]))
    encoder, terms = model.encoder_, (weekend, debt)
    gp = replace(ForestGP.certain([], np.zeros(1), encoder.width), terms=terms)
    model.adopt(gp, encoder, encoder.read(days))
    model = fix(model).regroup("weekday of opened", ["Friday", "Saturday"])
    model = fix(model).set_points("weekday of opened", {"Monday": 3, "Saturday": 0, "Friday": 0})
    model = fix(model).set_points("debt", {-9: 10})
    assert model.predict(days[:7]).tolist() == [13, 1, 10, 1, 10, 1, 11]


def test_an_export_is_the_corrected_model(regression):
    model = fix(regression.model).drop_column("age")
    model = fix(model).set_points("purpose", {"car": 7}, tree=placed_tree(model, "purpose"))
    rows, script = regression.X_new[:20].drop(columns="age"), {}
    exec(export_python(model), script)
    records = DictReader(StringIO(rows.to_csv(index=False)))
    found = [script["predict"](record)["prediction"] for record in records]
    np.testing.assert_allclose(found, model.predict(rows), rtol=1e-6)


def placed_tree(model, name):
    return next(table.tree for table in placed_tables(model) if table.printed.name == name)


def test_a_merge_is_stale_once_a_table_under_it_has_changed():
    merges = described(MODEL).merges
    with pytest.raises(InputError, match="before that part of the tree changed"):
        merge_nodes(fix().set_points("home", {"own": 3}), merges.head(1))
    assert merge_nodes(fix().set_points("job", {"chef": 3}), merges.head(1)).merges_
