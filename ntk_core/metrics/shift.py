"""How far two histograms differ, and whether chance could explain it.

Both are samples, so each test allows for the rows on both sides.

Shapes: B bins.
"""

import numpy as np
from scipy.special import bdtrc, chdtrc, ndtr, xlogy

from ntk_core._typing import Floats

_LEAST_EXPECTED = 5


def stability_index(before: Floats, after: Floats) -> float:
    """Return the population stability index of two (B,) counts."""
    has_rows = before + after > 0
    old, new = bin_shares(before[has_rows], after[has_rows])
    return float(((new - old) * np.log(new / old)).sum())


def bin_shares(before: Floats, after: Floats) -> Floats:
    """Return two (B,) counts as shares of their own sides, (2, B).

    A bin that only one side lacks gets half a row there, or the other side's share if that is less.
    """
    counts = np.array([before, after], dtype=float)
    totals = counts.sum(1, keepdims=True)
    shares = counts / totals
    return np.where(counts > 0, shares, np.minimum(0.5 / totals, shares[::-1]))


def homogeneity_p(before: Floats, after: Floats) -> float:
    """Return the G-test's p-value for any difference between two (B,) counts."""
    counts = _pool_small_bins(np.array([before, after], dtype=float))
    if counts.shape[1] < 2:
        return 1.0
    expected = np.outer(counts.sum(1), counts.sum(0)) / counts.sum()
    statistic = 2 * xlogy(counts, counts / expected).sum()
    return float(chdtrc(counts.shape[1] - 1, max(statistic, 0)))


def trend_p(before: Floats, after: Floats) -> float:
    """Return the rank-sum test's p-value for a move up or down, over (B,) counts in order.

    It finds a small shift of the whole distribution in fewer rows than the G-test needs.
    """
    both, old, new = before + after, before.sum(), after.sum()
    total = old + new
    # The normal approximation needs enough rows, on the smaller side, outside the fullest bin.
    if not total or min(old, new) * (1 - both.max() / total) < 4 * _LEAST_EXPECTED:
        return 1.0
    ranks = both.cumsum() - both / 2 - total / 2
    variance = old * new / (total * (total - 1)) * (both @ ranks**2)
    return float(2 * ndtr(-abs(after @ ranks) / np.sqrt(variance)))


def rise_p(before: float, rows_before: float, after: int, rows_after: float) -> float:
    """Return the p-value for a rise in a rare event's rate, given how many there were in all."""
    events = int(np.ceil(before)) + after
    return (
        float(bdtrc(after - 1, events, rows_after / (rows_before + rows_after))) if after else 1.0
    )


def _pool_small_bins(counts: Floats) -> Floats:
    """Join the emptiest of (2, B) bins until each expects enough rows for the test to hold."""
    counts = counts[:, np.argsort(counts.sum(0), kind="stable")]
    expected = counts.sum(0) * counts.sum(1).min() / counts.sum()
    small = max((expected < _LEAST_EXPECTED).sum(), (expected.cumsum() < _LEAST_EXPECTED).sum() + 1)
    return np.column_stack([counts[:, :small].sum(1), counts[:, small:]])
