"""Turn a trained level into a ramp whose numbers are short enough to work with a pencil.

Shapes: S slots.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ntk_core._typing import Floats
from ntk_core.features.columns import Column, NumberColumn
from ntk_core.features.points import PointsTable
from ntk_core.features.printing import round_cell
from ntk_core.gp.table_tree import Ramp
from ntk_core.training.readable.soft_tree import Level
from ntk_core.training.readable.table import Table
from ntk_core.training.readable.tally import Tally

_DECIMALS = 2
# A ramp's end may move to a rounder value, if that changes no share by more than this.
_SLACK = 0.04


def as_ramp(level: Level, column: Column, tally: Tally) -> tuple[Ramp, float, float] | None:
    """Return the ramp, with the level's shares at its no and at its yes. None if it is level.

    The ramp is stretched over the shares that the table gives, so some value is a full yes.
    """
    table, shares = level.table, level.shares(tally)
    leads = 0.5 + level.slope * (table.in_direction(table.values)[:, 0] - level.cut)
    has_rest = bool((table.slots.locate(tally.values)[0] == len(leads) - 1).any())
    listed = leads if has_rest else leads[:-1]
    low, high = np.clip([listed.min(), listed.max()], 0, 1).tolist()
    if high - low < 10**-_DECIMALS or not np.ptp(shares):
        return None
    leads = (leads - low) / (high - low)
    if not has_rest:  # What training never saw counts as the average row.
        leads[-1] = (tally.mean(shares) - low) / (high - low)
    return Ramp((_shares(table, column, leads),)), low, high


def _shares(table: Table, column: Column, leads: Floats) -> PointsTable:
    """Return the table of the shares themselves. (S,) ``leads`` may lie outside [0, 1]."""
    slots, shares = table.slots, leads.clip(0, 1)
    count = len(slots.knots)
    if isinstance(column, NumberColumn) and count:
        line = dict(sorted(_corners(column, slots.knots, leads[:count])))
        knots = _without_level_runs(list(line), np.round(list(line.values()), _DECIMALS))
        slots, shares = (
            replace(slots, knots=knots),
            np.append([line[x] for x in knots], shares[count:]),
        )
    return PointsTable(table.at, slots, table.in_direction(shares.round(_DECIMALS)[:, None], slots))


def _corners(
    column: NumberColumn, knots: Sequence[float], leads: Floats
) -> Iterator[tuple[float, float]]:
    """Yield the knots and shares of a line that is held to [0, 1], with its new corners."""
    line = dict(zip(knots, leads.clip(0, 1).tolist(), strict=True))
    for (x0, y0), (x1, y1) in pairwise(zip(knots, leads.tolist(), strict=True)):
        for bound in (0.0, 1.0):
            if (y0 - bound) * (y1 - bound) >= 0:
                continue
            run = (x1 - x0) / (y1 - y0)
            exact, slack = x0 + (bound - y0) * run, _SLACK * abs(run)
            if column.is_whole and slack < 0.5:
                for x in np.clip([np.floor(exact), np.ceil(exact)], x0, x1).tolist():
                    line[x] = float(np.clip(y0 + (x - x0) / run, 0, 1))
            else:
                nearest = min((x0, x1), key=lambda x: abs(x - exact))
                x = nearest if abs(nearest - exact) <= slack else round_cell(column, exact, slack)
                line[x] = bound
    yield from line.items()


def _without_level_runs(knots: Sequence[float], shares: Floats) -> tuple[float, ...]:
    """Drop each knot that is level with both its neighbours. Past the ends the line is level."""
    moves = np.diff(shares, prepend=shares[0], append=shares[-1]) != 0
    return tuple(np.compress(moves[:-1] | moves[1:], knots).tolist()) or (knots[0],)
