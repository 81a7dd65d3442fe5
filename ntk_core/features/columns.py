"""How one column becomes features, in a form that can be read back in the user's units.

A column's *cells* are float64: the number itself, a date's days since 1970, or a level's
index. NaN is a gap. Every feature is a piecewise-linear function of the number or an
indicator of a level, so any weighting of a column's features is exactly a table of points.

Shapes: N rows, W features of the column.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.tables.conform import as_dates, as_numbers, coded_labels

UNSEEN = -1.0
"""The cell of a level that training never saw."""


@dataclass(frozen=True)
class Curve:
    """Straight lines through ``(knots, values)``, flat beyond the ends. Both increase."""

    knots: tuple[float, ...]
    values: tuple[float, ...]


@dataclass(frozen=True)
class NumberColumn:
    """Numbers or dates.

    Attributes:
        curves: One feature each. The first spans the training range. Any others are ramps,
            each over a part of it; ``readable`` models have none.
        median: A gap is read as this number.
        gap_share: Where it is above zero, a last feature marks the gaps.
        is_whole: Every training value was a whole number (or a whole day).
    """

    name: str
    kind: Literal["number", "date"]
    curves: tuple[Curve, ...]
    median: float
    gap_share: float
    is_whole: bool

    @property
    def low(self) -> float:
        return self.curves[0].knots[0]

    @property
    def high(self) -> float:
        return self.curves[0].knots[-1]

    @property
    def knots(self) -> Floats:
        """The values between which every feature is straight."""
        return np.unique(np.concatenate([curve.knots for curve in self.curves]))

    @property
    def width(self) -> int:
        return len(self.curves) + (self.gap_share > 0)

    def read(self, column: pd.Series) -> Floats:
        """Return the cells of a column of any dtype. An infinity counts as a gap."""
        cells = as_dates(column) if self.kind == "date" else as_numbers(column)
        return np.where(np.isfinite(cells), cells, np.nan)

    def write(self, cells: Floats) -> pd.Series:
        """Undo `read`."""
        if self.kind == "date":
            seconds = np.round(cells * 86_400).astype("timedelta64[s]")
            return pd.Series(np.datetime64(0, "s") + seconds, name=self.name)
        return pd.Series(cells, name=self.name)

    def expand(self, cells: Floats) -> Floats:
        """Map (N,) cells to (N, W) features."""
        gaps = np.isnan(cells)
        filled = np.where(gaps, self.median, cells)
        features = [np.interp(filled, curve.knots, curve.values) for curve in self.curves]
        if self.gap_share > 0:
            features.append(gaps - self.gap_share)
        return np.stack(features).T


@dataclass(frozen=True)
class LevelColumn:
    """Labels, as training spelled them. Another spelling counts where it fits just one.

    Features are indicators less their training share. So a level with no feature of its own
    (rare or unseen), and a gap where training had none, count as the average row.

    Attributes:
        levels: Every level seen in training, commonest first.
        shares: The training share of each level that has a feature: the first ones.
        gap_share: Where it is above zero, a last feature marks the gaps.
    """

    name: str
    kind: Literal["level"]
    levels: tuple[str, ...]
    shares: tuple[float, ...]
    gap_share: float

    @property
    def width(self) -> int:
        return len(self.shares) + (self.gap_share > 0)

    def read(self, column: pd.Series) -> Floats:
        """Return the cells of a column of any dtype."""
        codes, labels = coded_labels(column, known=self.levels)
        cells = [self._index.get(label, UNSEEN) if label else np.nan for label in labels]
        return np.array([*cells, np.nan], dtype=np.float64)[codes]

    def write(self, cells: Floats) -> pd.Series:
        """Undo `read`. An unseen level comes back as a gap."""
        codes = np.nan_to_num(cells, nan=UNSEEN).astype(np.int64)
        return pd.Series(np.array([*self.levels, None], dtype=object)[codes], name=self.name)

    def expand(self, cells: Floats) -> Floats:
        """Map (N,) cells to (N, W) features."""
        count = len(self.shares)
        slots = np.where((cells >= 0) & (cells < count), cells, self.width)
        slots[np.isnan(cells)] = count
        return self._features[slots.astype(np.int64)]

    @cached_property
    def _index(self) -> dict[str, int]:
        return {level: i for i, level in enumerate(self.levels)}

    @cached_property
    def _features(self) -> Floats:
        shares = [*self.shares, self.gap_share][: self.width]
        return np.vstack([np.eye(self.width) - shares, np.zeros(self.width)])


Column = NumberColumn | LevelColumn
