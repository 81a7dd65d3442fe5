"""What an export computes for one row, in no language in particular.

A program is a graph of expressions. A value is a number, a label, or None for a gap.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from ntk_core.features.columns import Column
from ntk_core.features.points import CalendarPart
from ntk_core.tables.parsing.dates import without_accents

Constant = float | str | None

# With what goes before and after it, a name must fit PostgreSQL's 63 bytes.
_LONGEST_NAME = 36
# A database works with a whole number in 32 bits, where it fits.
_LARGEST_WHOLE = 10**9


class Day(float):
    """Days since 1970. A writer may print the date beside them."""


@dataclass(frozen=True, eq=False)
class Stored:
    """A column as a database holds it, before it is read."""

    name: str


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
    ``or``, ``not``, and ``exp``, ``ln``, ``tanh``, ``round``, ``greatest`` and ``least``.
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
class Ranking:
    """The codes whose loss is above zero, from the largest. Of two that tie, the earlier leads."""

    losses: Mapping[str, Expression]


@dataclass(frozen=True, eq=False)
class Place:
    """The code in a place of a ranking, from 1. It is empty text where there is none."""

    ranking: Step
    place: int


@dataclass(frozen=True, eq=False)
class Step:
    """An expression that is computed once. `unique_names` tells steps of one name apart."""

    name: str
    value: Expression


Expression = (
    Constant | Stored | Cell | Part | Among | Formula | Sum | Choice | Ranking | Place | Step
)
Program = Mapping[str, Expression]
"""The outputs, by name."""


def formula(text: str, /, **arguments: Expression) -> Formula:
    return Formula(text, arguments)


def weighted(constant: float, terms: Iterable[tuple[float, Expression]]) -> Sum:
    """Return the sum without its silent terms, so that it needs only the columns that count."""
    start = constant if isinstance(constant, int) else float(constant)
    return Sum(start, tuple((float(weight), x) for weight, x in terms if weight))


def choice(branches: Iterable[tuple[Expression, Expression]], otherwise: Expression) -> Expression:
    listed = tuple(branches)
    return Choice(listed, otherwise) if listed else otherwise


def short(number: float) -> float:
    """Return a whole number as an ``int``, which is written without a point."""
    is_whole = float(number).is_integer() and abs(number) < _LARGEST_WHOLE
    return int(number) if is_whole else float(number)


def plain_name(text: str, otherwise: str) -> str:
    """Return a user's name as a part of a step's: small letters, digits and underscores."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", without_accents(text))
    words = re.findall("[a-z0-9]+", spaced.lower())
    return "_".join(words)[:_LONGEST_NAME] or otherwise


def walk(expression: Expression) -> Iterator[Expression]:
    """Yield an expression and all its parts, but not what the steps among them hold."""
    yield expression
    parts: Iterable[Expression] = ()
    match expression:
        case Part(step) | Among(step) | Place(step):
            yield step
        case Formula(_, named) | Ranking(named):
            parts = named.values()
        case Sum(_, terms):
            parts = (term for _, term in terms)
        case Choice(branches, otherwise):
            parts = (*(part for branch in branches for part in branch), otherwise)
    for part in parts:
        yield from walk(part)


def steps_in(expression: Expression) -> Iterator[Step]:
    return (part for part in walk(expression) if isinstance(part, Step))


def unique_names(steps: Iterable[Step]) -> dict[Step, str]:
    """Return each step's name, with a number after it where an earlier step has that name."""
    names: dict[Step, str] = {}
    taken: set[str] = set()
    for step in steps:
        name, number = step.name, 1
        while name in taken:
            number += 1
            name = f"{step.name}_{number}"
        names[step] = name
        taken.add(name)
    return names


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
