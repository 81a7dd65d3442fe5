"""The loops over rows that stay hot, compiled by Numba. They let other threads run.

A row's *position* in a table is its slot, plus its share of the way on to the next slot.

Shapes: N rows, S slots, W numbers in a slot.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from ntk_core._typing import Floats, Positions

# So many rows stay in the processor's nearest cache.
_STRETCH = 1024


def _compiled(loop: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return njit(loop, nogil=True, cache=True)
    except RuntimeError:  # No folder can be written to, so each process compiles anew.
        return njit(loop, nogil=True)


@_compiled
def between_knots(cells: Floats, knots: Floats) -> Floats:
    """Map (N,) amounts to their positions on a line. A gap stays NaN."""
    found, none, whole = np.zeros(len(cells), np.float32), np.float32(0), np.float32(1)
    for start in range(0, len(cells), _STRETCH):
        part, sums = cells[start : start + _STRETCH], found[start : start + _STRETCH]
        for k in range(len(knots) - 1):
            low, per_unit = knots[k], 1 / (knots[k + 1] - knots[k])
            for n in range(len(part)):
                share = np.float32((part[n] - low) * per_unit)
                share = none if share < none else share
                sums[n] += whole if share > whole else share
    return found


@_compiled
def ranks(cells: Floats, grid: Floats) -> NDArray[np.uint32]:
    """Return the first place in a sorted grid that each cell does not pass, or else the last."""
    found, left = np.zeros(len(cells), np.uint32), len(grid)
    while left > 1:
        half = np.uint32(left // 2)
        middles = grid[half - 1 :]
        for n in range(len(cells)):
            found[n] += half * np.uint32(middles[found[n]] < cells[n])
        left -= left // 2
    return found


@_compiled
def extents(bins: Positions, size: int, cells: Floats) -> Floats:
    """Return the least and the greatest of (N,) cells in each bin, (2, size)."""
    found = np.empty((2, size))
    found[0], found[1] = np.inf, -np.inf
    for n in range(len(cells)):
        found[0, bins[n]] = np.minimum(found[0, bins[n]], cells[n])
        found[1, bins[n]] = np.maximum(found[1, bins[n]], cells[n])
    return found


@_compiled
def add_read(position: Floats, values: Floats, found: Floats) -> None:
    """Add to (W, N) numbers what the rows get from a table of (S, W) values."""
    own, steps = np.zeros(len(values), np.float32), np.zeros(len(values), np.float32)
    read = np.empty(len(position), np.float32)
    for w in range(values.shape[1]):
        for s in range(len(values)):
            own[s] = values[s, w]
            steps[s] = values[min(s + 1, len(values) - 1), w] - values[s, w]
        # Signed, a slot converts quickly. Unsigned, it indexes quickly.
        for n in range(len(position)):
            slot = np.int32(position[n])
            at = np.uint32(slot)
            read[n] = own[at] + steps[at] * (position[n] - np.float32(slot))
        row = found[w]
        for n in range(len(position)):
            row[n] += read[n]


@_compiled
def totals(position: Floats, size: int, values: Floats) -> Floats:
    """Sum (W, N) values into (S, W). A row between two slots counts towards both."""
    found = np.zeros((size, len(values)))
    for w in range(len(values)):
        sums, row = np.zeros((size, 2)), values[w]
        for n in range(len(position)):
            slot = np.uint32(position[n])
            sums[slot, 0] += row[n]
            sums[slot, 1] += np.float64(row[n]) * (position[n] - np.float32(slot))
        for s in range(size):
            found[s, w] = sums[s, 0] - sums[s, 1] + sums[s - 1, 1]
    return found


@_compiled
def crossed(first: Floats, down: int, second: Floats, across: int, weights: Floats) -> Floats:
    """Sum (N,) weights by the rows' slots in two tables, into (down, across)."""
    sums = np.zeros((down * across, 4))
    for n in range(len(weights)):
        i, j = np.int32(first[n]), np.int32(second[n])
        lower = np.float64(weights[n]) * (first[n] - np.float32(i))
        right, at = np.float64(second[n] - np.float32(j)), np.uint32(i * across + j)
        sums[at, 0] += weights[n]
        sums[at, 1] += lower
        sums[at, 2] += weights[n] * right
        sums[at, 3] += lower * right
    found = np.zeros((down + 1, across + 1))
    for r in range(down):
        for c in range(across):
            whole, lower, right, both = sums[r * across + c]
            found[r, c] += whole - lower - right + both
            found[r + 1, c] += lower - both
            found[r, c + 1] += right - both
            found[r + 1, c + 1] += both
    return found[:down, :across]
