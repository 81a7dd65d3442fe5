"""The rules of nodes that read one column, or none.

Each rule says in three ways when a row goes left: `text` is complete, `condition` leaves out
cases that training never saw, and `summary` is short enough for a small box.

Shapes: N rows, C columns.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ntk_core._typing import Flags, Floats
from ntk_core.features.columns import LevelColumn, NumberColumn
from ntk_core.features.printing import cell_text
from ntk_core.wording import alternatives, joined

_LEVELS_IN_SUMMARY = 2
_COLUMNS_IN_SUMMARY = 3


@dataclass(frozen=True)
class Fixed:
    """A node that sends every row the same way.

    Attributes:
        swayed_by: The columns that move its gate, and so the model, though never past one half.
    """

    left: bool
    swayed_by: tuple[str, ...] = ()

    def goes_left(self, cells: Floats) -> Flags:
        return np.full(len(cells), self.left)

    def text(self) -> str:
        return self.condition() + self._caveat(len(self.swayed_by))

    def condition(self, left: bool = True) -> str:
        return "always" if left == self.left else "never"

    def summary(self) -> str:
        return f"leans to {_answer(self.left)} for every row{self._caveat(_COLUMNS_IN_SUMMARY)}"

    def _caveat(self, most: int) -> str:
        names = joined(self.swayed_by, most)
        return f" (how firmly depends on {names})" if names else ""


@dataclass(frozen=True)
class Threshold:
    """A cut through a number or a date. At infinity it only tells gaps from values.

    Attributes:
        at: The column's position among the cells.
        low_left: Whether values under the cut go left.
    """

    at: int
    column: NumberColumn
    cut: float
    low_left: bool
    gap_left: bool

    def goes_left(self, cells: Floats) -> Flags:
        """Map (N, C) cells to (N,) answers."""
        values = self.column.amounts(cells[:, self.at])
        return np.where(np.isnan(values), self.gap_left, (values < self.cut) == self.low_left)

    def text(self) -> str:
        if math.isinf(self.cut):
            return self.condition()
        return f"{self._comparison(True)} (missing: {_answer(self.gap_left)})"

    def condition(self, left: bool = True) -> str:
        takes_gaps = left == self.gap_left
        if math.isinf(self.cut):
            return f"{self.column.name} is {'missing' if takes_gaps else 'not missing'}"
        return self._comparison(left) + _or_missing(takes_gaps and self.column.gap_share > 0)

    def summary(self) -> str:
        return self.condition()

    def _comparison(self, left: bool) -> str:
        low, high = ("<", "≥") if self.column.kind == "number" else ("before", "on or after")
        sign = low if left == self.low_left else high
        return f"{self.column.name} {sign} {cell_text(self.column, self.cut)}"


@dataclass(frozen=True)
class LevelSet:
    """A split of a column's levels.

    Attributes:
        lefts: One answer for each of the column's levels.
        absent: Levels that cannot come this way, and so go unnamed.
    """

    at: int
    column: LevelColumn
    lefts: tuple[bool, ...]
    gap_left: bool
    unseen_left: bool
    absent: frozenset[str] = frozenset()

    def levels(self, left: bool) -> list[str]:
        pairs = zip(self.column.levels, self.lefts, strict=True)
        return [level for level, answer in pairs if answer == left and level not in self.absent]

    def goes_left(self, cells: Floats) -> Flags:
        """Map (N, C) cells to (N,) answers."""
        answers = np.array([*self.lefts, self.gap_left, self.unseen_left])
        # An unseen level's cell is -1, which picks the last answer.
        return answers[np.nan_to_num(cells[:, self.at], nan=len(self.lefts)).astype(np.intp)]

    def text(self) -> str:
        others = f"missing: {_answer(self.gap_left)}; new level: {_answer(self.unseen_left)}"
        return f"{self._membership(True, None)} ({others})"

    def condition(self, left: bool = True, most: int | None = None) -> str:
        text = self._membership(left, most)
        if not self.column.gap_share or len(set(self.lefts)) == 1:
            return text
        if left == self.gap_left:
            return text + _or_missing(True)
        # A gap is none of the levels either, so a negation would seem to take it in.
        return text + " (and not missing)" * self._is_negated(left)

    def summary(self) -> str:
        return self.condition(most=_LEVELS_IN_SUMMARY)

    def _membership(self, left: bool, most: int | None) -> str:
        inside, outside = self.levels(left), self.levels(not left)
        name = self.column.name
        if not inside or not outside:
            odd = "missing" if self.gap_left != any(self.lefts) else "a new level"
            return f"{name} is {'not ' if inside else ''}{odd}"
        if not self._is_negated(left):
            return f"{name} is {alternatives(inside, most)}"
        negation = "not" if len(outside) == 1 else "other than"
        return f"{name} is {negation} {alternatives(outside, most)}"

    def _is_negated(self, left: bool) -> bool:
        return len(self.levels(left)) > max(len(self.levels(not left)), 2)


@dataclass(frozen=True)
class Network:
    """A small network, which no rule restates. It reads ``columns``, the strongest first."""

    columns: tuple[str, ...]

    def text(self) -> str:
        rest = self.columns[_COLUMNS_IN_SUMMARY:]
        also = f", which also reads {joined(rest, len(rest))}" if rest else ""
        return f"its gate is above 0.5; the gate is {self.summary()}{also}"

    def condition(self, left: bool = True) -> str:
        return f"the network says {_answer(left)}"

    def summary(self) -> str:
        led = f", led by {', '.join(self.columns[:_COLUMNS_IN_SUMMARY])}" if self.columns else ""
        return f"a small network{led}"


Condition = Fixed | Threshold | LevelSet


def _answer(left: bool) -> str:
    return "yes" if left else "no"


def _or_missing(takes_gaps: bool) -> str:
    return " (or missing)" if takes_gaps else ""
