"""Open CSV, TSV and other delimited text."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import IO

from ntk_core.errors import InputError
from ntk_core.tables import limits
from ntk_core.tables.formats.dialect import SAMPLE_LINES, Dialect, declared_separator, find_dialect
from ntk_core.tables.formats.encoding import find_encoding
from ntk_core.tables.formats.header import Header, find_header
from ntk_core.tables.formats.raw import RawTable, RowBlock
from ntk_core.tables.formats.row_filter import RowFilter
from ntk_core.tables.formats.source import not_a_table, pieces
from ntk_core.tables.formats.splitting import CellSplitter, read_line
from ntk_core.tables.options import SEPARATORS, ReadOptions
from ntk_core.wording import counted, joined, quoted

_DOCUMENTS = {
    "JSON": re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*\['),
    "a web page or XML": re.compile(r"(?i)\s*<(?:!doctype|html|\?xml|table[ >]|head>)"),
}
_MOST_LINES = 4 * limits.MAX_ROWS


def open_delimited(stream: IO[bytes], options: ReadOptions, *, scoring: bool) -> RawTable:
    """Guess the encoding, the dialect and the header, and start reading."""
    survey = pieces(stream, limited=not scoring)
    survey = survey if scoring else _counting_lines(survey)
    encoding = options.encoding or find_encoding(survey)
    for _ in survey:
        pass  # Damage and excess size must show before any row is used.
    lines = sample_lines(stream, encoding, options)
    for what, start in _DOCUMENTS.items():
        if start.match("".join(lines[:3])) and not options.separator:
            raise not_a_table(what)
    dialect = find_dialect(lines, options)
    notes = []
    if encoding != "utf-8" and not options.encoding:
        notes.append(
            f"Read the text as {encoding}. If letters look wrong, choose another encoding."
        )
    if declared_separator(lines[0]):
        lines[0] = "\n"
        notes.append("Skipped line 1, which names the separator.")
    if dialect.separator != "," and not options.separator and dialect.separator in "".join(lines):
        name = SEPARATORS.get(dialect.separator, quoted(dialect.separator))
        notes.append(f"Split the cells at each {name}.")
    if dialect.quote != '"' and options.quote is None:
        quoting = "Took single quotes" if dialect.quote else "Did not take quotation marks"
        notes.append(f"{quoting} to enclose cells.")
    header = find_header(_sample_rows(dialect, lines), options)
    notes += header.notes
    found = replace(
        options,
        encoding=encoding,
        separator=dialect.separator,
        quote=dialect.quote,
        header_line=header.line,
        sheet=None,
    )
    blocks = data_blocks(stream, dialect, header, found, notes, scoring=scoring)
    return RawTable("text", header.names, blocks, notes, found)


def sample_lines(stream: IO[bytes], encoding: str, options: ReadOptions) -> list[str]:
    """Return enough of the first lines to guess from, and at least one."""
    lines: list[str] = []
    room, wanted = 4 * limits.MAX_LINE, SAMPLE_LINES + min(options.header_line or 0, 10_000)
    with _decoded(stream, encoding) as text:
        while room > 0 and len(lines) < wanted and (line := read_line(text)):
            lines.append(line)
            room -= len(line)
            wanted += not line.strip(", \t\r\n") and wanted < 20_000
            if len(lines) == 1:
                lines[0] = line.lstrip("\ufeff")
    return lines or [""]


def data_blocks(
    stream: IO[bytes],
    dialect: Dialect,
    header: Header,
    found: ReadOptions,
    notes: list[str],
    *,
    scoring: bool,
) -> Iterator[RowBlock]:
    """Yield the rows of data, then add to ``notes`` what was skipped or filled in."""
    with _decoded(stream, found.encoding or "utf-8") as text:
        if text.read(1) != "\ufeff":
            text.seek(0)
        for _ in range(header.first_line - 1):
            if not read_line(text):
                break
        splitter = CellSplitter(text, dialect, header, notes, keep_empty=scoring)
        rows = RowFilter(header.names, found.keep_rows, keep_empty=scoring)
        yield from rows.apply(splitter)
    if blank := rows.blank_rows + splitter.blank_lines:
        notes.append(f"Skipped {counted(blank, 'empty row')}.")
    notes += rows.notes()
    if short := [line for line in splitter.short_lines if line not in rows.skipped]:
        notes.append(
            f"{counted(len(short), 'row')} had fewer cells than the header, and the last columns "
            f"were left empty there. Check line {joined(short)}."
        )


def _sample_rows(dialect: Dialect, lines: list[str]) -> list[tuple[int, list[str]]]:
    widest = max(line.count(dialect.separator) for line in lines)
    if widest > 20 * limits.MAX_COLUMNS and dialect.separator != " ":
        limits.check_shape(0, widest + 1)
    rows = dialect.rows(lines)
    swallowed = rows and len(lines) - rows[-1][0] > 0 and len(rows) == 1
    if swallowed and "".join(lines).count(dialect.quote or "\n\n") % 2:
        raise InputError(
            f"Line {rows[-1][0]} opens a quotation mark that is never closed. Close or remove it."
        )
    return rows


def _counting_lines(stream: Iterable[bytes]) -> Iterator[bytes]:
    lines = 0
    for piece in stream:
        lines += piece.count(b"\n") or piece.count(b"\r")
        if lines > _MOST_LINES:
            limits.check_shape(lines, 1)
        yield piece


@contextmanager
def _decoded(stream: IO[bytes], encoding: str) -> Iterator[IO[str]]:
    stream.seek(0)
    text = io.TextIOWrapper(stream, encoding, newline="")
    try:
        yield text
    except UnicodeError as error:
        raise InputError(
            f"Line {_first_bad_line(stream, encoding):,} is not {encoding} text: the file has "
            "another encoding, or mixes two. Save it as UTF-8, or name its encoding (--encoding)."
        ) from error
    finally:
        if not stream.closed:
            text.detach()


def _first_bad_line(stream: IO[bytes], encoding: str) -> int:
    decoder, line = codecs.getincrementaldecoder(encoding)("replace"), 1
    with suppress(UnicodeError):
        for piece in pieces(stream, limited=False):
            good, bad, _ = decoder.decode(piece).partition("\ufffd")
            line += good.count("\n") or good.count("\r")
            if bad:
                break
    return line
