"""Turn a table into a model's features, through cells that keep the user's units.

Shapes: N rows, C columns, F features.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike, NDArray

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.features.columns import Column, LevelColumn, NumberColumn
from ntk_core.tables.conform import require_columns

_CHUNK_NUMBERS = 2_000_000


@dataclass(frozen=True)
class Encoder:
    """The columns that a model reads. The features are each column's own, in turn."""

    columns: tuple[Column, ...]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def kinds(self) -> dict[str, str]:
        """Each column's kind: "number", "date" or "level"."""
        return {column.name: column.kind for column in self.columns}

    @property
    def orders(self) -> dict[str, list[str]]:
        """The levels, lowest first, of each column that has an order."""
        labelled = (column for column in self.columns if isinstance(column, LevelColumn))
        return {column.name: list(column.order) for column in labelled if column.order}

    @property
    def has_exposure(self) -> bool:
        return isinstance(last := self.columns[-1], NumberColumn) and last.is_exposure

    @property
    def inputs(self) -> tuple[Column, ...]:
        """The columns but for any exposure."""
        return self.columns[:-1] if self.has_exposure else self.columns

    def exposures(self, cells: Floats) -> Floats:
        """Return the (N,) exposures among (N, C) cells. Without that column, each is 1."""
        return cells[:, -1] if self.has_exposure else np.ones(len(cells))

    def per_unit(self, cells: Floats) -> Floats:
        """Return (N, C) cells with an exposure of 1, at which a prediction is a rate."""
        return np.column_stack([cells[:, :-1], np.ones(len(cells))]) if self.has_exposure else cells

    @cached_property
    def slices(self) -> tuple[slice, ...]:
        """Where each column's own features lie."""
        ends = accumulate((column.width for column in self.columns), initial=0)
        return tuple(slice(start, stop) for start, stop in pairwise(ends))

    @cached_property
    def owners(self) -> NDArray[np.int64]:
        """The index of each feature's column, (F,)."""
        widths = [column.width for column in self.columns]
        return np.repeat(np.arange(len(widths)), widths)

    @property
    def ramps(self) -> NDArray[np.bool_]:
        """Which features are ramps over a part of a number's range, (F,)."""
        flags = np.zeros(self.width, dtype=bool)
        for column, part in zip(self.columns, self.slices, strict=True):
            if isinstance(column, NumberColumn) and not column.are_labels:
                flags[part][1 : len(column.curves)] = True
        return flags

    @property
    def width(self) -> int:
        return len(self.owners)

    def read(self, frame: pd.DataFrame) -> Floats:
        """Map a table to (N, C) cells. Columns match by name, and others are ignored."""
        require_columns(frame, self.names)
        return np.stack([column.read(frame[column.name]) for column in self.columns]).T

    def can_read(self, frame: pd.DataFrame) -> bool:
        """Say whether a table has every column, each of the right kind."""
        try:
            self.read(frame)
        except InputError:
            return False
        return True

    def write(self, cells: Floats) -> pd.DataFrame:
        """Map (N, C) cells back to a table."""
        return pd.concat([c.write(cells[:, i]) for i, c in enumerate(self.columns)], axis=1)

    def expand(self, cells: Floats, dtype: DTypeLike = np.float64) -> np.ndarray:
        """Map (N, C) cells to (N, F) features."""
        features = np.empty((len(cells), self.width), dtype=dtype)
        for i, column in enumerate(self.columns):
            features[:, self.slices[i]] = column.expand(cells[:, i])
        return features

    def without_column(self, at: int) -> Encoder:
        return Encoder(self.columns[:at] + self.columns[at + 1 :])

    def in_chunks(self, cells: Floats) -> list[Floats]:
        """Split cells into one or more runs of rows whose features take little memory."""
        rows = max(256, _CHUNK_NUMBERS // max(self.width, 1))
        return [cells[start : start + rows] for start in range(0, max(len(cells), 1), rows)]
