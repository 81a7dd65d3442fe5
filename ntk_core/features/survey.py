"""What must be known of every row of a column to encode it. The surveys of chunks add up.

Shapes: N rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.tables.conform import as_levels, as_values
from ntk_core.tables.schema import ColumnReading

# A sum keeps so many of the commonest labels, which is far more than a column may have.
_MOST_LABELS = 100_000


@dataclass(frozen=True, eq=False)
class NumberSurvey:
    """``codes`` counts the rows of minus infinity, of each special code, and of infinity."""

    rows: int
    gaps: int
    codes: np.ndarray
    low: float
    high: float
    is_whole: bool

    @classmethod
    def of(cls, cells: Floats, codes: Sequence[float]) -> NumberSurvey:
        counts = np.array([np.count_nonzero(cells == code) for code in (-np.inf, *codes, np.inf)])
        gaps = int(np.count_nonzero(np.isnan(cells)))
        known = (
            cells[np.isfinite(cells) & ~np.isin(cells, codes)] if gaps or counts.any() else cells
        )
        low, high = float(known.min(initial=np.inf)), float(known.max(initial=-np.inf))
        return cls(len(cells), gaps, counts, low, high, np.array_equal(known, known.round()))

    def __add__(self, other: NumberSurvey) -> NumberSurvey:
        return NumberSurvey(
            self.rows + other.rows,
            self.gaps + other.gaps,
            self.codes + other.codes,
            min(self.low, other.low),
            max(self.high, other.high),
            self.is_whole and other.is_whole,
        )

    @property
    def varies(self) -> bool:
        amounts = (self.low <= self.high) + (self.low < self.high)
        return bool(amounts + np.count_nonzero([self.gaps, *self.codes]) > 1)


@dataclass(frozen=True, eq=False)
class LevelSurvey:
    """``labels`` has the "rows" and the "cases" of each label. ``gaps`` counts cases."""

    rows: int
    cases: float
    gaps: float
    labels: pd.DataFrame

    @classmethod
    def of(cls, column: pd.Series, cases: Floats) -> LevelSurvey:
        found = as_levels(column)
        known, size = found.codes >= 0, len(found.categories)
        counts = {
            "rows": np.bincount(found.codes[known], minlength=size),
            "cases": np.bincount(found.codes[known], cases[known], size),
        }
        labels = pd.DataFrame(counts, found.categories)[counts["rows"] > 0]
        return cls(len(column), float(cases.sum()), float(cases[~known].sum()), labels)

    def __add__(self, other: LevelSurvey) -> LevelSurvey:
        labels = self.labels.add(other.labels, fill_value=0)
        if len(labels) > _MOST_LABELS:
            labels = labels.nlargest(_MOST_LABELS, "rows")
        return LevelSurvey(
            self.rows + other.rows, self.cases + other.cases, self.gaps + other.gaps, labels
        )

    @property
    def varies(self) -> bool:
        return len(self.labels) + bool(self.gaps) > 1


Survey = NumberSurvey | LevelSurvey


def survey(
    frame: pd.DataFrame, readings: Sequence[ColumnReading], cases: Floats | None = None
) -> list[Survey]:
    """``cases`` is how many each row stands for, where that is more than one."""
    cases = np.ones(len(frame)) if cases is None else cases
    return [
        NumberSurvey.of(as_values(frame[x.name], x), x.codes or ())
        if x.kind in ("number", "date")
        else LevelSurvey.of(frame[x.name], cases)
        for x in readings
    ]
