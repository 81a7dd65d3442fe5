"""The scale on which a two-class scorecard is trained in whole points."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from ntk_core.errors import InputError
from ntk_core.gp.points_scale import PointsScale
from ntk_core.tables.levels import known_spellings, label_text
from ntk_core.wording import listed, number_text, quoted

LARGEST = 1e9


@dataclass(frozen=True)
class Scaling:
    """``base_score`` stands for ``odds`` to 1, and ``points_to_double`` more for twice the odds.

    Attributes:
        label: The class that the odds, and so a high score, favour. None takes "good" beside
            "bad", and otherwise the commoner.
    """

    base_score: float = 600
    odds: float = 50
    points_to_double: float = 20
    label: object = None

    def __post_init__(self) -> None:
        for name, least in (("base_score", -LARGEST), ("odds", 0), ("points_to_double", 0)):
            value = getattr(self, name)
            if not isinstance(value, Real) or not least < float(value) <= LARGEST:
                raise InputError(
                    f"{name} is {value!r}. Choose a number above {number_text(least)}, "
                    f"up to {number_text(LARGEST)}."
                )

    @property
    def numbers(self) -> tuple[float, float, float]:
        return float(self.base_score), float(self.odds), float(self.points_to_double)

    def link(self, classes: Sequence[str], sizes: np.ndarray) -> PointsScale:
        """Return the scale for classes with these names, and so much weight each."""
        if len(classes) != 2:
            raise InputError(
                f"Points stand for the odds of two classes, and the target has {len(classes)}. "
                "Group them into two, or leave the scale out."
            )
        if self.label is None:
            return PointsScale(*self.numbers, usual_favourite(classes, sizes))
        (name,) = known_spellings([label_text(self.label)], classes)
        if name not in classes:
            raise InputError(
                f"A high score is to mean {quoted(self.label)}, which is no class. Choose from "
                f"{listed(classes)}."
            )
        return PointsScale(*self.numbers, list(classes).index(name))


def usual_favourite(classes: Sequence[str], sizes: np.ndarray) -> int:
    names = [name.lower() for name in classes]
    return names.index("good") if set(names) == {"bad", "good"} else int(np.argmax(sizes))
