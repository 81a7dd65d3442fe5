"""Cut a term's line into bands, each with one number.

The line is fitted first, since its prior pools neighbouring amounts. Many narrow bands then copy
it, and `Coarsenings` joins them for as long as that costs little.

Shapes: S slots, R coefficients.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ntk_core._typing import Floats
from ntk_core.features.columns import NumberColumn
from ntk_core.features.points import Slots
from ntk_core.training.readable import constants
from ntk_core.training.readable.bases import round_quantiles
from ntk_core.training.readable.coarsening import definite
from ntk_core.training.readable.problem import Problem
from ntk_core.training.readable.table import Table
from ntk_core.training.readable.tally import Tally


def in_narrow_bands(term: Table, problem: Problem) -> Table:
    """Give each band the line's mean over its rows. The prior comes along."""
    column, line = problem.columns[term.at], term.slots
    if line.is_banded or not line.knots:
        return term
    assert isinstance(column, NumberColumn)
    slots, tally = _narrow_bands(term, column, problem), problem.tally(term)
    of_bins = line.read(term.root, tally.values).T * tally.count[:, None]
    sizes = slots.totals(tally.values, tally.count).clip(1e-30)
    means = slots.totals(tally.values, of_bins) / sizes[:, None]
    root = np.vstack([means[: len(slots.knots)], term.root[len(line.knots) :]])
    table = Table.of(term.at, slots, term.direction, root, term.coefficients)
    return replace(table, repeats=term.repeats)


def without_idle_edges(term: Table, points: Floats, tally: Tally) -> Table:
    """Join the neighbouring bands that print the same (S, 1) points."""
    if not term.slots.is_banded or term.is_stated:
        return term
    knots = np.array(term.slots.knots)
    differs = np.diff(points[: len(knots), 0], prepend=np.nan) != 0
    slots = replace(term.slots, knots=tuple(knots[differs].tolist()))
    return term.projected(slots, definite(tally.metric(term.slots, tally.count)))


def _narrow_bands(term: Table, column: NumberColumn, problem: Problem) -> Slots:
    """An edge may stand at a round quantile, or at a knot, since those mark the steps."""
    tally = problem.tally(term)
    amounts = tally.take(tally.is_amount)
    quantiles = round_quantiles(column, amounts.values, amounts.rows, constants.NARROW_BANDS)
    edges = np.setdiff1d([*quantiles, *term.slots.knots], column.codes)
    edges = edges[(amounts.values[0] < edges) & (edges <= amounts.values[-1])]
    # Of the edges that part the rows alike, the last is nearest to the rows above it.
    below = amounts.values.searchsorted(edges)
    edges = edges[np.diff(below, append=len(amounts.values) + 1) > 0]
    slots = replace(term.slots, knots=(float(amounts.values[0]), *edges.tolist()), is_banded=True)
    fewest = min(constants.LEAST_BAND_ROWS, int(amounts.rows.sum()) // 10)
    least = max(problem.support.least, fewest)
    thick = replace(problem.support, least=least).kept(term.at, slots)
    return replace(slots, knots=thick.knots or slots.knots[:1])
