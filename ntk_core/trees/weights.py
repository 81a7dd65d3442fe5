"""The nodes' weights on one scale, under names that the user knows: Figure 2(d).

A weight is the change in the log-odds of going left per standard deviation of its feature over
the training rows, so that numbers, levels and gaps compare. For a ramp it is the change in the
share of yes.

Shapes: Q nodes, F features, W named features, C columns, N rows.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ntk_core._typing import Flags, Floats
from ntk_core.estimators.fitted import Model
from ntk_core.features.columns import Column, LevelColumn, NumberColumn
from ntk_core.features.printing import cell_text, round_cell
from ntk_core.gp.dense_tree import DenseForest
from ntk_core.gp.table_tree import TableTree
from ntk_core.metrics.splits import sample_positions
from ntk_core.trees.routing import row_chunks
from ntk_core.trees.rules.points import CALENDAR_NAMES, PrintedTable

_GRADIENT_ROWS = 2000

_Named = tuple[str, int, Floats]


@dataclass(frozen=True, eq=False)
class NodeWeights:
    """Every node's weights.

    Attributes:
        features: (W,) names, such as "age", "purpose: car" or "income: missing".
        owners: (W,). The position of each one's column.
        values: (Q, W).
        reads: (Q, C). Flags the columns that each node reads.
        sway: (Q, C). The standard deviation of the log-odds that each column gives a node.
        are_gradients: The nodes are networks, and these are their mean input gradients.
    """

    features: tuple[str, ...]
    owners: NDArray[np.intp]
    values: Floats
    reads: Flags
    sway: Floats
    are_gradients: bool

    @classmethod
    def of(cls, model: Model, cells: Floats) -> NodeWeights:
        """Only networks need the (N, C) cells."""
        gp, encoder = model.gp_.drawn, model.encoder_
        none = np.zeros((0, len(encoder.columns)), dtype=bool)
        reads = np.vstack([none, *(tree.reads(encoder) for tree in gp.trees)])
        sway = np.zeros(reads.shape)
        named = _of_features(model, gp.dense, cells, sway) if gp.dense else _of_tables(model, sway)
        return cls(
            tuple(name for name, _, _ in named),
            np.array([at for _, at, _ in named], dtype=np.intp),
            np.reshape([values for _, _, values in named], (len(named), len(reads))).T,
            reads,
            sway,
            gp.has_networks,
        )


def _of_features(model: Model, forest: DenseForest, cells: Floats, sway: Floats) -> list[_Named]:
    """Return each feature with its column and its (Q,) weights, and fill in the (Q, C) sway."""
    encoder, named = model.encoder_, []
    slopes = _gradients(model, forest, cells) if forest.layers else forest.weights
    for at, column in enumerate(encoder.columns):
        own, typical = slopes[:, encoder.slices[at]], model.background_cells_[:, at]
        named += [(name, at, values) for name, values in _named(column, own, typical)]
        sway[:, at] = _sway(column, own, typical)
    return named


def _of_tables(model: Model, sway: Floats) -> list[_Named]:
    """Likewise for the stretches and groups of the trees' tables."""
    trees, typical, named = model.gp_.drawn.trees, model.background_cells_, []
    gates = [gate for tree in trees if isinstance(tree, TableTree) for gate in tree.gates]
    for table in (table for tree in trees for table in tree.tables):
        slopes = np.array([gate.line[0] * (table in gate.tables) for gate in gates])
        printed = PrintedTable(model.encoder_.columns[table.at], table)
        cases = _table_weights(printed, typical[:, table.at])
        named += [(name, table.at, slopes * weight) for name, weight in cases]
        sway[:, table.at] += slopes * max(table.read(typical).std(), 1e-6)
    return named


def _gradients(model: Model, forest: DenseForest, cells: Floats) -> Floats:
    """Return the mean gradient of each node's log-odds by each feature, (Q, F)."""
    cells = cells[sample_positions(len(cells), _GRADIENT_ROWS)]
    parts = (model.inputs(cells[rows]) for rows in row_chunks(model, len(cells)))
    totals = [len(x) * np.vstack([tree.slopes(x) for tree in forest.trees]) for x in parts]
    return np.sum(totals, axis=0) / len(cells)


