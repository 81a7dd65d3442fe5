"""Which losses suit a target, and the choice in plain words."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.gp.families import FAMILIES
from ntk_core.wording import number_text, quoted

ADDING = "squared_error"
LOSSES = ("auto", ADDING, *FAMILIES)

_LEAST_ONES = 0.005


def check_loss(loss: object, exposure: str | None, is_card: bool) -> None:
    if not isinstance(loss, str) or loss not in LOSSES:
        raise InputError(f"loss is {loss!r}. Choose one of: {', '.join(LOSSES)}.")
    if exposure is not None and loss == ADDING:
        raise InputError(
            f"An exposure multiplies the prediction, so the loss cannot be {quoted(ADDING)}. "
            f'Choose "auto", or leave the exposure {quoted(exposure)} out.'
        )
    if not is_card and (exposure is not None or loss in FAMILIES):
        what = f"the loss {quoted(loss)}" if exposure is None else "an exposure"
        raise InputError(
            f'Only the presets "readable" and "scorecard", with linear nodes, can take {what}. '
            "Choose one of those, or leave it out."
        )


@dataclass(frozen=True)
class Totals:
    """All that the choice of a loss asks of the targets. Those of some chunks add up."""

    low: float
    high: float
    ones: int
    nonzero: int
    are_whole: bool

    @classmethod
    def of(cls, totals: Floats) -> Totals:
        ones, are_whole = int(np.sum(totals == 1)), np.array_equal(totals, totals.round())
        low, high = float(totals.min(initial=np.inf)), float(totals.max(initial=-np.inf))
        return cls(low, high, ones, int(np.count_nonzero(totals)), are_whole)

    def __add__(self, other: Totals) -> Totals:
        return Totals(
            min(self.low, other.low),
            max(self.high, other.high),
            self.ones + other.ones,
            self.nonzero + other.nonzero,
            self.are_whole and other.are_whole,
        )

    @property
    def are_counts(self) -> bool:
        """Money in whole units is told from a count by hardly ever being just 1."""
        return self.are_whole and self.ones > _LEAST_ONES * self.nonzero

    def suit(self, loss: str) -> bool:
        return FAMILIES[loss].accepts(np.array([self.low, self.high]))


def losses_to_try(loss: str, totals: Totals, has_exposure: bool, target: str) -> tuple[str, ...]:
    """Return one loss, or those for the rows to choose from."""
    for_amounts = "gamma" if totals.low > 0 else "tweedie"
    if loss == "auto" and not has_exposure:
        if not totals.suit("poisson"):
            return (ADDING,)
        if totals.are_counts and totals.high > 1:
            return "poisson", ADDING
        # Poisson's loss attends more than the others to the large amounts.
        return ADDING, for_amounts, "poisson"
    if loss == "auto":
        loss = "poisson" if totals.are_counts else for_amounts
    if loss in FAMILIES and not totals.suit(loss):
        raise InputError(_refusal(loss, totals, target))
    return (loss,)


def loss_sentence(loss: str, is_chosen: bool, target: str, exposure: str | None) -> str:
    """Say whether effects add or multiply. ``is_chosen`` is where the user named the loss."""
    if loss == ADDING:
        return f"Its effects on {target} add up."
    family = FAMILIES[loss]
    why = "as was asked" if is_chosen else "which suits the training rows"
    scale = f" The prediction is in proportion to {exposure}." if exposure else ""
    return f"Its effects on {target} multiply, under the {family.title} loss, {why}.{scale}"


def _refusal(loss: str, totals: Totals, target: str) -> str:
    if not totals.nonzero:
        return f"{quoted(target)} is 0 in every row, so there is nothing to learn. Add other rows."
    remedy = 'Choose "tweedie", which allows zeros.'
    if totals.low < 0:
        remedy = f"Mend those rows, or choose {quoted(ADDING)} and no exposure."
    return (
        f"The {FAMILIES[loss].title} loss is for {FAMILIES[loss].suits}, and {quoted(target)} goes "
        f"down to {number_text(totals.low)}. {remedy}"
    )
