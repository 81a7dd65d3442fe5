"""Weigh the rows against the priors, and leave the classes' weights to the intercept.

Sampling by class moves only the intercept. Left in the fit, the weights that undo it would make
the light class's rows seem like far less evidence than they are.

Shapes: K latents, G classes.
"""

from __future__ import annotations

import numpy as np

from ntk_core._typing import Floats
from ntk_core.training.readable.candidate import Candidate
from ntk_core.training.readable.fit import Fit
from ntk_core.training.readable.likelihood import Likelihood
from ntk_core.training.task import Batch, TrainingRows

_STEPS = 200
_TOLERANCE = 1e-5


def weighting(task: TrainingRows) -> tuple[float, Floats | None]:
    """Return the rows that a unit of weight stands for, and any (G,) mean weights by class."""
    rows, totals, squares = task.batches.total(Batch.weights_by_class)
    if task.cases is not None:
        return task.cases / totals.sum(), None
    means = totals / rows.clip(1)
    if np.ptp(means[rows > 0]) <= 1e-12 * means.max():
        # Kish's effective sample size sets the weight of the rows against the priors.
        return totals.sum() / squares.sum(), None
    return rows.sum() / np.sum(squares[rows > 0] / means[rows > 0] ** 2), means


def shift_for(likelihood: Likelihood, model: Candidate) -> Floats:
    """Return the (K,) shift with which the latents give each class its weighted share."""
    link, shift = likelihood.link, np.zeros(likelihood.latents)
    for _ in range(_STEPS if likelihood.loss.class_weights is not None else 0):
        weight, target, mean = likelihood.total(_weighted, model, shift)
        step = link.latent_of(target / weight) - link.latent_of(mean / weight)
        shift = shift + step
        if np.abs(step).max() < _TOLERANCE:
            break
    return shift


def _weighted(fit: Fit, shift: Floats) -> tuple[float, Floats, Floats]:
    weights = fit.rows.batch.weights
    return weights.sum(), fit.target @ weights, fit.link.mean(fit.latent + shift[:, None]) @ weights
