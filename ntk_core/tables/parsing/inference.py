"""Turn columns of text into numbers, dates and levels, and say how."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ntk_core.errors import InputError
from ntk_core.tables.formats.raw import RawTable
from ntk_core.tables.levels import is_common, label_text, usual_spellings
from ntk_core.tables.limits import MAX_LEVELS
from ntk_core.tables.options import DATE_ORDERS, AmbiguityError
from ntk_core.tables.parsing.cells import (
    FALSE,
    GAPS,
    GAPS_AMONG_VALUES,
    TRUE,
    DistinctText,
    Parses,
    as_text,
    matches,
)
from ntk_core.tables.parsing.conventions import Convention, Conventions, meaning
from ntk_core.tables.parsing.dates import CENTURY_PIVOT
from ntk_core.tables.parsing.numbers import from_durations, is_time
from ntk_core.tables.parsing.recognition import is_telling, plain_numbers, read_as, recognise
from ntk_core.tables.schema import DURATION, TIME_OF_DAY, ColumnReading, magnitude_of
from ntk_core.wording import counted, joined, listed, quoted

_FEW_LEVELS = 100
_MOST_STRAYS = 100


@dataclass(frozen=True)
class TypedColumn:
    """A column's (rows,) values. ``unreadable`` holds the positions that were made gaps."""

    values: np.ndarray | pd.api.extensions.ExtensionArray
    reading: ColumnReading
    unreadable: np.ndarray | None = None


