"""The rule of a node that reads several columns: add up points, and compare with a cut.

A column's *slots* are the cases that get points of their own. For a number they are its knots,
a gap and its codes. Between knots the points run in proportion; beyond the ends they stay level.
For labels they are the levels that have a feature, then a gap, then any other level.

Shapes: N rows, S slots of a column.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ntk_core._typing import Floats
from ntk_core.features.columns import UNSEEN, Column, LevelColumn
from ntk_core.trees.rules.printing import cell_text, round_cell
from ntk_core.wording import alternatives, joined

TIE = 1e-6
"""A sum this close to the cut has reached it, whatever arithmetic added it up."""

_KNOT_SLACK = 5e-4
_COLUMNS_IN_SUMMARY = 3


@dataclass(frozen=True, eq=False)
class Slots:
    """One column's slots. ``cells`` (S,) holds a cell that falls in each."""

    at: int
    column: Column
    cells: Floats

    @classmethod
    def of(cls, at: int, column: Column) -> Slots:
        if isinstance(column, LevelColumn):
            return cls(at, column, np.array([*range(len(column.shares)), np.nan, UNSEEN]))
        knots = column.knots
        if not column.is_whole and len(knots) > 1:
            gaps = np.diff(knots, prepend=-np.inf, append=np.inf)
            slack = np.minimum(gaps[:-1], gaps[1:]) * _KNOT_SLACK
            knots = np.unique([round_cell(column, *k) for k in zip(knots, slack, strict=True)])
        return cls(at, column, np.array([*knots, np.nan, *column.codes]))

    @cached_property
    def labels(self) -> list[str]:
        """The text of each level or knot."""
        if isinstance(self.column, LevelColumn):
            return list(self.column.levels[: len(self.cells) - 2])
        return [cell_text(self.column, knot) for knot in self.knots]

    @property
    def knots(self) -> Floats:
        return self.cells[: np.isnan(self.cells).argmax()]

    def shares(self, cells: Floats) -> Floats:
        """Map (N,) cells to each slot's share in their points, (N, S)."""
        gaps, count = np.isnan(cells), len(self.labels)
        unit = np.eye(len(self.cells))
        if isinstance(self.column, LevelColumn):
            own = np.where((cells >= 0) & (cells < count), cells, count + 1)
            return unit[np.where(gaps, count, own).astype(np.intp)]
        hats = np.stack([np.interp(cells, self.knots, row[:count]) for row in unit], axis=1)
        hats[gaps] = unit[count]
        for slot, code in enumerate(self.column.codes, count + 1):
            hats[cells == code] = unit[slot]
        return hats


@dataclass(frozen=True, eq=False)
class Term:
    """The whole points, (S,), that one column gives. The fewest is 0."""

    slots: Slots
    points: tuple[int, ...]

    @property
    def name(self) -> str:
        return self.slots.column.name

    @property
    def gap_points(self) -> int:
        return self.points[len(self.slots.labels)]

    @property
    def code_points(self) -> list[tuple[str, int]]:
        """The text and the points of each special code."""
        column = self.slots.column
        if isinstance(column, LevelColumn):
            return []
        points = self.points[len(self.slots.labels) + 1 :]
        return [(cell_text(column, code), p) for code, p in zip(column.codes, points, strict=True)]

    def level_groups(self) -> dict[int, list[str]]:
        """Return the levels that give each number of points, most points first."""
        groups: dict[int, list[str]] = {}
        for points, level in zip(self.points, self.slots.labels, strict=False):
            groups.setdefault(points, []).append(level)
        return dict(sorted(groups.items(), reverse=True))

    def rows(self) -> list[tuple[str, int]]:
        """Return each slot's ``(value, points)``: numbers in order, levels from the most points."""
        rows, gap = list(zip(self.slots.labels, self.points, strict=False)), self.gap_points
        if not isinstance(self.slots.column, LevelColumn):
            return [*rows, *self.code_points, ("(missing)", gap)]
        rows.sort(key=lambda row: -row[1])
        return [*rows, ("(another level)", self.points[-1]), ("(missing)", gap)]

    def text(self) -> str:
        column = self.slots.column
        if isinstance(column, LevelColumn):
            parts = [f"{p} if {alternatives(levels)}" for p, levels in self.level_groups().items()]
            parts.append(f"{self.points[-1]} if another level")
        else:
            steps = zip(self.points, self.slots.labels, strict=False)
            parts = [" → ".join(f"{points} at {knot}" for points, knot in steps)]
            parts += [f"{points} if {code}" for code, points in self.code_points]
        return f"{self.name}: {', '.join(parts)}, {self.gap_points} if missing"

    def outline(self) -> str:
        """Give the two ends of the table. An ellipsis stands for whatever lies between."""
        column, labels = self.slots.column, self.slots.labels
        if isinstance(column, LevelColumn):
            groups = self.level_groups().items()
            cases = [f"{points} if {alternatives(levels, 1)}" for points, levels in groups]
        else:
            cases = [f"{p} at {knot}" for p, knot in zip(self.points, labels, strict=False)]
        codes = "".join(f", {points} if {code}" for code, points in self.code_points)
        if len(set(self.points[: len(labels)])) <= 1:
            known = f"{codes[2:]}, else " * bool(codes) + f"{self.points[0]} if known"
            return f"{self.name}: {known}, {self.gap_points} if missing"
        if len(cases) > 2:
            text = f"{cases[0]} … {cases[-1]}"
        else:
            text = (", " if isinstance(column, LevelColumn) else " → ").join(cases)
        name = self.name if isinstance(column, LevelColumn) else self.summary()
        return f"{name}: {text}{codes}" + f", {self.gap_points} if missing" * (column.gap_share > 0)

    def summary(self, left: bool = True) -> str:
        """Say only what earns many points, or few unless ``left``."""
        column, labels = self.slots.column, self.slots.labels
        points = np.array(self.points[: len(labels)]) * (1 if left else -1)
        for code, own in sorted(self.code_points, key=lambda case: case[1], reverse=left)[:1]:
            if (own if left else -own) - points.max() > np.ptp(points):
                return f"{self.name} at {code}"
        if not len(points) or not np.ptp(points):
            return f"{self.name} {'missing' if bool(self.gap_points) == left else 'known'}"
        if isinstance(column, LevelColumn):
            # The level that lifts the most rows, not a rare one with extreme points.
            lift = column.shares * (points - np.average(points, weights=column.shares))
            return f'{self.name} such as "{labels[lift.argmax()]}"'
        low, high = ("low", "high") if column.kind == "number" else ("early", "late")
        steps = np.diff(points)
        if steps.min() < 0 < steps.max():
            return f"{self.name} near {labels[points.argmax()]}"
        return f"{high if steps.max() > 0 else low} {self.name}"


@dataclass(frozen=True, eq=False)
class PointsTable:
    """Go left with at least ``cut`` points. The terms that sway the sum most come first."""

    terms: tuple[Term, ...]
    cut: int

    def text(self) -> str:
        return f"{self.headline()} from {'; '.join(term.text() for term in self.terms)}"

    def headline(self, left: bool = True) -> str:
        return f"{'at least' if left else 'under'} {self.cut} points"

    def condition(self, left: bool = True) -> str:
        leading = joined(term.summary(left) for term in self.terms[:_COLUMNS_IN_SUMMARY])
        is_dense = len(self.terms) > _COLUMNS_IN_SUMMARY
        source = f" from {len(self.terms):,} columns, mostly" if is_dense else ","
        return f"{self.headline(left)}{source} favoured by {leading}"

    def summary(self) -> str:
        return self.condition()
