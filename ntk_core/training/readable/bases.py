"""The slots that a column starts training with, and the GP prior on their points.

An amount's prior is a straight line plus a random walk over its knots. Every other slot has
an independent effect. Each shape averages zero over the rows, and so does any sum of them.

Shapes: V bins, K latents, S slots, R shapes.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from ntk_core._typing import Floats, Positions
from ntk_core.features.columns import Column, LevelColumn, NumberColumn
from ntk_core.features.points import Slots
from ntk_core.features.printing import round_cell
from ntk_core.training.readable import constants
from ntk_core.training.readable.tally import Tally

# A knot may move this share of the way to its neighbour, to become a rounder number.
_KNOT_SLACK = 0.3


class Shape(IntEnum):
    """The kinds of shape. Those of one kind in one column share a prior scale."""

    LINE = 0
    RAMP = 1
    GROUP = 2


@dataclass(frozen=True, eq=False)
class Basis:
    """Shapes over the slots of the column at position ``at``.

    Attributes:
        shapes: (S, R).
        kinds: (R,), of `Shape`.
        repeats: So many rows make one piece of evidence about them.
    """

    at: int
    slots: Slots
    shapes: Floats
    kinds: Positions
    repeats: float = 1.0


def first_slots(column: Column, tally: Tally, knots: int, is_ordered: bool, end_rows: int) -> Slots:
    """Give an amount at most so many knots. Rare levels share the last slot, unless ordered.

    ``end_rows`` amounts lie at or beyond the first knot, and as many the last.
    """
    if isinstance(column, LevelColumn):
        known = tally.take(tally.values >= 0)
        sizes = np.zeros(len(column.levels))
        sizes[known.values.astype(np.intp)] = np.maximum(known.rows, known.count)
        least = min(constants.LEAST_LEVEL_ROWS, tally.rows.sum() // 100)
        common = np.flatnonzero((sizes >= least) | is_ordered)[
            : None if is_ordered else constants.MOST_LEVELS
        ]
        own = [(cell,) for cell in common.astype(float).tolist()]
        return Slots(groups=(*own, *[(np.nan,)] * tally.has_gaps))
    values, counts = tally.values[tally.is_amount], tally.rows[tally.is_amount]
    if 1 < end_rows < counts.sum() / 2:
        low, high = values[counts.cumsum().searchsorted([end_rows, counts.sum() - end_rows + 1])]
        values, places = np.unique(values.clip(low, high), return_inverse=True)
        counts = np.bincount(places, counts).astype(float)
    seen, unseen = column.codes[: len(column.code_shares)], column.codes[len(column.code_shares) :]
    groups = (*((code,) for code in seen), *[(np.nan, *unseen)] * tally.has_gaps)
    return Slots(round_quantiles(column, values, counts, knots), groups, codes=column.codes)


def basis_on(slots: Slots, at: int, column: Column, tally: Tally, fits_rest: bool) -> Basis:
    mass = slots.totals(tally.values, tally.count)
    mass[-1] *= fits_rest
    mass /= mass.sum() or 1
    knots, unit = len(slots.knots), np.eye(len(slots))
    # The last slot stays at zero, which is the average, unless enough rows fall in it.
    fitted = len(slots) - (mass[-1] < 1e-12)
    parts = {Shape.GROUP: unit[:, knots:fitted]}
    if isinstance(column, NumberColumn) and knots > 1:
        share = mass[:knots] / mass[:knots].sum()
        line = np.interp(slots.knots, column.curves[0].knots, column.curves[0].values)
        parts[Shape.LINE] = unit[:, :knots] @ _standardised(line[:, None], share)
        if knots > 2:
            parts[Shape.RAMP] = unit[:, :knots] @ _standardised(np.tri(knots, knots - 1, -1), share)
    shapes = np.hstack(list(parts.values()))
    shapes[:fitted] -= mass @ shapes
    kinds = np.repeat(list(parts), [part.shape[1] for part in parts.values()])
    return Basis(at, slots, shapes, kinds)


def step_knots(
    column: NumberColumn, slots: Slots, cells: Floats, residual: Floats, variance: Floats
) -> tuple[float, ...]:
    """Return the knots with a pair more around each step that they blur, or none if there is none.

    Between two knots, a step differs from their straight line by a sawtooth. Each place for one
    gets a score test, in each latent, from the (K, V) residuals of the bins with these ``cells``,
    and their variances.
    """
    slot, onward = slots.locate(cells)
    inside = np.flatnonzero(onward)
    inside, added = inside[np.argsort(-cells[inside], kind="stable")], []
    for rows in np.split(inside, np.flatnonzero(np.diff(slot[inside])) + 1):
        values, line, g, v = cells[rows], onward[rows], residual[:, rows], variance[:, rows]
        score = g.cumsum(1) - (g @ line)[:, None]
        size = (v * (1 - 2 * line)).cumsum(1) + (v @ line**2)[:, None]
        statistic = (score**2 / (size + 0.5)).max(0)[:-1] * (np.diff(values) < 0)
        if statistic.max(initial=0) > constants.STEP_STATISTIC:
            high, low = values[statistic.argmax() :][:2]
            added += [round_cell(column, value, 0.45 * (high - low)) for value in (low, high)]
    return tuple(sorted({*slots.knots, *added})) if added else ()


def _standardised(shapes: Floats, share: Floats) -> Floats:
    """Centre shapes, and give their sum about the variance of an even set of levels.

    Where nearly all rows share one value, that would let a few others take any points.
    """
    centred = shapes - share @ shapes
    variances = np.square(centred).sum(1)
    widest = min(constants.WIDEST_SHAPE**2, len(share))
    unit = max(share @ variances / 0.7, variances.max() / widest, 1e-12)
    return centred / np.sqrt(unit)


def round_quantiles(
    column: NumberColumn, values: Floats, counts: Floats, most: int
) -> tuple[float, ...]:
    """Return round numbers near even quantiles. A value that many rows share stays exact."""
    if len(values) < 2:
        return tuple(values.tolist())
    picks = np.arange(len(values))
    if len(values) > most:
        # Such a value takes only one knot's worth of the rows.
        mass = np.cumsum(np.minimum(counts, np.quantile(counts, 0.9)))
        picks = np.unique(mass.searchsorted(np.linspace(0, mass[-1], most)))
    gaps = np.diff(values[picks], prepend=-np.inf, append=np.inf)
    slack = np.minimum(gaps[:-1], gaps[1:]) * _KNOT_SLACK
    slack[counts[picks] > max(2, counts.sum() / (2 * most))] = 1e-4 * slack.min()
    knots = {round_cell(column, *knot) for knot in zip(values[picks], slack, strict=True)}
    return tuple(sorted(knots))
