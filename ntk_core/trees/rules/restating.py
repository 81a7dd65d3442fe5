"""Restate linear nodes in the user's units, as simply as rounding allows.

Shapes: Q nodes, F features, C columns, S slots. ``slopes`` is (Q, F) and ``biases`` (Q,); a node
goes left where its log-odds are above zero.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from ntk_core._typing import Flags, Floats
from ntk_core.features.columns import UNSEEN, Column, LevelColumn, NumberColumn
from ntk_core.features.encoder import Encoder
from ntk_core.features.points import PointsTable, Slots
from ntk_core.features.printing import round_cell, round_within
from ntk_core.trees.rules.conditions import Condition, Fixed, LevelSet, Threshold

Tally = tuple[tuple[PointsTable, ...], Floats]
"""Tables whose (S, Q) points have a column for each node, and the nodes' (Q,) cuts."""

# Rounding may shift a gate by about this many log-odds, so that only a row with a near even
# chance can change sides.
_LOG_ODDS_SLACK = 0.05
# A threshold, or a knot, moves by no more than this share of the way to the next knot.
_RANGE_SLACK = 1e-3
_KNOT_SLACK = 5e-4
# The points that a table's strongest column may span. Any will do for a table of levels.
_SPANS = (100, 1000)
_SPANS_OF_LEVELS = (*range(1, 101), *range(110, 1001, 10), *range(1500, 10_001, 500))
_MOST_COMBINATIONS = 5000


def one_column_rules(
    encoder: Encoder, slopes: Floats, biases: Floats, typed: Sequence[float] = ()
) -> dict[int, Condition]:
    """Return, by index, the nodes that one threshold or one set of levels restates.

    A cut that is one of the ``typed`` numbers, which a person chose, is not rounded.
    """
    found: dict[int, Condition] = {}
    read = _columns_read(encoder, slopes)
    for q in np.flatnonzero(read.sum(1) <= 1).tolist():
        at = int(read[q].argmax())
        column, own = encoder.columns[at], encoder.owners == at
        tables = [encoder.table_of(int(f)) for f in np.flatnonzero(slopes[q] * encoder.of_tables)]

        def log_odds(cells: Floats, q: int = q, at: int = at, own: Flags = own) -> Floats:
            return encoder.expand_column(at, cells) @ slopes[q, own] + biases[q]

        if isinstance(column, LevelColumn):
            found[q] = _level_set(at, column, log_odds)
        elif not (column.codes or column.calendar) and all(table.slots.knots for table in tables):
            knots = np.array(tables[0].slots.knots) if tables else column.knots
            # A table's knots lie close together, so its thresholds can be rounder.
            share = _RANGE_SLACK * (20 if tables else 1)
            if condition := _threshold(at, column, knots, log_odds, share, typed):
                found[q] = condition
    return found


def shared_tally(
    encoder: Encoder, slopes: Floats, biases: Floats, typed: Sequence[float] = ()
) -> Tally:
    """Read off the tables and cuts of nodes that add up the encoder's own tables."""
    tables, is_whole = [], np.ones(len(biases), dtype=bool)
    for feature in np.flatnonzero(slopes.any(0)).tolist():
        table, readers = encoder.table_of(feature), slopes[:, feature] != 0
        tables.append(PointsTable(table.at, table.slots, table.points * readers))
        is_whole &= ~readers | has_whole_points(table)
    steepness = np.maximum(slopes.max(1, initial=0), 1e-300)
    slack = np.minimum(_LOG_ODDS_SLACK / steepness, 0.5)
    cuts = -biases * slopes.any(1) / steepness
    rounded = list(map(partial(_unless_typed, typed), cuts, map(round_within, cuts, slack)))
    return tuple(tables), np.where(is_whole, np.floor(cuts) + 1, rounded)


def has_whole_points(table: PointsTable) -> bool:
    """Say whether every row gets a whole number, so that a cut can lie between two."""
    return len(table.slots.knots) < 2 and not (table.points % 1).any()


def _unless_typed(typed: Sequence[float], exact: float, rounded: float) -> float:
    return next((x for x in typed if math.isclose(x, exact, rel_tol=1e-10, abs_tol=1e-10)), rounded)


