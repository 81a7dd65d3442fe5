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
from ntk_core.training.readable.problem import Problem
from ntk_core.training.readable.table import Table


def in_narrow_bands(term: Table, problem: Problem) -> Table:
    """Give each band the line's mean over its rows. The prior comes along."""
    column, line = problem.columns[term.at], term.slots
    if line.is_banded or not line.knots:
        return term
    assert isinstance(column, NumberColumn)
    slots, count = _narrow_bands(term, column, problem), problem.likelihood.count
    of_rows = line.read(term.root, term.cells).T * count[:, None]
    means = slots.totals(term.cells, of_rows) / slots.totals(term.cells, count).clip(1e-30)[:, None]
    root = np.vstack([means[: len(slots.knots)], term.root[len(line.knots) :]])
    table = Table.of(term.at, term.cells, slots, term.direction, root, term.coefficients)
    return replace(table, repeats=term.repeats)


def without_idle_edges(term: Table, points: Floats, count: Floats) -> Table:
    """Join the neighbouring bands that print the same (S, 1) points."""
    if not term.slots.is_banded or term.is_stated:
        return term
    knots = np.array(term.slots.knots)
    differs = np.diff(points[: len(knots), 0], prepend=np.nan) != 0
    slots = replace(term.slots, knots=tuple(knots[differs].tolist()))
    return term.projected(slots, term.metric(count))


def _narrow_bands(term: Table, column: NumberColumn, problem: Problem) -> Slots:
    """An edge may stand at a round quantile, or at a knot, since those mark the steps."""
    amounts = np.sort(term.cells[np.isfinite(term.cells) & ~column.is_code(term.cells)])
    quantiles = round_quantiles(column, amounts, constants.NARROW_BANDS)
    edges = np.setdiff1d([*quantiles, *term.slots.knots], column.codes)
    edges = edges[(amounts[0] < edges) & (edges <= amounts[-1])]
    # Of the edges that part the rows alike, the last is nearest to the rows above it.
    below = amounts.searchsorted(edges)
    edges = edges[np.diff(below, append=len(amounts) + 1) > 0]
    slots = replace(term.slots, knots=(float(amounts[0]), *edges.tolist()), is_banded=True)
    least = max(problem.support.least, min(constants.LEAST_BAND_ROWS, len(amounts) // 10))
    thick = replace(problem.support, least=least).kept(term.at, slots)
    return replace(slots, knots=thick.knots or slots.knots[:1])
