"""Grow one tree greedily on a few columns' points, as a start for refinement.

Shapes: C columns of the tree, N rows, B candidate splits.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ntk_core._typing import Flags, Floats, Positions
from ntk_core.training.readable.glm import single
from ntk_core.training.readable.soft_tree import SoftTree
from ntk_core.training.readable.table import Table

_QUANTILES = np.array([0.03, 0.1, 0.22, 0.36, 0.5, 0.64, 0.78, 0.9, 0.97])
_MOST_ROWS = 4000
# A node reads one more column only where that gains this much more.
_COLUMN_PREMIUM = 1.02
# A leaf's value is shrunk as if so many more rows had no residual.
_RIDGE_ROWS = 3.0
# The standard deviation of a new gate's log-odds over the rows that reach it.
_FIRST_SLOPE = 2.3


@dataclass(frozen=True)
class Growth:
    """How to grow.

    Attributes:
        price: The nats that a node must gain.
        nodes: The most that the tree may have.
        look_ahead: Choose a split by what its children can gain too, as an exclusive or needs.
    """

    depth: int
    nodes: int
    price: float
    look_ahead: bool


@dataclass(frozen=True)
class _Branch:
    """A leaf, or a node with the ``gain`` of all the nodes from it down, less their price."""

    value: float
    gain: float = 0.0
    reads: Flags | None = None
    cut: float = 0.0
    spread: float = 1.0
    sides: tuple[_Branch, ...] = ()


def grow(
    tables: list[Table], loading: Floats, gradient: Floats, curvature: Floats, growth: Growth
) -> tuple[SoftTree | None, float]:
    """Return the tree for a Newton step along ``loading``, if one pays, and its net gain."""
    points = np.vstack([table.points for table in tables])
    subsets = _subsets(len(tables))
    sums = single(subsets) @ points
    discount = _COLUMN_PREMIUM ** -subsets.sum(1)
    ridge = _RIDGE_ROWS * float(curvature.mean())

    def branch(rows: Positions, depth: int, nodes: int) -> _Branch:
        g, h = gradient[rows], curvature[rows]
        leaf = _Branch(float(g.sum() / (h.sum() + ridge)))
        if not depth or not nodes or len(rows) < 2:
            return leaf
        own = sums[:, rows]
        which, cuts = _cuts(own[:, :: 1 + len(rows) // _MOST_ROWS])
        if not len(cuts):
            return leaf
        lefts = own[which] >= cuts[:, None]
        gains, promise = _gains(single(lefts), g, h, ridge, growth.look_ahead and depth > 1)
        best = int(np.argmax(promise * discount[which]))
        left = branch(rows[lefts[best]], depth - 1, nodes // 2)
        right = branch(rows[~lefts[best]], depth - 1, (nodes - 1) // 2)
        gain = gains[best] + left.gain + right.gain - growth.price
        if gain <= 0:
            return leaf
        spread = float(own[which[best]].std())
        return _Branch(leaf.value, gain, subsets[which[best]], cuts[best], spread, (left, right))

    root = branch(np.arange(len(gradient)), growth.depth, growth.nodes)
    return (_as_tree(root, tables, loading) if root.sides else None), root.gain


def _subsets(columns: int) -> Flags:
    sizes = range(1, columns + 1)
    chosen = [picks for size in sizes for picks in combinations(range(columns), size)]
    return np.array([[c in picks for c in range(columns)] for picks in chosen])


def _cuts(sums: Floats) -> tuple[Positions, Floats]:
    """Return each candidate's row of ``sums``, and a cut midway between two of its values."""
    ordered, count = np.sort(sums), sums.shape[1]
    values = ordered[:, (_QUANTILES * count).astype(np.intp)] + np.float32(1e-5)
    above = np.stack(
        [row.searchsorted(own, "right") for row, own in zip(ordered, values, strict=True)]
    )
    which, picks = np.nonzero((above < count) & (np.diff(above, prepend=0) > 0))
    above = above[which, picks]
    return which, (ordered[which, above - 1] + ordered[which, above]) / 2


def _gains(
    lefts: Floats, gradient: Floats, curvature: Floats, ridge: float, look_ahead: bool
) -> tuple[Floats, Floats]:
    """Return the nats that each of (B, N) splits gains, and those plus its children's best."""

    def gain(g: Floats, h: Floats, whole_g: Floats, whole_h: Floats) -> Floats:
        parts = g**2 / (np.abs(h) + ridge) + (whole_g - g) ** 2 / (np.abs(whole_h - h) + ridge)
        return (parts - whole_g**2 / (np.abs(whole_h) + ridge)) / 2

    g, h, whole_g, whole_h = lefts @ gradient, lefts @ curvature, gradient.sum(), curvature.sum()
    own = gain(g, h, whole_g, whole_h)
    if not look_ahead:
        return own, own
    both_g, both_h = (lefts * gradient) @ lefts.T, (lefts * curvature) @ lefts.T
    on_left = gain(both_g, both_h, g[:, None], h[:, None])
    on_right = gain(g - both_g, h - both_h, whole_g - g[:, None], whole_h - h[:, None])
    return own, own + on_left.max(1) + on_right.max(1)


def _as_tree(root: _Branch, tables: list[Table], loading: Floats) -> SoftTree:
    branches = [root]
    for branch in branches:
        branches += branch.sides
    nodes, leaves = [b for b in branches if b.sides], [b for b in branches if not b.sides]
    position = {id(branch): i for i, branch in enumerate(nodes + leaves)}
    reads = np.array([node.reads for node in nodes])
    used = reads.sum(0) > 0
    kept = tuple(table for table, is_used in zip(tables, used, strict=True) if is_used)
    cuts, spreads = np.array([(node.cut, node.spread) for node in nodes], dtype=np.float64).T
    values, log_slopes = np.array([leaf.value for leaf in leaves]), np.log(_FIRST_SLOPE / spreads)
    coefficients = np.concatenate([table.coefficients[0] for table in kept])
    leaf_scale = np.full(len(values), 1.5 * np.sqrt(np.mean(values**2)) + 1e-6)
    return SoftTree(
        tables=kept,
        children=np.array([[position[id(side)] for side in node.sides] for node in nodes]),
        reads=reads[:, used],
        cuts=cuts,
        log_slopes=log_slopes,
        leaves=values,
        loading=loading,
        prior_mean=np.concatenate([coefficients, cuts, log_slopes, values]),
        prior_scale=np.concatenate(
            [np.ones_like(coefficients), spreads, np.ones_like(cuts), leaf_scale]
        ),
    )
