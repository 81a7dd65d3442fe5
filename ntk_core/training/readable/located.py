"""Where the rows of one batch fall in the tables that read them.

Shapes: N rows, S slots, W numbers in a slot.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from ntk_core._typing import Floats
from ntk_core.features.points import Slots
from ntk_core.training.readable import loops
from ntk_core.training.task import Batch

Value = TypeVar("Value")


class Reader(Protocol):
    """Anything with slots for the column at position ``at``."""

    @property
    def at(self) -> int: ...
    @property
    def slots(self) -> Slots: ...


class Located:
    """A batch that remembers what was worked out from it, for this pass or in its notes."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self._notes = {} if batch.notes is None else batch.notes

    def __len__(self) -> int:
        return len(self.batch)

    def remembered(
        self, topic: object, about: Sequence[object], make: Callable[[], Value], most: int
    ) -> Value:
        """Return what ``make`` gave for these very objects, if it is among the latest so many.

        That must not hold these rows, or only the garbage collector could free them.
        """
        known, key = self._notes.setdefault(topic, {}), tuple(map(id, about))
        # The objects are kept, so that no others can get their ids.
        _, value = known[key] = known.pop(key, None) or (about, make())
        if len(known) > most:
            del known[next(iter(known))]
        return value

    def position(self, table: Reader) -> Floats:
        """Return each row's position, as `loops` takes it, (N,)."""
        return self.remembered(
            table.at, [table.slots], lambda: _position(table.slots, self.column(table.at)), 16
        )

    def place(self, table: Reader, position: Floats) -> None:
        """Give the positions of rows that have no cells."""
        self.remembered(table.at, [table.slots], lambda: position, 16)

    def column(self, at: int) -> Floats:
        return np.require(self.batch.cells[:, at], requirements=["C", "W"])

    def read(self, table: Reader, values: Floats) -> Floats:
        """Map (S, W) values to the rows' (W, N)."""
        found = np.zeros((values.shape[1], len(self)), np.float32)
        loops.add_read(self.position(table), np.ascontiguousarray(values), found)
        return found

    def totals(self, table: Reader, values: Floats) -> Floats:
        """Sum (W, N) values into (S, W)."""
        return loops.totals(self.position(table), len(table.slots), single(values))

    def metric(self, table: Reader, weights: Floats) -> Floats:
        """Return the (S, S) matrix that turns a change of points into its weighted square sum."""
        position, size = self.position(table), len(table.slots)
        return loops.crossed(position, size, position, size, single(weights))


def single(array: np.ndarray[Any, Any]) -> Floats:
    return np.ascontiguousarray(array, np.float32)


def _position(slots: Slots, cells: Floats) -> Floats:
    if slots.is_banded or slots.part or len(slots.knots) == 1:
        return single(slots.locate(cells)[0])
    if slots.knots:
        position = loops.between_knots(cells, np.array(slots.knots, float))
        is_other = np.isnan(position)
        if slots.codes:
            is_other |= np.isin(cells, slots.codes)
    else:
        members, of_members = slots.index
        nearest = loops.ranks(cells, members)
        position, is_other = single(of_members).take(nearest), members.take(nearest) != cells
    if is_other.any():
        position[is_other] = slots.locate(cells[is_other])[0]
    return position
