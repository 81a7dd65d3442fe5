"""Follow rows through the soft trees, in bounded memory.

Shapes: N rows, C columns, Q nodes, K latents.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.interpolate import CubicHermiteSpline
from scipy.special import expit

from ntk_core._typing import Floats
from ntk_core.estimators.fitted import Model
from ntk_core.gp.posterior import ForestGP
from ntk_core.kernel.shape import TreeShape
from ntk_core.metrics.splits import sample_positions
from ntk_core.training.interpolation import grid_points

_CHUNK_NUMBERS = 4_000_000
_MOST_CHUNK_ROWS = 8192
_PLANNING_NUMBERS = 1_000_000
_PLANNING_ROWS = (400, 5000)


def row_chunks(model: Model, rows: int) -> list[slice]:
    """Split rows so that one number per row and gate, or per row and feature, is little memory."""
    width = max(model.gp_.forest.gates.biases[0].numel(), model.encoder_.width)
    size = int(np.clip(_CHUNK_NUMBERS // width, 256, _MOST_CHUNK_ROWS))
    return [slice(start, start + size) for start in range(0, max(rows, 1), size)]


def planning_sample(model: Model, rows: int) -> NDArray[np.intp]:
    """Return positions enough to compare merges, and few enough to hold every node's move."""
    numbers = max(len(model.gp_.shape.node_index), 1) * len(model.gp_.intercept)
    return sample_positions(rows, int(np.clip(_PLANNING_NUMBERS // numbers, *_PLANNING_ROWS)))


def gate_logits(model: Model, cells: Floats, nodes: Sequence[int] | None = None) -> Floats:
    """Map (N, C) cells to the log-odds of going left, (Q, N), at all nodes or those indexed."""
    gates = model.gp_.forest.gates
    gates = gates if nodes is None else gates.select(nodes).requires_grad_(False)
    parts = (model.encoder_.expand(cells[rows]) for rows in row_chunks(model, len(cells)))
    return np.hstack([gates(torch.from_numpy(x)).numpy() for x in parts])


@dataclass(frozen=True, eq=False)
class Flow:
    """Some rows in one tree. Mappings are keyed by position and hold (N,) arrays.

    Attributes:
        gates: The probability of going left at each node.
        values: Each leaf's value.
        curve: Maps (...) outputs of this tree to what they add to the latents, (..., K).
    """

    gp: ForestGP
    tree: TreeShape
    gates: Mapping[int, Floats]
    values: Mapping[int, float]
    curve: Callable[[Floats], Floats]

    @classmethod
    def of(cls, gp: ForestGP, tree: TreeShape, logits: Floats) -> Flow:
        """Start from the (nodes, N) log-odds of this tree's own nodes."""
        values = gp.forest.values.numpy()
        return cls(
            gp,
            tree,
            dict(zip(tree.children, expit(logits), strict=True)),
            {
                tree.position_of(leaf): float(values[gp.shape.leaf_index[tree.number, leaf]])
                for leaf in tree.leaves
            },
            _spline(gp.curves[gp.shape.tree_index[tree.number]].numpy()),
        )

    @cached_property
    def reach(self) -> dict[int, Floats]:
        """The probability of reaching each node and leaf."""
        reach = {self.tree.root: np.ones_like(self.gates[self.tree.root])}
        for node, left, right in self.tree.nodes:
            reach[left] = reach[node] * self.gates[node]
            reach[right] = reach[node] - reach[left]
        return reach

    @cached_property
    def blend(self) -> dict[int, Floats]:
        """The output of the subtree at each node and leaf."""
        rows = len(self.gates[self.tree.root])
        blend = {position: np.full(rows, value) for position, value in self.values.items()}
        for node, left, right in reversed(self.tree.nodes):
            blend[node] = blend[right] + self.gates[node] * (blend[left] - blend[right])
        return blend

    @cached_property
    def contribution(self) -> Floats:
        """What the tree adds to the latents, (N, K)."""
        return self.curve(self.blend[self.tree.root])

    def change(self, position: int, stand_in: Floats | float) -> Floats:
        """Return how the latents move, (..., N, K), if a subtree gave ``stand_in`` instead."""
        moved = self.reach[position] * (stand_in - self.blend[position])
        return self.curve(self.blend[self.tree.root] + moved) - self.contribution

    def value_for(self, effect: Floats, near: float) -> float:
        """Find the output that adds most nearly this (K,) effect. Of several, the nearest."""
        outputs, effects, step = self._fine_curve
        misses = size_of(effects - effect)
        # A curve that turns back gives one effect at several outputs, up to the grid's step.
        close = misses <= misses.min() + step / 2
        nearby = np.abs(outputs - outputs[close][np.abs(outputs[close] - near).argmin()]) < 0.05
        return float(outputs[nearby][misses[nearby].argmin()])

    @cached_property
    def _fine_curve(self) -> tuple[Floats, Floats, float]:
        outputs = np.linspace(min(self.values.values()), max(self.values.values()), 401)
        effects = self.curve(outputs)
        return outputs, effects, size_of(np.diff(effects, axis=0)).max()

    def mean_at(self, position: int, values: Floats) -> float:
        """Average (N,) values over the rows that reach a position, or over all if none does."""
        reach = self.reach[position]
        total = reach.sum()
        return float(reach @ values / total if total > 1e-12 else values.mean())


def _spline(curve: Floats) -> CubicHermiteSpline:
    """The grid's cubic interpolation of a (G, K) curve, in a form that is quick for one tree."""
    grid = grid_points(len(curve)).numpy()
    return CubicHermiteSpline(grid[1:-1], curve[1:-1], np.gradient(curve, grid, axis=0)[1:-1])


def node_indexes(gp: ForestGP, tree: TreeShape) -> list[int]:
    return [gp.shape.node_index[tree.number, node] for node in tree.children]


def flows(model: Model, cells: Floats) -> Iterator[Flow]:
    """Yield each tree's flow of these rows. Pass one of the `row_chunks`, or a sample."""
    logits = gate_logits(model, cells)
    for tree in model.gp_.shape.trees:
        yield Flow.of(model.gp_, tree, logits[node_indexes(model.gp_, tree)])


def size_of(change: Floats) -> Floats:
    """Map (..., K) moves of the latents to their size. A move shared by all classes is none."""
    if change.shape[-1] == 1:
        return np.abs(change[..., 0])
    # Reducing over a short last axis is many times slower than over a first one.
    return np.ptp(np.ascontiguousarray(np.moveaxis(change, -1, 0)), axis=0)
