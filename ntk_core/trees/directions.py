"""Check that an edited model still keeps to its stated directions.

A direction holds, for every possible row, where each of the column's tables follows it, and no
leaf on the yes side of a node that reads the column adds less than a leaf on its no side.
Two leaves that answer one later question differently need not compare.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress, pairwise, product

import numpy as np

from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.features.directions import Direction, directions_of
from ntk_core.gp.table_tree import Gate, TableTree
from ntk_core.gp.term import Term
from ntk_core.tables.levels import label_text
from ntk_core.trees.rules.points import PrintedTable
from ntk_core.wording import quoted


def require_directions(model: Model) -> None:
    """Raise an `InputError` that names the first direction that fails, and where."""
    encoder = model.encoder_
    for at, direction in directions_of(encoder, model.directions_).items():
        of_latent = replace(direction, sign=direction.sign * (2 * model.gp_.favoured - 1))
        for fault in _faults(model, at, of_latent):
            name, subject = encoder.names[at], f"predicted {model.target_name_}"
            if isinstance(model, NeuralTreeClassifier):
                subject = f"the chance of {quoted(label_text(model.classes_[1]))}"
            raise InputError(
                f"This breaks the direction that a higher {quoted(name)} never "
                f"{'lowers' if direction.sign > 0 else 'raises'} {subject}: {fault}. "
                "Keep to that order, or train again without the direction."
            )


def _faults(model: Model, at: int, direction: Direction) -> Iterator[str]:
    gp, encoder = model.gp_, model.encoder_
    for table in gp.tables:
        if table.at == at:
            yield from _table_faults(
                PrintedTable(
                    encoder.columns[at],
                    table,
                    is_factor=model.gp_.multiplies and isinstance(table, Term),
                ),
                direction,
            )
    for tree in gp.trees:
        assert isinstance(tree, TableTree)
        for node in compress(tree.shape.children, tree.reads(encoder)[:, at]):
            yield from _leaf_faults(tree, node)


def _table_faults(printed: PrintedTable, direction: Direction) -> Iterator[str]:
    slots, cells = printed.table.slots, list(direction.order)
    if not cells:
        listed = {*slots.knots, *(cell for group in slots.groups for cell in group)}
        cells = sorted(cell for cell in listed if np.isfinite(cell) and cell not in slots.codes)
    points = slots.read(printed.table.points, np.array(cells))[0]
    for low, high in pairwise(range(len(cells))):
        if direction.sign * (points[high] - points[low]) < 0:
            unit = "" if printed.is_factor else " points"
            first, second = (printed.case([points[at]]).amount for at in (low, high))
            lower, higher = (printed.bands.get(x) or printed.word(x) for x in cells[low : high + 1])
            yield f"{lower} would get {first}{unit} and {higher} would get {second}"
    if (
        cells
        and not (slots.knots or direction.order)
        and (points != printed.table.points[-1]).any()
    ):
        yield "one amount would stand out from those on both sides of it"


def _leaf_faults(tree: TableTree, node: int) -> Iterator[str]:
    shape = tree.shape
    adds = dict(zip(shape.leaves, tree.leaf_effects[:, 0], strict=True))
    slack = 1e-12 * np.abs(tree.leaf_effects).max()

    def answers(leaf: int) -> set[tuple[Gate, bool]]:
        turns = shape.routes[shape.position_of(leaf)]
        return {(tree.gate(turn.node), turn.left) for turn in turns if turn.node > node}

    for yes, no in product(*map(shape.leaves_under, shape.children[node])):
        differ = any((gate, not left) in answers(no) for gate, left in answers(yes))
        if adds[yes] < adds[no] - slack and not differ:
            yield (
                f"node {node} of tree {tree.number} reads it, so leaf {yes} on its yes side may "
                f"not give less than leaf {no} on its no side"
            )
