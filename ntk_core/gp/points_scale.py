"""The link of a scorecard in whole points. Its latent is the score itself.

score = base_score + points_to_double * log2(a row's odds / odds)
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ntk_core._typing import Floats
from ntk_core.gp.links import Logit

# Past these log-odds, a probability is 0 or 1 in double precision.
_FURTHEST = 800


@dataclass(frozen=True)
class PointsScale(Logit):
    """``favoured`` is the position of the class that the odds, and so a high score, are of.

    Training fits that class's log-odds, as under any `Logit`.
    """

    base_score: float
    odds: float
    points_to_double: float
    favoured: int

    @property
    def unit(self) -> float:
        """The points that one log-odds is worth."""
        return self.points_to_double / math.log(2)

    @property
    def even_score(self) -> float:
        """The score at which both classes are as likely."""
        return self.base_score - self.points_to_double * math.log2(self.odds)

    @property
    def slope(self) -> float:
        """What a point adds to the log-odds of the second class."""
        return (2 * self.favoured - 1) / self.unit

    def log_odds(self, scores: Floats) -> Floats:
        """Return those of the second class."""
        return (scores - self.even_score) * self.slope

    def response(self, latent: Floats) -> Floats:
        return super().response(self.log_odds(latent))

    def chances(self, score: float) -> Floats:
        """Return both classes' probabilities at one score, (2,)."""
        return self.response(np.array([float(score)]))

    def chance_just_under(self, score: float, position: int) -> float:
        """Return a class's probability on a line that parts a whole score from the next one down.

        It is off the middle, so that a band around it can grow by one score at a time.
        """
        return float(self.chances(score - 0.25)[position])

    def lowest_score(self, holds: Callable[[Floats], object]) -> float:
        """Return the whole score from which a test of `chances` holds. Infinite for all or none."""
        reach = math.ceil(_FURTHEST * self.unit)
        scores = range(round(self.even_score) - reach, round(self.even_score) + reach)
        first = bisect_left(scores, True, key=lambda score: bool(holds(self.chances(score))))
        if first == 0:
            return -math.inf
        return float(scores[first]) if first < len(scores) else math.inf
