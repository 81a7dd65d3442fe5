"""The bins in which all rows of a column are counted.

A column with few values has a bin for each. Otherwise the values with the least hashes part the
bins, since those are a fair draw that does not depend on how the rows are chunked.

Shapes: N rows, V bins.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ntk_core._typing import Floats, Positions
from ntk_core.chunks.base import Chunks
from ntk_core.features.columns import UNSEEN, Column, NumberColumn
from ntk_core.features.points import CALENDAR_SIZES, CalendarPart, calendar_part
from ntk_core.training.readable import constants, loops
from ntk_core.training.readable.located import Located
from ntk_core.training.task import Batch

_MIXER = np.uint64(0x9E3779B97F4A7C15)
# A value with this share of the rows gets a bin to itself. A batch reports far rarer ones.
_COMMON, _REPORTED = 1 / 256, 1 / 2048


@dataclass(frozen=True, eq=False)
class Grid:
    """A bin up to each of the sorted ``tops``, one for each code, and one for the gaps.

    Attributes:
        part: The tops are of this part of a date.
    """

    at: int
    part: CalendarPart | None
    tops: Floats
    codes: tuple[float, ...] = ()

    def __len__(self) -> int:
        return len(self.tops) + len(self.codes) + 1

    def bins(self, rows: Located) -> Positions:
        """(N,)."""
        cells = rows.column(self.at)
        values = calendar_part(np.nan_to_num(cells), self.part) if self.part else cells
        bins = loops.ranks(values, self.tops).astype(np.intp)
        for place, code in enumerate(self.codes, len(self.tops)):
            bins[cells == code] = place
        bins[np.isnan(cells)] = len(self) - 1
        return bins


def find_grids(
    batches: Chunks[Batch], columns: Sequence[Column], edges: Mapping[int, Sequence[float]]
) -> Iterator[Grid]:
    """Yield a grid for each column and each part of a date. No bin spans one of the ``edges``."""
    codes = {at: own.codes for at, own in enumerate(columns) if isinstance(own, NumberColumn)}
    drawn = dict(zip(codes, batches.total(partial(_draw, codes)), strict=True))
    for at, column in enumerate(columns):
        if not isinstance(column, NumberColumn):
            yield Grid(at, None, np.arange(UNSEEN, len(column.levels)))
            continue
        yield Grid(at, None, drawn[at].tops(edges.get(at, ())), column.codes)
        for part, size in CALENDAR_SIZES.items() if column.kind == "date" else ():
            yield Grid(at, part, np.arange(size + 0.0), column.codes)


@dataclass(frozen=True, eq=False)
class _Draw:
    """Of a column's amounts: the sorted ``values`` that are drawn, and the common ones' counts."""

    rows: int
    values: Floats
    common: Floats
    counts: np.ndarray

    @classmethod
    def of(cls, cells: Floats, codes: tuple[float, ...]) -> _Draw:
        values, counts = np.unique(cells + 0.0, return_counts=True)
        is_amount = np.isfinite(values) & ~np.isin(values, codes)
        values, counts = values[is_amount], counts[is_amount]
        is_common = counts > max(_REPORTED * len(cells), 1)
        return cls(len(cells), _drawn(values), values[is_common], counts[is_common])

    def __add__(self, other: _Draw) -> _Draw:
        common, places = np.unique(np.append(self.common, other.common), return_inverse=True)
        counts = np.bincount(places, np.append(self.counts, other.counts), len(common))
        values = _drawn(np.union1d(self.values, other.values))
        kept = np.argsort(-counts, kind="stable")[: constants.MOST_BINS]
        return _Draw(self.rows + other.rows, values, common[kept], counts[kept])

    def tops(self, edges: Sequence[float]) -> Floats:
        common = self.common[self.counts >= _COMMON * self.rows]
        below = np.nextafter([*common, *edges], -np.inf)
        return np.unique([*self.values, *common, *below, np.inf])


def _draw(codes: Mapping[int, tuple[float, ...]], batch: Batch) -> list[_Draw]:
    return [_Draw.of(batch.cells[:, at], own) for at, own in codes.items()]


def _drawn(values: Floats) -> Floats:
    """Keep those of some sorted values with the least hashes, and the few at each end."""
    if len(values) <= constants.MOST_BINS:
        return values
    bits = values.view(np.uint64)
    hashes = (bits ^ (bits >> np.uint64(32))) * _MIXER
    hashes = (hashes ^ (hashes >> np.uint64(29))) * _MIXER
    is_kept = hashes <= np.partition(hashes, constants.MOST_BINS - 1)[constants.MOST_BINS - 1]
    is_kept[: constants.LEAST_END_ROWS] = is_kept[-constants.LEAST_END_ROWS :] = True
    return values[is_kept]
