"""Find the separator and the quotation mark from a file's first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import clevercsv

from ntk_core.tables import limits
from ntk_core.tables.options import ReadOptions

SAMPLE_LINES = 200

_USUAL, _RARE = ",;\t|", " :~"
_SNIFFED_CHARACTERS = 10_000
_ONE_AMOUNT = re.compile(r"\s*(?:-?\d{1,20}(?:,\d{1,20})?\s*)?")
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\'\0])"?[,;\t]*\s*', re.IGNORECASE)

csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE))


@dataclass(frozen=True)
class Dialect:
    """``padded`` says that spaces may follow a separator, even before a quotation mark."""

    separator: str = ","
    quote: str = '"'
    padded: bool = False
    escape: str | None = None

    def reader(self, lines: Iterable[str], *, strict: bool = False) -> Any:
        """Return the standard library's reader for this dialect."""
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=self.padded,
            escapechar=self.escape,
            strict=strict,
        )

    def rows(self, lines: list[str]) -> list[tuple[int, list[str]]]:
        """Split a sample leniently, and give each row the number of its first line."""
        reader, rows, line = self.reader(lines), [], 1
        with suppress(csv.Error):
            for row in reader:
                rows.append((line, row))
                line = reader.line_num + 1
        return rows


def declared_separator(line: str) -> str | None:
    """Return the separator that a first line such as "sep=;" names for Excel."""
    found = _SEPARATOR_LINE.fullmatch(line)
    return found[1] if found and found[1] not in "\r\n" else None


def find_dialect(lines: list[str], options: ReadOptions) -> Dialect:
    """Return the dialect that splits ``lines`` most evenly and cleanly."""
    separator = options.separator or declared_separator(lines[0])
    lines = lines[max(0, (options.header_line or 0) - 1) :] or lines
    separator = separator or _find_separator(lines)
    text = "".join(lines)
    padded = separator == " " or text.count(f"{separator} ") > 0.5 * text.count(separator)
    dialect = Dialect(separator, '"', padded or f'{separator} "' in text)
    if options.quote is not None:
        dialect = replace(dialect, quote=options.quote)
    elif _single_quoted(dialect, lines):
        dialect = replace(dialect, quote="'")
    elif separator in "\t|" and not _well_quoted(dialect, lines):
        # Database dumps quote nothing, so a cell can start with a quotation mark.
        bare = replace(dialect, quote="")
        dialect = bare if _evenness(_filled(bare, lines)) > 0.95 else dialect
    escaped = replace(dialect, escape="\\")
    if f"\\{dialect.quote}" in text and dialect.quote and separator != "\\":  # noqa: SIM102
        if not _well_quoted(dialect, lines) and _well_quoted(escaped, lines):
            return escaped
    return dialect


def _find_separator(lines: list[str]) -> str:
    """A file of one column gets a tab, so that a comma in it is part of the text."""
    if lines[1:] and "," not in lines[0] and all(map(_ONE_AMOUNT.fullmatch, lines[1:])):
        return "\t"
    # Words and clock times hold the rare marks too, so one must be in the names and all below.
    trimmed = [line.strip() for line in lines if line.strip()]
    rare = [m for m in _RARE if all(m in line for line in trimmed) and not {*lines[0]} & {*_USUAL}]
    count = max(20, len(lines) * _SNIFFED_CHARACTERS // max(1, sum(map(len, lines))))
    sample = "\n".join(line.rstrip("\r\n")[:_SNIFFED_CHARACTERS] for line in lines[:count])
    found = clevercsv.Detector().detect(sample.replace("\0", ""), [*_USUAL, *rare])
    return (found and found.delimiter) or "\t"


def _filled(dialect: Dialect, lines: list[str]) -> list[list[str]]:
    return [row for _, row in dialect.rows(lines) if any(map(str.strip, row))]


def _evenness(rows: list[list[str]]) -> float:
    """The share of rows that have the commonest width above one."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values(), default=0) / max(1, len(rows))


def _well_quoted(dialect: Dialect, lines: list[str]) -> bool:
    reader = dialect.reader(lines, strict=True)
    start = 0
    try:
        for _ in reader:
            start = reader.line_num
    except csv.Error as error:
        # The sample may end inside a cell of several lines.
        return (
            "end of data" in str(error) and len(lines) >= SAMPLE_LINES and len(lines) - start < 20
        )
    return True


def _single_quoted(dialect: Dialect, lines: list[str]) -> bool:
    cells = [cell.strip() for row in _filled(dialect, lines)[:50] for cell in row[:50]]
    wrapped = sum(len(cell) > 1 and cell[0] == cell[-1] == "'" for cell in cells)
    single = replace(dialect, quote="'")
    return wrapped > len(cells) / 20 and _well_quoted(single, lines)
