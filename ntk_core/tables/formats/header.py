"""Find the row of column names among titles, export details, group names and units."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from ntk_core.errors import InputError
from ntk_core.tables import limits
from ntk_core.tables.naming import is_named_id
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.parsing.cells import GAPS_AMONG_VALUES, SPACES
from ntk_core.wording import counted, quoted

_VALUE = re.compile(r"[^\w]{0,3}\d[\d\s.,:/'+\-TZeE]*[^\w]{0,3}")
_UNIT = re.compile(r"[(\[].*[)\]]|\D{1,5}[23]?|years|months|hours|\S+/\S+|[-=:+ ]+")
_RULE = re.compile(r"[-=:+ ]*--[-=:+ ]*")
_DEEPEST = 50


@dataclass(frozen=True)
class Header:
    """Where a table starts.

    Attributes:
        line: The line of the names, or 0 if there are none.
        names: One for each cell of a row, "" where the file gives none.
        room: How many cells a row may fill. The rest come from trailing separators.
        first_line: The line that the data starts on.
    """

    line: int
    names: tuple[str, ...]
    room: int
    first_line: int
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Row:
    line: int
    cells: list[str]

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


class _Body:
    """What the data looks like, judged from the lower rows of the sample."""

    def __init__(self, rows: list[_Row]) -> None:
        lower = rows[min(len(rows) // 2, _DEEPEST) :]
        widths = Counter(len(row.cells) for row in lower)
        self.width = max(widths, key=lambda width: (widths[width], width))
        self.filled = sorted(row.filled for row in lower)[len(lower) // 2]
        self.numeric: list[int] = []
        self.repeating: dict[int, set[str]] = {}
        for column in range(min(self.width, 200)):
            values = [row[column] for row in lower if not is_gap(row[column])]
            if values and sum(map(is_value, values)) >= 0.8 * len(values):
                self.numeric.append(column)
            elif len(set(values)) < len(values) / 2:
                self.repeating[column] = set(values)

    def familiar(self, row: _Row) -> int:
        """Count the row's cells that are levels seen lower down."""
        return sum(row[column] in levels for column, levels in self.repeating.items())

    def is_heading(self, row: _Row) -> bool:
        """Whether the row has words where the data has numbers, and none of the data's levels."""
        cells = [row[column] for column in self.numeric if not is_gap(row[column])]
        if self.numeric:
            return bool(cells) and not any(map(is_value, cells)) and not self.familiar(row)
        return bool(self.repeating) and not self.familiar(row)

    def is_data(self, row: _Row) -> bool:
        """Whether the row is surely data. Years and wavelengths can be names, but they rise."""
        cells = [row[column] for column in self.numeric if not is_gap(row[column])]
        if not all(map(is_value, cells)):
            return False
        if self.repeating:
            enough = len(cells) + len(self.repeating) >= 3 or bool(cells)
            return enough and self.familiar(row) >= 0.6 * len(self.repeating)
        ranks = [(len(cell), cell) for cell in cells]
        decimals = any(re.fullmatch(r"-?\d*[.,]\d+", cell) for cell in cells)
        ordered = ranks in (sorted(set(ranks)), sorted(set(ranks), reverse=True))
        return (not ordered or (decimals and len(cells) < 6)) and bool(cells)


def find_header(sample: list[tuple[int, list[str]]], options: ReadOptions) -> Header:
    """Find the names in ``sample``, a file's first rows with their line numbers."""
    limits.check_shape(0, max((len(cells) for _, cells in sample), default=0))
    rows = [_Row(line, [cell.strip(SPACES) for cell in cells]) for line, cells in sample]
    ends = {row.line: after.line for row, after in pairwise(rows)}
    rows = [row for row in rows if row.filled]
    if not rows:
        raise InputError("The file is empty: it has only blank lines. Export the table again.")
    body = _Body(rows)
    at = _chosen(rows, options.header_line) if options.header_line else _guessed(rows, body)
    top, below = rows[at], rows[at + 1 :]
    notes = [f"Skipped line {row.line}, above the table: {_shown(row)}." for row in rows[:at][:10]]
    if at > 10:
        notes.append(f"Skipped {counted(at - 10, 'more line')} above the table.")
    if options.header_line == 0 or (options.header_line is None and below and body.is_data(top)):
        notes.append(f"Line {top.line} is read as data, not names, so the columns are numbered.")
        return Header(0, ("",) * body.width, body.width, top.line, tuple(notes))

    names, last = top.cells, top
    if at and not options.header_line and _needs_groups(rows[at - 1], top):
        names = _with_groups(rows[at - 1], top)
        notes[-1] = f"Joined the group names on line {rows[at - 1].line} to the column names."
    for row in [] if options.keep_rows else below[:2]:
        if not _describes_columns(row, body):
            break
        notes.append(f"Skipped line {row.line}, which describes the columns: {_shown(row)}.")
        last = row
    if _lacks_row_names(names, below):
        names = ["", *names]
        notes.append("The rows have one more cell than the header: the first is a row name.")
    padding = [""] * (body.width - len(names))
    first_line = ends.get(last.line, 2**62)
    return Header(top.line, (*names, *padding), len(names), first_line, tuple(notes))


