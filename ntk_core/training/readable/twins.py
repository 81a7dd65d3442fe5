"""Find the column that makes another seem to go against its direction.

It only words a caution, so the sample of a long table serves.

Shapes: N rows.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.features.columns import Column, NumberColumn
from ntk_core.training.readable.fit import Fit
from ntk_core.training.readable.likelihood import of_fit
from ntk_core.training.readable.problem import Problem

_LEAST_CORRELATION = 0.8


def twin_of(problem: Problem, at: int) -> int | None:
    """Return the column that ranks the rows most like column ``at``, if it is a near twin.

    There is none unless the target follows the direction along column ``at`` taken alone.
    """
    likelihood, arguments = problem.likelihood, [problem.columns, at, problem.directions[at].sign]
    return problem.census.sample.one(
        partial(of_fit, _twin, likelihood.loss, likelihood.null, arguments)
    )


def _twin(fit: Fit, columns: Sequence[Column], at: int, sign: int) -> int | None:
    own, count = _ranks(columns[at], fit.rows.column(at)), fit.count
    if sign * _correlation(own, fit.target[0], count) <= 0:
        return None
    strengths = [
        0 if other == at else abs(_correlation(own, _ranks(column, fit.rows.column(other)), count))
        for other, column in enumerate(columns)
    ]
    return int(np.argmax(strengths)) if max(strengths) >= _LEAST_CORRELATION else None


def _ranks(column: Column, cells: Floats) -> Floats:
    """Return (N,) ranks, with NaN for the cells that have no place in the column's order."""
    if isinstance(column, NumberColumn):
        cells = column.amounts(cells)
    elif column.order:
        places = {float(i): column.order.index(level) for i, level in enumerate(column.levels)}
        cells = pd.Series(cells).map(places).to_numpy()
    return pd.Series(cells).rank().to_numpy()


def _correlation(first: Floats, second: Floats, weights: Floats) -> float:
    known = ~np.isnan(first + second)
    if not known.any():
        return 0.0
    covariance = np.cov(first[known], second[known], aweights=weights[known], bias=True)
    spread = np.sqrt(covariance[0, 0] * covariance[1, 1])
    return float(covariance[0, 1] / spread) if spread else 0.0
