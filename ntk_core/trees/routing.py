"""Follow rows through the soft trees, in bounded memory.

Shapes: N rows, C columns, Q nodes, K latents.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ntk_core._typing import Floats
from ntk_core.estimators.fitted import Model
from ntk_core.gp.tree import Routing, Tree
from ntk_core.metrics.splits import sample_positions

_CHUNK_NUMBERS = 4_000_000
_MOST_CHUNK_ROWS = 8192
_PLANNING_NUMBERS = 1_000_000
_PLANNING_ROWS = (400, 5000)


def row_chunks(model: Model, rows: int) -> list[slice]:
    """Split rows so that one number per row and gate, or per row and feature, is little memory."""
    size = int(
        np.clip(
            _CHUNK_NUMBERS // max(model.gp_.numbers_per_row, model.encoder_.width),
            256,
            _MOST_CHUNK_ROWS,
        )
    )
    return [slice(start, start + size) for start in range(0, max(rows, 1), size)]


def planning_sample(model: Model, rows: int) -> NDArray[np.intp]:
    """Return positions enough to compare merges, and few enough to hold every node's move."""
    numbers = max(len(model.gp_.drawn.shape.node_index), 1) * model.gp_.n_latents
    return sample_positions(rows, int(np.clip(_PLANNING_NUMBERS // numbers, *_PLANNING_ROWS)))


def routings(model: Model, cells: Floats, weights: Floats | None = None) -> Iterator[Routing]:
    """Follow rows through each tree of Figure 2. Pass one of the `row_chunks`, or a sample."""
    for routing in model.gp_.drawn.route(model.inputs(cells)):
        yield replace(routing, weights=weights)


def routing_in(model: Model, tree: Tree, cells: Floats) -> Routing:
    """Follow any number of rows through one tree."""
    sums = [tree.sums(model.inputs(cells[rows])) for rows in row_chunks(model, len(cells))]
    return tree.route_by(tree.gates_of(np.hstack(sums)))


def value_for(tree: Tree, effect: Floats, near: float) -> float:
    """Find the output that adds most nearly this (K,) effect. Of several, the nearest."""
    outputs = np.linspace(tree.values.min(), tree.values.max(), 401)
    effects = tree.effect(outputs)
    misses = size_of(effects - effect)
    # A curve that turns back gives one effect at several outputs, up to the grid's step.
    close = misses <= misses.min() + size_of(np.diff(effects, axis=0)).max() / 2
    nearby = np.abs(outputs - outputs[close][np.abs(outputs[close] - near).argmin()]) < 0.05
    return float(outputs[nearby][misses[nearby].argmin()])


def size_of(change: Floats) -> Floats:
    """Map (..., K) moves of the latents to their size. A move shared by all classes is none."""
    if change.shape[-1] == 1:
        return np.abs(change[..., 0])
    # Reducing over a short last axis is many times slower than over a first one.
    return np.ptp(np.ascontiguousarray(np.moveaxis(change, -1, 0)), axis=0)
