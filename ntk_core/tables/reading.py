"""Read a file into a typed table, noting every guess."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ntk_core.errors import InputError
from ntk_core.tables import limits
from ntk_core.tables.formats.blocks import Grid
from ntk_core.tables.formats.grids import no_rows, open_grid
from ntk_core.tables.formats.header import unique_names
from ntk_core.tables.formats.source import Source
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.parsing.inference import ColumnReading, Typist
from ntk_core.tables.screening import overruled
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
        return {"columns": [asdict(column) for column in self.columns]}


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
    with open_grid(source, options, limited=True) as grid:
        text, lines = _gather(grid)
        columns = named_columns(grid, text)
        del text
        check_names(options, list(columns))
        typist = Typist(options, grid.found, trained_columns(like) if like is not None else {})
        typed = typist.type_all(columns, lines)
        frame = pd.DataFrame({name: column.values for name, column in typed.items()}, copy=False)
    return Table(
        overruled(frame, dict.fromkeys(options.keep_columns, "")),
        (*grid.notes, *typist.notes()),
        tuple(column.reading for column in typed.values()),
        replace(options, **{name: getattr(grid.found, name) for name in _LAYOUT}),
        grid.format,
        grid.sheets,
    )


def trained_columns(model: Any) -> dict[str, ColumnReading]:
    """Return how each column that the model uses was read, and its target too if it is known."""
    stored = (getattr(model, "reading_", None) or {}).get("columns", [])
    read = {column["name"]: ColumnReading(**column) for column in stored}
    columns = {}
    for name, kind in model.encoder_.kinds.items():
        column = read.get(str(name), ColumnReading(str(name), kind))
        agrees = column.kind == kind or (column.kind, kind) == ("text", "level")
        columns[column.name] = column if agrees else ColumnReading(column.name, kind)
    target: str = getattr(model, "target_name_", "")
    return columns | ({target: read[target]} if target in read else {})


def check_names(options: ReadOptions, names: list[str]) -> None:
    """Refuse options about a column that the table lacks."""
    if unknown := [name for name in (*options.kinds, *options.keep_columns) if name not in names]:
        raise InputError(
            f"An option names {listed(unknown)}, but the table has no such column. "
            f"Its columns are {listed(names, 30)}."
        )


def named_columns(grid: Grid, columns: list[pa.ChunkedArray]) -> dict[str, pa.ChunkedArray]:
    """Name the columns, less the nameless ones that are empty or only number the rows."""
    kept: dict[str, pa.ChunkedArray] = {}
    numbered, empty, indexed = [], 0, False
    names = unique_names(grid.names, grid.notes)
    for given, name, column in zip(grid.names, names, columns, strict=True):
        if not given and _is_blank(column):
            empty += 1
        elif not given and not kept and not indexed and any(grid.names) and _is_index(column):
            indexed = True
            grid.notes.append("Left out the first column: it has no name, and numbers the rows.")
        else:
            kept[name] = column
            numbered += [name] * (not given and any(grid.names))
    if empty:
        grid.notes.append(f"Left out {counted(empty, 'column')} with no name and no values.")
    if numbered:
        grid.notes.append(f"The header has no name for {listed(numbered)}.")
    if not kept:
        raise no_rows()
    return kept


def _gather(grid: Grid) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    blocks, rows = [], 0
    for block in grid.blocks:
        rows += len(block)
        limits.check_shape(rows, len(grid.names))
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
