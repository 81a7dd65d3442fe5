"""The printed rules, followed as yes or no, as a program."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from ntk_core.export.arithmetic import outputs
from ntk_core.export.features import Input, inputs_of
from ntk_core.export.program import Among, Expression, Program, Step, choice, formula, weighted
from ntk_core.kernel.shape import TreeShape
from ntk_core.trees.rules.book import Rule, Rulebook
from ntk_core.trees.rules.conditions import Fixed, LevelSet, Threshold
from ntk_core.trees.rules.points import TIE, PointsRule, PrintedTable

_Inputs = Mapping[str, Input]


def rules_program(rules: Rulebook) -> Program:
    """Return the ``prediction`` that follows from `Rulebook.predict`."""
    rules.require_exportable()
    shape = rules.model.gp_.shape
    inputs = {own.column.name: own for own in inputs_of(rules.model.encoder_)}
    leaves = [
        Step(f"tree_{tree.number}_leaf", _leaf(rules, inputs, tree, tree.root))
        for tree in shape.trees
    ]
    scores = []
    for k, base in enumerate(rules.base):
        parts = [_points(inputs, term, k) for term in rules.terms]
        for tree, leaf in zip(shape.trees, leaves, strict=True):
            *cases, (_, last) = (
                (Among(leaf, (n,)), float(rules.effects[shape.leaf_index[tree.number, n], k]))
                for n in tree.leaves
            )
            parts.append(choice(cases, last))
        scores.append(weighted(base, ((1, part) for part in parts)))
    return {"prediction": outputs(rules.model, scores)["prediction"]}


def _leaf(rules: Rulebook, inputs: _Inputs, tree: TreeShape, at: int) -> Expression:
    """Return the number of the leaf in which a row ends that has come this far."""
    if tree.is_leaf(at):
        return tree.leaf_at(at)
    left, right = (_leaf(rules, inputs, tree, child) for child in tree.children[at])
    test, means_left = _question(rules.rule(tree.number, at), inputs)
    return choice([(test, left)], right) if means_left else choice([(test, right)], left)


def _question(rule: Rule, inputs: _Inputs) -> tuple[Expression, bool]:
    """Return a condition, and whether the rows that meet it go left."""
    if isinstance(rule, PointsRule):
        total = weighted(0, ((1, _points(inputs, table, 0)) for table in rule.tables))
        return formula("{total} >= {cut} - {tie}", total=total, cut=rule.cut, tie=TIE), True
    if isinstance(rule, LevelSet):
        answers = zip(
            [*range(len(rule.lefts)), math.nan], [*rule.lefts, rule.gap_left], strict=True
        )
        named = [cell for cell, left in answers if left != rule.unseen_left]
        return inputs[rule.column.name].among(named), not rule.unseen_left
    if isinstance(rule, Threshold):
        return _unlike_a_gap(rule, inputs[rule.column.name]), not rule.gap_left
    assert isinstance(rule, Fixed)
    return True, rule.left


def _unlike_a_gap(rule: Threshold, source: Input) -> Expression:
    """Return whether a row goes the other way than a gap does."""
    is_low = rule.low_left != rule.gap_left
    text = "{x} < {cut}" if is_low else "{x} >= {cut}"
    # A code counts as a gap, and an infinity as the end of the training range.
    odd = np.unique([*rule.column.codes, -math.inf, math.inf])
    meant = rule.goes_left(np.tile(odd[:, None], rule.at + 1)) != rule.gap_left
    compared = (odd < rule.cut) == is_low
    test = formula(text, x=source.cell, cut=rule.cut)
    if len(cells := odd[compared & ~meant]):
        test = formula("{test} and not {odd}", test=test, odd=source.among(cells.tolist()))
    if len(cells := odd[meant & ~compared]):
        test = formula("{test} or {odd}", test=test, odd=source.among(cells.tolist()))
    return test


def _points(inputs: _Inputs, printed: PrintedTable, k: int) -> Expression:
    table = printed.table
    return inputs[printed.column.name].points(table.slots, table.points[:, k])
