"""Turn the outcome of a search into a fitted model whose tables are exactly the printed ones.

Shapes: K latents, N rows, F features, G grid points, Q nodes, L leaves.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ntk_core._typing import Floats
from ntk_core.features.encoder import Encoder
from ntk_core.features.points import PointsTable
from ntk_core.gp.curves import GridCurve
from ntk_core.gp.dense_tree import DenseTree
from ntk_core.gp.flattened import FlattenedGP
from ntk_core.gp.grid import grid_points
from ntk_core.gp.model import ForestGP
from ntk_core.kernel.shape import TreeShape
from ntk_core.training.readable.candidate import Candidate
from ntk_core.training.readable.soft_tree import SoftTree
from ntk_core.training.readable.table import Table

_WIDEST_TABLE = 100
_FROZEN = 1e-7
_MOVED_SHARE = 0.012


def with_whole_points(tree: SoftTree) -> SoftTree:
    """Scale a tree's tables to whole points, and hold them there in any further training."""
    scale = _WIDEST_TABLE / max(*(float(np.ptp(table.values)) for table in tree.tables), 1e-12)
    tables = [
        table.fixed(_in_direction(table, np.round(table.values * scale))) for table in tree.tables
    ]
    count, tree = len(tree.cuts), tree.with_tables(tables, _FROZEN)
    cuts = slice(len(tables), len(tables) + count)
    mean, spread = tree.prior_mean.copy(), tree.prior_scale.copy()
    mean[cuts], spread[cuts] = mean[cuts] * scale, spread[cuts] * scale
    mean[cuts.stop :][:count] -= np.log(scale)
    return replace(
        tree,
        cuts=tree.cuts * scale,
        log_slopes=tree.log_slopes - np.log(scale),
        prior_mean=mean,
        prior_scale=spread,
    )


def _round_cuts(tree: SoftTree) -> Floats:
    """Give each cut the fewest decimals that keep nearly all rows on their side."""
    sums = tree.reads @ np.vstack([table.points for table in tree.tables])
    cuts = tree.cuts.copy()
    for q, cut in enumerate(tree.cuts):
        # A sum of whole points needs no rounding, and one column is printed as a threshold.
        if tree.reads[q].sum() > 1 and (sums[q] % 1).any():
            for decimals in (2, 1, 0):
                rounded = round(cut, decimals)
                if np.mean((sums[q] >= cut) != (sums[q] >= rounded)) < _MOVED_SHARE:
                    cuts[q] = rounded
    return cuts


def as_fitted(
    model: Candidate, encoder: Encoder, centre: float, unit: float, decimals: int
) -> FlattenedGP:
    """Return the model in the target's units, with its terms rounded to so many decimals."""
    trees = sorted(model.trees, key=lambda tree: -np.abs(tree.output - tree.output.mean()).mean())
    of_trees = [sorted(tree.tables, key=lambda table: table.at) for tree in trees]
    tables = [PointsTable(t.at, t.slots, t.root) for own in of_trees for t in own]
    intercept = model.intercept * unit + centre
    for term in model.terms:
        points = _in_direction(term, np.round(term.values * unit, decimals))
        intercept += term.slots.read(term.values * unit - points, term.cells).mean(1)
        if points.any():
            tables.append(PointsTable(term.at, term.slots, points))

    widths = [table.points.shape[1] for table in tables]
    features = np.eye(sum(widths), encoder.width + sum(widths), encoder.width)
    fitted, start = [], 0
    for number, (tree, own) in enumerate(zip(trees, of_trees, strict=True), start=1):
        rows = {id(table): features[start + i] for i, table in enumerate(own)}
        fitted.append(_as_tree(tree, number, np.vstack([rows[id(t)] for t in tree.tables]), unit))
        start += len(own)
    intercept = intercept.round(decimals) if tables else intercept
    flat = ForestGP.certain(fitted, intercept, features.shape[1])
    return FlattenedGP.of(flat, tables, range(start, len(tables)))


def _as_tree(tree: SoftTree, number: int, features: Floats, unit: float) -> DenseTree:
    """``features`` (C, F) picks out the feature of each of the tree's tables."""
    children = dict(enumerate(map(tuple, tree.children.tolist())))
    shape, nodes, leaves = TreeShape.linking(number, 0, children)
    slopes, values = np.exp(tree.log_slopes), _ordered_leaves(tree)
    middle, reach = (values.max() + values.min()) / 2, max(float(np.ptp(values)) / 2, 1e-12)
    return DenseTree(
        shape,
        weights=((tree.reads * slopes[:, None]) @ features)[nodes],
        biases=(-slopes * _round_cuts(tree))[nodes],
        values=np.clip((values - middle) / reach, -1, 1)[np.subtract(leaves, len(nodes))],
        curve=GridCurve(np.outer(middle + reach * grid_points(), tree.loading * unit)),
    )


def _ordered_leaves(tree: SoftTree) -> Floats:
    """Take the solver's rounding out of the leaves' constraints, so that they hold exactly."""
    values = np.concatenate([tree.cuts, tree.leaves])
    for sides in tree.children[tree.directed_nodes]:
        left, right = map(tree.leaves_under, sides)
        between = (values[left].min() + values[right].max()) / 2
        values[left], values[right] = (
            values[left].clip(min=between),
            values[right].clip(max=between),
        )
    return values[len(tree.cuts) :]


def _in_direction(table: Table, points: Floats) -> Floats:
    """Likewise for a table's direction."""
    if table.direction is not None:
        sign, slots = table.direction.sign, table.ordered_slots
        points[slots] = sign * np.maximum.accumulate(sign * points[slots])
    return points + 0.0
