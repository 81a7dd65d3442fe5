"""Where a regression misses, and whether its intervals hold what they promise."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from ntk_core._typing import Floats
from ntk_core.evaluation.grouping import in_bands
from ntk_core.evaluation.predictions import Predictions
from ntk_core.metrics.bootstrap import wilson
from ntk_core.metrics.scores import LEVEL
from ntk_core.metrics.splits import sample_positions
from ntk_core.wording import brief_number

_MOST_POINTS = 1000
_LEVELS = (0.5, 0.6, 0.7, 0.8, LEVEL, 0.95, 0.99)


@dataclass(frozen=True, eq=False)
class Residuals:
    """Some of the rows one by one, and a summary of all ``rows``.

    Attributes:
        inside: Whether the true value lies in the row's interval.
        typical: The median size of a miss.
        bias: The mean of true less predicted.
    """

    target: str
    rows: int
    predicted: Floats
    actual: Floats
    inside: np.ndarray
    typical: float
    large: float
    bias: float
    bias_is_clear: bool

    @property
    def sentence(self) -> str:
        return (
            f"Half of the predictions are within {brief_number(self.typical)} of the truth, and "
            f"nine in ten within {brief_number(self.large)}."
        )

    @property
    def bias_sentence(self) -> str:
        side = "low" if self.bias > 0 else "high"
        doubt = "" if self.bias_is_clear else ", which chance could explain"
        return f"On average the predictions are {brief_number(abs(self.bias))} too {side}{doubt}."


@dataclass(frozen=True, eq=False)
class Coverage:
    """The share of true values inside the intervals, with its own interval, for a few cases."""

    labels: tuple[str, ...]
    promised: Floats
    observed: Floats
    low: Floats
    high: Floats
    sentence: str


def residuals(predictions: Predictions) -> Residuals:
    misses = predictions.truth - predictions.values
    shown = sample_positions(len(misses), _MOST_POINTS)
    weights = predictions.weights
    typical, large = weights.quantile(np.abs(misses), [0.5, 0.9])
    return Residuals(
        target=predictions.target,
        rows=len(misses),
        predicted=predictions.values[shown],
        actual=predictions.truth[shown],
        inside=_inside(predictions, LEVEL)[shown],
        typical=float(typical),
        large=float(large),
        bias=weights.mean(misses),
        bias_is_clear=abs(weights.mean(misses)) > 2 * weights.error(misses),
    )


def coverage_by_level(predictions: Predictions) -> Coverage:
    # A family's interval at one level does not give those at others.
    levels = (LEVEL,) if predictions.family else _LEVELS
    found = [predictions.weights.as_binomial(_inside(predictions, level)) for level in levels]
    hits, rows = np.array(found).T
    observed, (low, high) = hits / rows, wilson(hits, rows)
    main = levels.index(LEVEL)
    if low[main] <= LEVEL <= high[main]:
        reading = "as promised, within chance"
    elif observed[main] > LEVEL and predictions.family and not predictions.truth.all():
        reading = "since a bound cannot part the many rows that have one value, such as 0"
    else:
        reading = f"so they are too {'narrow' if observed[main] < LEVEL else 'wide'}"
    sentence = f"The {LEVEL:.0%} intervals hold {observed[main]:.1%} of the true values, {reading}."
    labels = tuple(f"{level:.0%}" for level in levels)
    return Coverage(labels, np.array(levels), observed, low, high, sentence)


def coverage_by_prediction(predictions: Predictions) -> Coverage:
    """Split the rows into bands of the prediction: intervals can be right only on average."""
    groups, labels = in_bands(predictions.values)
    hits, rows = predictions.weights.by_group(_inside(predictions, LEVEL), groups, len(labels))
    observed, (low, high) = hits / rows, wilson(hits, rows)
    worst = int(high.argmin())
    if high[worst] < LEVEL:
        sentence = (
            f"Where the prediction is {labels[worst]}, the intervals are too narrow: they hold "
            f"{observed[worst]:.0%} of the true values."
        )
    else:
        sentence = (
            f"By band, the intervals hold from {observed.min():.0%} to {observed.max():.0%} of the "
            f"true values. No band falls clearly short of {LEVEL:.0%}."
        )
    return Coverage(labels, np.full(len(rows), LEVEL), observed, low, high, sentence)


def _inside(predictions: Predictions, level: float) -> np.ndarray:
    """A new observation is normal about the prediction, so one interval gives all the others."""
    assert predictions.bounds is not None
    if level == LEVEL:
        low, high = predictions.bounds.T
        return (low <= predictions.truth) & (predictions.truth <= high)
    reach = np.diff(predictions.bounds)[:, 0] / 2 * ndtri((1 + level) / 2) / ndtri((1 + LEVEL) / 2)
    return np.abs(predictions.truth - predictions.values) <= reach
