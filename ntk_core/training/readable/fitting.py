"""From cells to a finished `readable` or `scorecard` model."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.features.encoder import Encoder
from ntk_core.gp.card_posterior import CardPosterior
from ntk_core.gp.families import LEAST_OF_COUNTS, Family, Poisson
from ntk_core.gp.inputs import Inputs
from ntk_core.gp.model import ForestGP
from ntk_core.gp.points_scale import PointsScale
from ntk_core.training.progress import Listener, Stage
from ntk_core.training.readable.finishing import Finishing
from ntk_core.training.readable.presets import banded_scorecard, readable, scorecard
from ntk_core.training.readable.problem import Problem
from ntk_core.training.readable.search import Search
from ntk_core.training.readable.twins import twin_of
from ntk_core.training.task import FitResult, FitTask
from ntk_core.training.threads import one_thread

_CLEARLY = 1.04
_LARGE, _MOST_SCATTER = 0.9, 2.5
_MOST_LEVERAGE = 0.9
_DOUBT_ROWS = 2000
_MOST_UNPRINTED = 4.0


@one_thread()
def fit_readable(task: FitTask, listener: Listener | None) -> FitResult:
    stage = Stage(listener, "Finding the patterns")
    searches = _contenders(task, stage)
    cards = {search: _card(search, task) for search in searches}
    search = searches[0]
    if searches[1:]:
        search = min(searches, key=lambda own: _left_out_error(own, cards[own], task.encoder))
    search.report(1.0)

    problem, names, gp = search.problem, task.encoder.names, cards[search]
    if gp.scale is not None and search.model.terms and not gp.terms:
        raise InputError(
            "On this scale every entry rounds to 0 points. Give more points to double the odds, "
            "such as 20."
        )
    finishing = Finishing(problem, search.likelihood, task.encoder)
    if task.classifies and gp.tables:
        assert isinstance(gp.posterior, CardPosterior)
        unprinted = _unprinted_variance(gp, search, finishing)
        gp = replace(gp, posterior=replace(gp.posterior, unprinted_variance=unprinted))
    noise = noise_variance(gp, finishing, search.model.latent, search.freedom)
    twins = {
        names[at]: names[twin]
        for at in search.contradicted
        if (twin := twin_of(problem, at)) is not None
    }
    contradicted = tuple(names[at] for at in search.contradicted)
    family = link if isinstance(link := search.likelihood.link, Family) else None
    return FitResult(gp, task.encoder, noise, len(problem.cells), contradicted, twins, family)


def _card(search: Search, task: FitTask) -> ForestGP:
    leading = []
    if isinstance(search.likelihood.link, PointsScale):
        banded_scorecard(search)
    elif task.settings.preset == "scorecard":
        scorecard(search)
    else:
        leading = readable(search, task.settings.size)
    return Finishing(search.problem, search.likelihood, task.encoder).parts(search.model, leading)


def _contenders(task: FitTask, stage: Stage) -> list[Search]:
    """Start the first link, and of any others the earliest, unless a later is clearly better.

    Targets that scatter as counts do need no other than Poisson's.
    """
    first = Search(Problem.of(task, task.links[0], task.shaping), stage)
    is_poisson, noise = isinstance(task.links[0], Poisson), first.likelihood.noise
    if not task.links[1:] or (
        is_poisson and noise * np.exp(first.problem.centre) > LEAST_OF_COUNTS
    ):
        return [first]
    others = [Search(Problem.of(task, link, task.shaping), stage) for link in task.links[1:]]
    others = others[:1] + list(filter(_scatters_as_assumed, others[1:]))
    errors = [_error(own, own.model.latent) * _CLEARLY**place for place, own in enumerate(others)]
    return [first, others[int(np.argmin(errors))]]


def _scatters_as_assumed(search: Search) -> bool:
    """Where misses grow faster with the mean than the loss says, large rows' intervals fail."""
    likelihood = search.likelihood
    assert isinstance(likelihood.link, Family)
    mean = likelihood.link.mean(search.model.latent)[0].astype(np.float64)
    misses = np.square(likelihood.target[0] - mean) / likelihood.link.variance(mean)
    is_large = mean >= np.quantile(mean, _LARGE)
    return bool(np.median(misses[is_large]) <= _MOST_SCATTER * np.median(misses))


