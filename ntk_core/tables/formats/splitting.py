"""Split delimited text into cells, knowing the line of every row.

Arrow splits a stretch of text in which every line is one well-formed row. Any other stretch
goes to the standard library's reader, which is slower but can say where a fault is.
"""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ntk_core.errors import InputError
from ntk_core.tables import limits
from ntk_core.tables.formats.dialect import Dialect
from ntk_core.tables.formats.header import Header, is_gap, is_value
from ntk_core.tables.formats.raw import RowBlock
from ntk_core.tables.parsing.cells import matches
from ntk_core.wording import counted, joined

STRETCH = 2**22
_SLOW_CELLS = 500_000
_LINE_END = re.compile(r"[\r\n]")


def read_line(text: IO[str]) -> str:
    """Return the next line, or "" at the end."""
    line = text.readline(limits.MAX_LINE)
    if len(line) == limits.MAX_LINE:
        raise InputError(
            f"The file has a line over the limit of {limits.MAX_LINE:,} characters. "
            "Check that it is a table, with one row on each line."
        )
    return line


class CellSplitter:
    """Yields the blocks below a header. ``text`` is open at the header's first line of data.

    With ``keep_empty``, a row of empty cells is told from a blank line, and only the line goes.
    """

    def __init__(
        self, text: IO[str], dialect: Dialect, header: Header, notes: list[str], *, keep_empty: bool
    ) -> None:
        self._keep_empty = keep_empty
        self._text, self._dialect, self._header, self._notes = text, dialect, header, notes
        self._width = len(header.names)
        self._named = max(
            (i + 1 for i, name in enumerate(header.names) if name), default=header.room
        )
        self._line = header.first_line
        self._comments: list[int] = []
        self._doubtful: list[int] = []
        self.blank_lines = 0
        self.short_lines: list[int] = []

    def __iter__(self) -> Iterator[RowBlock]:
        while stretch := self._text.read(STRETCH) + read_line(self._text):
            block = self._split_even(stretch)
            yield from self._split_any(stretch) if block is None else [block]
        if self._comments:
            self._notes.append(f"Skipped the comments on lines {joined(self._comments)}.")
        if self._doubtful:
            self._notes.append(
                f"A quoted cell runs on below line {joined(self._doubtful)}. If those lines are "
                "rows of their own, remove the quotation marks."
            )

    def _split_even(self, stretch: str) -> RowBlock | None:
        separator, quote = self._dialect.separator, self._dialect.quote
        if separator == " " or not separator.isascii() or self._dialect.escape:
            return None
        if self._keep_empty and any(x in f"\n{stretch}" for x in ("\n\n", "\n\r", "\r\r")):
            return None
        if quote and quote in stretch:
            end = rf"\x{ord(separator):02x}\r\n"
            cell = rf"(?:{quote}(?:[^{quote}\r\n]|{quote}{quote})*{quote}|[^{quote}{end}]*)"
            if not matches(pa.array([stretch]), f"(?:{cell}[{end}])*{cell}")[0]:
                return None
        data, names = stretch.encode(), [str(i) for i in range(self._width)]
        lines = data.count(b"\n") + data.count(b"\r")
        if lines * self._width > 4 * len(data) + _SLOW_CELLS:
            return None  # Arrow would give each blank line a full row of nulls.
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    use_threads=False, block_size=len(data) + 1, column_names=names
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator, quote_char=quote or False, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if any(column.null_count < len(table) for column in table.columns[self._header.room :]):
            return None
        first, self._line = self._line, self._line + len(table)
        return RowBlock([c.combine_chunks() for c in table.columns], np.arange(first, self._line))

    def _split_any(self, stretch: str) -> Iterator[RowBlock]:
        rows: list[list[str]] = []
        numbers: list[int] = []
        for number, row in self._records(io.StringIO(stretch, newline="").readlines()):
            if len(row) != self._width or self._header.room < self._width:
                row = self._fitted(row, number)
            if row:
                rows.append(row)
                numbers.append(number)
            if len(rows) * self._width > _SLOW_CELLS:
                yield _block(rows, numbers)
                rows, numbers = [], []
        if rows:
            yield _block(rows, numbers)

    def _records(self, lines: list[str]) -> Iterator[tuple[int, list[str]]]:
        """Yield the rows that start in ``lines``. The last may run on into the file."""
        source = chain(lines, iter(lambda: read_line(self._text), ""))
        reader, first, done = self._dialect.reader(source, strict=True), self._line, 0
        while done < len(lines):
            try:
                row = next(reader)
            except csv.Error:
                row = self._loosely_quoted(lines[done], reader.line_num - done, first + done)
            if reader.line_num > done + 1:
                self._check_joined(row, lines[done : reader.line_num], first + done)
            yield first + done, row
            done = reader.line_num
        self._line = first + done

    def _loosely_quoted(self, line: str, span: int, number: int) -> list[str]:
        """Accept a cell such as `"Big" Joe`, or a space after the closing quotation mark."""
        if span != 1 or line.count(self._dialect.quote) % 2:
            raise _unclosed(number)
        row = next((cells for _, cells in self._dialect.rows([line])), [])
        if len(row) < self._named or any("\n" in cell for cell in row):
            raise _unclosed(number)
        bare = line.rstrip("\r\n").split(self._dialect.separator)
        if len(bare) != len(row):
            return row
        wrapped = re.compile(rf"\s*{self._dialect.quote}.*{self._dialect.quote}\s*")
        return [
            cell if wrapped.fullmatch(raw) else raw for cell, raw in zip(row, bare, strict=True)
        ]

    def _check_joined(self, row: list[str], lines: list[str], number: int) -> None:
        """Refuse a row that two stray quotation marks have made of several. Note a doubtful one."""
        apart = [line.rstrip("\r\n").split(self._dialect.separator) for line in lines]
        if len(lines) < 2 or self._width <= 3 or any(len(x) != self._width for x in apart):
            return
        if len(row) != self._width or _are_alike(row, apart):
            raise _unclosed(number)
        self._doubtful.append(number)

    def _fitted(self, row: list[str], number: int) -> list[str]:
        if not "".join(row).strip(" \t\x1a\0"):
            if self._keep_empty and (len(row) > 1 or self._width == 1):
                return [""] * self._width
            self.blank_lines += 1
            return []
        if row[0].startswith("#") and (len(row) == 1 or row[0].startswith("# ")):
            self._comments.append(number)
            return []
        room = self._named if len(row) > self._width else self._header.room
        if "".join(row[room:]).strip():
            raise InputError(
                f"Line {number} has {counted(len(row), 'cell')}, but the header has "
                f"{self._header.room}. Put quotation marks around any cell that holds the "
                "separator, or give the right separator or header line."
            )
        if len(row) < self._named:
            self.short_lines.append(number)
        return row[: self._width] + [""] * (self._width - len(row))


def _are_alike(row: list[str], lines: list[list[str]]) -> bool:
    """Whether each line on its own has numbers where the row does, and words where it has words."""
    pairs = [
        (cell, own)
        for line in lines
        for cell, own in zip(row, line, strict=True)
        if own != cell and not (is_gap(cell) or is_gap(own) or _LINE_END.search(cell))
    ]
    has_numbers = any(is_value(cell) for cell, _ in pairs)
    return has_numbers and all(_look(cell) == _look(own) for cell, own in pairs)


def _look(cell: str) -> tuple[bool, bool]:
    """Prose has a space after its commas, which tells "Flat 3, 12" from two cells."""
    return is_value(cell), cell.startswith(" ")


def _block(rows: list[list[str]], numbers: list[int]) -> RowBlock:
    columns = [
        pa.array([c or None for c in cells], pa.string()) for cells in zip(*rows, strict=True)
    ]
    return RowBlock(columns, np.array(numbers))


def _unclosed(line: int) -> InputError:
    return InputError(
        f"Line {line} opens a quotation mark that is not closed at the end of its cell. "
        "Close it or remove it, or say that the file quotes nothing (--quote none)."
    )
