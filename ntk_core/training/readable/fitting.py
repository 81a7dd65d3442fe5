"""From cells to a finished `readable` or `scorecard` model."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from ntk_core._typing import Floats
from ntk_core.gp.card_posterior import CardPosterior
from ntk_core.gp.inputs import Inputs
from ntk_core.gp.links import Identity
from ntk_core.gp.model import ForestGP
from ntk_core.training.progress import Listener, Stage
from ntk_core.training.readable.finishing import Finishing
from ntk_core.training.readable.presets import readable, scorecard
from ntk_core.training.readable.problem import Problem
from ntk_core.training.readable.search import Search
from ntk_core.training.readable.twins import twin_of
from ntk_core.training.task import FitResult, FitTask
from ntk_core.training.threads import one_thread

_DOUBT_ROWS = 2000
_MOST_UNPRINTED = 4.0


@one_thread()
def fit_readable(task: FitTask, listener: Listener | None) -> FitResult:
    problem, names = Problem.of(task), task.encoder.names
    search, leading = Search(problem, Stage(listener, "Finding the patterns")), []
    if task.settings.preset == "scorecard":
        scorecard(search)
    else:
        leading = readable(search, task.settings.size)
    search.report(1.0)

    finishing = Finishing(problem, search.likelihood, task.encoder, task.centre, task.unit)
    gp = finishing.parts(search.model, leading)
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
    return FitResult(gp, task.encoder, noise, tuple(names[at] for at in search.contradicted), twins)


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
    printed = np.average(variance.T, 1, curvature[:, rows])
    return np.clip(whole - printed, 0, _MOST_UNPRINTED) + search.pairs().pooled_variance()


def _sampled(cells: Floats) -> slice:
    return slice(None, None, 1 + len(cells) // _DOUBT_ROWS)


def noise_variance(gp: ForestGP, finishing: Finishing, latent: Floats, freedom: float) -> float:
    """Return the noise with which a normal 90% interval should hold 90% of new rows.

    No row is held out, so the errors of a fit with so many effective parameters are widened.
    """
    likelihood, cells = finishing.likelihood, finishing.problem.cells
    if not isinstance(likelihood.link, Identity):
        return 1.0
    errors, count = np.abs(likelihood.target - latent)[0].astype(np.float64), likelihood.count
    ninth = np.quantile(errors, 0.9, weights=count, method="inverted_cdf")
    # The floor serves a target that is nearly always one value.
    variance = max((ninth / ndtri(0.95)) ** 2, np.average(errors**2, weights=count) / 4)
    rows = float(count.sum())
    freedom = min(freedom + 1, 0.8 * rows)
    error = float(variance * (rows + freedom) / (rows - freedom) + 1e-8) * finishing.unit**2
    # That error already holds the doubt about the latent, which intervals add for each row.
    sample = _sampled(cells)
    doubts = gp.variance(Inputs(cells[sample], finishing.encoder))[:, 0]
    return max(error - float(np.average(doubts, weights=count[sample])), error / 4)
