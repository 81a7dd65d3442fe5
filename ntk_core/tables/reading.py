"""Read a file into a typed table, noting every guess."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ntk_core.tables import limits
from ntk_core.tables.conform import as_levels, with_codes
from ntk_core.tables.formats.folder import joined
from ntk_core.tables.formats.header import unique_names
from ntk_core.tables.formats.opening import no_rows, open_table
from ntk_core.tables.formats.raw import RawTable
from ntk_core.tables.formats.source import Source
from ntk_core.tables.levels import label_text
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.parsing.cells import as_text
from ntk_core.tables.parsing.inference import TypeInference
from ntk_core.tables.schema import ColumnReading, TrainedReading, carrying
from ntk_core.tables.screening import overruled
from ntk_core.tables.special_codes import codes_text
from ntk_core.wording import counted, listed

_LIKELY = ("looks like a special code", "look like special codes")
_DECLARED = ("is a special code, as chosen", "are special codes, as chosen")
_LAYOUT = ("encoding", "separator", "quote", "header_line", "sheet")


@dataclass(frozen=True)
class Table:
    """A file as read.

    Attributes:
        frame: Every named column and row of data, as numbers, dates and text.
        notes: A sentence for each guess made and each line skipped.
        columns: How each column of ``frame`` was read.
        found: The encoding, separator, header line and sheet that were used.
        format: "text", "workbook" or "parquet".
        sheets: A workbook's sheets.
        options: The options that were given.
        digest: A hash of the file's start, by which a model knows its training file.
    """

    frame: pd.DataFrame
    notes: tuple[str, ...] = ()
    columns: tuple[ColumnReading, ...] = ()
    found: ReadOptions = ReadOptions()  # noqa: RUF009
    format: str = "text"
    sheets: tuple[str, ...] = ()
    options: ReadOptions = ReadOptions()  # noqa: RUF009
    digest: str = ""

    @property
    def reading(self) -> dict[str, Any]:
        """JSON for ``model.reading_``, so that later files are read as this one was."""
        columns = [column.to_dict() for column in self.columns]
        return {"columns": columns, "options": self.options.to_dict(), "digest": self.digest}

    def trained_on(self, but: Collection[str]) -> TrainedReading:
        """Return what reads another file like this one, before there is a model to say so."""
        columns = {column.name: column for column in self.columns if column.name not in but}
        return TrainedReading(tuple(columns), columns)


def read_table(source: Source, options: ReadOptions | None = None, *, like: Any = None) -> Table:
    """Read delimited text, a workbook or Parquet, packed or not.

    Args:
        source: A path, bytes or an open file. A folder's files are read as one table.
        options: Overrides for what would be guessed.
        like: A fitted model. Its columns are read as the kinds that it was trained on.

    Raises:
        InputError: The file is no table, is damaged, is too large, or is ambiguous.
    """
    trained = TrainedReading.of(like)
    with open_table(source, options or ReadOptions(), trained, scoring=False) as raw:
        return typed_table(raw, *_gather(raw), like)


def typed_table(raw: RawTable, text: list[pa.ChunkedArray], lines: np.ndarray, like: Any) -> Table:
    """Type the columns of a whole file, or of a sample. It empties ``text``, to free that."""
    trained, columns = TrainedReading.of(like), _named_columns(raw, text)
    text.clear()
    raw.options.check_columns(list(columns))
    inference = TypeInference(raw, trained.columns)
    typed = inference.type_all(columns, lines)
    frame = pd.DataFrame({name: column.values for name, column in typed.items()}, copy=False)
    if hasattr(like, "classes_") and (target := typed.get(like.target_name_)):
        _spell_as_classes(frame, target.reading, like.classes_)
    readings = {
        name: replace(x.reading, codes=trained.columns[name].codes or ())
        if name in trained.columns
        else with_codes(
            _as_before(x.reading, raw), frame[name], raw.options.special_values.get(name)
        )
        for name, x in typed.items()
    }
    new = [reading for name, reading in readings.items() if name not in trained.columns]
    frame = carrying(frame, readings.values())
    return Table(
        frame=overruled(frame, dict.fromkeys(raw.options.keep_columns, "")),
        notes=(*raw.notes, *inference.notes(), *code_notes(new, raw.options)),
        columns=tuple(readings.values()),
        found=replace(raw.options, **{name: getattr(raw.found, name) for name in _LAYOUT}),
        format=raw.format,
        sheets=raw.sheets,
        options=raw.options,
        digest=raw.digest,
    )


def _as_before(reading: ColumnReading, raw: RawTable) -> ColumnReading:
    """A frame that was read and then saved as Parquet keeps its units and codes."""
    before = raw.readings.get(reading.name)
    return before if before and before.kind == reading.kind else reading


def _spell_as_classes(frame: pd.DataFrame, target: ColumnReading, classes: np.ndarray) -> None:
    if target.kind == "level":
        labels = as_levels(frame[target.name], map(label_text, classes))
        frame[target.name] = pd.Series(labels, dtype="str")


def code_notes(readings: Iterable[ColumnReading], options: ReadOptions) -> list[str]:
    names: dict[str, list[str]] = {}
    for column in readings:
        if column.codes:
            ways = _DECLARED if column.name in options.special_values else _LIKELY
            remark = f"{codes_text(column.codes, column.kind)} {ways[len(column.codes) > 1]}"
            names.setdefault(remark, []).append(column.name)
    return [
        f"In {listed(columns)}, {remark}. In an input, a code gets an effect of its own."
        for remark, columns in names.items()
    ]


def _named_columns(raw: RawTable, columns: list[pa.ChunkedArray]) -> dict[str, pa.ChunkedArray]:
    """Name the columns, less the nameless ones that are empty or only number the rows."""
    kept: dict[str, pa.ChunkedArray] = {}
    numbered, empty, indexed = [], 0, False
    names = unique_names(raw.names, raw.notes)
    for given, name, column in zip(raw.names, names, columns, strict=True):
        if not given and is_blank(column):
            empty += 1
        elif not given and not kept and not indexed and any(raw.names) and _is_index(column):
            indexed = True
            raw.notes.append("Left out the first column: it has no name, and numbers the rows.")
        else:
            kept[name] = column
            numbered += [name] * (not given and any(raw.names))
    if empty:
        raw.notes.append(f"Left out {counted(empty, 'column')} with no name and no values.")
    if numbered:
        raw.notes.append(f"The header has no name for {listed(numbered)}.")
    if not kept:
        raise no_rows()
    return kept


def _gather(raw: RawTable) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    blocks, rows = [], 0
    for block in raw.blocks:
        rows += len(block)
        limits.check_shape(rows, len(raw.names))
        blocks.append(block)
    if not blocks:
        raise no_rows()
    parts = zip(*(block.columns for block in blocks), strict=True)
    return [*map(joined, parts)], np.concatenate([block.lines for block in blocks])


def is_blank(column: pa.ChunkedArray) -> bool:
    if column.null_count == len(column):
        return True
    return not pc.any(pc.match_substring_regex(as_text(column), r"\S")).as_py()


def _is_index(column: pa.ChunkedArray) -> bool:
    whole = pc.match_substring_regex(as_text(column), r"^ *(?:0|[1-9]\d*) *$")
    return pc.all(whole.fill_null(False)).as_py() and len(column.unique()) > len(column) / 2
