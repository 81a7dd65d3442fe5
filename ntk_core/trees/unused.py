"""Why a model does not read a column.

Shapes: N rows, C columns, K latents.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from ntk_core._typing import Floats
from ntk_core.estimators.fitted import Model
from ntk_core.features.columns import Column, LevelColumn
from ntk_core.metrics.splits import sample_positions
from ntk_core.trees.outcomes import Outcomes
from ntk_core.wording import counted

_BANDS = 5
_CHANCE = 0.01
_MOST_NUMBERS = 5_000_000


def unused_columns(
    model: Model, cells: Floats, latent: Floats, outcomes: Outcomes, weights: Floats
) -> pd.DataFrame:
    """Return ``column, reason``. Beyond what training set aside, the rows at hand decide."""
    encoder, trained = model.encoder_, model.as_trained
    once_used = np.compress(trained.gp_.used_columns(trained.encoder_), trained.encoder_.names)
    rows = sample_positions(len(cells), _MOST_NUMBERS // cells.shape[1])
    predicted = model.response(latent[rows])
    observed = outcomes.as_predicted(predicted.shape[1])[rows]
    alone = (observed - np.average(observed, 0, weights[rows])) * weights[rows, None]
    beside = (observed - predicted) * weights[rows, None]

    is_full = model.max_terms is not None and len(trained.gp_.tables) >= model.max_terms
    most = counted(model.max_terms or 0, "term")
    reasons = {name: why for name, why in model.set_aside_.items() if name != model.exposure_column}
    for at in np.flatnonzero(~model.gp_.used_columns(encoder)[: len(encoder.inputs)]):
        column = encoder.columns[at]
        bands = _bands(column, cells[rows, at])
        if column.name in once_used:
            reasons[column.name] = "A merge or a correction took it out after training."
        elif column.name in model.contradicted_:
            reasons[column.name] = "The rows go against the direction that was set for it."
        elif is_full and _differ(bands, beside):
            reasons[column.name] = f"It says more, but the card may have at most {most}."
        elif _differ(bands, beside) and model.history_:
            reasons[column.name] = "Training left it out. Beside the changed model it says more."
        elif _differ(bands, beside):
            reasons[column.name] = "It says a little more, but too little to earn its numbers."
        elif _differ(bands, alone):
            reasons[column.name] = "What it says of the outcome, the other columns say already."
        else:
            reasons[column.name] = "The outcome differs no more with it than chance would have it."
    return pd.DataFrame(list(reasons.items()), columns=["column", "reason"], dtype="str")


def _bands(column: Column, cells: Floats) -> np.ndarray:
    """Number the rows by their level, or by their amount's quantile. Gaps have a number too."""
    amounts = cells if isinstance(column, LevelColumn) else column.amounts(cells)
    if not isinstance(column, LevelColumn) and not np.isnan(amounts).all():
        edges = np.nanquantile(amounts, np.arange(1, _BANDS) / _BANDS)
        amounts = np.where(np.isnan(amounts), np.nan, edges.searchsorted(amounts))
    return np.unique(amounts, return_inverse=True)[1]


def _differ(bands: np.ndarray, residuals: Floats) -> bool:
    """A score test of whether (N, K) residuals differ between bands, in any of the K."""
    if not bands.any():
        return False
    sizes, statistics = np.bincount(bands), []
    for own in residuals.T:
        variances = (np.bincount(bands, own**2) + sizes * np.mean(own**2)) / 2 + 1e-300
        statistics.append(np.sum(np.bincount(bands, own) ** 2 / variances))
    return bool(chdtrc(len(sizes) - 1, max(statistics)) < _CHANCE)
