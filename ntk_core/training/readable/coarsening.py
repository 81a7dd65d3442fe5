"""Ways to print a table with fewer numbers, and what each costs in fit.

Knots go one by one, as weights do in Optimal Brain Surgeon. Levels, and neighbouring bands,
join by Ward's criterion.

Shapes: S slots, W numbers in a slot.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ntk_core._typing import Floats
from ntk_core.features.points import Slots
from ntk_core.training.readable import constants
from ntk_core.training.readable.table import Table, printed_numbers


@dataclass(frozen=True, eq=False)
class Coarsenings:
    """Ever coarser slots for one table.

    Attributes:
        nats: The loss of fit with each, and at last with no table at all.
        numbers: How many numbers each of those prints.
    """

    table: Table
    metric: Floats
    slots: tuple[Slots, ...]
    nats: Floats
    numbers: Floats

    @classmethod
    def of(cls, table: Table, metric: Floats) -> Coarsenings:
        """``metric`` (S, S) is the loss's curvature in the table's points."""
        values, metric = table.values, definite(metric) / table.repeats
        if table.is_stated:
            return cls(table, metric, (table.slots,), np.array([0, np.inf]), np.zeros(2))
        coarser = _without_knots if table.slots.knots else _joined_groups
        coarser = _joined_bands if table.slots.is_banded else coarser
        path = [(table.slots, 0.0), *coarser(table, values, metric)]
        slots = tuple(slots for slots, _ in path if len(slots) + values[-1].any() > 2) or (
            table.slots,
        )
        nats = np.cumsum([cost for _, cost in path])[: len(slots)]
        # With one number a slot, so many groups hold nearly all that a column can say.
        nats[
            [
                len(own.groups) > constants.MOST_GROUPS * values.shape[1] and not own.knots
                for own in slots
            ]
        ] = np.inf
        centred = values - metric.sum(0) @ values / metric.sum()
        whole = np.sum(centred * (metric @ centred)) / 2
        numbers = [printed_numbers(own, values.shape[1]) for own in slots]
        return cls(table, metric, slots, np.append(nats, whole), np.append(numbers, 0))

    def choice(self, price: float) -> int:
        """Return the position of the best slots, where a printed number costs ``price`` nats."""
        return int(np.argmin(self.nats + price * self.numbers))

    def pays(self, price: float) -> bool:
        return self.choice(price) < len(self.slots)

    def at(self, price: float) -> Table:
        """Return the table on the best slots, even where it does not pay."""
        best = np.argmin((self.nats + price * self.numbers)[:-1])
        return self.table.projected(self.slots[best], self.metric)


def definite(metric: Floats) -> Floats:
    """Give a little weight to the slots that no row falls in."""
    return metric + (1e-9 * metric.trace() + 1e-12) * np.eye(len(metric))


def _without_knots(table: Table, values: Floats, metric: Floats) -> Iterator[tuple[Slots, float]]:
    knots = np.array(table.slots.knots)
    values, covariance = values[: len(knots)], np.linalg.inv(metric[: len(knots), : len(knots)])
    while (count := len(knots)) > 1:
        # Row i is zero where knot i lies on the line between its neighbours, or level with one.
        before = np.concatenate([[0], (knots[2:] - knots[1:-1]) / (knots[2:] - knots[:-2]), [1]])
        bends = np.eye(count)
        bends.flat[count :: count + 1], bends.flat[1 :: count + 1] = -before[1:], before[:-1] - 1
        moves, gaps = bends @ covariance, bends @ values
        spreads = np.vecdot(moves, bends)
        costs = np.square(gaps).sum(1) / (2 * spreads)
        i = int(costs.argmin())
        kept, move = np.arange(count) != i, moves[i]
        values = (values - move[:, None] * (gaps[i] / spreads[i]))[kept]
        covariance = (covariance - move[:, None] * (move / spreads[i]))[kept][:, kept]
        knots = knots[kept]
        yield replace(table.slots, knots=tuple(knots.tolist())), costs[i]


def _joined_bands(table: Table, values: Floats, metric: Floats) -> Iterator[tuple[Slots, float]]:
    knots = np.array(table.slots.knots)
    values, weights = values[: len(knots)].copy(), metric.diagonal()[: len(knots)].copy()
    while len(knots) > 1:
        costs = np.square(np.diff(values, axis=0)).sum(1) / (2 / weights[:-1] + 2 / weights[1:])
        i = int(costs.argmin())
        values[i] = np.average(values[i : i + 2], 0, weights[i : i + 2])
        weights[i] += weights[i + 1]
        knots, values, weights = (np.delete(own, i + 1, 0) for own in (knots, values, weights))
        yield replace(table.slots, knots=tuple(knots.tolist())), costs[i]


def _joined_groups(table: Table, values: Floats, metric: Floats) -> Iterator[tuple[Slots, float]]:
    groups = dict(enumerate(table.slots.groups))
    values, weights = values.copy(), metric.diagonal().copy()
    unlisted = len(groups)
    allowed = ~np.eye(len(values), dtype=bool)
    if table.direction is not None:
        ordered = table.ordered(table.slots)
        neighbours = np.zeros_like(allowed)
        neighbours[ordered[1:], ordered[:-1]] = neighbours[ordered[:-1], ordered[1:]] = True
        allowed &= neighbours
    elif not values[unlisted].any():
        allowed[unlisted] = allowed[:, unlisted] = False

    def costs_with(i: int) -> Floats:
        squares = np.square(values - values[i]).sum(1)
        return np.where(allowed[i], squares / (2 / weights + 2 / weights[i]), np.inf)

    costs = np.stack([costs_with(i) for i in range(len(values))])
    while np.isfinite(cost := costs.min()):
        gone, kept = sorted(divmod(int(costs.argmin()), len(costs)))
        members = groups.pop(gone)
        if kept != unlisted:
            groups[kept] = members + groups[kept]
        values[kept] = np.average(values[[gone, kept]], 0, weights[[gone, kept]])
        weights[kept] += weights[gone]
        allowed[kept] = allowed[:, kept] = allowed[kept] | allowed[gone]
        allowed[gone] = allowed[:, gone] = allowed[kept, kept] = False
        costs[gone] = costs[:, gone] = np.inf
        costs[kept] = costs[:, kept] = costs_with(kept)
        yield replace(table.slots, groups=tuple(groups.values())), cost
