"""Scores of many resamples of the same rows at once.

A resample is a column of weights: how often it drew each row. Every score is then a few matrix
products, and two models that are scored with the same weights can be compared in pairs.

Shapes: N rows, B resamples, K classes.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from ntk_core._typing import Flags, Floats, Positions
from ntk_core.wording import brief_number

LEVEL = 0.9
"""The interval behind a verdict, and behind the coverage of a regression."""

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
        return self.name if self.name.isupper() or self.key == "gini" else self.name.lower()

    def show(self, value: float) -> str:
        if not np.isfinite(value):
            return "not defined"
        return brief_number(value) if self.format == "" else format(value, self.format)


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
        Metric(
            "ks",
            "KS",
            "The widest gap, at any cut-off, between the shares of the two classes that it would "
            "flag (Kolmogorov–Smirnov). 0 is no gap, and 1 is perfect.",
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
            "deviance_explained",
            "Deviance explained",
            "The share of the deviance of one rate for all that the model removes. It "
            "is only a few percent where outcomes are mostly chance, as rare claims are.",
            1,
            "z.2%",
        ),
        Metric(
            "gini",
            "Gini",
            "How well the predicted rates part the low outcomes from the high. 0 is not at all.",
            1,
        ),
        Metric(
            "actual_over_expected",
            "Actual over expected",
            "The true total over the predicted total. It should be near 1.",
            0,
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

_GINI_OF_CLASSES = replace(
    METRICS["gini"], meaning="Twice the AUC, less 1. 0 is chance, and 1 ranks the rows perfectly."
)

BESIDE_AUC = ("gini", "ks")
"""Of two classes, the scores that stand beside AUC in tables, but are no headlines."""


def metric_of(key: str, of_classes: bool) -> Metric:
    """Gini means one thing for classes, and another for rates."""
    return _GINI_OF_CLASSES if of_classes and key == "gini" else METRICS[key]


def class_scores(
    truth: Positions, probabilities: Floats, chosen: Positions, weights: Floats
) -> dict[str, Floats]:
    """Score (N, K) probabilities and the (N,) classes chosen. Each is (B,), NaN if not defined."""
    total, right = weights.sum(0), (chosen == truth).astype(float)
    present = np.unique(truth)
    areas = recalls = np.full((1, len(total)), np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        if len(present) > 1:
            recalls = sum_by(truth, right, weights) / sum_by(truth, np.ones(len(truth)), weights)
        if probabilities.shape[1] == 2:
            ranking = ranking_scores(truth == 1, probabilities[:, 1], weights)
        else:
            if len(present) > 1:
                areas = np.array([_auc(probabilities[:, k], truth == k, weights) for k in present])
            ranking = {"auc": mean_of_defined(areas)}
        return {
            **ranking,
            "accuracy": right @ weights / total,
            "balanced_accuracy": mean_of_defined(recalls),
            "log_loss": log_losses(truth, probabilities) @ weights / total,
        }


def ranking_scores(members: Flags, scores: Floats, weights: Floats) -> dict[str, Floats]:
    """Say how well (N,) scores put the members on top. Each is (B,), NaN if not defined."""
    if members.all() or not members.any():
        return dict.fromkeys(("auc", *BESIDE_AUC), np.full(weights.shape[1], np.nan))
    inside, outside = _steps(scores, members, weights)
    with np.errstate(divide="ignore", invalid="ignore"):
        area = _area(inside, outside)
        reached, passed = inside.cumsum(0) / inside.sum(0), outside.cumsum(0) / outside.sum(0)
        # The gap is widest at a member's score, or just under one.
        at = reached - passed[1::2]
        under = passed[:-1:2] - (reached - inside / inside.sum(0))
    return {"auc": area, "gini": 2 * area - 1, "ks": np.maximum(at, under).max(0)}


def value_scores(
    truth: Floats, values: Floats, weights: Floats, bounds: Floats | None = None
) -> dict[str, Floats]:
    """Score (N,) predicted values and any (N, 2) intervals. Each is (B,), NaN if not defined."""
    total, misses, centred = weights.sum(0), truth - values, truth - truth.mean()
    squared, spread = misses**2 @ weights / total, centred**2 @ weights / total
    variance = spread - (centred @ weights / total) ** 2
    varies = (variance > 1e-12 * spread) & (np.ptp(truth) > 0)
    scores = {
        "r2": 1 - squared / np.where(varies, variance, np.nan),
        "rmse": np.sqrt(squared),
        "mae": np.abs(misses) @ weights / total,
    }
    if bounds is not None:
        scores["coverage"] = ((bounds[:, 0] <= truth) & (truth <= bounds[:, 1])) @ weights / total
    return scores


def auc(members: Flags, scores: Floats, weights: Floats | None = None) -> float:
    """Return how often a member is ranked above an outsider. NaN without rows of both."""
    if members.all() or not members.any():
        return np.nan
    return float(_auc(scores, members, _one_column(weights, len(scores)))[0])


def r2(truth: Floats, values: Floats, weights: Floats | None = None) -> float:
    """Return the share of the variance that is explained. NaN where there is none."""
    return float(value_scores(truth, values, _one_column(weights, len(truth)))["r2"][0])


def log_losses(truth: Positions, probabilities: Floats) -> Floats:
    """Return each row's log loss, (N,). A truth of -1 is a class that was given no chance."""
    given = np.where(truth < 0, 0, probabilities[np.arange(len(truth)), truth])
    return -np.log(given.clip(_SMALLEST_PROBABILITY))


def calibration_error(truth: np.ndarray, probabilities: Floats, bins: int = 10) -> float:
    """Return the expected calibration error of the likeliest class, in equal-width bins.

    Args:
        truth: (N,) each row's true class, as a column of ``probabilities``.
        probabilities: (N, classes).
    """
    confidence = probabilities.max(1)
    surplus = confidence - (probabilities.argmax(1) == truth)
    slots = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(slots, surplus)).sum() / len(truth))


def _one_column(weights: Floats | None, rows: int) -> Floats:
    return np.ones((rows, 1)) if weights is None else weights[:, None]


def _auc(scores: Floats, members: np.ndarray, weights: Floats) -> Floats:
    return _area(*_steps(scores, members, weights))


def _steps(scores: Floats, members: np.ndarray, weights: Floats) -> tuple[Floats, Floats]:
    """Return the members' weight at each of their S scores, (S, B), and the others', (2S+1, B)."""
    steps = np.unique(scores[members])
    # Even slots hold the rows between two members' scores, odd slots those tied with one.
    slots = np.searchsorted(steps, scores, "left") + np.searchsorted(steps, scores, "right")
    outside = sum_by(slots, ~members + 0.0, weights, 2 * len(steps) + 1)
    inside = sum_by(slots // 2, members + 0.0, weights, len(steps) + 1)[:-1]
    return inside, outside


def _area(inside: Floats, outside: Floats) -> Floats:
    """Count the pairs of a member and an outsider that are in order, ties as one half."""
    beaten = outside.cumsum(0)[1::2] - outside[1::2] / 2
    return (inside * beaten).sum(0) / (inside.sum(0) * outside.sum(0))


def sum_by(groups: np.ndarray, values: Floats, weights: Floats, count: int = 0) -> Floats:
    """Return the weighted sum of ``values`` within each group, (groups, B)."""
    shape = (count or groups.max() + 1, len(groups))
    rows = np.flatnonzero(values)
    return csr_array((values[rows], (groups[rows], rows)), shape=shape) @ weights


def mean_of_defined(per_class: Floats) -> Floats:
    return np.nansum(per_class, axis=0) / np.isfinite(per_class).sum(0)
