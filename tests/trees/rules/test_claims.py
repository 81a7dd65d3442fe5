"""What is printed about a node, in full or abridged, is held against the model on random tables."""

import re

import numpy as np
import pandas as pd
import pytest

from ntk_core import NeuralTreeClassifier, NeuralTreeRegressor, interpret
from ntk_core.trees.rules.conditions import Fixed, LevelSet, Threshold
from ntk_core.trees.rules.points import PointsRule
from tests.handmade import random_model

ROWS = 300


def random_table(rng):
    X = pd.DataFrame(
        {
            "count_": rng.poisson(4, ROWS),
            "price_": rng.lognormal(3, 1, ROWS).round(2),
            "town_": rng.choice([f"t{i}" for i in range(9)], ROWS, p=rng.dirichlet(np.ones(9))),
            "kind_": rng.choice(list("abcd"), ROWS),
        }
    )
    gaps = rng.random(X.shape) < [0, 0.1, 0.1, 0.003]
    return X.mask(gaps)


@pytest.fixture(scope="module", params=["soft", "sharp", "faint", "tables", "classes", "networks"])
def result(request):
    """One model for each kind of node that a preset makes."""
    kind, rng = request.param, np.random.default_rng(len(request.param))
    X = random_table(rng)
    towns = X["town_"].map(dict(zip(X["town_"].unique(), rng.normal(size=10), strict=False)))
    y = 3 * np.tanh(X["count_"] - 4 + 2 * towns) + np.log(X["price_"].fillna(5))
    if kind == "networks":
        model, X, y = request.getfixturevalue("networks")[:3]
    elif kind == "tables":
        model = NeuralTreeRegressor().fit(X, y)
    elif kind == "classes":
        model = NeuralTreeClassifier().fit(X, y := pd.qcut(y, 4, labels=False))
    else:
        model = random_model(X, len(kind), columns=3, sharpness=30 if kind == "sharp" else 0.5)
        for tree in model.gp_.trees * (kind == "faint"):
            tree.weights[:, 0] /= 5000
    return interpret(model, X, y)


def rules_of(result):
    return [(place, result.rules.rule(*place)) for place in result.model.gp_.drawn.shape.node_index]


def tables_of(result):
    in_nodes = (rule.tables for _, rule in rules_of(result) if isinstance(rule, PointsRule))
    return [*(table for tables in in_nodes for table in tables), *result.rules.terms]


def test_a_rule_names_every_column_that_moves_its_gate(result):
    model, cells = result.model, result.cells

    def gates(rows):
        routings = model.gp_.drawn.route(model.inputs(rows))
        return np.array([gate for routing in routings for gate in routing.gates.values()])

    logits = gates(cells)
    assert len(logits)
    for at, name in enumerate(model.encoder_.names):
        shuffled = cells.copy()
        shuffled[:, at] = np.roll(cells[:, at], 1)
        moves = np.abs(gates(shuffled) - logits).max(1) > 1e-12
        assert [name in rule for rule in result.nodes["rule"][moves]] == [True] * moves.sum()


def holds(condition, column):
    """Read a one-column condition as a person would, for each row."""
    condition, _, aside = condition.partition(" (")
    if found := re.fullmatch(r"\w+ ([<≥]) (\S+)", condition):
        cut = float(found[2].replace(",", ""))
        answer = column < cut if found[1] == "<" else column >= cut
    elif condition.endswith(("missing", "a new level")):
        answer = (column.isna() & condition.endswith("missing")) ^ (" not " in condition)
    else:
        is_negated = " is not " in condition or " other than " in condition
        answer = column.isin(re.findall(r'"(.*?)"', condition)) ^ is_negated
    return answer.mask(column.isna(), aside.startswith("or")) if aside else answer


def test_a_short_condition_is_true_of_exactly_the_rows_that_take_its_side(result):
    answers = result.rules.goes_left(result.cells)
    for (_, rule), lefts in zip(rules_of(result), answers, strict=True):
        if isinstance(rule, Threshold | LevelSet):
            column = result.table[rule.column.name]
            np.testing.assert_array_equal(holds(rule.condition(True), column), lefts)
            np.testing.assert_array_equal(holds(rule.condition(False), column), ~lefts)
        elif isinstance(rule, Fixed):
            assert (lefts == rule.text().startswith("always")).all()


def test_every_case_of_an_abridged_table_is_true(result):
    for printed in (table for table in tables_of(result) if table.table.points.shape[1] == 1):
        column, points = result.table[printed.column.name], printed.table.read(result.cells)[0]
        outline, named = printed.outline(), np.zeros(ROWS, dtype=bool)
        for amount, value in re.findall(r'(-?[\d.]+) if ("\w+"|missing|anything else)', outline):
            members = {"missing": column.isna(), "anything else": ~named}.get(
                value, column.astype(str) == value.strip('"')
            )
            if value != "anything else" or " or " not in outline:
                assert (points[members] == float(amount)).all(), outline
            named |= members
        for amount, value in re.findall(r"(-?[\d.]+) at ([\d.]+)\b(?!,\d)", outline):
            found = printed.table.slots.read(printed.table.points, np.array([float(value)]))
            assert found.item() == pytest.approx(float(amount)), outline


@pytest.mark.parametrize("left", [True, False])
def test_what_is_said_to_favour_a_side_does(result, left):
    for printed in (table for table in tables_of(result) if table.table.points.shape[1] == 1):
        column, summary = result.table[printed.column.name], printed.summary(left)
        points = printed.table.read(result.cells)[0] * (1 if left else -1)
        if level := re.search(r'"(\w+)"', summary):
            assert (points[column.astype(str) == level[1]] == points.max()).all(), summary
        elif summary.startswith(("high", "low")):
            steps = np.diff(points[column.dropna().sort_values().index])
            assert (steps * (1 if summary.startswith("high") else -1) >= -1e-9).all(), summary


def test_a_band_of_points_holds_exactly_the_rows_that_reach_its_leaf(result):
    for leaf in result.leaves.itertuples():
        bands = [
            re.fullmatch(
                r"(?:at least (\S+))?(?: but )?(?:under (\S+))? points from ([^,]*).*", step
            )
            for step in leaf.rule.split("; then ")
        ]
        if all(bands):
            tables = {table.name: table.table for table in result.rules.shared_tables(leaf.tree)}
            inside = np.ones(len(result.cells), dtype=bool)
            for low, high, names in (band.groups() for band in bands):
                total = (
                    sum(tables[name].read(result.cells)[0] for name in names.split(" + ")) + 1e-7
                )
                inside &= (total >= float(low or "-inf")) & (total < float(high or "inf"))
            reached = result.rules.passes(result.cells, leaf.tree, leaf.position)
            np.testing.assert_array_equal(inside, reached)
