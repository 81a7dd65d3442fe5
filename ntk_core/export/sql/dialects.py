"""What differs between the databases.

A query never sees its table, so it needs functions that take a column of any type. No database has
those, and each dialect spells them out.
"""

from __future__ import annotations

import math
import re
import string
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import groupby

import numpy as np

from ntk_core.errors import InputError
from ntk_core.export.program import Constant, Day
from ntk_core.wording import quoted

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_NUMERAL = "(?i)^[-+]?(([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?|inf(inity)?)$"
_DAY = "^[0-9]{4}-(0[1-9]|1[0-2])-[0-3][0-9]"
_CLOCK = "[T ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?"
_LOCAL = f"{_DAY}({_CLOCK})?$"
_ZONED = f"{_DAY}{_CLOCK}(Z|[-+](0[0-9]|1[0-5])(:?[0-5][0-9])*)$"


@dataclass(frozen=True, eq=False)
class Dialect:
    """One database.

    Attributes:
        fence: Keeps the planner from pasting a step into every place that uses it.
        number: How to write the digits of a double.
        character: The function that gives the character with a number.
        escape: How a regular expression writes that character. Empty where patterns are GLOB's.
        search: A test of ``{text}`` against a pattern, with ``@`` for its constant.
        ranking: The codes in ``{rows}`` of a place, a code and a loss, as `Ranking` has them.
        place: The code in a ``{ranking}`` at a ``{place}`` or ``{index}``, or NULL.
        longest_name: In bytes. A database that has no such limit ignores the case of names.
        renamed: Its own names for some of a program's functions.
        functions: SQL with ``@`` for the argument. Of a column as it is stored:

            - TEXT: its trimmed text, without the column's collation.
            - PLAIN: the same, or anything else that IS_NUMERAL and NUMBER take.
            - ISO: likewise, with a date written as ISO 8601.
            - IS_NUMBER and IS_INTEGER: whether it has such a type.
            - INTERVAL_SECONDS: its seconds, or NULL where it is no interval.

            Of text:

            - IS_NUMERAL and NUMBER: whether it spells a number plainly, and that number.
            - SECONDS: since 1970, or NULL where it is no ISO date.
            - LOWER_ASCII: lower case for A to Z alone, which no locale changes.
            - SINGLE_SPACED: lower-case text with one space for each run of them.
            - STOP and STOP_TEXT: an error that quotes it, in the place of a number or a text.

            Of numbers:

            - WEEKDAY_AT (Sunday is 0), MONTH_AT and HOUR_AT: of whole seconds since 1970.
            - TYPED: a constant, as a double.
    """

    title: str
    most_columns: int
    fence: str
    number: str
    infinity: str
    character: str
    escape: str
    search: str
    ranking: str
    place: str
    longest_name: int | None
    renamed: Mapping[str, str]
    functions: Mapping[str, str]

    def identifier(self, name: str) -> str:
        return '"' + _without_nul(name).replace('"', '""') + '"'

    def as_known(self, name: str) -> bytes:
        """Return all that the database sees of a name."""
        if self.longest_name is None:
            return lower_ascii(name).encode()
        return name.encode()[: self.longest_name].decode(errors="ignore").encode()

    def constant(self, value: Constant) -> str:
        if isinstance(value, str):
            return self._text(value)
        if not isinstance(value, float):
            return "NULL" if value is None else str(value).upper()
        if math.isinf(value):
            return self.infinity if value > 0 else f"-{self.infinity}"
        digits = repr(float(value) + 0.0)
        number = digits if "e" in digits else self.number.format(digits)
        if isinstance(value, Day):
            stamp = str(np.datetime64(round(value * 86_400), "s"))
            return f"{number} /* {stamp.removesuffix('T00:00:00')} */"
        return number

    def matching(self, classes: str, *, at_end: bool = False) -> str:
        """Return a formula for whether ``{text}`` holds a run of classes such as "[a-z][.]"."""
        if self.escape:
            escaped = (c if c.isprintable() else self.escape.format(ord(c)) for c in classes)
            pattern = f"'{''.join(escaped)}{'$' if at_end else ''}'"
        else:
            pattern = self._text(f"*{classes}" if at_end else f"*{classes}*")
        return self.search.replace("@", _as_literal(pattern))

    def translate(self, formula: str) -> str:
        """Return a formula's text in this dialect, with its ``{name}`` fields."""
        return _translate(self, formula)

    def _text(self, value: str) -> str:
        # An editor may change a line break, and a server's settings the meaning of a backslash.
        pieces = []
        for is_plain, run in groupby(_without_nul(value), lambda c: c.isprintable() and c != "\\"):
            if is_plain:
                pieces.append("'" + "".join(run).replace("'", "''") + "'")
            else:
                pieces += [f"{self.character}({ord(c)})" for c in run]
        return f"({' || '.join(pieces)})" if len(pieces) > 1 else "".join(pieces) or "''"


