"""How one column becomes features, in a form that can be read back in the user's units.

A column's *cells* are float64: the number itself, a date's days since 1970, or a level's
index. NaN is a gap. Every feature is a piecewise-linear function of the number, or an
indicator of a level, a special code or a part of the date. So any weighting of them is exactly a
sum of points tables.

Shapes: N rows, W features of the column.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, zip_longest
from typing import Literal

import numpy as np
import pandas as pd

from ntk_core._typing import Flags, Floats
from ntk_core.features.points import CALENDAR_SIZES, CalendarPart, calendar_part
from ntk_core.tables.conform import as_dates, as_numbers, coded_labels
from ntk_core.tables.exposure import require_exposures
from ntk_core.tables.parsing.numbers import HOURS_IN, is_time
from ntk_core.tables.precision import restored, stand_ins
from ntk_core.tables.schema import carried

_LARGEST_FRACTION = 2.0

UNSEEN = -1.0
"""The cell of a level that training never saw."""


@dataclass(frozen=True)
class Curve:
    """Straight lines through ``(knots, values)``, flat beyond the ends. The knots increase."""

    knots: tuple[float, ...]
    values: tuple[float, ...]


@dataclass(frozen=True)
class NumberColumn:
    """Numbers or dates.

    Attributes:
        curves: One feature each. The first spans the training range. Any others are ramps,
            each over a part of it; ``readable`` models have none.
        median: The curves read a gap or a code as this number.
        gap_share: Where it is above zero, a last feature marks the gaps.
        is_whole: Every training amount was a whole number (or a whole day).
        codes: Values that are no amounts, such as -9, 9999-12-31 or an infinity. The range, the
            median and ``is_whole`` leave them out.
        code_shares: The training share of the first codes. Each has a feature, after the curves.
            The other codes were declared but never seen, and count as gaps.
        unit: As in `ColumnReading`. Later durations are converted into it.
        is_format_1: An infinity is a gap, and a pandas duration counts in days.
        are_labels: In place of ramps, the other curves each peak at one of the values.
        calendar: Parts of the date with a feature for each of their values, after the codes.
        is_exposure: It is no input, but scales the prediction. It comes last among the columns.
    """

    name: str
    kind: Literal["number", "date"]
    curves: tuple[Curve, ...]
    median: float
    gap_share: float
    is_whole: bool
    codes: tuple[float, ...] = ()
    code_shares: tuple[float, ...] = ()
    unit: str = ""
    is_format_1: bool = False
    are_labels: bool = False
    calendar: tuple[CalendarPart, ...] = ()
    is_exposure: bool = False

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
        parts = sum(CALENDAR_SIZES[part] for part in self.calendar)
        return len(self.curves) + len(self.code_shares) + parts + (self.gap_share > 0)

    @property
    def calendar_slices(self) -> dict[CalendarPart, slice]:
        """Where each part's features lie. They are 1 or 0, and all 0 for a gap or a code."""
        sizes = (CALENDAR_SIZES[part] for part in self.calendar)
        ends = accumulate(sizes, initial=len(self.curves) + len(self.code_shares))
        return {
            part: slice(*span) for part, span in zip(self.calendar, pairwise(ends), strict=True)
        }

    @cached_property
    def stand_ins(self) -> dict[float, float]:
        """The code that each of these numbers was before it went through single precision."""
        return stand_ins(self.codes, self.low, self.high) if self.kind == "number" else {}

    def is_code(self, cells: Floats) -> Flags:
        return np.isin(cells, self.codes)

    def amounts(self, cells: Floats) -> Floats:
        """Return the cells with NaN for each code, and any other infinity at the range's end."""
        finite = np.nan_to_num(cells, nan=np.nan, posinf=self.high, neginf=self.low)
        return np.where(self.is_code(cells), np.nan, finite) if self.codes else finite

    def read(self, column: pd.Series) -> Floats:
        """Return the cells of a column of any dtype."""
        if self.kind == "date":
            return as_dates(column)
        if self.is_format_1:
            cells = as_numbers(column, "days" if column.dtype.kind == "m" else "")
            cells = np.where(np.isfinite(cells), cells, np.nan)
        else:
            cells = restored(as_numbers(column, self.unit), self.stand_ins)
        if self.is_exposure:
            require_exposures(column, cells, self.codes)
        return cells * self._conversion(column, cells)

    def _conversion(self, column: pd.Series, cells: Floats) -> float:
        """A table that was read without the model in mind may be in another unit."""
        reading = carried(column)
        unit = reading.unit if reading else ""
        if is_time(unit) and is_time(self.unit):
            return HOURS_IN[unit] / HOURS_IN[self.unit]
        are_fractions = not self.unit and max(-self.low, self.high) <= _LARGEST_FRACTION
        if unit == "%" and are_fractions and (np.abs(cells) > _LARGEST_FRACTION).any():
            return 0.01
        return 1.0

    def write(self, cells: Floats) -> pd.Series:
        """Undo `read`."""
        if self.kind == "date":
            seconds = np.round(cells * 86_400).astype("timedelta64[s]")
            return pd.Series(np.datetime64(0, "s") + seconds, name=self.name)
        return pd.Series(cells, name=self.name)

    def expand(self, cells: Floats) -> Floats:
        """Map (N,) cells to (N, W) features."""
        gaps = np.isnan(cells)
        unknown = gaps | self.is_code(cells) if self.codes else gaps
        filled = np.where(unknown, self.median, cells)
        features = [np.interp(filled, curve.knots, curve.values) for curve in self.curves]
        for code, share in zip_longest(self.codes, self.code_shares):
            if share:
                features.append((cells == code) - share)
            else:
                gaps |= cells == code
        for part in self.calendar:
            found = np.where(unknown, -1, calendar_part(filled, part))
            features.extend(np.equal.outer(np.arange(CALENDAR_SIZES[part]), found))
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
        order: The levels from lowest to highest, if an ordered ``Categorical`` declared that.
            Training need not have seen them all.
    """

    name: str
    kind: Literal["level"]
    levels: tuple[str, ...]
    shares: tuple[float, ...]
    gap_share: float
    order: tuple[str, ...] = ()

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
