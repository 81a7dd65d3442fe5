"""A points table in training: its slots, its GP prior and its rows.

Shapes: N rows, S slots, R coefficients, W numbers in a slot, M constraints.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ntk_core._typing import Floats, Positions
from ntk_core.features.directions import Direction
from ntk_core.features.points import Slots
from ntk_core.training.readable.bases import slot_totals
from ntk_core.training.readable.glm import constrained_step, gram, single


@dataclass(frozen=True, eq=False)
class Table:
    """The points are ``root @ coefficients.T``, and the coefficients' prior is standard normal.

    Attributes:
        at: The column's position, and ``cells`` (N,) its cells.
        root: (S, R).
        coefficients: (W, R).
        design: (R, N). What each coefficient adds to each row's points.
    """

    at: int
    cells: Floats
    slots: Slots
    direction: Direction | None
    root: Floats
    coefficients: Floats
    design: Floats

    @classmethod
    def of(
        cls,
        at: int,
        cells: Floats,
        slots: Slots,
        direction: Direction | None,
        root: Floats,
        coefficients: Floats,
    ) -> Table:
        """Keep only as many coefficients as the slots can tell apart."""
        shapes, sizes, turn = np.linalg.svd(root, full_matrices=False)
        kept = sizes > 1e-6 * sizes.max(initial=0)
        root = shapes[:, kept] * sizes[kept] * root.any(1, keepdims=True)
        design = slots.read(single(root), cells)
        return cls(at, cells, slots, direction, root, coefficients @ turn[kept].T, design)

    def fixed(self, points: Floats) -> Table:
        """Return the table whose only shape is these (S, 1) points."""
        design = self.slots.read(single(points), self.cells)
        return replace(self, root=points, coefficients=np.ones((1, 1)), design=design)

    @property
    def ordered_slots(self) -> Positions:
        """The slots along which a direction runs."""
        if self.direction and self.direction.order:
            return self.slots.locate(np.array(self.direction.order))[0]
        return np.arange(len(self.slots.knots))

    @property
    def values(self) -> Floats:
        """(S, W)."""
        return self.root @ self.coefficients.T

    @property
    def points(self) -> Floats:
        """(W, N)."""
        return single(self.coefficients) @ self.design

    def scaled(self, factor: float) -> Table:
        return replace(self, root=self.root * factor, design=self.design * np.float32(factor))

    def constraints(self) -> Floats:
        """Return (M, R) rows whose product with the coefficients must not be negative."""
        if self.direction is None:
            return self.root[:0]
        rises = np.diff(self.root[self.ordered_slots], axis=0)
        return self.direction.sign * rises[np.abs(rises).max(1, initial=0) > 1e-12]

    def cost_of_direction(self, curvature: Floats) -> float:
        """Return the nats that these points would lose by keeping to their direction."""
        if not len(rows := self.constraints()):
            return 0.0
        hessian = gram(self.design, curvature) + np.eye(len(self.design))
        step = constrained_step(hessian, np.zeros(len(hessian)), rows, rows @ self.coefficients[0])
        return float(step @ hessian @ step) / 2

    def metric(self, weights: Floats) -> Floats:
        """Return the (S, S) matrix that turns a change of points into its weighted square sum."""
        slot, onward = self.slots.locate(self.cells)
        shared = np.bincount(slot, weights * onward * (1 - onward), len(self.slots))
        own = slot_totals(self.slots, self.cells, weights) - shared - np.roll(shared, 1)
        return np.diag(own + 1e-9 * own.sum()) + np.diag(shared[:-1], 1) + np.diag(shared[:-1], -1)

    def projected(self, slots: Slots, metric: Floats) -> Table:
        """Return the nearest table on coarser slots. The prior is projected along with it."""
        if slots == self.slots:
            return self
        examples = np.array([*self.slots.knots, *(group[0] for group in self.slots.groups)])
        unit = np.eye(len(slots))
        shares = np.hstack([replace(slots, part=None).read(unit, examples), unit[:, -1:]])
        root = np.linalg.solve(shares @ metric @ shares.T, shares @ metric @ self.root)
        return Table.of(self.at, self.cells, slots, self.direction, root, self.coefficients)
