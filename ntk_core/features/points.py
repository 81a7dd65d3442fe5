"""Points tables: what one column adds, in the column's own units.

A table gives points to each of its *slots*. First come the knots, between which an amount's
points run in proportion, and beyond which they stay level. In a banded table each
knot starts a band instead, and the first band takes every lower amount too. Then come groups of
exact cells: levels, special codes, a gap. A last slot takes any other cell.

Shapes: N rows, S slots, W numbers in a slot.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from ntk_core._typing import Floats, Positions
from ntk_core.tables.precision import restored, rounded_down

CalendarPart = Literal["weekday", "month", "hour"]
CALENDAR_SIZES: dict[CalendarPart, int] = {"weekday": 7, "month": 12, "hour": 24}

TableKey = tuple[int, CalendarPart | None]
"""A column's position, and the part of its dates that a table reads."""


@dataclass(frozen=True)
class Slots:
    """The cases of one column that get points of their own.

    Attributes:
        knots: Increasing. Without any, every cell is looked up in the groups.
        groups: NaN stands for a gap.
        part: The groups hold this part of a date, as `calendar_part` counts it.
        codes: Cells that are never read as an amount, nor as a date.
        is_banded: An amount gets the points of the last knot that it reaches, or of the first.
    """

    knots: tuple[float, ...] = ()
    groups: tuple[tuple[float, ...], ...] = ()
    part: CalendarPart | None = None
    codes: tuple[float, ...] = ()
    is_banded: bool = False

    def __len__(self) -> int:
        return len(self.knots) + len(self.groups) + 1

    @property
    def edges(self) -> tuple[float, ...]:
        """Where each band but the lowest starts. A line has none."""
        return self.knots[1:] if self.is_banded else ()

    @cached_property
    def stand_ins(self) -> dict[float, float]:
        """The edge that each of these numbers was, before single precision put it just below."""
        return rounded_down(self.edges)

    @property
    def examples(self) -> Floats:
        """Each knot, and each group's first cell, (S - 1,)."""
        return np.array([*self.knots, *(group[0] for group in self.groups)])

    def locate(self, cells: Floats) -> tuple[Positions, Floats]:
        """Map (N,) cells to a slot each, and the share of the way on to the next slot."""
        is_amount = ~np.isnan(cells)
        if self.codes:
            is_amount &= ~np.isin(cells, self.codes)
        if self.part:
            cells = np.where(is_amount, calendar_part(np.nan_to_num(cells), self.part), -1)
        if not self.knots:
            return self._look_up(cells), np.zeros(len(cells))
        if self.is_banded:
            position = np.searchsorted(self.edges, restored(cells, self.stand_ins), "right") + 0.0
        else:
            position = np.interp(cells, self.knots, np.arange(len(self.knots)))
        if not is_amount.all():
            position[~is_amount] = self._look_up(cells[~is_amount])
        slot = position.astype(np.intp)
        return slot, position - slot

    def read(self, values: Floats, cells: Floats) -> Floats:
        """Return the (W, N) numbers that (N,) cells get from a table of (S, W) values."""
        slot, onward = self.locate(cells)
        found = values.T.take(slot, axis=1)
        if len(self.knots) > 1 and not self.is_banded:
            steps = np.diff(values, axis=0, append=values[-1:])
            found += steps.T.take(slot, axis=1) * onward.astype(values.dtype)
        return found

    def shares(self, cells: Floats) -> Floats:
        """Return how much each of (N,) cells counts towards each slot, (S, N)."""
        slot, onward = self.locate(cells)
        shares, rows = np.zeros((len(self) + 1, len(cells))), np.arange(len(cells))
        shares[slot, rows], shares[slot + 1, rows] = 1 - onward, onward
        return shares[:-1]

    def shares_of(self, other: Slots) -> Floats:
        """Likewise for each slot of another table of the column, by its knot or its first cell."""
        listed = replace(self, part=None).shares(other.examples)
        return np.hstack([listed, np.eye(len(self))[:, -1:]])

    def totals(self, cells: Floats, values: Floats) -> Floats:
        """Sum (N,) or (N, W) values by slot. A cell between two knots counts towards both."""
        slot, onward = self.locate(cells)
        totals = []
        for own in np.atleast_2d(values.T):
            moved = np.bincount(slot, own * onward, len(self))
            totals.append(np.bincount(slot, own, len(self)) - moved + np.roll(moved, 1))
        return np.transpose(totals).reshape(len(self), *values.shape[1:])

    def _look_up(self, cells: Floats) -> Positions:
        members, slots = self.index
        nearest = members.searchsorted(cells)
        same = (members[nearest] == cells) | np.isnan(cells)
        return np.where(same, slots[nearest], len(self) - 1)

    @cached_property
    def index(self) -> tuple[Floats, Positions]:
        """Every listed cell, in order, with its slot. A gap sorts last and is always there."""
        members = [cell for group in self.groups for cell in group]
        slots = [slot for slot, group in enumerate(self.groups, len(self.knots)) for _ in group]
        cells, first = np.unique([*members, np.nan], return_index=True)
        return cells, np.array([*slots, len(self) - 1])[first]


def calendar_part(days: Floats, part: CalendarPart) -> Floats:
    """Map days since 1970 to the weekday (Monday is 0), month (January is 0) or hour."""
    seconds = np.round(np.clip(days, -1e9, 1e9) * 86_400)
    if part == "hour":
        return seconds // 3600 % 24
    if part == "weekday":
        return (seconds // 86_400 + 3) % 7
    return seconds.astype("datetime64[s]").astype("datetime64[M]").astype(np.float64) % 12


@dataclass(frozen=True, eq=False)
class PointsTable:
    """The (S, W) points that the column at position ``at`` gives."""

    at: int
    slots: Slots
    points: Floats

    @property
    def key(self) -> TableKey:
        return self.at, self.slots.part

    @property
    def plain(self) -> tuple[object, ...]:
        """All that it holds, in Python's own types. Stored merges' digests cover its text."""
        slots = self.slots
        knots, codes = (list(map(float, cells)) for cells in (slots.knots, slots.codes))
        groups = [list(map(float, group)) for group in slots.groups]
        return self.at, knots, groups, codes, slots.part, self.points.tolist()

    def after_dropping(self, at: int) -> Self:
        """Return the table as it reads cells that lack another column."""
        return replace(self, at=self.at - (self.at > at))

    def read(self, cells: Floats) -> Floats:
        """Map (N, C) cells of all columns to (W, N) points."""
        return self.slots.read(self.points, cells[:, self.at])
