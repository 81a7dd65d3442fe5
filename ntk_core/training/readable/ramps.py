"""Turn a trained level into a ramp whose numbers are short enough to work with a pencil.

Shapes: S slots, N rows.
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

# A ramp is so many whole points wide, so that a point is one per cent of a yes.
_POINTS = 100
# A ramp's end may move to a rounder value, if that changes no share by more than this.
_SLACK = 0.04


def as_ramp(level: Level, columns: Sequence[Column]) -> tuple[Ramp, float, float] | None:
    """Return the ramp, with the level's shares at its no and at its yes. None if it is level.

    The ramp is stretched over the shares that the tables can give, so some cell is a full yes.
    """
    scaled = [table.in_direction(table.values)[:, 0] * level.slope for table in level.tables]
    start = 0.5 - level.slope * level.cut
    low, high = np.clip([start + sum(map(end, scaled)) for end in (np.min, np.max)], 0, 1).tolist()
    if high - low < 1 / _POINTS or not np.ptp(level.share):
        return None
    start, scaled = (start - low) / (high - low), [own / (high - low) for own in scaled]
    pairs = zip(level.tables, scaled, strict=True)
    kept = [(table, own) for table, own in pairs if np.round(_POINTS * own).any()]
    if len(kept) == 1:
        ((table, own),) = kept
        return Ramp((_shares(table, columns[table.at], start + own),)), low, high
    tables = (PointsTable(t.at, t.slots, np.round(_POINTS * own)[:, None] + 0.0) for t, own in kept)
    no = round(-_POINTS * start) + 0.0
    return (
        Ramp(tuple(sorted(tables, key=lambda table: -np.ptp(table.points))), no, no + _POINTS),
        low,
        high,
    )


def _shares(table: Table, column: Column, leads: Floats) -> PointsTable:
    """Return the table of the shares themselves. (S,) ``leads`` may lie outside [0, 1]."""
    slots, shares = table.slots, leads.clip(0, 1)
    if not (slots.locate(table.cells)[0] == len(slots) - 1).any():
        shares[-1] = slots.read(leads[:, None], table.cells).clip(0, 1).mean()
    count = len(slots.knots)
    if isinstance(column, NumberColumn) and count:
        line = dict(sorted(_corners(column, slots.knots, leads[:count])))
        knots = _without_level_runs(list(line), np.round(list(line.values()), 2))
        slots, shares = (
            replace(slots, knots=knots),
            np.append([line[x] for x in knots], shares[count:]),
        )
    return PointsTable(table.at, slots, table.in_direction(shares.round(2)[:, None], slots))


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
