"""How clear a decision is. A close call is one whose interval leaves room for another.

Shapes: N rows.
"""

from __future__ import annotations

import numpy as np
from scipy.special import logit

from ntk_core._typing import Floats
from ntk_core.estimators.cutoff import Cutoff


def margins(probabilities: Floats, bounds: Floats, cutoff: Cutoff | None) -> Floats:
    """Return how many times over each row's intervals could stretch and keep its decision, (N,).

    Under 1, the interval straddles the cut-off. Where the likeliest class decides, it means that
    this class's interval overlaps a rival's, which for two classes is straddling one half.
    """
    odds, low, high = (log_odds(p) for p in (probabilities, bounds[..., 0], bounds[..., 1]))
    below, above = odds - low, high - odds
    if cutoff is None:
        return _lead(odds, below, above)
    k = cutoff.positive
    gap = odds[:, k] - log_odds(np.array(cutoff.threshold))
    reached = probabilities[:, k] >= cutoff.threshold
    clearance = _ratio(np.abs(gap), np.where(reached, below[:, k], above[:, k]))
    if cutoff.threshold == 0:
        clearance[:] = np.inf
    among_rest = _lead(*(np.delete(part, k, axis=1) for part in (odds, below, above)))
    return np.where(reached, clearance, np.minimum(clearance, among_rest))


def _lead(odds: Floats, below: Floats, above: Floats) -> Floats:
    """Return the likeliest class's smallest lead over a rival, in units of their intervals."""
    best = odds.argmax(1)[:, None]
    gaps = np.take_along_axis(odds, best, 1) - odds
    leads = _ratio(gaps, np.take_along_axis(below, best, 1) + above)
    np.put_along_axis(leads, best, np.inf, 1)
    return leads.min(1)


def _ratio(gap: Floats, width: Floats) -> Floats:
    return np.divide(gap, width, out=np.full_like(gap, np.inf), where=width > 0)


def log_odds(probabilities: Floats) -> Floats:
    return logit(np.clip(probabilities, 1e-15, 1 - 1e-15))
