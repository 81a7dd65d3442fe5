"""How each of a model's columns was spelled in training, which is how an export reads it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from ntk_core.estimators.fitted import Model
from ntk_core.export.standalone import Dates, Labels, Numbers
from ntk_core.features.columns import Column, LevelColumn, NumberColumn
from ntk_core.tables.conform import coded_labels, reading_of
from ntk_core.tables.levels import levels_by_key
from ntk_core.tables.options import DATE_ORDERS
from ntk_core.tables.parsing.cells import FALSE, GAPS, TRUE
from ntk_core.tables.parsing.numbers import is_time
from ntk_core.tables.schema import DURATION, TIME_OF_DAY, ColumnReading, TrainedReading

_INFINITIES = {
    f"{sign}{word}": -math.inf if sign == "-" else math.inf
    for word in ("inf", "infinity", "∞")
    for sign in ("", "+", "-")
}
_RESOLUTIONS = ("s", "ms", "us", "ns")
# These spell a gap in any other case.
_NAMES = ("Nan", "Null")


@dataclass(frozen=True)
class Spellings:
    """The spellings of one model.

    Attributes:
        edges: By column, the `Slots.stand_ins` of its bands.
        rows: A frame that the export is to agree with. Where its spellings show, they win.
    """

    trained: TrainedReading
    edges: Mapping[str, Mapping[float, float]]
    rows: pd.DataFrame | None = None

    @classmethod
    def of(cls, model: Model, rows: pd.DataFrame | None = None) -> Spellings:
        edges: dict[str, dict[float, float]] = {name: {} for name in model.encoder_.names}
        for table in model.gp_.tables:
            edges[model.encoder_.names[table.at]] |= table.slots.stand_ins
        return cls(TrainedReading.of(model), edges, rows)

    def reader(self, column: Column) -> Numbers | Dates | Labels:
        if isinstance(column, LevelColumn):
            return self._labels(column)
        reading = self._reading(column)
        words: dict[str, float | None] = dict.fromkeys(text.lower() for text in reading.strays)
        if column.kind == "date":
            order = reading.convention if reading.convention in DATE_ORDERS else ""
            return Dates(column.name, order, words)
        is_flag = column.is_whole and 0 <= column.low <= column.high <= 1
        words |= dict.fromkeys(sorted(TRUE - {"1"}) if is_flag else ["true"], 1.0)
        words |= dict.fromkeys(sorted(FALSE - {"0"}) if is_flag else ["false"], 0.0)
        if (unit := reading.unit.lower()) and not is_time(unit):
            # Accounting formats print zero as a dash beside the currency sign.
            gaps = [" " * width for width in range(5)]
            words |= {text: 0.0 for gap in gaps for text in (f"{unit}{gap}-", f"-{gap}{unit}")}
        mark = "," if reading.convention == "," else "."
        edges = {x: edge for x, edge in self.edges[column.name].items() if x not in column.codes}
        stand_ins = edges | column.stand_ins
        return Numbers(column.name, mark, reading.unit, words | _INFINITIES, stand_ins)

    def holds_durations(self, column: NumberColumn) -> bool:
        """Whether training had durations or clock times, rather than numbers with a unit."""
        reading = self._reading(column)
        return reading.unit in (DURATION, TIME_OF_DAY) or reading.convention in _RESOLUTIONS

    def _reading(self, column: NumberColumn) -> ColumnReading:
        reading = self.trained.columns[column.name]
        if self.rows is None or (seen := reading_of(self.rows[column.name])).kind != reading.kind:
            return reading
        if column.is_format_1 and self.rows[column.name].dtype.kind == "m":
            seen = replace(seen, unit="days")
        return replace(
            reading,
            convention=seen.convention or reading.convention,
            unit=reading.unit if is_time(reading.unit) else seen.unit or reading.unit,
            strays=(*reading.strays, *seen.strays),
        )

    def _labels(self, column: LevelColumn) -> Labels:
        reading = self.trained.columns[column.name]
        has_gap_words = reading.kind != "text"
        loose = dict(sorted(levels_by_key(column.levels).items()))
        exact: dict[str, str | None] = {"": None}
        if has_gap_words:
            exact |= {name: loose.get(name.lower(), name) for name in _NAMES}
        if reading.na_is_gap:
            exact["NA"] = None
        if self.rows is not None:
            # In a frame a gap is NaN, so "n/a" is a label there.
            labels = coded_labels(self.rows[column.name])[1]
            exact |= {
                x: loose.get(x.lower(), x) for x in labels if x and x.lower() in {*GAPS, "na"}
            }
        return Labels(column.name, exact | {x: x for x in column.levels}, loose, has_gap_words)
