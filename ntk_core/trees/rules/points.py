"""Points tables in words, and the rule that adds some up and compares the sum with a cut.

Shapes: S slots, W numbers in a slot.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ntk_core._typing import Flags, Floats
from ntk_core.features.columns import Column, LevelColumn
from ntk_core.features.points import PointsTable
from ntk_core.features.printing import band_texts, cell_text, decimal_product
from ntk_core.gp.factors import as_factors
from ntk_core.wording import either, joined, number_text

TIE = 1e-6
"""A sum this close to the cut has reached it, whatever arithmetic added it up."""

_COLUMNS_IN_SUMMARY = 3
_CASES_IN_OUTLINE = 3
_REST = "anything else"
# The standard library's names follow the locale, and a signed card must not.
CALENDAR_NAMES = {
    "weekday": [f"{day}day" for day in ("Mon", "Tues", "Wednes", "Thurs", "Fri", "Satur", "Sun")],
    "month": [
        *("January", "February", "March", "April", "May", "June", "July"),
        *("August", "September", "October", "November", "December"),
    ],
    "hour": [f'"{hour:02}:00–{hour:02}:59"' for hour in range(24)],
}


class Case(NamedTuple):
    """One slot of a table: a knot of a line, or the cells that share some points."""

    points: tuple[float, ...]
    values: tuple[str, ...]
    is_knot: bool
    is_share: bool = False
    is_factor: bool = False

    @property
    def numbers(self) -> tuple[float, ...]:
        """The points as they are printed."""
        return tuple(as_factors(self.points).tolist()) if self.is_factor else self.points

    @property
    def amount(self) -> str:
        """The points. Several stand in brackets, one for each class."""
        if self.is_share:
            (share,) = self.points
            percentage = number_text(float(decimal_product(share, 100)))
            return {0.0: "no", 1.0: "yes"}.get(share, f"{percentage}% yes")
        if self.is_factor:
            return f"× {number_text(self.numbers[0])}"
        text = "; ".join(map(number_text, self.points))
        return text if len(self.points) == 1 else f"({text})"

    def condition(self, most: int | None = None) -> str:
        return f"{'at' if self.is_knot else 'if'} {either(self.values, most)}"

    def text(self, most: int | None = None) -> str:
        return f"{self.amount} {self.condition(most)}"


@dataclass(frozen=True, eq=False)
class PrintedTable:
    """A points table under its column's name. It lists "anything else" unless that gives 0.

    Attributes:
        is_share: Its numbers are shares of yes.
        is_factor: They are the logs of the factors that it prints.
    """

    column: Column
    table: PointsTable
    is_share: bool = False
    is_factor: bool = False

    @property
    def is_banded(self) -> bool:
        return self.table.slots.is_banded

    @cached_property
    def bands(self) -> dict[float, str]:
        """Each band in words, by its knot. A line has none."""
        slots = self.table.slots
        if not slots.is_banded or isinstance(self.column, LevelColumn):
            return {}
        return dict(zip(slots.knots, band_texts(self.column, slots.edges), strict=True))

    @property
    def is_flag(self) -> bool:
        """Whether its line joins the only two whole numbers that training saw."""
        column, knots = self.column, self.table.slots.knots
        if isinstance(column, LevelColumn) or column.kind == "date" or not column.is_whole:
            return False
        return not self.is_banded and knots == (column.low, column.low + 1) == (
            column.high - 1,
            column.high,
        )

    @property
    def name(self) -> str:
        part = self.table.slots.part
        return f"{part} of {self.column.name}" if part else self.column.name

    @cached_property
    def knots(self) -> list[Case]:
        pairs = zip(self.table.points.tolist(), self.table.slots.knots, strict=False)
        if self.is_banded:
            return [self.case(own, (self.bands[knot],)) for own, knot in pairs]
        return [self.case(own, (self.word(knot),), is_knot=True) for own, knot in pairs]

    @cached_property
    def groups(self) -> list[Case]:
        """The cells that are listed one by one, from the most points to the fewest."""
        slots, points = self.table.slots, list(map(tuple, self.table.points.tolist()))
        words: dict[tuple[float, ...], list[str]] = {}
        for own, group in zip(points[len(slots.knots) :], slots.groups, strict=False):
            words.setdefault(own, []).extend(map(self.word, sorted(group, key=_gap_last)))
        # Unless it were listed, a code would look like an amount or a date.
        listed = set() if slots.part else {cell for group in slots.groups for cell in group}
        for code in slots.codes:
            if code not in listed:
                words.setdefault(points[-1], []).append(self.word(code, is_part=False))
        cases = [self.case(own, tuple(words[own])) for own in sorted(words)[::-1]]
        return [*cases, self.rest_case] if self.rest_case else cases

    @cached_property
    def rest_case(self) -> Case | None:
        """The last slot, unless it gives 0 or no cell can fall in it."""
        points = tuple(self.table.points[-1].tolist())
        is_listed = any(points) and self.rest_word
        return self.case(points, (self.rest_word,)) if is_listed else None

    @property
    def rest_word(self) -> str:
        """Name the cells of the last slot. On a line that is a gap, or nothing if it is listed."""
        slots = self.table.slots
        if not slots.knots:
            return _REST
        return "missing" if slots.locate(np.array([math.nan]))[0][0] == len(slots) - 1 else ""

    @property
    def has_unlisted_rows(self) -> bool:
        """Whether training had a value, or a gap, that falls in the last slot."""
        if self.knots or not self._omits_values:
            return False
        # Whole numbers that stand for categories are all listed, unless some share the last slot.
        return self.column.kind == "level" or bool(self.table.slots.part or self.rest_case)

    @property
    def cases(self) -> list[Case]:
        return self.knots + self.groups

    def case(
        self, points: Sequence[float], values: tuple[str, ...] = (), is_knot: bool = False
    ) -> Case:
        return Case(tuple(points), values, is_knot, self.is_share, self.is_factor)

    def shown(self, points: Floats) -> Floats:
        """Return points as the numbers that are printed and typed."""
        return as_factors(points) if self.is_factor else points

    def entries(self, rows: Floats) -> Iterator[tuple[Case, list[int]]]:
        """Yield each case with its slots, and the last slot also where its (S,) rows are any."""
        points, knots = self.table.points, len(self.knots)
        for slot, case in enumerate(self.knots):
            yield case, [slot]
        for case in self._listed:
            if slots := [
                s for s in range(knots, len(points) - 1) if tuple(points[s]) == case.points
            ]:
                yield case, slots
        if self.rest_case or rows[-1]:
            word = self.rest_word or "other codes"
            yield self.case(points[-1].tolist(), (word,)), [len(points) - 1]

    def rows(self) -> list[tuple[str, float]]:
        """Return each listed ``(value, points)`` of a table with one number a slot."""
        rows = [(value, case.points[0]) for case in self.cases for value in case.values]
        return rows + [(_REST, 0.0)] * (not self.table.points[-1].any())

    def text(self) -> str:
        return f"{self.name}: {self.cases_text()}"

    def cases_text(self) -> str:
        line = self._separator.join(case.text() for case in self.knots)
        if len(self.knots) == 1:
            line = f"{self.knots[0].amount} if any amount"
        return ", ".join(filter(None, [line, *(case.text() for case in self.groups)]))

    def outline(self) -> str:
        """Give some of the cases, each true as it stands. An ellipsis stands for the others."""
        groups = self.groups
        if len(groups) > _CASES_IN_OUTLINE:
            # After an ellipsis, "anything else" would claim the cases that are left out.
            groups = self._listed
        parts = [
            _ends(self.knots, self._separator),
            _ends(groups, ", ", len(groups) < len(self.groups)),
        ]
        if len(self.knots) == 1:
            parts[0] = f"{self.knots[0].amount} if any amount"
        return f"{self.name}: {', '.join(filter(None, parts))}"

    def summary(self, left: bool = True) -> str:
        """Say only what earns many points, or few unless ``left``."""
        sign = 1 if left else -1
        line = np.array([sign * case.points[0] for case in self.knots])
        best = max(self._listed, key=lambda case: sign * case.points[0], default=None)
        rest = sign * self.table.points[-1, 0]
        if not len(line) and self._omits_values and not (best and sign * best.points[0] >= rest):
            return f"any unlisted {self.name}"
        if best and (not len(line) or sign * best.points[0] - line.max() > np.ptp(line)):
            such_as = "such as " * (len(best.values) > 1)
            return f"{self.name} {such_as}{best.values[0]}"
        steps = np.diff(line)
        if not steps.any():
            return f"any amount of {self.name}"
        if steps.min() < 0 < steps.max():
            near = "" if self.is_banded else "near "
            return f"{self.name} {near}{self.knots[line.argmax()].values[0]}"
        low, high = ("early", "late") if self.column.kind == "date" else ("low", "high")
        return f"{high if steps.max() > 0 else low} {self.name}"

    @property
    def _separator(self) -> str:
        return ", " if self.is_banded else " → "

    @property
    def _listed(self) -> list[Case]:
        return [case for case in self.groups if case is not self.rest_case]

    @property
    def _omits_values(self) -> bool:
        """Whether training had a value, or a gap, that no group lists."""
        slots, column = self.table.slots, self.column
        if slots.part:
            return sum(map(len, slots.groups)) < len(CALENDAR_NAMES[slots.part])
        if not isinstance(column, LevelColumn):
            return True
        cells = np.array([*range(len(column.levels)), *[math.nan] * bool(column.gap_share)], float)
        return bool((slots.locate(cells)[0] == len(slots) - 1).any())

    def word(self, cell: float, *, is_part: bool = True) -> str:
        column, slots = self.column, self.table.slots
        if math.isnan(cell):
            return "missing"
        if isinstance(column, LevelColumn):
            return f'"{column.levels[int(cell)]}"'
        if slots.part and is_part:
            return CALENDAR_NAMES[slots.part][int(cell)]
        # Whole numbers that stand for categories are labels.
        is_label = not slots.knots and cell not in column.codes
        return f'"{cell_text(column, cell)}"' if is_label else cell_text(column, cell)


class Span(NamedTuple):
    """The sums of at least ``low``, and under ``high``."""

    low: float = -math.inf
    high: float = math.inf

    def cut(self, at: float, left: bool) -> Span:
        return Span(max(self.low, at), self.high) if left else Span(self.low, min(self.high, at))

    def text(self) -> str:
        low, high = (number_text(end).replace("-", "−") for end in self)
        if math.isinf(self.high):
            return f"{low} or more"
        return f"under {high}" if math.isinf(self.low) else f"{low} to under {high}"


@dataclass(frozen=True, eq=False)
class PointsRule:
    """Go left with at least ``cut`` points. The tables that sway the sum most come first.

    Attributes:
        is_shared: The tables are the whole tree's, so they are printed once, above its nodes.
        faint: Columns that move the gate, but by too little for a whole point.
    """

    tables: tuple[PrintedTable, ...]
    cut: float
    is_shared: bool = False
    faint: tuple[str, ...] = ()

    def text(self) -> str:
        parts = [*(table.text() for table in self.tables), self.faint_text]
        return f"{self.headline()} from {'; '.join(filter(None, parts))}"

    def goes_left(self, cells: Floats) -> Flags:
        """Map (N, C) cells to (N,) answers."""
        total = np.sum([printed.table.read(cells)[0] for printed in self.tables], axis=0)
        return total >= self.cut - TIE

    @property
    def faint_text(self) -> str:
        names = joined(self.faint, len(self.faint))
        return f"{names}: under half a point, which counts as 0" if names else ""

    def band(self, span: Span) -> str:
        """Say that the sum lies in a span, of which one end may be open."""
        low, high = span
        if math.isfinite(low) and math.isfinite(high):
            return f"at least {number_text(low)} but {replace(self, cut=high).question(False)}"
        left = math.isinf(high)
        favoured = joined(table.summary(left) for table in self.tables)
        return f"{replace(self, cut=low if left else high).question(left)}, favoured by {favoured}"

    def headline(self, left: bool = True) -> str:
        return f"{'at least' if left else 'under'} {number_text(self.cut)} points"

    @property
    def sum_name(self) -> str:
        return " + ".join(table.name for table in self.tables)

    def question(self, left: bool = True) -> str:
        """Name the cut and every table, without the tables' points."""
        return f"{self.headline(left)} from {self.sum_name}"

    def condition(self, left: bool = True) -> str:
        leading = joined(table.summary(left) for table in self.tables[:_COLUMNS_IN_SUMMARY])
        is_dense = len(self.tables) > _COLUMNS_IN_SUMMARY
        source = f" from {len(self.tables):,} columns, mostly" if is_dense else ","
        return f"{self.headline(left)}{source} favoured by {leading}"

    def summary(self) -> str:
        return self.condition()


def _ends(cases: Sequence[Case], separator: str, is_cut: bool = False) -> str:
    if len(cases) <= _CASES_IN_OUTLINE and not is_cut:
        return separator.join(case.text(most=1) for case in cases)
    return f"{cases[0].text(most=1)} … {cases[-1].text(most=1)}"


def _gap_last(cell: float) -> tuple[bool, float]:
    return math.isnan(cell), cell
