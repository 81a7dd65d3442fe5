"""Restate linear nodes in the user's units, as simply as rounding allows.

Shapes: Q nodes, F features, C columns, S slots of all columns in points tables. ``slopes`` is
(Q, F) and ``biases`` (Q,); a node goes left where its log-odds are above zero.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, pairwise

import numpy as np

from ntk_core._typing import Flags, Floats
from ntk_core.features.columns import UNSEEN, LevelColumn, NumberColumn
from ntk_core.features.encoder import Encoder
from ntk_core.trees.rules.conditions import Condition, Fixed, LevelSet, Threshold
from ntk_core.trees.rules.points import Slots
from ntk_core.trees.rules.printing import round_cell

# Rounding may shift a gate by about this many log-odds, so that only a row with a near even
# chance can change sides.
_LOG_ODDS_SLACK = 0.05
# A threshold moves by no more than this share of the range between the knots around it.
_RANGE_SLACK = 1e-3
# The points that a table's strongest column may span. Any will do for a table of levels.
_SPANS = (100, 1000)
_SPANS_OF_LEVELS = (*range(1, 101), *range(110, 1001, 10), *range(1500, 10_001, 500))
_MOST_COMBINATIONS = 5000


def one_column_rules(encoder: Encoder, slopes: Floats, biases: Floats) -> dict[int, Condition]:
    """Return, by index, the nodes that one threshold or one set of levels restates."""
    found: dict[int, Condition] = {}
    read = _columns_read(encoder, slopes)
    for q in np.flatnonzero(read.sum(1) <= 1).tolist():
        at = int(read[q].argmax())
        column, weights = encoder.columns[at], slopes[q, encoder.slices[at]]
        if isinstance(column, LevelColumn):
            found[q] = _level_set(at, column, weights, biases[q])
        elif condition := _threshold(at, column, weights, biases[q]):
            found[q] = condition
    return found


def points_tables(
    encoder: Encoder, slopes: Floats, biases: Floats
) -> tuple[tuple[Slots, ...], Floats, Floats]:
    """Return the slots, the (S, Q) whole points and the (Q,) cuts that restate these nodes."""
    read = _columns_read(encoder, slopes)
    slots = tuple(Slots.of(at, encoder.columns[at]) for at in np.flatnonzero(read.any(0)).tolist())
    odds = [s.column.expand(s.cells) @ slopes[:, encoder.slices[s.at]].T for s in slots]
    needed = -biases - sum(column.min(0) for column in odds)
    stacked = np.vstack([np.zeros((0, len(biases))), *(column - column.min(0) for column in odds)])
    widest = np.maximum(stacked.max(0, initial=0), 1e-9)
    # Each column's rounding, and the cut's, errs evenly within half a point.
    coarse_shift = widest / _SPANS[0] * np.sqrt((read.sum(1) + 1) / 12)
    scale = np.where(coarse_shift <= _LOG_ODDS_SLACK, *_SPANS) / widest
    points, cuts = np.round(stacked * scale), np.round(needed * scale)

    has_numbers = read[:, [column.kind != "level" for column in encoder.columns]].any(1)
    for q in np.flatnonzero(read.any(1) & ~has_numbers):
        own = [span for s, span in zip(slots, spans(slots), strict=True) if read[q, s.at]]
        if exact := _exact_scale([stacked[span, q] for span in own], needed[q]):
            points[:, q], cuts[q] = np.round(stacked[:, q] * exact[0]), exact[1]
    most = sum(points[span].max(0) for span in spans(slots))
    return slots, points, np.clip(cuts, 0, most + 1)


def spans(slots: Sequence[Slots]) -> list[slice]:
    """Say where each column's slots lie among all S."""
    ends = accumulate((len(column.cells) for column in slots), initial=0)
    return [slice(start, stop) for start, stop in pairwise(ends)]


def _columns_read(encoder: Encoder, slopes: Floats) -> Flags:
    """Flag the columns that each node reads, (Q, C)."""
    return np.stack([slopes[:, span].any(1) for span in encoder.slices], axis=1)


def _exact_scale(odds: list[Floats], needed: float) -> tuple[float, float] | None:
    """Find the coarsest points, and a cut, that send every combination of levels the right way.

    Many rows share a combination, so one that rounding tips over would cost them all.
    """
    if math.prod(map(len, odds)) > _MOST_COMBINATIONS:
        return None
    lefts = reduce(np.add.outer, odds) > needed
    if lefts.all() or not lefts.any():
        return 0.0, float(not lefts.any())
    widest = max(column.max() for column in odds)
    for span in _SPANS_OF_LEVELS:
        scale = span / widest
        totals = reduce(np.add.outer, [np.round(column * scale) for column in odds])
        if (cut := totals[lefts].min()) > totals[~lefts].max():
            return scale, cut
    return None


def _level_set(at: int, column: LevelColumn, weights: Floats, bias: float) -> LevelSet | Fixed:
    """Restate a linear node that reads only this column."""
    cells = np.array([*range(len(column.levels)), np.nan, UNSEEN])
    *lefts, gap_left, unseen_left = (column.expand(cells) @ weights + bias > 0).tolist()
    if len({*lefts, gap_left, unseen_left}) == 1:
        return Fixed(gap_left)
    return LevelSet(at, column, tuple(lefts), gap_left, unseen_left)


def _threshold(
    at: int, column: NumberColumn, weights: Floats, bias: float
) -> Threshold | Fixed | None:
    """Restate a linear node that reads only this column. None where one cut cannot."""
    if column.codes:
        return None
    knots = column.knots
    *odds, gap_odds = (column.expand(np.append(knots, np.nan)) @ weights + bias).tolist()
    low_left, gap_left = odds[0] > 0, gap_odds > 0
    crossings = np.flatnonzero(np.diff(np.array(odds) > 0))
    if len(crossings) > 1:
        return None
    if not len(crossings):
        if low_left == gap_left:
            return Fixed(gap_left)
        return Threshold(at, column, math.inf, low_left, gap_left)
    i = crossings[0]
    run, rise = knots[i + 1] - knots[i], odds[i + 1] - odds[i]
    cut = float(knots[i] - odds[i] / rise * run)
    if column.is_whole:
        cut = float(math.ceil(cut))
    else:
        # Many rows may sit on a knot (a zero, a cap), so the cut must not be rounded past one.
        room = min(cut - knots[i], knots[i + 1] - cut) * 0.9
        slack = min(run * _RANGE_SLACK, run * _LOG_ODDS_SLACK / abs(rise), room)
        cut = round_cell(column, cut, slack)
    return Threshold(at, column, cut, low_left, gap_left)