def _left_out_error(search: Search, gp: ForestGP, encoder: Encoder) -> float:
    """Return the error if each row were left out of the fit, by one Newton step away from it."""
    likelihood, latent, problem = search.likelihood, search.model.latent, search.problem
    mean = likelihood.link.mean(latent)
    variance = gp.variance(Inputs(problem.cells, encoder)).T / problem.unit**2
    leverage = (variance * likelihood.curvature(mean)).clip(max=_MOST_LEVERAGE)
    return _error(search, latent - variance * likelihood.residual(mean) / (1 - leverage))


def _error(search: Search, latent: Floats) -> float:
    """Return the mean squared error, in the target's unit."""
    likelihood, problem = search.likelihood, search.problem
    size = np.exp(problem.centre) if isinstance(likelihood.link, Family) else problem.unit
    errors = (likelihood.target - likelihood.link.mean(latent))[0].astype(np.float64) * size
    return float(np.average(np.square(errors), weights=likelihood.count))


def _optimism(count: Floats, freedom: float) -> float:
    """Return a new row's squared error over a training row's, given the effective parameters."""
    rows = float(count.sum())
    freedom = min(freedom + 1, 0.8 * rows)
    return (rows + freedom) / (rows - freedom)


def _unprinted_variance(gp: ForestGP, search: Search, finishing: Finishing) -> Floats:
    """Return the posterior variance, (K,), of the parts of the GP that the card leaves out.

    Those are the knots and terms that did not earn their place, and the pairs without a tree.
    A number's intervals need none, since its noise holds them.
    """
    likelihood, rows = search.likelihood, _sampled(search.problem.cells)
    curvature = likelihood.curvature(likelihood.link.mean(search.model.latent)) + 1e-30
    # Averaged by curvature, a posterior's variance is its effective parameters over the curvature.
    whole = (search.freedom / search.latents + 1) / curvature.sum(1)
    variance = gp.variance(Inputs(search.problem.cells[rows], finishing.encoder))
    printed = np.average(variance.T, 1, curvature[:, rows]) / finishing.unit**2
    left_out = np.clip(whole - printed, 0, _MOST_UNPRINTED) + search.pairs().pooled_variance()
    return left_out * finishing.unit**2


def _sampled(cells: Floats) -> slice:
    return slice(None, None, 1 + len(cells) // _DOUBT_ROWS)


def noise_variance(gp: ForestGP, finishing: Finishing, latent: Floats, freedom: float) -> float:
    """Return the noise with which a normal 90% interval should hold 90% of new rows.

    No row is held out, so the errors of a fit with so many effective parameters are widened.
    """
    likelihood, cells = finishing.likelihood, finishing.problem.cells
    if not likelihood.link.has_noise:
        return 1.0
    if isinstance(likelihood.link, Family):
        return _dispersion(gp, finishing, likelihood.link, freedom)
    errors, count = np.abs(likelihood.target - latent)[0].astype(np.float64), likelihood.count
    ninth = np.quantile(errors, 0.9, weights=count, method="inverted_cdf")
    # The floor serves a target that is nearly always one value.
    variance = max((ninth / ndtri(0.95)) ** 2, np.average(errors**2, weights=count) / 4)
    error = float(variance * _optimism(count, freedom) + 1e-8) * finishing.unit**2
    # That error already holds the doubt about the latent, which intervals add for each row.
    sample = _sampled(cells)
    doubts = gp.variance(Inputs(cells[sample], finishing.encoder))[:, 0]
    return max(error - float(np.average(doubts, weights=count[sample])), error / 4)


def _dispersion(gp: ForestGP, finishing: Finishing, family: Family, freedom: float) -> float:
    """Likewise, in the target's own unit. Intervals add the other half of the optimism as doubt."""
    problem, count = finishing.problem, finishing.likelihood.count.astype(np.float64)
    rates = problem.likelihood.target[0].astype(np.float64) * np.exp(problem.centre)
    mean = np.exp(gp.mean(Inputs(problem.cells, finishing.encoder))[:, 0])
    found = family.dispersion(rates, mean, finishing.encoder.exposures(problem.cells), count)
    return max(found * _optimism(count, freedom) ** 0.5, 1e-12 * mean.mean() ** (2 - family.power))
