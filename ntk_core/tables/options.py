"""The choices that override what the reader would guess."""

import codecs
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ntk_core.errors import InputError
from ntk_core.wording import listed, quoted

ENCODINGS = {
    "utf-8": "Unicode",
    "utf-16": "Unicode",
    "utf-32": "Unicode",
    "cp1252": "Western",
    "cp1250": "Central European",
    "iso8859-2": "Central European",
    "cp1254": "Turkish",
    "cp1257": "Baltic",
    "mac-roman": "Western, old Mac",
    "cp850": "Western, DOS",
    "cp852": "Central European, DOS",
    "cp1251": "Cyrillic",
    "koi8-u": "Cyrillic",
    "cp866": "Cyrillic, DOS",
    "cp1253": "Greek",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "cp949": "Korean",
    "cp932": "Japanese",
    "euc-jp": "Japanese",
    "gb18030": "Simplified Chinese",
    "cp950": "Traditional Chinese",
}
SEPARATORS = {
    ",": "comma",
    ";": "semicolon",
    "\t": "tab",
    "|": "bar",
    " ": "space",
    ":": "colon",
    "~": "tilde",
}
QUOTES = {'"': "double", "'": "single", "": "none"}
DECIMALS = {".": "point", ",": "comma"}
DATE_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
SHARES = {"fraction": "0.12 is 12%", "percent": "0.12 is 0.12%"}
KINDS = {"number": "numbers", "date": "dates", "level": "categories", "text": "exact text"}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Whatever is ``None`` is guessed.

    Attributes:
        encoding: A Python codec name, such as "cp1250".
        separator: The character between cells.
        quote: The character around cells that hold a separator, or "" for none.
        header_line: The line of the column names, from 1, or 0 if there are no names.
        sheet: The name of a workbook's sheet.
        decimal: "." or ",". It settles numbers like 1,234.
        date_order: "dmy", "mdy" or "ymd". It settles dates like 03/04/2024.
        kinds: Column name to "number", "date", "level" or "text". Exact text is a level whose
            spellings are not merged, and in which only an empty cell is a gap.
        keep_rows: Keep rows that look like totals, footnotes or units.
        keep_columns: Columns to learn from even if they look like ids or free text.
        special_values: Column name to the numbers or dates in it that are codes, not amounts.
            An empty list says that it has none.
        shares: "fraction" or "percent". It settles bare numbers where training had percentages.
    """

    encoding: str | None = None
    separator: str | None = None
    quote: str | None = None
    header_line: int | None = None
    sheet: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    kinds: dict[str, str] = field(default_factory=dict)
    keep_rows: bool = False
    keep_columns: tuple[str, ...] = ()
    special_values: dict[str, Sequence[str | float]] = field(default_factory=dict)
    shares: str | None = None

    def __post_init__(self) -> None:
        chosen = [
            ("quotation mark", self.quote, QUOTES),
            ("decimal mark", self.decimal, DECIMALS),
            ("date order", self.date_order, DATE_ORDERS),
            ("way to write shares", self.shares, SHARES),
            *(("kind of column", kind, KINDS) for kind in self.kinds.values()),
        ]
        for what, value, allowed in chosen:
            if value is not None and value not in allowed:
                raise InputError(f"{quoted(value)} is no {what}. Choose from {listed(allowed)}.")
        mark = self.separator
        if mark is not None and (len(mark) != 1 or mark in "\"'\r\n\0"):
            raise InputError(
                f"{quoted(mark)} cannot separate cells. Give one character, such as a semicolon."
            )
        if self.header_line is not None and self.header_line < 0:
            raise InputError(
                "The header line cannot be negative. Count from 1, or give 0 for none."
            )
        if self.encoding is not None:
            _check_encoding(self.encoding)

    def over(self, others: "ReadOptions") -> "ReadOptions":
        """Return these options, with ``others`` in place of those that are not set."""
        unset = vars(ReadOptions())
        return replace(others, **{k: v for k, v in vars(self).items() if v != unset[k]})

    def for_columns(self, names: Container[str]) -> "ReadOptions":
        """Return the options without what they say about any other column."""
        return replace(
            self,
            kinds={name: kind for name, kind in self.kinds.items() if name in names},
            keep_columns=tuple(name for name in self.keep_columns if name in names),
            special_values={name: x for name, x in self.special_values.items() if name in names},
        )

    def check_columns(self, names: list[str]) -> None:
        """Refuse options about a column that the table lacks."""
        named = dict.fromkeys((*self.kinds, *self.keep_columns, *self.special_values))
        if unknown := [name for name in named if name not in names]:
            raise UnknownColumnsError(unknown, names)

    def to_dict(self) -> dict[str, Any]:
        """Return JSON values. Saved runs and ``ntk inspect --json`` hold these keys."""
        return {
            "encoding": self.encoding,
            "separator": self.separator,
            "quote": self.quote,
            "header_line": self.header_line,
            "sheet": self.sheet,
            "decimal": self.decimal,
            "date_order": self.date_order,
            "kinds": dict(self.kinds),
            "keep_rows": self.keep_rows,
            "keep_columns": list(self.keep_columns),
            "special_values": {name: [*map(str, x)] for name, x in self.special_values.items()},
            "shares": self.shares,
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "ReadOptions":
        """Undo `to_dict`. A key that is missing keeps its default."""
        values: dict[str, Any] = {**saved, "keep_columns": tuple(saved.get("keep_columns", ()))}
        return cls(**values)


class AmbiguityError(InputError):
    """The file can be read in more than one way, and nothing in it says which.

    Setting the `ReadOptions` field ``option`` to a key of ``choices`` settles it. Each choice
    comes with what the value in ``problem`` would then mean.
    """

    def __init__(self, problem: str, option: str, choices: dict[str, str]) -> None:
        super().__init__(problem, option, choices)
        self.problem, self.option, self.choices = problem, option, choices

    def __str__(self) -> str:
        flag = "--" + self.option.replace("_", "-")
        ways = " or ".join(
            f"{flag} {DECIMALS.get(choice, choice)} for {meaning}"
            for choice, meaning in self.choices.items()
        )
        return f"{self.problem} Choose with {ways} (in Python, the option {self.option})."


class UnknownColumnsError(InputError):
    """Options name ``unknown`` columns, and the table has only ``names``."""

    def __init__(self, unknown: list[str], names: list[str]) -> None:
        super().__init__(unknown, names)
        self.unknown, self.names = unknown, names

    def __str__(self) -> str:
        return (
            f"An option names {listed(self.unknown)}, but the table has no such column. "
            f"Its columns are {listed(self.names, 30)}."
        )


def _check_encoding(name: str) -> None:
    try:
        if "escape" in codecs.lookup(name).name:  # These decode Python source, not files.
            raise LookupError(name)
        "a".encode(name)
    except (LookupError, ValueError):
        raise InputError(
            f"There is no text encoding called {quoted(name)}. Try utf-8, cp1252 or utf-16."
        ) from None
