"""Whether a stated probability can be taken at its word.

Shapes: G groups of rows with similar probabilities.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ntk_core._typing import Floats, Positions
from ntk_core.evaluation.predictions import Predictions
from ntk_core.metrics.bootstrap import CONFIDENCE, wilson
from ntk_core.wording import quoted

_ROWS_PER_GROUP = 30
_WIDEST = 0.4
_SIMULATIONS = 1000


@dataclass(frozen=True, eq=False)
class Calibration:
    """One class's stated probability against its observed share, in groups of similar rows.

    Attributes:
        stated, observed, low, high, rows: (G,). The interval is on the observed share.
        shares: (G,). Each group's part of all the weight.
        gap: The mean distance between stated and observed.
        chance_gap: The gap that exactly right probabilities stay under, 19 times in 20.
    """

    label: str
    stated: Floats
    observed: Floats
    low: Floats
    high: Floats
    rows: Positions
    shares: Floats
    gap: float
    chance_gap: float

    @property
    def holds(self) -> bool:
        return self.gap <= self.chance_gap

    @property
    def sentence(self) -> str:
        opening = (
            f"The stated probability of {quoted(self.label)} is off by {100 * self.gap:.1f} "
            "percentage points on average"
        )
        chance = f"{100 * self.chance_gap:.1f}"
        if self.holds:
            return f"{opening}. That is within the {chance} that chance can give on this many rows."
        return f"{opening}, more than the {chance} that chance can give. {self.worst_sentence}"

    @property
    def worst_sentence(self) -> str:
        worst = np.argmax(self.shares * np.abs(self.stated - self.observed))
        return (
            f"Where the model says {self.stated[worst]:.0%}, it happens "
            f"{self.observed[worst]:.0%} of the time."
        )


def calibration(predictions: Predictions, positive: int) -> Calibration:
    scores, members = predictions.values[:, positive], predictions.truth == positive
    weights = predictions.weights
    wanted = int(np.clip(weights.cases // _ROWS_PER_GROUP, 2, 10))
    edges = weights.quantile(scores, np.arange(1, wanted) / wanted)
    groups = np.searchsorted(edges, scores)
    # A sure model's 0% and 100% rows must not be averaged into a 40% that it never stated.
    wide = np.diff([scores.min(), *edges, scores.max()])[groups] > _WIDEST
    fifths = np.where(wide, np.minimum(5 * scores, 4).astype(int), 0)
    groups = np.unique(5 * groups + fifths, return_inverse=True)[1]
    parts = [groups == group for group in range(groups.max() + 1)]
    hits, sizes = weights.by_group(members, groups, len(parts))
    stated = np.array([weights[part].mean(scores[part]) for part in parts]).clip(0, 1)
    shares = np.bincount(groups, weights.values) / weights.total
    trials = sizes.round().clip(1).astype(np.int64)
    simulated = np.random.default_rng(0).binomial(trials, stated, (_SIMULATIONS, len(parts)))
    gaps = np.abs(np.vstack([hits / sizes, simulated / trials]) - stated) @ shares
    return Calibration(
        predictions.classes[positive],
        stated,
        hits / sizes,
        *wilson(hits, sizes),
        rows=np.array([weights[part].cases for part in parts]),
        shares=shares,
        gap=float(gaps[0]),
        chance_gap=float(np.quantile(gaps[1:], CONFIDENCE)),
    )
