"""What differs between the databases.

Formulas are written as DuckDB reads them, and sqlglot translates them. A query never sees its
table, so it also needs functions that take a column of any type. No database has those, and each
dialect spells them out.
"""

from __future__ import annotations

import math
import re
import string
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache

import sqlglot
from sqlglot import exp

from ntk_core.errors import InputError
from ntk_core.export.program import Constant
from ntk_core.wording import quoted

_NUMERAL = "[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?"


@dataclass(frozen=True, eq=False)
class Dialect:
    """One database.

    Attributes:
        name: As sqlglot calls it.
        fence: Keeps the planner from pasting a step into every place that uses it.
        number: How to write the digits of a double.
        functions: SQL with ``{0}`` for the first argument, for each of:

            - STORED_NUMBER, STORED_INSTANT and STORED_DURATION: a column's number, seconds since
              1970 or seconds. NULL where it has another type, and for NaN.
            - IS_INTEGER: whether a column has a type of whole numbers.
            - NUMERAL: the number that a text spells plainly, or else NULL.
            - LOWER_ASCII: lower case for A to Z alone, which no locale changes.
            - FIRST_OF_MONTH: from a year and a month, days since 1970.
            - WEEKDAY_AT (Sunday is 0), MONTH_AT and HOUR_AT: of whole seconds since 1970.
            - TYPED: a constant, as a double.
            - STOP: an error that quotes the argument.
    """

    name: str
    title: str
    most_columns: int
    fence: str
    number: str
    infinity: str
    functions: Mapping[str, str]

    def identifier(self, name: str) -> str:
        return exp.to_identifier(_without_nul(name), quoted=True).sql(self.name)

    def constant(self, value: Constant) -> str:
        if isinstance(value, float):
            if math.isinf(value):
                return "-" * (value < 0) + self.infinity
            digits = repr(float(value) + 0.0)
            return digits if "e" in digits else self.number.format(digits)
        if isinstance(value, str):
            return _text(self, value)
        return "NULL" if value is None else str(value).upper()

    def translate(self, formula: str) -> str:
        """Return a formula's text in this dialect, with its ``{name}`` fields."""
        return _translate(self, formula)


_SQLITE = Dialect(
    name="sqlite",
    title="SQLite",
    most_columns=2000,
    fence="LIMIT -1 OFFSET 0",
    number="{}",
    infinity="9e999",
    functions={
        "STORED_NUMBER": "CASE WHEN typeof({0}) IN ('integer', 'real') THEN CAST({0} AS REAL) END",
        "STORED_INSTANT": "NULL",
        "STORED_DURATION": "NULL",
        "IS_INTEGER": "typeof({0}) = 'integer'",
        # The comparison converts the text only if all of it is a number.
        "NUMERAL": "CASE WHEN CAST({0} AS REAL) = ({0}) THEN CAST({0} AS REAL) END",
        "LOWER_ASCII": "LOWER({0})",
        "FIRST_OF_MONTH": "(julianday(printf('%04d-%02d-01', {0}, {1})) - 2440587.5)",
        **{
            f"{part}_AT": f"CAST(strftime('%{code}', {{0}}, 'unixepoch') AS INTEGER)"
            for part, code in {"WEEKDAY": "w", "MONTH": "m", "HOUR": "H"}.items()
        },
        "TYPED": "{0}",
        # RAISE works only in triggers, but the error for a bad JSON path quotes the path.
        "STOP": "json_extract('0', {0})",
    },
)

_FIELDS = {"WEEKDAY": "dow", "MONTH": "month", "HOUR": "hour"}
_FIRST_OF_MONTH = "(make_date(CAST({0} AS INTEGER), CAST({1} AS INTEGER), 1) - DATE '1970-01-01')"


def _typed(types: str) -> str:
    return "pg_typeof({0}) = ANY (CAST('{{" + types + "}}' AS regtype[]))"


def _epoch(text: str, as_type: str) -> str:
    return f"CAST(EXTRACT(EPOCH FROM CAST({text} AS {as_type})) AS DOUBLE PRECISION)"