class TypeInference:
    """Types the columns of one file, whole or in chunks.

    ``trained`` holds how a model's columns were read. With it, no other column can stop the file.
    The ``readable`` columns are known to hold their kind somewhere in it.
    """

    def __init__(
        self, raw: RawTable, trained: Mapping[str, ColumnReading], readable: Iterable[str] = ()
    ) -> None:
        learned = {name: column.kind for name, column in trained.items()}
        self._kinds = raw.found.kinds | learned | raw.options.kinds
        self._chosen, self._trained = raw.options.kinds, trained
        self._conventions = Conventions(raw.options, raw.found)
        self._na_marks_gaps = False
        self._readable = set(readable)
        self._remarks: dict[str, dict[str, None]] = {}

    def type_all(
        self, columns: dict[str, pa.ChunkedArray], lines: np.ndarray
    ) -> dict[str, TypedColumn]:
        """Type every column. It empties ``columns`` as it goes, to free their text."""
        # What is in doubt waits until every column has given its evidence.
        started = {name: self._start(name, columns.pop(name), lines) for name in list(columns)}
        return {
            name: x if isinstance(x := started.pop(name), TypedColumn) else x()
            for name in list(started)
        }

    def notes(self) -> list[str]:
        """Return each remark once, with all the columns that it is about."""
        return [f"In {listed(names)}, {remark}" for remark, names in self._remarks.items()]

    def _remark(self, name: str, remark: str) -> None:
        self._remarks.setdefault(remark, {})[name] = None

    def _start(
        self, name: str, column: pa.ChunkedArray, lines: np.ndarray
    ) -> TypedColumn | Callable[[], TypedColumn]:
        kind = self._kinds.get(name)
        unit = self._trained[name].unit if name in self._trained else ""
        if typed := self._as_stored(name, column, kind, unit):
            return typed
        if kind in ("level", "text") and pa.types.is_decimal(column.type):
            # A decimal prints its whole scale, which is no part of the label.
            labels = [None if x is None else label_text(x) for x in column.to_pylist()]
            column = pa.chunked_array([labels], pa.string())
        column = as_text(column)
        if kind in (None, "number") and (plain := plain_numbers(name, column)):
            values, has_point = plain
            if has_point:
                self._conventions.witness("number", ".")
            return self._numbers(name, values, "." * has_point)

        cells = DistinctText.of(column)
        parses = read_as(kind, cells, unit) if kind in ("number", "date") else None
        if kind is None:
            kind, parses = recognise(name, cells)
        if parses is None:
            return partial(self._levels, name, kind, cells)
        self._na_marks_gaps |= "NA" in cells.pick(~parses.readable, 1000)
        if len(parses.fitting) == 1:
            self._conventions.witness(kind, parses.fitting[0])
        finish = partial(self._values, name, kind, cells, parses, lines)
        return finish if parses.disputed(list(parses.under)).any() else finish()

    def _as_stored(
        self, name: str, column: pa.ChunkedArray, kind: str | None, unit: str
    ) -> TypedColumn | None:
        """Take the numbers, dates and durations of a typed file as they are."""
        stored = column.type
        if kind in (None, "date") and (pa.types.is_timestamp(stored) or pa.types.is_date(stored)):
            stamps = column.cast(pa.timestamp("us"), safe=False)
            return TypedColumn(stamps.to_numpy(), ColumnReading(name, "date"))
        if kind not in (None, "number"):
            return None
        if pa.types.is_duration(stored):
            unit = unit if is_time(unit) else DURATION
            self._remark(name, f"durations are read as {unit}.")
            return self._numbers(name, from_durations(column.to_pandas(), unit), unit=unit)
        if pa.types.is_integer(stored) and (kind or not is_telling(name)):
            whole = column if stored == pa.uint64() else column.cast(pa.int64())
            return self._numbers(name, whole.to_numpy())
        is_amount = pa.types.is_decimal(stored) and stored.scale > 0
        if pa.types.is_floating(stored) or is_amount:
            return self._numbers(name, column.cast(pa.float64(), safe=False).to_numpy())
        return None

    def _values(
        self, name: str, kind: str, cells: DistinctText, parses: Parses, lines: np.ndarray
    ) -> TypedColumn:
        trained = self._trained.get(name)
        try:
            choice = self._conventions.choose(name, kind, cells, parses, lines, trained)
        except AmbiguityError:
            if self._trained and not trained:
                return self._levels(name, "text", cells)
            raise
        values = parses.settled(choice.way or next(iter(parses.under)))
        self._explain(name, kind, cells, parses, choice)
        unreadable = self._unreadable(name, kind, cells, parses, lines)
        found, rows = np.unique(cells.indices[unreadable], return_counts=True)
        texts = zip(cells.values.take(found).to_pylist(), rows.tolist(), strict=True)
        common = [text for text, count in texts if is_common(text, count, len(cells.indices))]
        strays = tuple(common[:_MOST_STRAYS])
        if kind == "number":
            typed = self._numbers(name, values[cells.indices], choice.way, parses.unit)
            return TypedColumn(typed.values, replace(typed.reading, strays=strays), unreadable)
        stamps = np.where(np.isnan(values), -(2.0**63), values).astype(np.int64).view("M8[us]")
        reading = ColumnReading(name, kind, choice.way, strays=strays)
        return TypedColumn(stamps[cells.indices], reading, unreadable)

    def _explain(
        self, name: str, kind: str, cells: DistinctText, parses: Parses, choice: Convention
    ) -> None:
        way = {",": "the comma is the decimal mark", ".": "the point is the decimal mark"}.get(
            choice.way, f"dates are read {DATE_ORDERS.get(choice.way)}"
        )
        if not parses.fitting:
            self._remark(name, f"the {kind}s are written in more than one way.")
        if choice.ground and (choice.way, choice.ground) != (".", "like the other columns"):
            disputed = parses.disputed(list(parses.under)) & ~np.isnan(parses.under[choice.way])
            remark = f"{way}, {choice.ground}"
            known = next((x for x in self._remarks if x.startswith(remark)), None)
            for text in cells.pick(disputed, 1):
                value = meaning(kind, parses.under[choice.way][np.argmax(disputed)])
                self._remark(
                    name, known or f"{remark}: {quoted(text)} is ambiguous, and read as {value}."
                )
        elif choice.way not in ("", "."):
            self._remark(name, f"{way}.")
        if parses.unit == TIME_OF_DAY:
            self._remark(name, "times are read as hours: 13:30 is 13.5.")
        elif is_time(parses.unit):
            self._remark(name, f"durations are read as {parses.unit}.")
        elif parses.unit:
            self._remark(name, f"the numbers are in {quoted(parses.unit)}, and read as printed.")
        if kind == "date" and matches(cells.values[:50], r"\d\d?\W\w+\W\d\d(?: .*)?").any():
            first = 1900 + CENTURY_PIVOT
            self._remark(name, f"two-digit years are taken to run from {first} to {first + 99}.")
        if kind == "date" and matches(cells.values[:50], r".*:\d\d.*[-+]\d\d:?\d\d").any():
            self._remark(name, "times are converted to UTC.")

    def _unreadable(
        self, name: str, kind: str, cells: DistinctText, parses: Parses, lines: np.ndarray
    ) -> np.ndarray:
        marks = cells.among(GAPS_AMONG_VALUES)
        self._note_gaps(name, cells, marks)
        strays = ~parses.readable & ~marks
        rows = np.flatnonzero(strays[cells.indices])
        if parses.readable.any():
            self._readable.add(name)
        elif len(rows) > 2 and name not in self._readable:
            why = "it was chosen to" if name in self._chosen else "the model expects it to"
            raise InputError(
                f"The column {quoted(name)} has no {kind}s, though {why} hold them: line "
                f"{lines[rows[0]]} has {listed(cells.pick(strays, 1))}. Check that it is the "
                "right column, or the right kind."
            )
        if len(rows):
            self._remark(
                name,
                f"{counted(len(rows), 'cell')} could not be read as {kind}s and became gaps: "
                f"{listed(cells.pick(strays, 3))} (line {joined(lines[rows], 3)}).",
            )
        return rows

    def _numbers(
        self, name: str, values: np.ndarray, mark: str = "", unit: str = ""
    ) -> TypedColumn:
        if trained := self._trained.get(name):
            values, unit = self._in_trained_unit(values, unit, trained)
        if (
            values.dtype.kind == "f"
            and (np.abs(values) < 2**53).all()
            and (values == values.round()).all()
        ):
            values = values.astype(np.int64)
        return TypedColumn(values, ColumnReading(name, "number", mark, unit, magnitude_of(values)))

    def _in_trained_unit(
        self, values: np.ndarray, unit: str, trained: ColumnReading
    ) -> tuple[np.ndarray, str]:
        name, scale = trained.name, self._conventions.share_scale(values, unit, trained)
        if scale != 1:
            read = "0.12 is read as 12%" if scale > 1 else "12% is read as 0.12"
            self._remark(name, f"{read}, to match the training data.")
            return values * scale, trained.unit
        if unit and trained.unit not in ("", unit):
            self._remark(
                name, f"the unit is {quoted(unit)}, but training had {quoted(trained.unit)}."
            )
        return values, unit

    def _levels(self, name: str, kind: str, cells: DistinctText) -> TypedColumn:
        if kind == "digits":
            self._remark(name, "the digits are read as codes, not amounts.")
        elif kind == "mixed":
            self._remark(name, "numbers or dates are mixed with other text: all is read as text.")
        values, na_is_gap = cells.values, False
        gaps = cells.among(frozenset({""}) if kind == "text" else GAPS)
        if kind != "text":
            gaps = gaps & ~matches(values, "Nan|Null")  # Both are names.
            na_is_gap = self._na_is_gap(name, kind, cells, gaps)
            gaps = gaps | (matches(values, "NA") & na_is_gap)
            self._note_gaps(name, cells, gaps)
            # A model's own spellings are matched later, whatever is commonest in this file.
            repeats = len(values) <= min(MAX_LEVELS, max(_FEW_LEVELS, len(cells.indices) / 2))
            if repeats and name not in self._trained:
                values = self._respelled(name, cells, gaps)
        text = pc.if_else(gaps, None, values).cast(pa.large_string()).take(cells.indices)
        reading = ColumnReading(name, "text" if kind == "text" else "level", na_is_gap=na_is_gap)
        return TypedColumn(pd.array(text, dtype="str"), reading)

    def _na_is_gap(self, name: str, kind: str, cells: DistinctText, gaps: np.ndarray) -> bool:
        """NA is R's gap, but among other short capitals it is Namibia or North America."""
        if name in self._trained:
            return self._trained[name].na_is_gap
        others = ~gaps & ~matches(cells.values, "NA")
        if kind in ("digits", "mixed") or cells.among(TRUE | FALSE | {"na"})[others].all():
            return True
        return self._na_marks_gaps and not matches(cells.values, "[A-Z]{2,5}")[others].mean() > 0.5

    def _respelled(self, name: str, cells: DistinctText, gaps: np.ndarray) -> pa.Array:
        labels = cells.values.to_pylist()
        usual = usual_spellings(labels, np.where(gaps, 0, cells.counts).tolist())
        changes = {
            a: b for a, b, gap in zip(labels, usual, gaps, strict=True) if a != b and not gap
        }
        if changes:
            self._remark(name, respelling_remark(changes))
        return pa.array(usual, pa.string())

    def _note_gaps(self, name: str, cells: DistinctText, gaps: np.ndarray) -> None:
        if marks := sorted(set(cells.pick(gaps)) - {""}):
            self._remark(name, f"{listed(marks)} {'marks' if len(marks) == 1 else 'mark'} a gap.")


def respelling_remark(changes: Mapping[str, str]) -> str:
    shown = joined((f"{quoted(a)} as {quoted(b)}" for a, b in changes.items()), 3)
    return f"labels that differ only in case, spacing or punctuation are one: {shown}."
