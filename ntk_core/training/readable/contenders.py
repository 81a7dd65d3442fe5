"""Choose between the links that a target allows.

Shapes: N rows.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ntk_core._typing import Floats
from ntk_core.features.encoder import Encoder
from ntk_core.gp.families import LEAST_OF_COUNTS, Family, Poisson
from ntk_core.gp.inputs import Inputs
from ntk_core.gp.links import Link
from ntk_core.gp.model import ForestGP
from ntk_core.training.progress import Creep
from ntk_core.training.readable.fit import Fit
from ntk_core.training.readable.pooling import Pooled, log_bins
from ntk_core.training.readable.problem import Census, Problem
from ntk_core.training.readable.search import Search

_CLEARLY = 1.04
_LARGE, _MOST_SCATTER = 0.9, 2.5
_MOST_LEVERAGE = 0.9


def contenders(census: Census, links: Sequence[Link], creep: Creep) -> list[Search]:
    """Start the first link, and of any others the earliest, unless a later is clearly better.

    Targets that scatter as counts do need no other than Poisson's.
    """
    first = Search(Problem.of(census, links[0]), creep)
    is_poisson, noise = isinstance(links[0], Poisson), first.likelihood.noise
    if not links[1:] or (is_poisson and noise * np.exp(first.problem.centre) > LEAST_OF_COUNTS):
        return [first]
    others = [Search(Problem.of(census, link), creep) for link in links[1:]]
    others = others[:1] + list(filter(_scatters_as_assumed, others[1:]))
    errors = [_in_unit(own, own.likelihood.total(_squares, own.model)) for own in others]
    return [first, others[int(np.argmin(errors * _CLEARLY ** np.arange(len(errors))))]]


def left_out_error(search: Search, gp: ForestGP) -> float:
    """Return the error if each row were left out of the fit, by one Newton step away from it."""
    arguments = gp, search.problem.census.task.encoder, search.problem.unit
    return _in_unit(search, search.likelihood.total(_left_out_squares, search.model, *arguments))


def _scatters_as_assumed(search: Search) -> bool:
    """Where misses grow faster with the mean than the loss says, large rows' intervals fail."""
    pooled = search.likelihood.total(_scatter, search.model)
    rows, (mean, misses) = pooled.sums[0], pooled.means
    is_large = mean >= _quantile(mean, _LARGE, rows)
    of_large = _quantile(misses, 0.5, rows * is_large)
    return of_large <= _MOST_SCATTER * _quantile(misses, 0.5, rows)


def _quantile(values: Floats, share: float, weights: Floats) -> float:
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf"))


def _in_unit(search: Search, squares: float) -> float:
    """Return the mean of a sum of squared errors, in the target's unit."""
    likelihood, problem = search.likelihood, search.problem
    size = np.exp(problem.centre) if isinstance(likelihood.link, Family) else problem.unit
    return squares * size**2 / likelihood.count


def _squares(fit: Fit, move: Floats | float = 0.0) -> float:
    errors = (fit.target - fit.link.mean(fit.latent + move))[0].astype(np.float64)
    return float(np.square(errors) @ fit.count)


def _left_out_squares(fit: Fit, gp: ForestGP, encoder: Encoder, unit: float) -> float:
    variance = gp.variance(Inputs(fit.rows.batch.cells, encoder)).T / unit**2
    leverage = (variance * fit.curvature).clip(max=_MOST_LEVERAGE)
    return _squares(fit, -variance * fit.residual / (1 - leverage))


def _scatter(fit: Fit) -> Pooled:
    mean = fit.mean[0].astype(np.float64)
    misses = np.square(fit.target[0] - mean) / fit.link.variance(mean)
    return Pooled.of([log_bins(mean, 32), log_bins(misses, 16)], [np.ones(len(mean)), mean, misses])
