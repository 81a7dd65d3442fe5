"""A points table in training: its slots and its GP prior.

Shapes: S slots, R coefficients, W numbers in a slot, V bins, M constraints.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ntk_core._typing import Floats, Positions
from ntk_core.features.directions import Direction
from ntk_core.features.points import Slots, TableKey
from ntk_core.training.readable.design import Block, Lookup
from ntk_core.training.readable.located import Located
from ntk_core.training.readable.newton import constrained_step
from ntk_core.training.readable.tally import Tally


@dataclass(frozen=True, eq=False)
class Table:
    """The points are ``root @ coefficients.T``, and the coefficients' prior is standard normal.

    Attributes:
        at: The column's position.
        root: (S, R).
        coefficients: (W, R).
        repeats: So many rows make one piece of evidence about it.
        is_stated: Its bands are the analyst's, so they stay as they are.
    """

    at: int
    slots: Slots
    direction: Direction | None
    root: Floats
    coefficients: Floats
    repeats: float = 1.0
    is_stated: bool = False

    @classmethod
    def of(
        cls,
        at: int,
        slots: Slots,
        direction: Direction | None,
        root: Floats,
        coefficients: Floats,
    ) -> Table:
        """Keep only as many coefficients as the slots can tell apart."""
        shapes, sizes, turn = np.linalg.svd(root, full_matrices=False)
        kept = sizes > 1e-6 * sizes.max(initial=0)
        root = shapes[:, kept] * sizes[kept] * root.any(1, keepdims=True)
        return cls(at, slots, direction, root, coefficients @ turn[kept].T)

    @property
    def key(self) -> TableKey:
        """Tells a date's parts apart, as well as the columns."""
        return self.at, self.slots.part

    @property
    def numbers(self) -> int:
        """About how many numbers the table prints."""
        return printed_numbers(self.slots, len(self.coefficients))

    def ordered(self, slots: Slots) -> Positions:
        """Return the slots, of this table or a coarser one, along which its direction runs."""
        if self.direction and self.direction.order:
            return slots.locate(np.array(self.direction.order))[0]
        return np.arange(len(slots.knots))

    def in_direction(self, points: Floats, slots: Slots | None = None) -> Floats:
        """Take the solver's rounding out of (S, W) points, so that the direction holds exactly."""
        points = points + 0.0
        if self.direction is not None:
            sign, order = self.direction.sign, self.ordered(slots or self.slots)
            points[order] = sign * np.maximum.accumulate(sign * points[order])
        return points + 0.0

    @property
    def values(self) -> Floats:
        """(S, W)."""
        return self.root @ self.coefficients.T

    def points(self, tally: Tally) -> Floats:
        """(W, V)."""
        return self.slots.read(self.values, tally.values)

    def importance(self, tally: Tally) -> float:
        points = self.points(tally)
        return float(tally.mean(np.abs(points - tally.mean(points)[:, None])).mean())

    def block(self, rows: Located) -> Block:
        """Return what each coefficient adds to each row's points."""
        return Lookup(rows.position(self), self.root)

    def scaled(self, factor: float) -> Table:
        return replace(self, root=self.root * factor)

    def constraints(self) -> Floats:
        """Return (M, R) rows whose product with the coefficients must not be negative."""
        if self.direction is None:
            return self.root[:0]
        rises = np.diff(self.root[self.ordered(self.slots)], axis=0)
        return self.direction.sign * rises[np.abs(rises).max(1, initial=0) > 1e-12]

    def cost_of_direction(self, metric: Floats) -> float:
        """Return the nats that these points would lose by keeping to their direction."""
        if not len(rows := self.constraints()):
            return 0.0
        hessian = self.root.T @ metric @ self.root + np.eye(self.root.shape[1])
        step = constrained_step(hessian, np.zeros(len(hessian)), rows, rows @ self.coefficients[0])
        return float(step @ hessian @ step) / 2

    def projected(self, slots: Slots, metric: Floats) -> Table:
        """Return the nearest table on coarser slots. The prior is projected along with it."""
        if slots == self.slots:
            return self
        shares = slots.shares_of(self.slots)
        root = np.linalg.solve(shares @ metric @ shares.T, shares @ metric @ self.root)
        table = Table.of(self.at, slots, self.direction, root, self.coefficients)
        return replace(table, repeats=self.repeats)


def printed_numbers(slots: Slots, width: int) -> int:
    listed = len(slots.knots) - slots.is_banded + len(slots.codes) * (slots.part is None)
    return listed + (len(slots) - 1) * width