def own_tally(encoder: Encoder, slopes: Floats, biases: Floats) -> Tally:
    """Give each node tables of whole points, from 0 up, that restate its weights."""
    read = _columns_read(encoder, slopes)
    found = [
        (at, *table)
        for at in np.flatnonzero(read.any(0)).tolist()
        for table in _log_odds(encoder.columns[at], slopes[:, encoder.slices[at]])
    ]
    if not found:
        return (), np.zeros(len(biases))
    positions, slots, odds = map(list, zip(*found, strict=True))
    needed = -biases - sum(column.min(0) for column in odds)
    odds = [column - column.min(0) for column in odds]
    for column, own in zip(odds, slots, strict=True):
        column[-1] *= not own.knots
    widest = np.maximum(np.vstack(odds).max(0), 1e-9)
    # Each column's rounding, and the cut's, errs evenly within half a point.
    coarse_shift = widest / _SPANS[0] * np.sqrt((read.sum(1) + 1) / 12)
    scale = np.where(coarse_shift <= _LOG_ODDS_SLACK, *_SPANS) / widest
    cuts = np.round(needed * scale)

    has_numbers = read[:, [column.kind != "level" for column in encoder.columns]].any(1)
    for q in np.flatnonzero(read.any(1) & ~has_numbers):
        own = [column[:, q] for at, column in zip(positions, odds, strict=True) if read[q, at]]
        if exact := _exact_scale(own, needed[q]):
            scale[q], cuts[q] = exact
    points = [np.round(column * scale) for column in odds]
    most = sum(column.max(0) for column in points)
    return tuple(map(PointsTable, positions, slots, points)), np.clip(cuts, 0, most + 1)


def _log_odds(column: Column, slopes: Floats) -> list[tuple[Slots, Floats]]:
    """Split what a column's own features add into tables of (S, Q) log-odds."""
    slots, parts = _slots(column), []
    features = column.expand(_examples(slots))
    if isinstance(column, NumberColumn):
        for part, span in column.calendar_slices.items():
            groups = tuple((float(value),) for value in range(span.stop - span.start))
            odds = np.vstack([slopes[:, span].T, np.zeros(len(slopes))])
            parts.append((Slots(groups=groups, part=part, codes=column.codes), odds))
            features[:, span] = 0
    return [(slots, features @ slopes.T), *parts]


def _slots(column: Column) -> Slots:
    """Return the cases that a column's own features tell apart."""
    if isinstance(column, LevelColumn):
        return Slots(groups=tuple((cell,) for cell in (*range(len(column.shares)), math.nan)))
    knots = column.knots
    if not column.is_whole and len(knots) > 1:
        gaps = np.diff(knots, prepend=-np.inf, append=np.inf)
        slack = np.minimum(gaps[:-1], gaps[1:]) * _KNOT_SLACK
        knots = np.unique([round_cell(column, *k) for k in zip(knots, slack, strict=True)])
    groups = tuple((cell,) for cell in (*column.codes, math.nan))
    return Slots(tuple(knots.tolist()), groups, codes=column.codes)


def _examples(slots: Slots) -> Floats:
    """Return a cell for each slot. No cell of an amount falls in the last."""
    last = math.nan if slots.knots else UNSEEN
    return np.array([*slots.knots, *(group[0] for group in slots.groups), last])


def _columns_read(encoder: Encoder, slopes: Floats) -> Flags:
    """Flag the columns that each node reads, (Q, C)."""
    read = np.zeros((len(slopes), len(encoder.columns)), dtype=bool)
    nodes, features = np.nonzero(slopes)
    read[nodes, encoder.owners[features]] = True
    return read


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


def _level_set(
    at: int, column: LevelColumn, log_odds: Callable[[Floats], Floats]
) -> LevelSet | Fixed:
    cells = np.array([*range(len(column.levels)), np.nan, UNSEEN])
    *lefts, gap_left, unseen_left = (log_odds(cells) > 0).tolist()
    if len({*lefts, gap_left, unseen_left}) == 1:
        return Fixed(gap_left)
    return LevelSet(at, column, tuple(lefts), gap_left, unseen_left)


def _threshold(
    at: int,
    column: NumberColumn,
    knots: Floats,
    log_odds: Callable[[Floats], Floats],
    range_slack: float,
    typed: Sequence[float],
) -> Threshold | Fixed | None:
    """The log-odds are straight between the knots. None where one cut cannot restate them."""
    *odds, gap_odds = log_odds(np.append(knots, np.nan)).tolist()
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
        slack = min(run * range_slack, run * _LOG_ODDS_SLACK / abs(rise), room)
        cut = _unless_typed(typed, cut, round_cell(column, cut, slack))
    return Threshold(at, column, cut, low_left, gap_left)
