"""The scale on which a two-class scorecard is printed in whole points."""

from dataclasses import dataclass
from numbers import Real

from ntk_core.errors import InputError
from ntk_core.wording import number_text

LARGEST = 1e9


@dataclass(frozen=True)
class Scaling:
    """``base_score`` stands for ``odds`` to 1, and ``points_to_double`` more for twice the odds.

    Attributes:
        label: The class that the odds, and so a high score, favour. None takes the commoner.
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
