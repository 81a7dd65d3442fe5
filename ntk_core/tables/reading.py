"""Read a file into a typed table, noting every guess."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ntk_core.errors import InputError
from ntk_core.tables import limits
from ntk_core.tables.conform import with_codes
from ntk_core.tables.formats.header import unique_names
from ntk_core.tables.formats.opening import no_rows, open_table
from ntk_core.tables.formats.raw import RawTable
from ntk_core.tables.formats.source import Source
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.parsing.inference import TypeInference
from ntk_core.tables.schema import ColumnReading, carrying
from ntk_core.tables.screening import overruled
from ntk_core.tables.special_codes import codes_text
from ntk_core.wording import counted, listed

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
    """

    frame: pd.DataFrame
    notes: tuple[str, ...] = ()
    columns: tuple[ColumnReading, ...] = ()
    found: ReadOptions = ReadOptions()  # noqa: RUF009
    format: str = "text"
    sheets: tuple[str, ...] = ()

    @property
    def reading(self) -> dict[str, Any]:
        """JSON for ``model.reading_``, so that later files are read as this one was."""
        return {"columns": [column.to_dict() for column in self.columns]}


def read_table(source: Source, options: ReadOptions | None = None, *, like: Any = None) -> Table:
    """Read delimited text, a workbook or Parquet, packed or not.

    Args:
        source: A path, bytes or an open file.
        options: Overrides for what would be guessed.
        like: A fitted model. Its columns are read as the kinds that it was trained on.

    Raises:
        InputError: The file is no table, is damaged, is too large, or is ambiguous.
    """
    options = options or ReadOptions()
    trained = trained_columns(like) if like is not None else {}
    with open_table(source, options, limited=True) as raw:
        text, lines = _gather(raw)
        columns = named_columns(raw, text)
        del text
        check_names(options, list(columns))
        inference = TypeInference(options, raw.found, trained)
        typed = inference.type_all(columns, lines)
        frame = pd.DataFrame({name: column.values for name, column in typed.items()}, copy=False)
    readings = tuple(
        replace(x.reading, codes=trained[name].codes or ())
        if name in trained
        else with_codes(x.reading, frame[name], options.special_values.get(name))
        for name, x in typed.items()
    )
    return Table(
        overruled(carrying(frame, readings), dict.fromkeys(options.keep_columns, "")),
        (*raw.notes, *inference.notes(), *_code_notes(readings, options, trained)),
        readings,
        replace(options, **{name: getattr(raw.found, name) for name in _LAYOUT}),
        raw.format,
        raw.sheets,
    )


def trained_columns(model: Any) -> dict[str, ColumnReading]:
    """Return how each column that the model uses was read, and its target too if it is known."""
    read = {x["name"]: ColumnReading.from_dict(x) for x in model.reading_.get("columns", [])}
    columns = {}
    for name, kind in model.encoder_.kinds.items():
        column = read.get(name)
        # A format 1 model may have no readings, or have learned another kind than was read.
        agrees = column and kind == column.kind.replace("text", "level")
        columns[name] = column if column and agrees else ColumnReading(name, kind)
    target = model.target_name_
    return columns | ({target: read[target]} if target in read else {})


def _code_notes(
    readings: Iterable[ColumnReading], options: ReadOptions, trained: Container[str]
) -> list[str]:
    names: dict[str, list[str]] = {}
    for column in readings:
        if column.codes and column.name not in trained:
            one = len(column.codes) == 1
            verb = (
                ("is", "are")
                if column.name in options.special_values
                else ("looks like", "look like")
            )
            remark = (
                f"{codes_text(column.codes, column.kind)} {verb[not one]} "
                f"{'a special code' if one else 'special codes'}"
            )
            names.setdefault(remark, []).append(column.name)
    return [
        f"In {listed(columns)}, {remark}. In an input, a code gets an effect of its own."
        for remark, columns in names.items()
    ]


def check_names(options: ReadOptions, names: list[str]) -> None:
    """Refuse options about a column that the table lacks."""
    named = (*options.kinds, *options.keep_columns, *options.special_values)
    if unknown := [name for name in named if name not in names]:
        raise InputError(
            f"An option names {listed(unknown)}, but the table has no such column. "
            f"Its columns are {listed(names, 30)}."
        )


def named_columns(raw: RawTable, columns: list[pa.ChunkedArray]) -> dict[str, pa.ChunkedArray]:
    """Name the columns, less the nameless ones that are empty or only number the rows."""
    kept: dict[str, pa.ChunkedArray] = {}
    numbered, empty, indexed = [], 0, False
    names = unique_names(raw.names, raw.notes)
    for given, name, column in zip(raw.names, names, columns, strict=True):
        if not given and _is_blank(column):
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
    return [*map(pa.chunked_array, parts)], np.concatenate([block.lines for block in blocks])


def _is_blank(column: pa.ChunkedArray) -> bool:
    if column.null_count == len(column):
        return True
    return not pc.any(pc.match_substring_regex(column.cast(pa.string()), r"\S")).as_py()


def _is_index(column: pa.ChunkedArray) -> bool:
    whole = pc.match_substring_regex(column.cast(pa.string()), r"^ *(?:0|[1-9]\d*) *$")
    return pc.all(whole.fill_null(False)).as_py() and len(column.unique()) > len(column) / 2