def _named(column: Column, slopes: Floats, typical: Floats) -> Iterator[tuple[str, Floats]]:
    """Yield each of a column's features with its (Q,) weights."""
    if isinstance(column, LevelColumn):
        for i, share in enumerate(column.shares):
            yield f"{column.name}: {column.levels[i]}", slopes[:, i] * _deviation(share)
    elif len(column.curves) == 1:
        yield column.name, slopes[:, 0]
    elif column.are_labels:
        for cell, curve in zip(column.knots, column.curves[1:], strict=True):
            own = (
                slopes[:, : len(column.curves)] @ column.expand(cell[None])[0, : len(column.curves)]
            )
            yield f"{column.name}: {cell_text(column, cell)}", own * _deviation(-min(curve.values))
    else:
        # The first curve overlaps the ramps, so alone its weight could have the wrong sign.
        main, *ramps = column.curves
        amounts = np.nan_to_num(column.amounts(typical), nan=column.median)
        for i, ramp in enumerate(ramps, start=1):
            low, high = np.interp(ramp.knots, main.knots, main.values)
            spread = np.interp(amounts, ramp.knots, (0, 1)).std()
            rise = slopes[:, i] + slopes[:, 0] * (high - low)
            yield f"{column.name}: {_span(column, *ramp.knots)}", rise * max(spread, 0.1)
    if isinstance(column, NumberColumn):
        for i, share in enumerate(column.code_shares):
            name = f"{column.name}: {cell_text(column, column.codes[i])}"
            yield name, slopes[:, len(column.curves) + i] * _deviation(share)
        for part, span in column.calendar_slices.items():
            deviation = _deviation(1 / (span.stop - span.start))
            for value, own in zip(CALENDAR_NAMES[part], slopes[:, span].T, strict=True):
                yield f"{column.name}: " + value.strip('"'), own * deviation
    if column.gap_share > 0:
        yield f"{column.name}: missing", slopes[:, -1] * _deviation(column.gap_share)


def _table_weights(printed: PrintedTable, typical: Floats) -> Iterator[tuple[str, float]]:
    """Yield each stretch between knots, and each group, with its points per standard deviation."""
    slots, points = printed.table.slots, printed.table.points[:, 0]
    slot, onward = slots.locate(typical)
    mean = slots.read(printed.table.points, typical).mean()
    for i, (low, high) in enumerate(pairwise(printed.knots)):
        ramp = np.clip(slot + onward - i, 0, 1)[slot < len(slots.knots)]
        spread = max(ramp.std(), 0.1) if len(ramp) else 0.1
        span = f": {low.values[0]} to {high.values[0]}" * (len(slots.knots) > 2)
        if slots.is_banded:
            span = f": from {printed.word(slots.edges[i])}"
        yield printed.name + span, (high.points[0] - low.points[0]) * spread
    for case in printed.groups:
        share = np.mean((points[slot] == case.points[0]) & (slot >= len(slots.knots)))
        values = case.condition(most=2).removeprefix("if ").replace('"', "")
        yield f"{printed.name}: {values}", (case.points[0] - mean) * max(_deviation(share), 0.1)


def _sway(column: Column, slopes: Floats, typical: Floats) -> Floats:
    if not isinstance(column, LevelColumn):
        return (column.expand(typical) @ slopes.T).std(0)
    shares = np.array([*column.shares, column.gap_share][: column.width])
    return np.sqrt(np.maximum(slopes**2 @ shares - (slopes @ shares) ** 2, 0))


def _deviation(share: float) -> float:
    return (share * (1 - share)) ** 0.5


def _span(column: NumberColumn, low: float, high: float) -> str:
    slack = 0.5 if column.is_whole else (high - low) / 50
    return " to ".join(cell_text(column, round_cell(column, end, slack)) for end in (low, high))