_SQLITE = Dialect(
    title="SQLite",
    most_columns=2000,
    fence="LIMIT -1 OFFSET 0",
    number="{}",
    infinity="9e999",
    character="char",
    escape="",
    search="{text} GLOB @",
    ranking="(SELECT json_group_array(column2) FROM (SELECT * FROM (VALUES{rows}"
    ") WHERE column3 > 0 ORDER BY column3 DESC, column1 LIMIT -1))",
    place="json_extract({ranking}, '$[{index}]')",
    longest_name=None,
    renamed={"greatest": "max", "least": "min"},
    functions={
        "TEXT": "TRIM(@)",
        # As text, a double would keep only 15 digits.
        "PLAIN": "@",
        "ISO": "TRIM(@)",
        "IS_NUMBER": "typeof(@) IN ('integer', 'real')",
        "IS_INTEGER": "typeof(@) = 'integer'",
        "INTERVAL_SECONDS": "NULL",
        # The comparison converts the text only if all of it is a number.
        "IS_NUMERAL": "CAST(@ AS NUMERIC) = @",
        "NUMBER": "CAST(@ AS REAL)",
        # strftime would take 30 February, and round the last moment of a day into the next.
        "SECONDS": "CASE WHEN date(SUBSTR(@, 1, 10), '+0 days') = SUBSTR(@, 1, 10) "
        "THEN strftime('%s', SUBSTR(@, 1, 19) || LTRIM(SUBSTR(@, 20), '.0123456789')) "
        "+ CAST('0' || SUBSTR(@, 20) AS REAL) + 0 * julianday(@) END",
        "LOWER_ASCII": "LOWER(@)",
        "SINGLE_SPACED": "REPLACE(REPLACE(REPLACE(@, ' ', ' A'), 'A ', ''), 'A', '')",
        # RAISE works only in triggers, but the error for a bad JSON path quotes the path.
        "STOP": "json_extract('0', @)",
        "STOP_TEXT": "json_extract('0', @)",
        **{
            f"{part}_AT": f"CAST(strftime('%{code}', @, 'unixepoch') AS INTEGER)"
            for part, code in {"WEEKDAY": "w", "MONTH": "m", "HOUR": "H"}.items()
        },
        "TYPED": "@",
    },
)

_FIELDS = {"WEEKDAY": "dow", "MONTH": "month", "HOUR": "hour"}
_RANKING = (
    "ARRAY(SELECT code FROM (VALUES{rows}"
    ") AS losses (place, code, lost) WHERE lost > 0 ORDER BY lost DESC, place)"
)


def _typed(*types: str) -> str:
    # COALESCE turns a domain into its base type.
    return f"CAST(pg_typeof(COALESCE(@, NULL)) AS TEXT) IN ({', '.join(map(repr, types))})"


def _epoch(text: str, as_type: str) -> str:
    return f"CAST(EXTRACT(EPOCH FROM CAST({text} AS {as_type})) AS DOUBLE PRECISION)"


_POSTGRESQL = Dialect(
    title="PostgreSQL",
    most_columns=1600,
    fence="OFFSET 0",
    number="{}",
    infinity="CAST('Infinity' AS DOUBLE PRECISION)",
    character="CHR",
    escape="\\\\u{:04x}",
    search="{text} ~ E@",
    ranking=_RANKING,
    place="{ranking}[{place}]",
    longest_name=63,
    renamed={},
    functions={
        "TEXT": 'TRIM(CAST(@ AS TEXT) COLLATE "C")',
        "PLAIN": 'TRIM(CAST(@ AS TEXT) COLLATE "C")',
        # As JSON, a date is written so whatever the session's DateStyle.
        "ISO": "TRIM((to_json(@) #>> '{}') COLLATE \"C\")",
        "IS_NUMBER": _typed("smallint", "integer", "bigint", "real", "double precision", "numeric"),
        "IS_INTEGER": _typed("smallint", "integer", "bigint"),
        "INTERVAL_SECONDS": f"CASE WHEN {_typed('interval')} "
        f"THEN {_epoch('CAST(@ AS TEXT)', 'INTERVAL')} END",
        "IS_NUMERAL": f"@ ~ '{_NUMERAL}'",
        "NUMBER": "CAST(@ AS DOUBLE PRECISION)",
        # The cast's own error for 30 February would not name the column.
        "SECONDS": f"CASE WHEN @ !~ '{_DAY}' OR @ LIKE '0000%' THEN NULL "
        "WHEN to_char(CAST(LEFT(@, 8) || '01' AS DATE) + CAST(SUBSTR(@, 9, 2) AS INTEGER) - 1, "
        "'DD') <> SUBSTR(@, 9, 2) THEN NULL "
        f"WHEN @ ~ '{_LOCAL}' THEN {_epoch('@', 'TIMESTAMP')} "
        f"WHEN @ ~ '{_ZONED}' THEN {_epoch('@', 'TIMESTAMPTZ')} END",
        "LOWER_ASCII": "LOWER(@)",
        "SINGLE_SPACED": "regexp_replace(@, ' +', ' ', 'g')",
        "STOP": "CAST(@ AS DOUBLE PRECISION)",
        "STOP_TEXT": "CAST(CAST(@ AS INTEGER) AS TEXT)",
        **{
            f"{part}_AT": f"CAST(EXTRACT({field} FROM to_timestamp(@) AT TIME ZONE 'UTC') "
            "AS INTEGER)"
            for part, field in _FIELDS.items()
        },
        "TYPED": "CAST(@ AS DOUBLE PRECISION)",
    },
)

