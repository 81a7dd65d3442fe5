"""The line between two decisions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ntk_core.errors import InputError
from ntk_core.gp.model import ForestGP


@dataclass(frozen=True)
class Cutoff:
    """Predict one class whenever its probability reaches a threshold.

    Below the threshold the prediction is the likeliest other class.

    Attributes:
        positive: The class's position in ``classes_``.
        threshold: Between 0 and 1.
        costs: The cost of missing that class and the cost of a false alarm, where the
            threshold came from them.
    """

    positive: int
    threshold: float
    costs: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise InputError(f"The cut-off is {self.threshold}. Choose one between 0 and 1.")

    @classmethod
    def typed(cls, number: float, positive: int, gp: ForestGP) -> Cutoff:
        """Read a probability of a class or, on a scale, the lowest score that passes."""
        if gp.scale is None or 0 < number < 1:
            return cls(positive, number)
        return cls.at_score(number, gp)

    @classmethod
    def at_score(cls, score: float, gp: ForestGP) -> Cutoff:
        assert gp.scale is not None
        low, high = (
            int(gp.intercept[0] + sum(end(term.points) for term in gp.terms))
            for end in (np.min, np.max)
        )
        flagged = 1 - gp.scale.favoured
        threshold = gp.scale.chance_just_under(score, flagged)
        if not (score.is_integer() and low <= score <= high and 0 < threshold < 1 - 1e-12):
            raise InputError(
                f"The cut-off is {score:g}, and the card's scores run from {low} to {high}. Give a "
                "whole score between those."
            )
        return cls(flagged, threshold)