def unique_names(names: tuple[str, ...], notes: list[str]) -> list[str]:
    """Number the columns that have no name, or the name of an earlier one."""
    tidy = [re.sub(r"\s*[\r\n]\s*", " ", unicodedata.normalize("NFC", name)) for name in names]
    taken, result, copies = set(tidy), [], Counter[str]()
    for position, name in enumerate(tidy, 1):
        new = name or f"column_{position}"
        stem, repeated = new, copies[new] > 0
        copies[stem] += 1
        if repeated or (not name and new in taken):
            while (new := f"{stem} ({max(2, copies[stem])})") in taken:
                copies[stem] += 1
            notes.append(f"Column {position} repeats the name {quoted(stem)}; it is {quoted(new)}.")
        taken.add(new)
        result.append(new)
    return result


def _chosen(rows: list[_Row], line: int) -> int:
    for at, row in enumerate(rows):
        if row.line == line:
            return at
    raise InputError(f"Line {line} holds no column names. Give another header line.")


def _guessed(rows: list[_Row], body: _Body) -> int:
    top = rows[: min(_DEEPEST, max(1, len(rows) - 1))]
    wide = [
        at
        for at, row in enumerate(top)
        if (row.filled > body.filled / 2 and len(row.cells) > body.width / 2)
        and not (row[0].startswith("# ") and len(row.cells) != body.width)
    ]
    if not wide:
        return 0
    at = wide[0]
    # In a narrow table, a title or "Exported by, Ann" is as wide as the names.
    for later in wide[1:]:
        row, current = rows[later], rows[at]
        if later > len(rows) / 2 or not body.is_heading(row) or row.filled < current.filled:
            continue
        after_blank = row.line > rows[later - 1].line + 1 and later < 12
        more_varied = len(set(current.cells) - {""}) < len(set(row.cells) - {""})
        fuller = all(above.filled < row.filled for above in rows[at:later]) or (
            later == at + 1 and more_varied and not _is_units(row)
        )
        is_whole = current.filled >= body.filled and body.is_heading(current)
        if row.cells != current.cells and (
            (after_blank and (body.numeric or not is_whole))
            or (fuller and (body.numeric or len(body.repeating) > 2))
        ):
            at = later
    return at


def _needs_groups(above: _Row, names: _Row) -> bool:
    """Whether the row above completes names that are blank or repeated on their own."""
    if above.line + 1 != names.line or above.filled < 2 or len(above.cells) != len(names.cells):
        return False
    completes = any(
        group and not name for group, name in zip(above.cells, names.cells, strict=True)
    )
    return completes or len(set(names.cells) - {""}) < names.filled


def _with_groups(above: _Row, names: _Row) -> list[str]:
    groups: list[str] = []
    for group in above.cells:
        groups.append(group or "".join(groups[-1:]))
    seen = Counter(names.cells)
    return [
        f"{group} {name}".strip() if name and seen[name] > 1 else name or own
        for group, own, name in zip(groups, above.cells, names.cells, strict=True)
    ]


def _describes_columns(row: _Row, body: _Body) -> bool:
    if all(_RULE.fullmatch(cell) for cell in row.cells if cell):
        return len(body.numeric) + len(body.repeating) > 0 and not body.familiar(row)
    if all(row[column] in ("", "-") for column in range(body.width)) and body.numeric:
        return True  # A dash is the unit of a plain number.
    words = sum(not is_gap(row[column]) for column in body.numeric)
    return body.is_heading(row) and (words >= 2 or (words == 1 and _is_units(row)))


def _is_units(row: _Row) -> bool:
    cells = [cell for cell in row.cells if cell]
    bracketed = all(cell[0] in "([" for cell in cells)
    sparse = row.filled < len(row.cells) or len(set(cells)) < len(cells)
    return bracketed or (sparse and all(_UNIT.fullmatch(cell) for cell in cells))


def _lacks_row_names(names: list[str], rows: list[_Row]) -> bool:
    """R leaves the column of row numbers out of the header."""
    labels = [row[0] for row in rows]
    # Unquoted decimal commas add a cell to every row too.
    split_numbers = any(
        all((row[i] + row[i + 1]).lstrip("-").isdigit() for row in rows[:5])
        for i in range(1, len(names))
    )
    return (
        len(rows) > 1
        and all(len(row.cells) == len(names) + 1 for row in rows[:-1])
        and any(row.cells[-1] for row in rows)
        and labels == [str(number) for number in range(1, len(rows) + 1)]
        and not (is_named_id(names[0]) and split_numbers)
    )


def is_value(cell: str) -> bool:
    """Whether the cell looks like a number or a date."""
    return len(cell) < 40 and bool(_VALUE.fullmatch(cell))


def is_gap(cell: str) -> bool:
    return cell.lower() in GAPS_AMONG_VALUES


def _shown(row: _Row) -> str:
    return quoted(", ".join(filter(None, row.cells)))
