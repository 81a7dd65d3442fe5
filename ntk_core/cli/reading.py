"""The flags that override the reader's guesses, shared by every command that reads a table."""

import argparse
from collections.abc import Iterable, Sequence
from typing import TypeVar

from ntk_core.errors import InputError
from ntk_core.tables.options import (
    DATE_ORDERS,
    DECIMALS,
    KINDS,
    QUOTES,
    SEPARATORS,
    SHARES,
    ReadOptions,
)
from ntk_core.wording import quoted

T = TypeVar("T")


def add_reading_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags, as a group of their own."""
    add = parser.add_argument_group(
        "reading the table", "Each is guessed if left out."
    ).add_argument
    add("--encoding", metavar="NAME", help="such as utf-8, cp1250 or shift_jis")
    add("--separator", metavar="MARK", help=f"one character, or {', '.join(SEPARATORS.values())}")
    add("--quote", choices=QUOTES.values(), help="the quotation mark around cells")
    add("--header-line", type=int, metavar="N", help="the line of the column names; 0 for none")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--decimal", metavar="{point,comma}", help="settles numbers like 1,234")
    add("--date-order", choices=DATE_ORDERS, help="settles dates like 03/04/2024")
    add("--shares", choices=SHARES, help="settles 0.12 where training had percentages")
    add(
        "--kind",
        action="append",
        default=[],
        metavar="COLUMN=KIND",
        help=f"read a column as {', '.join(KINDS)}; repeat for more columns",
    )
    add(
        "--special",
        action="append",
        default=[],
        metavar="COLUMN=V,W",
        help="values to learn as codes, not amounts; COLUMN= says that there is none",
    )
    add("--keep-rows", action="store_true", help="keep rows that look like totals or footnotes")
    add(
        "--keep-column",
        action="append",
        default=[],
        metavar="COLUMN",
        help="learn from a column that looks like an id or free text; repeat for more",
    )


def reading_options(args: argparse.Namespace) -> ReadOptions:
    """Return the options that the flags ask for."""
    special: dict[str, Sequence[str | float]] = {}
    for column, values in (_pair(given, "--special", "age=-9,999") for given in args.special):
        special[column] = [*special.get(column, ()), *filter(str.strip, values.split(","))]
    return ReadOptions(
        encoding=args.encoding,
        separator=_mark(args.separator, SEPARATORS) if args.separator != r"\t" else "\t",
        quote=_mark(args.quote, QUOTES),
        header_line=args.header_line,
        sheet=args.sheet,
        decimal=_mark(args.decimal, DECIMALS),
        date_order=args.date_order,
        kinds=by_column(
            "--kind", (_pair(given, "--kind", "postcode=level") for given in args.kind)
        ),
        shares=args.shares,
        keep_rows=args.keep_rows,
        keep_columns=tuple(args.keep_column),
        special_values=special,
    )


def by_column(flag: str, pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    """Gather a repeated flag's values, refusing two for one column."""
    found: dict[str, T] = {}
    for column, value in pairs:
        if found.setdefault(column, value) != value:
            raise InputError(f"{flag} is given twice for {quoted(column)}. Keep one of them.")
    return found


def _mark(given: str | None, names: dict[str, str]) -> str | None:
    return next((mark for mark, name in names.items() if name == given), given)


def _pair(given: str, flag: str, example: str) -> tuple[str, str]:
    column, equals, value = given.rpartition("=")
    if not equals:
        raise InputError(f"{flag} {quoted(given)} has no equals sign. Write {flag} {example}.")
    return column, value
