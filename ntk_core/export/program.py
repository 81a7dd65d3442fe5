"""What an export computes for one row, in no language in particular.

A program is a graph of expressions. A value is a number, a label, or None for a gap.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from ntk_core.features.columns import Column
from ntk_core.features.points import CalendarPart

Constant = float | str | None


@dataclass(frozen=True, eq=False)
class Cell:
    """A column's value as the model reads it: a number, days since 1970, or a level."""

    column: Column


@dataclass(frozen=True, eq=False)
class Part:
    """A part of a date, as `calendar_part` counts it. That of a gap is a gap."""

    days: Step
    part: CalendarPart


@dataclass(frozen=True, eq=False)
class Among:
    """Whether the subject is one of the members, which may include a gap."""

    subject: Step
    members: tuple[Constant, ...]


@dataclass(frozen=True, eq=False)
class Formula:
    """Text with ``{name}`` for each argument. Users' text is only ever an argument.

    A model's formulas keep to what Python and SQL share: arithmetic, comparisons, ``and``,
    ``or``, ``not``, and the functions ``exp``, ``tanh`` and ``greatest``.
    """

    text: str
    arguments: Mapping[str, Expression]


@dataclass(frozen=True, eq=False)
class Sum:
    """A constant plus each weight times its expression."""

    constant: float
    terms: tuple[tuple[float, Expression], ...]


@dataclass(frozen=True, eq=False)
class Choice:
    """The value of the first branch whose condition holds."""

    branches: tuple[tuple[Expression, Expression], ...]
    otherwise: Expression


@dataclass(frozen=True, eq=False)
class Step:
    """An expression that is computed once, under a name that no other step has."""

    name: str
    value: Expression


Expression = Constant | Cell | Part | Among | Formula | Sum | Choice | Step
Program = Mapping[str, Expression]
"""The outputs, by name."""


def formula(text: str, /, **arguments: Expression) -> Formula:
    return Formula(text, arguments)


def weighted(constant: float, terms: Iterable[tuple[float, Expression]]) -> Sum:
    """Return the sum without its silent terms, so that it needs only the columns that count."""
    return Sum(float(constant), tuple((float(weight), x) for weight, x in terms if weight))


def choice(branches: Iterable[tuple[Expression, Expression]], otherwise: Expression) -> Expression:
    listed = tuple(branches)
    return Choice(listed, otherwise) if listed else otherwise


def steps_in(expression: Expression) -> Iterator[Step]:
    """Yield the steps that an expression names, but not those that they name in turn."""
    parts: Iterable[Expression] = ()
    match expression:
        case Step():
            yield expression
        case Part(step) | Among(step):
            yield step
        case Formula(_, arguments):
            parts = arguments.values()
        case Sum(_, terms):
            parts = (term for _, term in terms)
        case Choice(branches, otherwise):
            parts = (*(part for branch in branches for part in branch), otherwise)
    for part in parts:
        yield from steps_in(part)


def ordered_steps(expressions: Iterable[Expression]) -> list[Step]:
    """Return every step that the expressions need, each after those that it needs."""
    found: dict[Step, None] = {}

    def visit(expression: Expression) -> None:
        for step in steps_in(expression):
            if step not in found:
                visit(step.value)
                found[step] = None

    for expression in expressions:
        visit(expression)
    return list(found)
