"""Write one sheet of a workbook as CSV. This runs as a script, in a process of its own.

A few kilobytes of workbook can ask the parser for terabytes, and it aborts when it cannot have
them. Here that ends one capped child process instead of the app.

It reads the arguments of `_dump`, and the cap as "memory", as JSON. It prints JSON too: the
sheets' names, the one that was chosen, and how many merged cells were filled.
"""

import csv
import json
import os
import re
import sys
import zipfile
from contextlib import suppress
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

UNREADABLE = 3
_SAMPLE_ROWS = 200
_LOOKS_GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_PERCENT_STYLE = re.compile(rb'<(?:\w+:)?xf [^>]*numFmtId="(?:9|10)"|formatCode="[^"]*%')
# In a format these scale nothing: "quoted", \escaped, _padding, *filling and [bracketed].
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')


def _spelled(value: object, *, is_percent: bool = False) -> str:
    """Spell a typed cell so that it can be read back in one way only."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, timedelta):
        return f"{value.days} days {'+' * (value.days < 0)}{value - timedelta(value.days)}"
    if isinstance(value, int | float) and is_percent:
        return _spelled(float(f"{value * 100:.15g}")) + "%"
    if isinstance(value, float):
        text = str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(value)
        return text + "0" if _LOOKS_GROUPED.fullmatch(text) else text
    # One line for each row keeps the line numbers in notes equal to the sheet's row numbers.
    return str(value).replace("\r", "").replace("\n", " ")


def _merit(sheet: Any, columns: set[str]) -> tuple[int, int]:
    """Count the wanted columns, and up to 20 rows that fill two cells. A cover page has few."""
    rows = list(islice(sheet.iter_rows(), _SAMPLE_ROWS)) if sheet.height else []
    named = (columns & {_spelled(cell).strip() for cell in row} for row in rows if columns)
    size = min(20, sum(len(row) - row.count("") > 1 for row in rows)) if rows else -1
    return max(map(len, named), default=0), size


def _percent_columns(book: Path, name: str) -> dict[int, int]:
    """Map each column whose numbers are shown in percent to the first such row, both from 0.

    calamine gives no formats. openpyxl does, but slowly, so it reads only the first rows.
    """
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(book) as archive:
        if _PERCENT_STYLE.search(archive.read("xl/styles.xml")):
            os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its NumPy must fit under the cap.
            from openpyxl import load_workbook

            with book.open("rb") as file:
                sheet = load_workbook(file, read_only=True, data_only=True)[name]
                sheet.reset_dimensions()
                return _mostly_percent(sheet.iter_rows(max_row=_SAMPLE_ROWS))
    return {}


def _mostly_percent(rows: Any) -> dict[int, int]:
    first: dict[int, int] = {}
    votes: dict[int, int] = {}
    for cell in (cell for row in rows for cell in row if type(cell.value) in (int, float)):
        of_positives = _LITERAL.sub("", cell.number_format).partition(";")[0]
        is_percent = "%" in of_positives
        votes[cell.column - 1] = votes.get(cell.column - 1, 0) + (1 if is_percent else -1)
        if is_percent:
            first.setdefault(cell.column - 1, cell.row - 1)
    return {column: row for column, row in first.items() if votes[column] >= 0}


def _write(sheet: Any, percent: dict[int, int], out: Path, most_bytes: int) -> int:
    """Return how many cells took the value of a merged cell above them."""
    left, filled = sheet.start[1], 0
    # Cells merged across are titles and group names, which the header's finder reads.
    starts: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        starts.setdefault(top, []).append((column - left, bottom))
    merged: dict[int, tuple[int, Any]] = {}
    with out.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for number, row in enumerate(sheet.iter_rows()):
            merged = {at: span for at, span in merged.items() if span[0] >= number}
            for at, (_, value) in merged.items() if row.count("") < len(row) else ():
                row[at], filled = value, filled + 1
            for at, bottom in starts.get(number, ()):
                if 0 <= at < len(row) and row[at] != "":
                    merged[at] = bottom, row[at]
            most_bytes -= writer.writerow(
                _spelled(cell, is_percent=percent.get(at, number + 1) <= number)
                for at, cell in enumerate(row, left)
            )
            if most_bytes < 0:
                raise MemoryError
    return filled


def _dump(
    book: str, out: str | None, most_bytes: int, sheet: str | None, columns: list[str]
) -> dict[str, Any]:
    """Write ``sheet``, or else the first with the most of ``columns`` that holds a table."""
    with Path(book).open("rb") as file:
        opened = CalamineWorkbook.from_filelike(file)
    sheets = [x for x in opened.sheets_metadata if x.typ == SheetTypeEnum.WorkSheet]
    names = [x.name for x in sheets]
    if sheet is not None and sheet not in names:
        return {"sheets": names, "sheet": None}
    visible = [x.name for x in sheets if x.visible == SheetVisibleEnum.Visible]
    best, merit = None, (0, -2)
    for name in [sheet] if sheet is not None else visible or names:
        candidate = opened.get_sheet_by_name(name)
        if (own := _merit(candidate, set(columns))) > merit:
            best, merit = candidate, own
        if merit[0] == len(columns) and (columns or merit[1] == 20):
            break
    if best is None:
        raise ValueError("it has no worksheet")
    filled = 0
    if out and best.height:
        filled = _write(best, _percent_columns(Path(book), best.name), Path(out), most_bytes)
    return {"sheets": names, "sheet": best.name, "filled": filled}


def _main(memory: int, **request: Any) -> None:
    with suppress(ImportError, ValueError, OSError):  # Not every system has or honours the cap.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    try:
        print(json.dumps(_dump(**request)))
    except MemoryError:
        raise
    except BaseException as error:  # The parser's panics are not Exceptions.
        if "limit exceeded" in str(error):
            raise MemoryError from error
        print(json.dumps(str(error)))
        sys.exit(UNREADABLE)


if __name__ == "__main__":
    _main(**json.load(sys.stdin))
