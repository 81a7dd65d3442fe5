"""Open one sheet of an Excel or OpenDocument workbook."""

import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from ntk_core.errors import InputError
from ntk_core.tables import limits
from ntk_core.tables.formats import sheet_dump
from ntk_core.tables.formats.delimited import data_blocks, sample_lines
from ntk_core.tables.formats.dialect import Dialect
from ntk_core.tables.formats.header import find_header
from ntk_core.tables.formats.raw import RawTable
from ntk_core.tables.formats.source import pieces
from ntk_core.tables.options import ReadOptions
from ntk_core.wording import listed, quoted


def open_workbook(stream: IO[bytes], options: ReadOptions, stack: ExitStack) -> RawTable:
    """Open the chosen sheet, or else the first that holds a table. ``stack`` cleans up."""
    folder = Path(stack.enter_context(TemporaryDirectory(prefix="ntk-")))
    with (folder / "book").open("wb") as copy:
        copy.writelines(pieces(stream, limited=True))
    sheets, sheet = _dump(folder / "book", folder / "sheet.csv", options.sheet)
    text = stack.enter_context((folder / "sheet.csv").open("rb"))
    notes = []
    if len(sheets) > 1 and options.sheet is None:
        others = listed(name for name in sheets if name != sheet)
        notes.append(f"Read the sheet {quoted(sheet)}. The workbook also has {others}.")
    rows = Dialect().rows(sample_lines(text, "utf-8", options))
    if not any(any(cells) for _, cells in rows):
        raise InputError(f"The sheet {quoted(sheet)} is empty. Choose a sheet that holds a table.")
    header = find_header(rows, options)
    notes += header.notes
    found = ReadOptions(header_line=header.line, sheet=sheet, keep_rows=options.keep_rows)
    blocks = data_blocks(text, Dialect(), header, found, notes)
    return RawTable("workbook", header.names, blocks, notes, found, sheets)


def _dump(book: Path, out: Path, wanted: str | None) -> tuple[tuple[str, ...], str]:
    caps = [str(limits.MAX_WORKBOOK_MEMORY), str(limits.MAX_BYTES)]
    choice = [] if wanted is None else [wanted.replace("\0", "")]
    # -P keeps this folder's modules from shadowing the standard library's.
    command = [sys.executable, "-P", sheet_dump.__file__, str(book), str(out), *caps, *choice]
    child = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, check=False)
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
    return tuple(result["sheets"]), result["sheet"]
