"""Move one node's cut. Its gate stays as soft as it was, and no other node changes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.features.columns import NumberColumn
from ntk_core.features.encoder import Encoder
from ntk_core.features.points import PointsTable
from ntk_core.features.printing import cell_text, decimal_product, decimal_sum
from ntk_core.gp.dense_tree import DenseTree
from ntk_core.gp.table_tree import Logistic, Ramp, TableTree
from ntk_core.gp.tree import Tree
from ntk_core.trees.corrections.change import Change, as_amount, find_tree
from ntk_core.trees.rules.book import Rule
from ntk_core.trees.rules.conditions import Threshold
from ntk_core.trees.rules.placed import as_cell
from ntk_core.trees.rules.points import PointsRule
from ntk_core.trees.rules.questions import Question, questions_of
from ntk_core.trees.rules.restating import has_whole_points, logistic_rule, one_column_rules
from ntk_core.wording import brief_number, joined, number_text, quoted


def cut_of(rule: Rule | None) -> float | None:
    """Return the threshold or the points that `move_cut` would move, if there are any."""
    if isinstance(rule, Question) or (isinstance(rule, PointsRule) and rule.is_shared):
        return rule.cut
    return rule.cut if isinstance(rule, Threshold) and math.isfinite(rule.cut) else None


def cut_column(rule: Rule | None) -> NumberColumn | None:
    """Return the column in whose unit a cut is. None where it is in points."""
    if isinstance(rule, Question):
        column = rule.printed.column
        return column if isinstance(column, NumberColumn) else None
    return rule.column if isinstance(rule, Threshold) else None


def move_cut(model: Model, tree: int, node: int, to: Any) -> Change:
    found, encoder = find_tree(model, tree), model.encoder_
    nodes, place = list(found.shape.children), f"Tree {tree}, node {node}"
    if node not in nodes:
        raise InputError(f"Tree {tree} has no node {node!r}. Its nodes are {joined(nodes, 15)}.")
    if model.gp_.has_networks:
        raise InputError("This model's nodes are small networks, which have no cut to move.")
    rule = _rule(found, node, encoder, model.typed_numbers("move_cut"))
    before, column = cut_of(rule), cut_column(rule)
    if isinstance(found, DenseTree) and before is None:
        raise InputError(
            f"{place} is no threshold on one number or date, and in this model no other rule can "
            'be moved exactly. Merge the node, or train the "readable" preset.'
        )
    assert rule is not None
    if before is None:
        raise InputError(
            f"{place} has no cut: its rule is {rule.text()}. Change the column's points instead."
        )
    cut = _as_threshold(column, to) if column else _as_points(rule, to, place)
    if _is_whole(rule) or (column and column.is_whole):
        cut = float(math.ceil(cut))
    moved = _moved(found, node, rule, cut, encoder)
    new = _rule(moved, node, encoder, [cut])
    if isinstance(rule, Threshold) and not (
        isinstance(new, Threshold) and (new.cut, new.low_left) == (cut, rule.low_left)
    ):
        raise InputError(
            f"{place} cannot cut {quoted(rule.column.name)} at {cell_text(rule.column, cut)}: its "
            "gate is level there, or passes the same height elsewhere. Choose a value nearer to "
            f"{cell_text(rule.column, rule.cut)}."
        )
    text = f"{place}: the cut of {number_text(before)} points became {number_text(cut)}."
    if column and isinstance(rule, Question):
        text = (
            f"{place}: the answer was half yes at {rule.name} {cell_text(column, before)}, and now "
            f"is at {cell_text(column, cut)}. The whole line moved with it."
        )
    elif column and new:
        text = f"{place}: {rule.text()} became {new.text()}."
    return Change(model.gp_.with_tree(moved), encoder, text, cut)


def _rule(tree: Tree, node: int, encoder: Encoder, typed: Sequence[float]) -> Rule | None:
    """None for a dense node that no condition on one column restates."""
    if isinstance(tree, DenseTree):
        q = tree.indexes([node])
        return one_column_rules(encoder, tree.weights[q], tree.biases[q], typed).get(0)
    assert isinstance(tree, TableTree)
    if tree.is_exact:
        return questions_of(tree, encoder)[node]
    return logistic_rule(tree.gate(node), encoder, typed)


def _as_threshold(column: NumberColumn, to: Any) -> float:
    cut = as_cell(column, to)
    if not math.isfinite(cut) or cut in column.codes:
        raise InputError(f"The threshold of {quoted(column.name)} needs a {column.kind}. Give one.")
    return cut


def _as_points(rule: Rule, to: Any, place: str) -> float:
    assert isinstance(rule, PointsRule)
    cut, tables = as_amount(to), [printed.table for printed in rule.tables]
    fewest, most = (sum(float(end(table.points)) for table in tables) for end in (np.min, np.max))
    if not fewest < cut <= most:
        raise InputError(
            f"{place} adds up {brief_number(fewest)} to {brief_number(most)} points, so a cut at "
            f"{number_text(cut)} would send every row one way. Choose one between, or merge it."
        )
    return cut


def _moved(tree: Tree, node: int, rule: Rule, cut: float, encoder: Encoder) -> Tree:
    if isinstance(rule, Question):
        assert isinstance(tree, TableTree)
        return tree.with_gate(node, _moved_ramp(rule, cut))
    # Between two whole numbers, neither is left with an even chance.
    even = np.full((1, len(encoder.columns)), cut - _is_whole(rule) / 2)
    if isinstance(tree, DenseTree):
        assert isinstance(rule, Threshold)
        (q,), biases = tree.indexes([node]), tree.biases.copy()
        weights = tree.weights[q, encoder.slices[rule.at]]
        biases[q] = -math.fsum(rule.column.expand(even[:, 0])[0] * weights)
        return replace(tree, biases=biases)
    assert isinstance(tree, TableTree)
    gate = tree.gate(node)
    assert isinstance(gate, Logistic)
    points = even[0, :1]
    if isinstance(rule, Threshold):
        points = np.array([table.read(even)[0, 0] for table in gate.tables])
    return tree.with_gate(node, replace(gate, bias=-math.fsum(points * gate.slope)))


def _is_whole(rule: Rule) -> bool:
    """Whether a restated rule compares whole numbers."""
    if isinstance(rule, PointsRule):
        return all(has_whole_points(printed.table) for printed in rule.tables)
    return isinstance(rule, Threshold) and rule.column.is_whole


def _moved_ramp(question: Question, cut: float) -> Ramp:
    """Slide the ramp along its column. The typed threshold becomes a knot of its own."""
    gate, column = question.gate, cut_column(question)
    even = float(decimal_product(decimal_sum(gate.no, gate.yes), 0.5))
    (table,), old = gate.tables, question.cut
    assert column is not None and old is not None
    knots = decimal_sum(table.slots.knots, decimal_sum(cut, -old)).tolist()
    points = dict(zip(knots, table.points[:, 0].tolist(), strict=False))
    # A step from one whole number to the next has no value between them.
    is_step = column.is_whole and {cut - 1, cut} <= set(points)
    points |= {} if is_step else {cut: even}
    knots = sorted(points)
    moved = np.vstack([np.c_[[points[x] for x in knots]], table.points[len(table.slots.knots) :]])
    slots = replace(table.slots, knots=tuple(knots))
    return replace(gate, tables=(PointsTable(table.at, slots, moved),))