# Every type casts to text and back. As JSON, a date does so whatever the session's DateStyle.
_TEXT, _ISO = "CAST({0} AS TEXT)", "to_json({0}) #>> '{{}}'"
_POSTGRESQL = Dialect(
    name="postgres",
    title="PostgreSQL",
    most_columns=1600,
    fence="OFFSET 0",
    number="{}",
    infinity="CAST('Infinity' AS DOUBLE PRECISION)",
    functions={
        "STORED_NUMBER": f"CASE WHEN {_typed('int2,int4,int8,float4,float8,numeric')} "
        f"THEN NULLIF(CAST({_TEXT} AS DOUBLE PRECISION), 'NaN') END",
        "STORED_INSTANT": f"CASE WHEN {_typed('date,timestamp')} THEN {_epoch(_ISO, 'TIMESTAMP')} "
        f"WHEN {_typed('timestamptz')} THEN {_epoch(_ISO, 'TIMESTAMPTZ')} END",
        "STORED_DURATION": f"CASE WHEN {_typed('interval')} THEN {_epoch(_TEXT, 'INTERVAL')} END",
        "IS_INTEGER": _typed("int2,int4,int8"),
        "NUMERAL": f"CASE WHEN ({{0}}) ~ '^{_NUMERAL}$' THEN CAST({{0}} AS DOUBLE PRECISION) END",
        "LOWER_ASCII": 'LOWER(({0}) COLLATE "C")',
        "FIRST_OF_MONTH": _FIRST_OF_MONTH,
        **{
            f"{part}_AT": f"CAST(EXTRACT({field} FROM to_timestamp({{0}}) AT TIME ZONE 'UTC') "
            "AS INTEGER)"
            for part, field in _FIELDS.items()
        },
        "TYPED": "CAST({0} AS DOUBLE PRECISION)",
        "STOP": "CAST({0} AS DOUBLE PRECISION)",
    },
)

_DUCKDB = Dialect(
    name="duckdb",
    title="DuckDB",
    most_columns=10_000,
    fence="OFFSET 0",
    # Without an exponent it would be a DECIMAL, whose products overflow.
    number="{}e0",
    infinity="CAST('Infinity' AS DOUBLE)",
    functions={
        "STORED_NUMBER": "CASE WHEN typeof({0}) SIMILAR TO '[A-Z]*INT(EGER)?|FLOAT|DOUBLE|DEC.*' "
        "THEN NULLIF(TRY_CAST({0} AS DOUBLE), CAST('NaN' AS DOUBLE)) END",
        "STORED_INSTANT": "CASE WHEN typeof({0}) = 'TIMESTAMP WITH TIME ZONE' "
        "THEN epoch(TRY_CAST({0} AS TIMESTAMPTZ)) "
        "WHEN typeof({0}) SIMILAR TO 'DATE|TIMESTAMP.*' THEN epoch(TRY_CAST({0} AS TIMESTAMP)) END",
        "STORED_DURATION": "CASE WHEN typeof({0}) = 'INTERVAL' "
        "THEN epoch(TRY_CAST({0} AS INTERVAL)) END",
        "IS_INTEGER": "typeof({0}) SIMILAR TO '[A-Z]*INT(EGER)?'",
        "NUMERAL": f"CASE WHEN ({{0}}) SIMILAR TO '{_NUMERAL}' THEN TRY_CAST({{0}} AS DOUBLE) END",
        "LOWER_ASCII": f"translate({{0}}, '{string.ascii_uppercase}', '{string.ascii_lowercase}')",
        "FIRST_OF_MONTH": _FIRST_OF_MONTH,
        **{
            f"{part}_AT": f"EXTRACT({field} FROM make_timestamp(CAST({{0}} AS BIGINT) * 1000000))"
            for part, field in _FIELDS.items()
        },
        "TYPED": "{0}",
        "STOP": "error({0})",
    },
)

DIALECTS = {"sqlite": _SQLITE, "postgresql": _POSTGRESQL, "duckdb": _DUCKDB}


@cache
def _translate(dialect: Dialect, formula: str) -> str:
    def spell_out(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Anonymous) and node.name in dialect.functions:
            arguments = (x.transform(spell_out).sql(dialect.name) for x in node.expressions)
            return exp.Var(this=dialect.functions[node.name].format(*arguments))
        return node

    tree = sqlglot.parse_one(re.sub(r"\{(\w+)\}", r"field__\1", formula), "duckdb")
    text = tree.transform(spell_out).sql(dialect.name).replace("{", "{{").replace("}", "}}")
    return re.sub(r"\bfield__(\w+)", r"{\1}", text)


@lru_cache(maxsize=4096)
def _text(dialect: Dialect, value: str) -> str:
    # An editor may change a line break, and a server's settings the meaning of a backslash.
    pieces = [
        dialect.translate(f"CHR({ord(piece)})") if i % 2 else exp.convert(piece).sql(dialect.name)
        for i, piece in enumerate(re.split(r"([\x01-\x1f\\])", _without_nul(value)))
        if piece or not value
    ]
    return pieces[0] if len(pieces) == 1 else f"({' || '.join(pieces)})"


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise InputError(f"{quoted(text)} holds a NUL character, which SQL cannot. Remove it.")
    return text
