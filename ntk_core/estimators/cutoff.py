"""The line between two decisions."""

from __future__ import annotations

from dataclasses import dataclass

from ntk_core.errors import InputError
from ntk_core.gp.points_scale import PointsScale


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
    def typed(cls, number: float, positive: int, scale: PointsScale | None) -> Cutoff:
        """Read a probability of a class or, on a scale, the lowest score that passes."""
        if scale is None or 0 < number < 1:
            return cls(positive, number)
        return cls.at_score(number, scale)

    @classmethod
    def at_score(cls, number: float, scale: PointsScale) -> Cutoff:
        flagged = 1 - scale.favoured
        # Off the score, so that no rounding can move it. Off the middle too, so that a band of
        # referrals can grow by one score at a time.
        threshold = float(scale.chances(number - 0.25)[flagged])
        if not number.is_integer() or not 1e-12 < threshold < 1 - 1e-12:
            raise InputError(
                f"The cut-off is {number:g}. Give a whole score within the card's range, such as "
                f"{round(scale.even_score)}."
            )
        return cls(flagged, threshold)
