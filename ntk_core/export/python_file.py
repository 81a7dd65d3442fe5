"""A program as one Python file that needs only the standard library."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Mapping

import numpy as np

from ntk_core.estimators.fitted import Model, require_model
from ntk_core.export import standalone
from ntk_core.export.arithmetic import model_program
from ntk_core.export.header import about_model, comment
from ntk_core.export.program import (
    Among,
    Cell,
    Choice,
    Expression,
    Formula,
    Part,
    Place,
    Ranking,
    Step,
    Sum,
    ordered_steps,
    unique_names,
)
from ntk_core.export.spellings import Spellings
from ntk_core.export.standalone import Labels
from ntk_core.wording import quoted

_USE = [
    "predict(row) takes a dict of text, numbers or None, as csv.DictReader or JSON gives it.",
    "It needs only the standard library.",
]
_READING = [
    "A percentage keeps its printed size: 12.5% is 12.5. A time without a zone is in UTC.",
    'Empty text and marks such as "n/a" are gaps. Labels match whatever their case or spacing.',
    "A number or date in any other form is an error that names its column.",
]
# Written out in full, the sums of a dense model would take Python a minute to compile.
_LONGEST_SUM, _LONGEST_PLAIN_SUM = 30, 100


def export_python(model: Model) -> str:
    """Return the source of a module whose ``predict(row)`` gives the model's own answers."""
    require_model(model)
    program, spellings = model_program(model), Spellings.of(model)
    steps = ordered_steps(program.values())
    names = unique_names(steps)
    writer = _Writer(names)
    cells = [(step, step.value) for step in steps if isinstance(step.value, Cell)]
    readers = {names[step].upper(): spellings.reader(cell.column) for step, cell in cells}
    for step in steps:
        writer.assign(step)
    results = [f"        {name!r}: {writer.write(x, 3)}," for name, x in program.items()]
    columns = [
        f"  {quoted(x.name)}: {'a label' if isinstance(x, Labels) else x.form}"
        for x in readers.values()
    ]
    header = [*about_model(model, "python"), "", *_USE, "", "The columns that it reads:", *columns]
    return "\n".join(
        [
            comment([*header, *_READING], "#"),
            _standalone_source(),
            "",
            *(f"{name} = {reader!r}" for name, reader in readers.items()),
            "\n\ndef predict(row):",
            *writer.statements,
            "    return {",
            *results,
            "    }\n",
        ]
    )


class _Writer:
    def __init__(self, names: Mapping[Step, str]) -> None:
        self._names = names
        self.statements: list[str] = []
        self._tuples: dict[str, str] = {}

    def assign(self, step: Step) -> None:
        name, is_cell = self._names[step], isinstance(step.value, Cell)
        value = f"cell(row, {name.upper()})" if is_cell else self.write(step.value, 2)
        self.statements.append(f"    {name} = {value}")

    def write(self, expression: Expression, depth: int) -> str:
        line = "\n" + "    " * depth
        match expression:
            case Step():
                return self._names[expression]
            case Part(days, part):
                return f"calendar_part({self._names[days]}, {part!r})"
            case Among(subject, members):
                return f"{self._names[subject]} in {{{', '.join(map(_constant, members))}}}"
            case Formula(text, arguments):
                return text.format(**{k: self._operand(x, depth) for k, x in arguments.items()})
            case Ranking(losses):
                items = [f"{code!r}: {self.write(x, depth + 1)}," for code, x in losses.items()]
                return f"ranking({{{line}{line.join(items)}{line[:-4]}}})"
            case Place(ranking, place):
                return f"place({self._names[ranking]}, {place})"
            case Sum(constant, terms) if _is_long(expression):
                values = self._shared(", ".join(self.write(x, depth) for _, x in terms))
                return f"({constant!r} + dot({tuple(weight for weight, _ in terms)}, {values}))"
            case Sum(constant, terms):
                lines = [repr(constant)]
                for weight, x in terms:
                    sign = "-" if weight < 0 else "+"
                    times = "" if abs(weight) == 1 else f"{abs(weight)!r} * "
                    lines.append(f"{sign} {times}{self._operand(x, depth + 1)}")
            case Choice(branches, otherwise):
                lines = [
                    f"{self.write(value, depth + 1)} if {self.write(test, depth + 1)} else"
                    for test, value in branches
                ]
                lines.append(self.write(otherwise, depth + 1))
            case _:
                return _constant(expression)
        return f"({line}{line.join(lines)}{line[:-4]})"

    def _operand(self, expression: Expression, depth: int) -> str:
        text = self.write(expression, depth)
        return f"({text})" if isinstance(expression, Formula | Among) else text

    def _shared(self, values: str) -> str:
        """Name a tuple, which the nodes of a tree then share."""
        if values not in self._tuples:
            self._tuples[values] = f"values_{len(self._tuples) + 1}"
            self.statements.append(f"    {self._tuples[values]} = ({values})")
        return self._tuples[values]


def _is_long(total: Sum) -> bool:
    """A card's points are written out for longer, since `dot` may round in another order."""
    is_plain = all(weight == 1 for weight, _ in total.terms)
    return len(total.terms) > (_LONGEST_PLAIN_SUM if is_plain else _LONGEST_SUM)


def _constant(value: object) -> str:
    return repr(value.item() if isinstance(value, np.generic) else value)


def _standalone_source() -> str:
    """Return `standalone` without its docstring, and with the constants that it imports."""
    source = inspect.getsource(standalone)
    lines = source.splitlines(keepends=True)
    docstring, *statements = ast.parse(source).body
    for node in reversed(statements):
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith("ntk_core"):
            constants = [_definition(alias.name) for alias in node.names]
            lines[node.lineno - 1 : node.end_lineno] = constants
    return "".join(lines[docstring.end_lineno :]).lstrip()


def _definition(name: str) -> str:
    value = getattr(standalone, name)
    # A set's order changes from run to run, and one model should give one file.
    text = f"frozenset({sorted(value)})" if isinstance(value, frozenset) else repr(value)
    return f"{name} = {text}\n"
