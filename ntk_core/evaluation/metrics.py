"""Scores of many resamples of the same rows at once.

A resample is a column of weights: how often it drew each row. Every score is then a few matrix
products, and two models that are scored with the same weights can be compared in pairs.

Shapes: N rows, B resamples, K classes.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import ndtri

from ntk_core._typing import Floats
from ntk_core.decisions.verdicts import LEVEL
from ntk_core.evaluation.predictions import Predictions

CONFIDENCE = 0.95
"""Of every interval on a score or a rate."""

_MOST_WEIGHTS = 5_000_000
_SMALLEST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Metric:
    """A kind of score. ``better`` is 1 where higher is better, -1 where lower is, else 0."""

    key: str
    name: str
    meaning: str
    better: int
    format: str = ".3f"

    @property
    def phrase(self) -> str:
        """The name as it stands inside a sentence."""
        return self.name if self.name.isupper() else self.name.lower()

    def show(self, value: float) -> str:
        if not np.isfinite(value):
            return "not defined"
        return amount(value) if self.format == "" else format(value, self.format)


METRICS = {
    metric.key: metric
    for metric in (
        Metric(
            "auc",
            "AUC",
            "How often a row of a class is ranked above a row outside it. 0.5 is chance, 1 is "
            "perfect, and the cut-off plays no part. With many classes, it is their mean.",
            1,
        ),
        Metric("accuracy", "Accuracy", "The share of rows that get the right class.", 1, ".1%"),
        Metric(
            "balanced_accuracy",
            "Balanced accuracy",
            "The share of each class that is recognised, averaged, so a rare class counts fully.",
            1,
            ".1%",
        ),
        Metric(
            "log_loss",
            "Log loss",
            "How far the probabilities are from what happened. Lower is better, and a confident "
            "mistake costs most.",
            -1,
        ),
        Metric(
            "cost",
            "Cost per row",
            "The mean cost of the errors, in the units of the two costs. Lower is better.",
            -1,
            "",
        ),
        Metric(
            "r2",
            "R²",
            "The share of the target's variance that is explained. 0 is no better than the mean, "
            "and 1 is perfect.",
            1,
        ),
        Metric(
            "rmse",
            "RMSE",
            "The root of the mean squared error, in the target's units. Large misses count most.",
            -1,
            "",
        ),
        Metric("mae", "Mean error", "The mean size of a miss, in the target's units.", -1, ""),
        Metric(
            "coverage",
            f"{LEVEL:.0%} interval coverage",
            f"The share of true values inside their interval. It should be near {LEVEL:.0%}.",
            0,
            ".1%",
        ),
    )
}


def amount(value: float) -> str:
    """Write a quantity in the user's units: three significant digits, or whole and grouped."""
    if value == 0:
        return "0"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:#.3g}".rstrip(".")


