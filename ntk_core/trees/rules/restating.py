"""Restate logistic nodes in the user's units, as simply as rounding allows.

Shapes: Q nodes, F features, C columns, S slots. ``slopes`` is (Q, F) and ``biases`` (Q,); a node
goes left where its log-odds are above zero.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from ntk_core._typing import Flags, Floats
from ntk_core.features.columns import UNSEEN, Column, LevelColumn, NumberColumn
from ntk_core.features.encoder import Encoder
from ntk_core.features.points import PointsTable, Slots
from ntk_core.features.printing import round_cell, round_within
from ntk_core.gp.table_tree import Gate
from ntk_core.trees.rules.conditions import Condition, Fixed, LevelSet, Threshold
from ntk_core.trees.rules.points import PointsRule, PrintedTable

Tally = tuple[tuple[PointsTable, ...], Floats]
"""Tables whose (S, Q) points have a column for each node, and the nodes' (Q,) cuts."""

# Rounding may shift a gate by about this many log-odds, so that only a row with a near even
# chance can change sides.
_LOG_ODDS_SLACK = 0.05
# A threshold, or a knot, moves by no more than this share of the way to the next knot.
_RANGE_SLACK = 1e-3
_KNOT_SLACK = 5e-4
# A table's knots lie close together, so its thresholds can be rounder.
_TABLE_SLACK = 0.02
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
        column, own = encoder.columns[at], slopes[q, encoder.slices[at]]

        def log_odds(
            cells: Floats, column: Column = column, own: Floats = own, q: int = q
        ) -> Floats:
            return column.expand(cells) @ own + biases[q]

        if isinstance(column, LevelColumn):
            found[q] = _level_set(at, column, log_odds)
        elif not (column.codes or column.calendar) and (
            condition := _threshold(at, column, column.knots, log_odds, _RANGE_SLACK, typed)
        ):
            found[q] = condition
    return found


def logistic_rule(gate: Gate, encoder: Encoder, typed: Sequence[float]) -> Condition | PointsRule:
    """Return a condition on one column where there is one, else a cut in the tables' sum."""
    (slope, bias), tables = gate.line, gate.tables

    def log_odds(cells: Floats) -> Floats:
        return gate.sums(np.broadcast_to(cells[:, None], (len(cells), len(encoder.columns))))

    if len({table.at for table in tables}) == 1:
        at, knots = tables[0].at, np.array(tables[0].slots.knots)
        column = encoder.columns[at]
        if isinstance(column, LevelColumn):
            return _level_set(at, column, log_odds)
        is_amount = not column.codes and all(table.slots.knots for table in tables)
        if is_amount and (found := _threshold(at, column, knots, log_odds, _TABLE_SLACK, typed)):
            return found
    exact = -bias / slope
    cut = _unless_typed(typed, exact, round_within(exact, min(_LOG_ODDS_SLACK / slope, 0.5)))
    if all(map(has_whole_points, tables)):
        cut = math.floor(exact) + 1.0
    return points_rule(encoder, tables, cut, is_shared=True)


def points_rule(
    encoder: Encoder, tables: Sequence[PointsTable], cut: float, *, is_shared: bool
) -> PointsRule | Fixed:
    fewest = sum(float(table.points.min()) for table in tables)
    if not fewest < cut <= sum(table.points.max() for table in tables):
        return Fixed(cut <= fewest)
    printed = (PrintedTable(encoder.columns[table.at], table) for table in tables)
    return PointsRule(tuple(printed), cut, is_shared)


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
    return np.append(slots.examples, last)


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
