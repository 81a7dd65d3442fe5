"""Write one sheet of a workbook as CSV. This runs as a script, in a process of its own.

A few kilobytes of workbook can ask the parser for terabytes, and it aborts when it cannot have
them. Here that ends one capped child process instead of the app.

Usage: sheet_dump.py WORKBOOK OUT MEMORY_BYTES MOST_BYTES [SHEET]. Prints JSON: the sheets' names,
and the one that was written.
"""

import csv
import json
import re
import sys
from contextlib import suppress
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

UNREADABLE = 3
_LOOKS_GROUPED = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def _spelled(value: object) -> str:
    """Spell a typed cell so that it can be read back in one way only."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, timedelta):
        return f"{value.days} days {'+' * (value.days < 0)}{value - timedelta(value.days)}"
    if isinstance(value, float):
        text = str(int(value)) if value.is_integer() and abs(value) < 1e15 else repr(value)
        return text + "0" if _LOOKS_GROUPED.fullmatch(text) else text
    # One line for each row keeps the line numbers in notes equal to the sheet's row numbers.
    return str(value).replace("\r", "").replace("\n", " ")


def _table_size(sheet: Any) -> int:
    """Count the rows, up to 20, that fill two cells or more. A cover page has few."""
    if not sheet.height:
        return -1
    rows = islice(sheet.iter_rows(), 200)
    return min(20, sum(len(row) - row.count("") > 1 for row in rows))


def _dump(source: str, out: str, most_bytes: int, wanted: str | None) -> dict[str, Any]:
    with Path(source).open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets]
    if wanted is not None and wanted not in names:
        return {"sheets": names, "sheet": None}
    visible = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    best, size = None, -2
    for name in [wanted] if wanted is not None else visible or names:
        sheet = book.get_sheet_by_name(name)
        if (own := _table_size(sheet)) > size:
            best, size = sheet, own
        if size == 20:
            break
    if best is None:
        raise ValueError("it has no worksheet")
    with Path(out).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        for row in best.iter_rows() if best.height else ():
            most_bytes -= writer.writerow(map(_spelled, row) if row.count("") < len(row) else ())
            if most_bytes < 0:
                raise MemoryError
    return {"sheets": names, "sheet": best.name}


def _main(source: str, out: str, memory: str, most_bytes: str, wanted: str | None = None) -> None:
    with suppress(ImportError, ValueError, OSError):  # Not every system has or honours the cap.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (int(memory), int(memory)))
    try:
        print(json.dumps(_dump(source, out, int(most_bytes), wanted)))
    except MemoryError:
        raise
    except BaseException as error:  # The parser's panics are not Exceptions.
        if "limit exceeded" in str(error):
            raise MemoryError from error
        print(json.dumps(str(error)))
        sys.exit(UNREADABLE)


if __name__ == "__main__":
    _main(*sys.argv[1:])
