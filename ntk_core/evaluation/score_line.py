"""A scaled card's scale and policy, as the scores at which something changes.

Shapes: N rows.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ntk_core._typing import Floats
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.score_lines import pass_mark, referred_scores
from ntk_core.gp.points_scale import PointsScale


@dataclass(frozen=True)
class ScoreLine:
    """What tables and charts need in order to speak in scores.

    Attributes:
        pass_mark: The lowest score that gets the favoured class. Infinite for all or none.
        referred: The lowest and the highest score that go to a person, if any does.
    """

    scale: PointsScale
    pass_mark: float
    referred: tuple[float, float] | None

    @classmethod
    def of(cls, model: Model) -> ScoreLine | None:
        if (scale := model.gp_.scale) is None:
            return None
        return cls(scale, pass_mark(model), referred_scores(model))

    def scores(self, chances: Floats) -> Floats:
        """Return the whole scores, (N,), that gave (N, 2) probabilities."""
        logs = np.log(chances.clip(np.finfo(float).tiny))
        return np.round(self.scale.even_score + (logs[:, 1] - logs[:, 0]) / self.scale.slope) + 0.0
