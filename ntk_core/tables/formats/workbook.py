"""Open one sheet of an Excel or OpenDocument workbook."""

import json
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from ntk_core.errors import InputError
from ntk_core.tables import limits
from ntk_core.tables.formats import sheet_dump
from ntk_core.tables.formats.delimited import data_blocks, sample_lines
from ntk_core.tables.formats.dialect import Dialect
from ntk_core.tables.formats.header import find_header
from ntk_core.tables.formats.raw import RawTable
from ntk_core.tables.formats.source import pieces
from ntk_core.tables.options import ReadOptions
from ntk_core.wording import counted, listed, quoted


def open_workbook(
    stream: IO[bytes],
    options: ReadOptions,
    columns: Sequence[str],
    stack: ExitStack,
    *,
    scoring: bool,
) -> RawTable:
    """Open the chosen sheet, or else the first table with most ``columns``. ``stack`` cleans up."""
    book = _copy(stream, stack)
    text = stack.enter_context(book.with_suffix(".csv").open("w+b"))
    dumped = _dump(book, text.name, options.sheet, columns)
    sheets, sheet = tuple(dumped["sheets"]), dumped["sheet"]
    notes = []
    if len(sheets) > 1 and options.sheet is None:
        others = listed(name for name in sheets if name != sheet)
        notes.append(f"Read the sheet {quoted(sheet)}. The workbook also has {others}.")
    if dumped["filled"]:
        notes.append(f"Filled {counted(dumped['filled'], 'merged cell')} with the value above.")
    rows = Dialect().rows(sample_lines(text, "utf-8", options))
    if not any(any(cells) for _, cells in rows):
        raise InputError(f"The sheet {quoted(sheet)} is empty. Choose a sheet that holds a table.")
    header = find_header(rows, options)
    notes += header.notes
    found = ReadOptions(header_line=header.line, sheet=sheet, keep_rows=options.keep_rows)
    blocks = data_blocks(text, Dialect(), header, found, notes, scoring=scoring)
    return RawTable("workbook", header.names, blocks, notes, found, sheets)


def find_sheets(
    stream: IO[bytes], chosen: str | None, columns: Sequence[str], stack: ExitStack
) -> tuple[tuple[str, ...], str]:
    """Return the sheets, and the one that `open_workbook` would read."""
    found = _dump(_copy(stream, stack), None, chosen, columns)
    return tuple(found["sheets"]), found["sheet"]


def _copy(stream: IO[bytes], stack: ExitStack) -> Path:
    book = Path(stack.enter_context(TemporaryDirectory(prefix="ntk-"))) / "book"
    with book.open("wb") as copy:
        copy.writelines(pieces(stream, limited=True))
    return book


def _dump(book: Path, out: str | None, wanted: str | None, columns: Sequence[str]) -> Any:
    request = {"book": str(book), "out": out, "sheet": wanted, "columns": columns}
    caps = {"memory": limits.MAX_WORKBOOK_MEMORY, "most_bytes": limits.MAX_BYTES}
    # -P keeps this folder's modules from shadowing the standard library's.
    command = [sys.executable, "-P", sheet_dump.__file__]
    child = subprocess.run(
        command, input=json.dumps(request | caps).encode(), capture_output=True, check=False
    )
    if child.returncode == sheet_dump.UNREADABLE:
        raise InputError(
            f"The file cannot be read as a workbook: {quoted(json.loads(child.stdout))}. It may "
            "be damaged, have a password or be another kind of document. Save it again, or as CSV."
        )
    if child.returncode:
        raise InputError(
            "The workbook is too large: a sheet is over the limit of "
            f"{limits.MAX_WORKBOOK_MEMORY / 2**30:g} GiB of memory. Delete any stray cells far "
            "from the table, or save the sheet as CSV."
        )
    result = json.loads(child.stdout)
    if result["sheet"] is None:
        raise InputError(
            f"The workbook has no sheet {quoted(wanted)}. "
            f"Choose from {listed(result['sheets'], 20)}."
        )
    return result
