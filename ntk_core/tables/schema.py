"""What was decided about each column, and how that travels with a frame.

The reader decides a column's kind, unit and special codes once. A frame carries the decisions in
its ``attrs``, so they follow its rows through slices and splits into ``fit``.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from ntk_core.tables.options import DATE_ORDERS, KINDS, ReadOptions

DURATION, TIME_OF_DAY = "hours", "h:mm"
"""The units of durations and of clock times. Both are counted in hours."""

_KEY = "ntk_columns"
_DTYPE_KINDS = {"number": "iuf", "date": "M", "level": "O", "text": "O"}


@dataclass(frozen=True)
class ColumnReading:
    """How one column was read.

    Attributes:
        kind: A key of `options.KINDS`.
        convention: The decimal mark, the order of a date or the resolution of pandas durations.
            It is "" if none showed.
        unit: The currency, percent sign or unit that was taken off its numbers.
        magnitude: The power of ten nearest to its median size.
        na_is_gap: Whether "NA" among its levels is a gap.
        codes: Finite numbers, or dates as days since 1970, that are no amounts. ``None`` where
            none was found and nobody has said that there is none.
        strays: Texts that several rows had in place of a number or date, and that became gaps.
    """

    name: str
    kind: str
    convention: str = ""
    unit: str = ""
    magnitude: int | None = None
    na_is_gap: bool = False
    codes: tuple[float, ...] | None = None
    strays: tuple[str, ...] = ()

    @property
    def how(self) -> str:
        """For example "Numbers, decimal comma, in €"."""
        if self.unit in (DURATION, TIME_OF_DAY):
            return f"{'Durations' if self.unit == DURATION else 'Times'}, in hours"
        way = "decimal comma" if self.convention == "," else DATE_ORDERS.get(self.convention)
        parts = [KINDS[self.kind].capitalize(), way, self.unit and f"in {self.unit}"]
        return ", ".join(filter(None, parts))

    def to_dict(self) -> dict[str, Any]:
        """Return JSON values. Saved models and runs hold these keys."""
        return {
            "name": self.name,
            "kind": self.kind,
            "convention": self.convention,
            "unit": self.unit,
            "magnitude": self.magnitude,
            "na_is_gap": self.na_is_gap,
            "codes": None if self.codes is None else list(self.codes),
        } | ({"strays": list(self.strays)} if self.strays else {})

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "ColumnReading":
        """Undo `to_dict`. Format 1 has no codes."""
        codes = saved.get("codes", ())
        if saved["kind"] not in KINDS:
            raise ValueError(f"{saved['kind']!r} is no kind of column")
        return cls(
            saved["name"],
            saved["kind"],
            saved["convention"],
            saved["unit"],
            saved["magnitude"],
            saved["na_is_gap"],
            None if codes is None else tuple(map(float, codes)),
            tuple(saved.get("strays", ())),
        )


@dataclass(frozen=True)
class TrainedReading:
    """How a model's training table was read. The empty one stands for no model.

    Attributes:
        columns: The model's inputs, and its target and weights if those were read too.
        digest: Tells the training file, which alone is read with the ``options`` chosen for it.
    """

    inputs: tuple[str, ...] = ()
    columns: Mapping[str, ColumnReading] = field(default_factory=dict)
    options: ReadOptions = field(default_factory=ReadOptions)
    digest: str = ""

    @classmethod
    def of(cls, model: Any) -> "TrainedReading":
        """Take a fitted model, one of these, or None."""
        if model is None or isinstance(model, cls):
            return model or cls()
        saved, target = model.reading_, model.target_name_
        read = {x["name"]: ColumnReading.from_dict(x) for x in saved.get("columns", [])}
        columns = {name: read[name] for name in (target, model.weighted_by) if name in read}
        for column in model.encoder_.columns:
            name, kind = column.name, column.kind
            if name in read and kind == read[name].kind.replace("text", "level"):
                columns[name] = read[name]
            else:  # A format 1 model may have no readings, or another kind than was read.
                size = magnitude_of(np.array([column.median])) if kind == "number" else None
                columns[name] = ColumnReading(name, kind, magnitude=size)
        options = ReadOptions.from_dict(saved.get("options", {}))
        return cls(tuple(model.encoder_.names), columns, options, saved.get("digest", ""))


def carrying(frame: pd.DataFrame, columns: Iterable[ColumnReading]) -> pd.DataFrame:
    """Return the frame, marked so that `carried` gives these readings."""
    frame = frame.copy(deep=False)
    # As one string: pandas makes a deep copy of attrs whenever a column is taken.
    frame.attrs = {**frame.attrs, _KEY: json.dumps([column.to_dict() for column in columns])}
    return frame


def carried(column: pd.Series) -> ColumnReading | None:
    """Return how the column was read, unless it has since been converted to another kind."""
    reading = readings_in(column.attrs).get(str(column.name))
    return reading if reading and column.dtype.kind in _DTYPE_KINDS[reading.kind] else None


def readings_in(attrs: Mapping[Any, Any]) -> dict[str, ColumnReading]:
    return _by_name(attrs.get(_KEY, "[]"))


@lru_cache(maxsize=8)
def _by_name(text: str) -> dict[str, ColumnReading]:
    return {saved["name"]: ColumnReading.from_dict(saved) for saved in json.loads(text)}


def magnitude_of(values: np.ndarray) -> int | None:
    """Return the power of ten nearest to the median size of the values that have one."""
    sizes = np.abs(values[:: max(1, len(values) // 1000)])
    sizes = sizes[(sizes > 0) & np.isfinite(sizes)]
    return round(float(np.median(np.log10(sizes)))) if len(sizes) else None