@lru_cache(maxsize=2)
def resample_weights(rows: int) -> Floats:
    """Return (N, 1 + B) weights: the rows as they are, then bootstrap resamples of them.

    They depend on nothing but ``rows``, so all models on the same rows meet the same resamples.
    """
    count = int(np.clip(_MOST_WEIGHTS // rows, 200, 1000))
    rng = np.random.default_rng(0)
    weights = np.ones((rows, 1 + count))
    for column in weights.T[1:]:
        column[:] = np.bincount(rng.integers(rows, size=rows), minlength=rows)
    weights.flags.writeable = False
    return weights


def measure(predictions: Predictions, weights: Floats) -> dict[str, Floats]:
    """Return each score that applies, (B,), for (N, B) weights. NaN where it is not defined."""
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = _of_classes if predictions.classes else _of_quantities
        return scores(predictions, weights)


def wilson(hits: ArrayLike, rows: ArrayLike) -> tuple[Floats, Floats]:
    """Return Wilson's interval for a share. Unlike the bootstrap's, it has width at 0 and 1."""
    hits, rows = np.asarray(hits, dtype=float), np.asarray(rows, dtype=float)
    z = ndtri((1 + CONFIDENCE) / 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        reach = z * np.sqrt(hits * (rows - hits) / rows + z**2 / 4)
        low, high = ((hits + z**2 / 2 + side * reach) / (rows + z**2) for side in (-1, 1))
        return np.clip(low, 0, hits / rows), np.clip(high, hits / rows, 1)


def row_costs(predictions: Predictions) -> Floats | None:
    """Return what each row's decision cost, (N,), where the cut-off came from costs."""
    cutoff = predictions.cutoff
    if cutoff is None or cutoff.costs is None:
        return None
    actual, flagged = predictions.truth == cutoff.positive, predictions.chosen == cutoff.positive
    return cutoff.costs[0] * (actual & ~flagged) + cutoff.costs[1] * (~actual & flagged) + 0.0


def _of_classes(predictions: Predictions, weights: Floats) -> dict[str, Floats]:
    truth, values, total = predictions.truth, predictions.values, weights.sum(0)
    right = (predictions.chosen == truth).astype(float)
    given = values[np.arange(len(truth)), truth].clip(_SMALLEST_PROBABILITY)
    present = np.flatnonzero(predictions.counts)
    areas = [_auc(values[:, k], truth == k, weights) for k in present[int(values.shape[1] == 2) :]]
    recalls = _sum_by(truth, right, weights) / _sum_by(truth, np.ones(len(truth)), weights)
    undefined = np.full(len(total), np.nan)
    scores = {
        "auc": _mean_of_defined(np.array(areas)) if len(present) > 1 else undefined,
        "accuracy": right @ weights / total,
        "balanced_accuracy": _mean_of_defined(recalls) if len(present) > 1 else undefined,
        "log_loss": -np.log(given) @ weights / total,
    }
    if (costs := row_costs(predictions)) is not None:
        scores["cost"] = costs @ weights / total
    return scores


def _of_quantities(predictions: Predictions, weights: Floats) -> dict[str, Floats]:
    truth, total = predictions.truth, weights.sum(0)
    misses, centred = truth - predictions.values, truth - truth.mean()
    squared, spread = misses**2 @ weights / total, centred**2 @ weights / total
    variance = spread - (centred @ weights / total) ** 2
    varies = (variance > 1e-12 * spread) & (np.ptp(truth) > 0)
    scores = {
        "r2": np.where(varies, 1 - squared / variance, np.nan),
        "rmse": np.sqrt(squared),
        "mae": np.abs(misses) @ weights / total,
    }
    if predictions.bounds is not None:
        low, high = predictions.bounds.T
        scores["coverage"] = ((low <= truth) & (truth <= high)) @ weights / total
    return scores


def _auc(scores: Floats, members: np.ndarray, weights: Floats) -> Floats:
    """Count the pairs of a member and an outsider that are in order, ties as one half."""
    steps = np.unique(scores[members])
    # Even slots hold the rows between two members' scores, odd slots those tied with one.
    slots = np.searchsorted(steps, scores, "left") + np.searchsorted(steps, scores, "right")
    outside = _sum_by(slots, ~members + 0.0, weights, 2 * len(steps) + 1)
    inside = _sum_by(slots // 2, members + 0.0, weights, len(steps) + 1)[:-1]
    beaten = outside.cumsum(0)[1::2] - outside[1::2] / 2
    return (inside * beaten).sum(0) / (inside.sum(0) * outside.sum(0))


def _sum_by(groups: np.ndarray, values: Floats, weights: Floats, count: int = 0) -> Floats:
    """Return the weighted sum of ``values`` within each group, (groups, B)."""
    shape = (count or groups.max() + 1, len(groups))
    rows = np.flatnonzero(values)
    return csr_array((values[rows], (groups[rows], rows)), shape=shape) @ weights


def _mean_of_defined(per_class: Floats) -> Floats:
    return np.nansum(per_class, axis=0) / np.isfinite(per_class).sum(0)
