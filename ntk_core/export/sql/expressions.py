"""Write the expressions of a program in SQL."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ntk_core.export.program import (
    Among,
    Cell,
    Choice,
    Constant,
    Expression,
    Formula,
    Part,
    Place,
    Ranking,
    Step,
    Stored,
    Sum,
    formula,
)
from ntk_core.export.sql.dialects import Dialect

# SQLite refuses expressions over 1,000 deep, and a flat sum is as deep as it is long.
_LONGEST_SUM = 100
_WIDTH = 96
_PARTS = {
    "weekday": "(WEEKDAY_AT({seconds}) + 6) % 7",
    "month": "MONTH_AT({seconds}) - 1",
    "hour": "HOUR_AT({seconds})",
}
_CALL = re.compile(r"\w+\([^()]*\)|-?\{\w+\}")


@dataclass(frozen=True)
class Writer:
    """Writes one query's expressions.

    Attributes:
        keys: For each step that reads a label, what it gives for each level.
        breaks_lines: Each branch of a long choice has a line of its own.
    """

    dialect: Dialect
    names: Mapping[Step, str]
    keys: Mapping[Step, Mapping[str, str]]
    breaks_lines: bool = True

    def write(self, expression: Expression, depth: int = 2) -> str:
        line = "\n" + "  " * depth
        match expression:
            case Step():
                return self.names[expression]
            case Stored(name):
                # Unless it were qualified, SQLite would take a missing column's name for text.
                return f"t.{self.dialect.identifier(name)}"
            case Part(days, part):
                seconds = formula("ROUND({days} * 86400)", days=days)
                return self.write(formula(_PARTS[part], seconds=seconds))
            case Among(subject, members):
                return self._among(subject, members)
            case Formula(text, arguments):
                operands = {name: self._operand(x, depth) for name, x in arguments.items()}
                return self.dialect.translate(text).format(**operands)
            case Sum():
                return self._sum(expression, depth)
            case Choice(branches, otherwise):
                cases = [
                    f"WHEN {self.write(test, depth + 1)} THEN {self.write(value, depth + 1)}"
                    for test, value in branches
                ]
                if otherwise is not None:
                    cases.append(f"ELSE {self._typed(otherwise, depth)}")
                is_long = sum(map(len, cases)) > _WIDTH
                space = f"{line}   " if is_long and self.breaks_lines else " "
                return f"CASE {space.join(cases)} END"
            case Ranking(losses):
                rows = [
                    f"({place}, {self.dialect.constant(code)}, {self.write(loss, depth + 1)})"
                    for place, (code, loss) in enumerate(losses.items(), 1)
                ]
                return self.dialect.ranking.format(rows=line + f",{line}".join(rows) + line[:-2])
            case Place(ranking, place):
                fields = {"ranking": self.names[ranking], "place": place, "index": place - 1}
                return f"COALESCE({self.dialect.place.format(**fields)}, '')"
        assert not isinstance(expression, Cell)
        return self.dialect.constant(expression)

    def _among(self, subject: Step, members: tuple[Constant, ...]) -> str:
        name, keys = self.names[subject], self.keys.get(subject)
        values = [keys[str(x)] if keys else x for x in members if x is not None]
        listed = ", ".join(map(self.dialect.constant, values))
        tests = []
        if values:
            tests.append(f"{name} = {listed}" if len(values) == 1 else f"{name} IN ({listed})")
        if None in members:
            tests.append(f"{name} IS NULL")
        return " OR ".join(tests) or "1 = 0"

    def _sum(self, total: Sum, depth: int) -> str:
        parts = []
        if total.constant or not total.terms or total.terms[0][0] < 0:
            parts.append(f"+ {self._typed(total.constant, depth)}")
        for weight, term in total.terms:
            sign = "-" if weight < 0 else "+"
            times = "" if abs(weight) == 1 else f"{self.dialect.constant(abs(weight))} * "
            parts.append(f"{sign} {times}{self._operand(term, depth)}")
        while len(parts) > _LONGEST_SUM:
            starts = range(0, len(parts), _LONGEST_SUM)
            parts = [f"+ ({_filled(parts[i : i + _LONGEST_SUM], depth)})" for i in starts]
        return _filled(parts, depth)

    def _operand(self, part: Expression, depth: int) -> str:
        is_whole = isinstance(part, Formula) and _CALL.fullmatch(part.text)
        is_loose = isinstance(part, Formula | Among | Sum) and not is_whole
        text = self.write(part, depth + 1)
        return f"({text})" if is_loose else text

    def _typed(self, part: Expression, depth: int) -> str:
        """One double in a sum or a choice makes PostgreSQL take its other constants for doubles."""
        is_log = isinstance(part, Formula) and part.text.startswith("ln(")
        text = self.write(part, depth + 1)
        if isinstance(part, float) or is_log:
            return self.dialect.functions["TYPED"].replace("@", text)
        return text


def _filled(parts: list[str], depth: int) -> str:
    """Join the signed parts of a sum, with as many on a line as fit."""
    lines = [parts[0].removeprefix("+ ")]
    for part in parts[1:]:
        if len(lines[-1]) + len(part.partition("\n")[0]) < _WIDTH:
            lines[-1] += f" {part}"
        else:
            lines.append(part)
    return ("\n" + "  " * depth).join(lines)
