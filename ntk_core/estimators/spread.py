"""How the intervals of a format 2 model of a never-negative amount widen with its prediction."""

from dataclasses import dataclass

from ntk_core._typing import Floats


@dataclass(frozen=True)
class Spread:
    """An interval is ``base + slope * prediction`` times as wide as it would otherwise be."""

    base: float = 1.0
    slope: float = 0.0

    def at(self, predictions: Floats) -> Floats:
        return self.base + self.slope * predictions
