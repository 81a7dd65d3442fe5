"""Take the classes' weights out of a fit, and put them back into its intercept.

Sampling by class moves only the intercept. Left in the fit, the weights that undo it would make
the light class's rows seem like far less evidence than they are.

Shapes: N rows, K latents.
"""

from __future__ import annotations

import numpy as np

from ntk_core._typing import Floats
from ntk_core.training.readable.glm import Likelihood
from ntk_core.training.task import Sample

_STEPS = 200
_TOLERANCE = 1e-5


def class_weights(task: Sample) -> Floats | None:
    """Return the mean weight of each row's class, (N,). None where no class is weighted."""
    if not task.classifies or task.cases is not None or not np.ptp(task.weights):
        return None
    classes = task.classes
    return (np.bincount(classes, task.weights) / np.bincount(classes).clip(1))[classes]


def shift_for(likelihood: Likelihood, latent: Floats, of_classes: Floats) -> Floats:
    """Return the (K, 1) shift with which (K, N) latents give each class its weighted share."""
    link, weights = likelihood.link, likelihood.count * of_classes
    wanted = link.latent_of(np.average(likelihood.target, 1, weights))
    shift = np.zeros((len(latent), 1))
    for _ in range(_STEPS):
        step = wanted - link.latent_of(np.average(link.mean(latent + shift), 1, weights))
        shift += step[:, None]
        if np.abs(step).max() < _TOLERANCE:
            break
    return shift
