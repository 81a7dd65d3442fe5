"""Write one expression of a program in SQL."""

from __future__ import annotations

import re

from ntk_core.export.program import Among, Cell, Choice, Expression, Formula, Part, Step, Sum
from ntk_core.export.sql.dialects import Dialect

# SQLite refuses expressions over 1,000 deep, and a flat sum is as deep as it is long.
_LONGEST_SUM = 100
_PARTS = {
    "weekday": "(WEEKDAY_AT(ROUND({days} * 86400)) + 6) % 7",
    "month": "MONTH_AT(ROUND({days} * 86400)) - 1",
    "hour": "HOUR_AT(ROUND({days} * 86400))",
}
_CALL = re.compile(r"\w+\([^()]*\)|\{\w+\}")


def write_expression(expression: Expression, dialect: Dialect, depth: int = 2) -> str:
    line = "\n" + "  " * depth

    def inner(part: Expression) -> str:
        return write_expression(part, dialect, depth + 1)

    def operand(part: Expression) -> str:
        is_whole = isinstance(part, Formula) and _CALL.fullmatch(part.text)
        is_loose = isinstance(part, Formula | Among | Sum) and not is_whole
        return f"({inner(part)})" if is_loose else inner(part)

    def typed(part: Expression) -> str:
        """One double in a sum or a choice makes PostgreSQL take its other constants for doubles."""
        text = inner(part)
        return dialect.functions["TYPED"].format(text) if isinstance(part, float) else text

    match expression:
        case Step(name):
            return name
        case Part(days, part):
            return dialect.translate(_PARTS[part]).format(days=days.name)
        case Among(subject, members):
            listed = ", ".join(dialect.constant(x) for x in members if x is not None)
            tests = [f"{subject.name} IN ({listed})"] * bool(listed)
            return " OR ".join(tests + [f"{subject.name} IS NULL"] * (None in members)) or "1 = 0"
        case Formula(text, arguments):
            return dialect.translate(text).format(**{k: operand(x) for k, x in arguments.items()})
        case Sum(constant, terms):
            products = (f"{inner(weight)} * " * (weight != 1) + operand(x) for weight, x in terms)
            return _added([typed(constant), *products], f"{line}+ ")
        case Choice(branches, otherwise):
            cases = "".join(f"{line}WHEN {inner(test)} THEN {inner(x)}" for test, x in branches)
            return f"CASE{cases}{line}ELSE {typed(otherwise)} END"
    assert not isinstance(expression, Cell)
    return dialect.constant(expression)


def _added(parts: list[str], plus: str) -> str:
    if len(parts) <= _LONGEST_SUM:
        return plus.join(parts)
    starts = range(0, len(parts), _LONGEST_SUM)
    return _added([f"({plus.join(parts[i : i + _LONGEST_SUM])})" for i in starts], plus)
