"""Intervals on scores and rates.

Shapes: N rows, B resamples.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from ntk_core._typing import Floats
from ntk_core.metrics.scores import Metric

CONFIDENCE = 0.95
"""Of every interval on a score or a rate."""

FEW_ROWS = 10
"""With fewer rows than this, of a class or in all, a resample says little about a new sample."""

INTERVAL = f"{CONFIDENCE:.0%} interval"

_MOST_WEIGHTS = 5_000_000


@dataclass(frozen=True)
class Score:
    """One score. It is NaN where it is not defined, as are the ends of an interval it lacks."""

    metric: Metric
    value: float
    low: float
    high: float
    draws: Floats = field(repr=False, compare=False)
    """Its value in each resample."""

    @property
    def text(self) -> str:
        return self.metric.show(self.value)

    @property
    def interval(self) -> str:
        """Such as "0.712 to 0.845", or empty."""
        if np.isnan(self.low):
            return ""
        return f"{self.metric.show(self.low)} to {self.metric.show(self.high)}"

    def __str__(self) -> str:
        return f"{self.text} ({self.interval})" if self.interval else self.text


@lru_cache(maxsize=2)
def resample_weights(rows: int) -> Floats:
    """Return (N, 1 + B) weights: the rows as they are, then bootstrap resamples of them.

    They depend on nothing but ``rows``, so all models on the same rows meet the same resamples.
    """
    rng = np.random.default_rng(0)
    weights = np.ones((rows, 1 + _resamples(rows)))
    for column in weights.T[1:]:
        column[:] = np.bincount(rng.integers(rows, size=rows), minlength=rows)
    weights.flags.writeable = False
    return weights


def resample_counts(counts: Floats) -> Floats:
    """Like `resample_weights`, where each row stands for (N,) cases that are drawn one by one."""
    total = round(counts.sum())
    draws = np.random.default_rng(0).multinomial(total, counts / total, _resamples(len(counts)))
    return np.column_stack([counts, draws.T])


def _resamples(rows: int) -> int:
    return int(np.clip(_MOST_WEIGHTS // rows, 200, 1000))


def wilson(hits: ArrayLike, rows: ArrayLike) -> tuple[Floats, Floats]:
    """Return Wilson's interval for a share. Unlike the bootstrap's, it has width at 0 and 1."""
    hits, rows = np.asarray(hits, dtype=float), np.asarray(rows, dtype=float)
    z = ndtri((1 + CONFIDENCE) / 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        reach = z * np.sqrt(hits * (rows - hits) / rows + z**2 / 4)
        low, high = ((hits + z**2 / 2 + side * reach) / (rows + z**2) for side in (-1, 1))
        return np.clip(low, 0, hits / rows), np.clip(high, hits / rows, 1)


def ratio_interval(hits: ArrayLike, rows: ArrayLike) -> tuple[float, float]:
    """Return an interval for the first of two shares over the second, which must be above 0.

    It joins their Wilson intervals by the method of variance estimates recovery (MOVER).
    """
    (p, q), ((p_low, q_low), (p_high, q_high)) = np.divide(hits, rows), wilson(hits, rows)
    under, over = p_low * (2 * p - p_low), q_low * (2 * q - q_low)
    low_root = np.sqrt(max((p * q) ** 2 - under * q_high * (2 * q - q_high), 0))
    high_root = np.sqrt(max((p * q) ** 2 - over * p_high * (2 * p - p_high), 0))
    return float(under / (p * q + low_root)) if p else 0.0, float((p * q + high_root) / over)


def estimate_dict(value: float, low: float, high: float) -> dict[str, float | None]:
    """Return a number and its interval for JSON, which has no NaN."""
    parts = {"value": value, "low": low, "high": high}
    return {part: float(number) if np.isfinite(number) else None for part, number in parts.items()}


def percentile_interval(draws: Floats) -> tuple[float, float]:
    """Return the middle of the draws, or NaN where they are undefined or all the same."""
    defined = draws[np.isfinite(draws)]
    if len(defined) < len(draws) / 2:
        return np.nan, np.nan
    low, high = np.quantile(defined, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return (
        (np.nan, np.nan) if np.isclose(low, high, rtol=1e-9, atol=0) else (float(low), float(high))
    )
