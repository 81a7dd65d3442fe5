"""Find the column that makes another seem to go against its direction.

Shapes: N rows, V bins.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.features.columns import Column, NumberColumn
from ntk_core.training.readable.fit import Fit
from ntk_core.training.readable.grid import Grid
from ntk_core.training.readable.problem import Problem
from ntk_core.training.readable.tally import Tally

_LEAST_CORRELATION = 0.8


def twin_of(problem: Problem, at: int) -> int | None:
    """Return the column that ranks the rows most like column ``at``, if it is a near twin.

    There is none unless the target follows the direction along column ``at`` taken alone.
    """
    tallies = [problem.census.tallies[other, None] for other in range(len(problem.columns))]
    grids, ranks = [own.grid for own in tallies], list(map(_ranks, problem.columns, tallies))
    likelihood = problem.likelihood
    trend, *others = map(
        _correlation, likelihood.total(_moments, likelihood.null, grids, ranks, at)
    )
    strengths = np.abs(others)
    strengths[at] = 0
    if problem.directions[at].sign * trend <= 0 or strengths.max() < _LEAST_CORRELATION:
        return None
    return int(strengths.argmax())


def _ranks(column: Column, tally: Tally) -> Floats:
    """Return each bin's rank, (V,), with NaN for those that have no place in the column's order."""
    cells = tally.values
    if isinstance(column, NumberColumn):
        cells = column.amounts(cells)
    elif column.order:
        places = {float(i): column.order.index(level) for i, level in enumerate(column.levels)}
        cells = pd.Series(cells).map(places).to_numpy()
    order = np.argsort(cells)[: np.count_nonzero(~np.isnan(cells))]
    ranks, rows = np.full(len(tally.grid), np.nan), tally.rows[order]
    ranks[tally.bins[order]] = rows.cumsum() - rows / 2
    return ranks


def _moments(fit: Fit, grids: Sequence[Grid], ranks: Sequence[Floats], at: int) -> list[Floats]:
    """Return the (3, 3) moments of 1, one column's ranks, and the target or any column's ranks."""
    of_rows = [own[grid.bins(fit.rows)] for grid, own in zip(grids, ranks, strict=True)]
    count, found = fit.count, []
    for other in (fit.target[0], *of_rows):
        known = ~np.isnan(of_rows[at] + other)
        values = np.stack([np.ones(len(other)), of_rows[at], other])[:, known]
        found.append((values * count[known]) @ values.T)
    return found


def _correlation(moments: Floats) -> float:
    covariance = moments[1:, 1:] * moments[0, 0] - np.outer(moments[0, 1:], moments[0, 1:])
    spread = covariance[0, 0] * covariance[1, 1]
    is_varied = np.all(covariance.diagonal() > 1e-12 * moments[0, 0] * moments.diagonal()[1:])
    return float(covariance[0, 1] / np.sqrt(spread)) if is_varied else 0.0
