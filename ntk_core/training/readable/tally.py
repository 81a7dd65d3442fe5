"""All rows of one column, counted in the bins of its grid. Knots and levels are chosen from this.

Shapes: V bins, S slots, W numbers in a slot.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ntk_core._typing import Flags, Floats, Positions
from ntk_core.chunks.base import Chunks
from ntk_core.features.points import Slots, TableKey
from ntk_core.training.readable import loops
from ntk_core.training.readable.grid import Grid
from ntk_core.training.readable.located import Located, single
from ntk_core.training.task import Batch


@dataclass(frozen=True, eq=False)
class Tally:
    """Each array is (V,), and in the end has only the bins that hold rows.

    Attributes:
        bins: Their places in the grid.
        lowest, values: The least and the greatest cell in each. The greatest stands for them all.
        count: How many rows those in each stand for.
    """

    grid: Grid
    bins: Positions
    lowest: Floats
    values: Floats
    rows: Floats
    count: Floats

    @classmethod
    def of(cls, grid: Grid, rows: Located, count: Floats) -> Tally:
        bins, cells, size = grid.bins(rows), rows.column(grid.at), len(grid)
        lowest, values = loops.extents(bins, size, cells)
        sizes, counts = (np.bincount(bins, own, size).astype(float) for own in (None, count))
        return cls(grid, np.arange(size), lowest, values, sizes, counts)

    def __add__(self, other: Tally) -> Tally:
        return replace(
            self,
            lowest=np.minimum(self.lowest, other.lowest),
            values=np.maximum(self.values, other.values),
            rows=self.rows + other.rows,
            count=self.count + other.count,
        )

    def take(self, kept: Flags) -> Tally:
        arrays = (self.lowest, self.values, self.rows, self.count)
        return Tally(self.grid, self.bins[kept], *(own[kept] for own in arrays))

    @property
    def is_amount(self) -> Flags:
        return self.bins < len(self.grid.tops)

    @property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.values[-1]))

    def mean(self, numbers: Floats) -> Floats:
        """Average (..., V) numbers over the rows."""
        return numbers @ self.rows / self.rows.sum()

    def deviation(self, numbers: Floats) -> float:
        """Return the standard deviation of (V,) numbers over the rows."""
        return float(np.sqrt(self.mean(np.square(numbers - self.mean(numbers)))))

    def metric(self, slots: Slots, weights: Floats) -> Floats:
        """As `Located.metric` does, from the bins' (V,) weights."""
        position = single(np.add(*slots.locate(self.values)))
        return loops.crossed(position, len(slots), position, len(slots), single(weights))

    def even_metric(self, slots: Slots) -> Floats:
        """Return the metric in which all rows share a weight of 1."""
        return self.metric(slots, self.rows / self.rows.sum())


def take_tallies(
    batches: Chunks[Batch], grids: Sequence[Grid], count_of: Callable[[Batch], Floats]
) -> dict[TableKey, Tally]:
    tallies = batches.total(partial(_tallies, grids, count_of))
    return {(own.grid.at, own.grid.part): own.take(own.rows > 0) for own in tallies}


def _tallies(
    grids: Sequence[Grid], count_of: Callable[[Batch], Floats], batch: Batch
) -> list[Tally]:
    rows, count = Located(batch), count_of(batch).astype(np.float64)
    return [Tally.of(grid, rows, count) for grid in grids]