_DUCKDB = Dialect(
    title="DuckDB",
    most_columns=10_000,
    fence="OFFSET 0",
    # Without an exponent it would be a DECIMAL, whose products overflow.
    number="{}e0",
    infinity="CAST('Infinity' AS DOUBLE)",
    character="CHR",
    escape="\\x{{{:x}}}",
    search="regexp_matches({text}, @)",
    ranking=_RANKING,
    place="{ranking}[{place}]",
    longest_name=None,
    renamed={},
    functions={
        "TEXT": 'TRIM(CAST(@ AS TEXT) COLLATE "C")',
        "PLAIN": "TRIM(CAST(@ AS TEXT))",
        "ISO": "TRIM(CAST(@ AS TEXT))",
        "IS_NUMBER": "typeof(@) SIMILAR TO '[A-Z]*INT(EGER)?|FLOAT|DOUBLE|DEC.*'",
        "IS_INTEGER": "typeof(@) SIMILAR TO '[A-Z]*INT(EGER)?'",
        "INTERVAL_SECONDS": "CASE WHEN typeof(@) = 'INTERVAL' "
        "THEN epoch(TRY_CAST(@ AS INTERVAL)) END",
        "IS_NUMERAL": f"@ ~ '{_NUMERAL}'",
        "NUMBER": "TRY_CAST(@ AS DOUBLE)",
        "SECONDS": f"CASE WHEN @ ~ '{_LOCAL}' THEN epoch(TRY_CAST(@ AS TIMESTAMP)) "
        f"WHEN @ ~ '{_ZONED}' THEN epoch(TRY_CAST(@ AS TIMESTAMPTZ)) END",
        "LOWER_ASCII": f"translate(@, '{string.ascii_uppercase}', '{string.ascii_lowercase}')",
        "SINGLE_SPACED": "regexp_replace(@, ' +', ' ', 'g')",
        "STOP": "error(@)",
        "STOP_TEXT": "error(@)",
        **{
            f"{part}_AT": f"EXTRACT({field} FROM make_timestamp(CAST(@ AS BIGINT) * 1000000))"
            for part, field in _FIELDS.items()
        },
        "TYPED": "@",
    },
)

DIALECTS = {"sqlite": _SQLITE, "postgresql": _POSTGRESQL, "duckdb": _DUCKDB}


def lower_ascii(text: str) -> str:
    """Do what LOWER_ASCII does in a formula."""
    return text.translate(_ASCII_LOWER)


@cache
def _translate(dialect: Dialect, formula: str) -> str:
    def spell_out(call: re.Match[str]) -> str:
        if call[1] not in dialect.functions:
            return call[0]
        return _as_literal(dialect.functions[call[1]]).replace("@", call[2])

    text = re.sub(r" (and|or|not)(?= )", lambda word: word[0].upper(), formula)
    for usual, own in dialect.renamed.items():
        text = text.replace(f"{usual}(", f"{own}(")
    return re.sub(r"\b([A-Z_]+)\((\{\w+\})\)", spell_out, text)


def _as_literal(sql: str) -> str:
    """Keep a formula from taking the text's braces for fields."""
    return sql.replace("{", "{{").replace("}", "}}")


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise InputError(f"{quoted(text)} holds a NUL character, which SQL cannot. Remove it.")
    return text
