"""Which losses suit a target, and the choice in plain words."""

from __future__ import annotations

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


def losses_to_try(loss: str, totals: Floats, has_exposure: bool, target: str) -> tuple[str, ...]:
    """Return one loss, or those for the rows to choose from."""
    if loss == "auto" and not has_exposure:
        if not FAMILIES["poisson"].accepts(totals):
            return (ADDING,)
        if _are_counts(totals) and totals.max() > 1:
            return "poisson", ADDING
        # Poisson's loss attends more than the others to the large amounts.
        return ADDING, _for_amounts(totals), "poisson"
    if loss == "auto":
        loss = "poisson" if _are_counts(totals) else _for_amounts(totals)
    if loss in FAMILIES and not FAMILIES[loss].accepts(totals):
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


def _are_counts(totals: Floats) -> bool:
    """Money in whole units is told from a count by hardly ever being just 1."""
    is_whole = np.array_equal(totals, totals.round())
    return is_whole and bool(np.sum(totals == 1) > _LEAST_ONES * np.count_nonzero(totals))


def _for_amounts(totals: Floats) -> str:
    return "gamma" if totals.min() > 0 else "tweedie"


def _refusal(loss: str, totals: Floats, target: str) -> str:
    if not totals.any():
        return f"{quoted(target)} is 0 in every row, so there is nothing to learn. Add other rows."
    remedy = 'Choose "tweedie", which allows zeros.'
    if totals.min() < 0:
        remedy = f"Mend those rows, or choose {quoted(ADDING)} and no exposure."
    return (
        f"The {FAMILIES[loss].title} loss is for {FAMILIES[loss].suits}, and {quoted(target)} goes "
        f"down to {number_text(totals.min())}. {remedy}"
    )
