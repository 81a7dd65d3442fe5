"""Predictions that are written down by hand or drawn from a known truth."""

import numpy as np
from scipy.special import expit, logit
from scipy.stats import norm

from ntk_core.evaluation.predictions import Predictions
from ntk_core.metrics.scores import LEVEL
from ntk_core.metrics.weights import Weights


def of_classes(truth, probabilities, cutoff=None, doubt=0.5, weights=None):
    """Probabilities are (N, K), or (N,) of the second of two classes. ``doubt`` is in log-odds."""
    values = np.asarray(probabilities, dtype=float)
    values = np.column_stack([1 - values, values]) if values.ndim == 1 else values
    bounds = expit(logit(values)[..., None] + np.array([-doubt, doubt]))
    chosen = values.argmax(1) if cutoff is None else (values[:, 1] >= cutoff.threshold) + 0
    classes = tuple("abcdef"[: values.shape[1]])
    rows = np.arange(len(values))
    return Predictions(
        "y",
        rows,
        np.asarray(truth) + 0,
        weights or Weights.equal(len(rows)),
        values,
        bounds,
        classes,
        chosen,
        cutoff,
        1,
        "held-out",
        np.ones(len(rows)),
    )


def of_quantities(truth, values, deviation=1.0, weights=None):
    values = np.asarray(values, dtype=float)
    bounds = np.column_stack(norm.interval(LEVEL, values, deviation))
    rows = np.arange(len(values))
    truth = np.asarray(truth, dtype=float)
    return Predictions(
        "y",
        rows,
        truth,
        weights or Weights.equal(len(rows)),
        values,
        bounds,
        (),
        rows[:0],
        None,
        0,
        "held-out",
        np.ones(len(rows)),
    )


def calibrated(rows, seed=0):
    """Return outcomes, and the probabilities that they were drawn with."""
    rng = np.random.default_rng(seed)
    chances = expit(rng.normal(-0.5, 1.5, rows))
    return rng.random(rows) < chances, chances
