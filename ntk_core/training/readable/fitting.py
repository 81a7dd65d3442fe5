"""From cells to a finished `readable` or `scorecard` model.

Shapes: N rows, C columns, K latents.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from ntk_core._typing import Floats, Positions
from ntk_core.features.encoder import Encoder
from ntk_core.gp.flattened import FlattenedGP
from ntk_core.gp.grid import prior_root
from ntk_core.gp.inputs import Inputs
from ntk_core.training.dense.laplace import attach_uncertainty
from ntk_core.training.progress import Listener, Stage
from ntk_core.training.readable.finishing import as_fitted
from ntk_core.training.readable.glm import Likelihood, Link, single
from ntk_core.training.readable.presets import readable, scorecard
from ntk_core.training.readable.search import Search
from ntk_core.training.readable.terms import Problem
from ntk_core.training.readable.twins import twin_of
from ntk_core.training.task import FitResult, FitTask
from ntk_core.training.threads import one_thread

# Training takes a sample past this many rows, or fewer where each needs many numbers.
MOST_ROWS = 50_000
_MOST_NUMBERS = 2_000_000
_LAPLACE_ROWS = 8000
# The doubt about a latent is this many times what its effective parameters alone would give.
# The rest stands for what the choice of columns, knots and nodes misses.
_DOUBT = 1.3


@one_thread()
def fit_readable(task: FitTask, listener: Listener | None) -> FitResult:
    rows, count = _sample(task)
    link: Link = "identity"
    if task.classifies:
        link = "logit" if task.target.shape[1] == 1 else "softmax"
    likelihood = Likelihood(link, single(np.ascontiguousarray(task.target[rows].T)), single(count))
    cells = np.asfortranarray(task.cells[rows])
    problem = Problem(task.encoder.columns, cells, likelihood, task.directions)
    search = Search(problem, Stage(listener, "Finding the patterns"))
    if task.settings.preset == "scorecard":
        scorecard(search)
    else:
        readable(search, task.settings.size)
    search.report(1.0)

    # A step of the terms' points is a small part of the noise, or a hundredth of a log-odds.
    noise = task.unit * math.sqrt(search.likelihood.noise)
    decimals = -math.floor(math.log10(0.05 * noise))
    encoder = task.encoder
    gp = as_fitted(search.model, task.encoder, task.centre, task.unit, decimals)
    gp, noise_variance = _with_uncertainty(gp, encoder, search, task)
    contradicted = tuple(encoder.names[at] for at in search.contradicted)
    twins = {
        encoder.names[at]: encoder.names[twin]
        for at in search.contradicted
        if (twin := twin_of(problem, at)) is not None
    }
    return FitResult(gp, encoder, noise_variance, contradicted, twins)


def _sample(task: FitTask) -> tuple[Positions, Floats]:
    """Return the rows to train on, and how many each stands for. No seed moves them."""
    size, weights = len(task.cells), task.weights / task.weights.max()
    width = task.cells.shape[1] + task.target.shape[1]
    most = int(np.clip(_MOST_NUMBERS // width, 8000, MOST_ROWS))
    rows, chances = np.arange(size), np.ones(size)
    if size > most:
        classes = np.zeros(size, np.intp)
        if task.classifies:
            classes = (task.target @ np.arange(1, task.target.shape[1] + 1)).astype(np.intp)
        # Rare classes keep all their rows, and the common ones share what is left.
        counts, cap = np.bincount(classes), float(most)
        while np.minimum(counts, cap).sum() > most:
            cap *= 0.97
        chances = np.minimum(cap / counts[classes], 1)
        rows = np.flatnonzero(np.random.default_rng(0).random(size) < chances)
    weights = weights[rows]
    if task.cases is None:
        # Kish's effective sample size sets the weight of the rows against the priors.
        weights = weights * weights.sum() / np.square(weights).sum()
    else:
        weights = weights * task.cases * task.weights.max() / task.weights.sum()
    return rows, np.maximum(weights, 1e-12) * chances.max() / chances[rows]


def _with_uncertainty(
    gp: FlattenedGP, encoder: Encoder, search: Search, task: FitTask
) -> tuple[FlattenedGP, float]:
    """Return the model with its `Uncertainty`, and the noise variance in the target's units."""
    model, given = search.model, search.problem.likelihood
    total, error, doubt = float(given.count.sum()), 1.0, search.doubt()
    if given.link == "identity":
        error = _error(given, model.latent, doubt + 1) * task.unit**2
    curvature = given.curvature(given.mean(model.latent)).astype(np.float64) / error
    rows = slice(None, None, 1 + int(model.rows * len(curvature) ** 0.5) // _LAPLACE_ROWS)
    inputs = Inputs(search.problem.cells[rows], encoder)
    x, share = gp.widened(inputs).features, given.count[rows].astype(np.float64)
    precision = curvature[:, rows].T * total / share.sum()
    read = gp.used_columns(encoder)[encoder.owners]
    root = prior_root(task.settings.base_kernel)
    flat = attach_uncertainty(
        gp.flat, x, share / share.sum(), precision, root, np.zeros(len(curvature))
    )
    gp = FlattenedGP.of(flat, [table for _, table in gp.listed], gp.term_positions)
    slopes = read[:, None] / (inputs.features.T**2 @ precision + 0.15**-2)
    gp = replace(gp, posterior=replace(gp.posterior, slope_variance=slopes))

    # On average over the curvature, a Laplace posterior's variance is freedom over curvature.
    wanted = _DOUBT * (doubt / len(curvature) + 1) / (curvature.sum(1) + 1e-9)
    held = np.average(gp.variance(inputs), 0, precision + 1e-300)
    misfit = np.clip(wanted - held, 0, 4 * task.unit**2) * bool(read.any())
    gp = replace(gp, posterior=replace(gp.posterior, misfit_variance=misfit))
    if given.link != "identity":
        return gp, 1.0
    # The error on new rows already holds the doubt about the latent, so that is taken out.
    return gp, max(error - float((held + misfit)[0]), error / 4)


def _error(likelihood: Likelihood, latent: Floats, freedom: float) -> float:
    """Return the variance whose normal 90% interval should hold 90% of new rows."""
    residuals, count = np.abs(likelihood.target - latent)[0].astype(np.float64), likelihood.count
    ninth = np.quantile(residuals, 0.9, weights=count, method="inverted_cdf")
    # The floor serves a target that is nearly always one value.
    variance = max((ninth / ndtri(0.95)) ** 2, np.average(residuals**2, weights=count) / 4)
    rows = float(count.sum())
    freedom = min(freedom, 0.8 * rows)
    return float(variance * (rows + freedom) / (rows - freedom)) + 1e-8
