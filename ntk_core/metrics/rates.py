"""Scores for a model whose effects multiply. Each weighs a row by its exposure.

Shapes: N rows, B resamples, V different predictions.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ntk_core._typing import Floats
from ntk_core.metrics.scores import sum_by

Deviance = Callable[[Floats, Floats], Floats]
"""Maps true and predicted rates to each row's deviance."""


def rate_scores(
    truth: Floats, values: Floats, exposures: Floats, weights: Floats, deviance: Deviance
) -> dict[str, Floats]:
    """Score (N,) predicted totals under (N, B) weights. Each is (B,), NaN if not defined."""
    actual, rates, exposed = truth / exposures, values / exposures, weights * exposures[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        usual = truth @ weights / exposed.sum(0)
        of_usual = (deviance(actual[:, None], usual) * exposed).sum(0)
        explained = 1 - deviance(actual, rates) @ exposed / np.where(
            of_usual > 1e-12, of_usual, np.nan
        )
    return {
        "deviance_explained": explained,
        "gini": gini(*lorenz_steps(truth, rates, exposures, weights)),
        "actual_over_expected": truth @ weights / (values @ weights),
    }


def gini(widths: Floats, heights: Floats) -> Floats:
    """Map the (V, B) steps of Lorenz curves to (B,)."""
    return 1 - (widths * (2 * heights.cumsum(0) - heights)).sum(0)


def lorenz_steps(
    truth: Floats, rates: Floats, exposures: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Return each predicted rate's share of the exposure and of the truth, (V, B), lowest first."""
    # Equal rates differ in their last bits once they have been multiplied by an exposure.
    steps = np.unique(np.log(rates).round(10), return_inverse=True)[1]
    widths, heights = (sum_by(steps, own, weights) for own in (exposures, truth))
    with np.errstate(divide="ignore", invalid="ignore"):
        return widths / widths.sum(0), heights / heights.sum(0)
