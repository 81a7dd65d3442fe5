"""How much a weighted sum of predictions varies over the posterior, by the delta method.

Shapes: S sums, M rows in each, C columns, K latents.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ntk_core._typing import Floats
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.regressor import NeuralTreeRegressor

_CHUNK_NUMBERS = 1_000_000


def weighted_sums(
    model: Model, cells: Floats, weights: Floats, outputs: NDArray[np.intp]
) -> tuple[Floats, Floats]:
    """Return the value and the posterior standard deviation of each sum, both (S,).

    Under an exposure, they are of rates.

    Args:
        cells: (S, M, C).
        weights: (M,).
        outputs: (S,). The class whose probability each sum is over; 0 for regression.
    """
    width = max(
        model.gp_.numbers_per_row, model.encoder_.width, model.gp_.posterior.numbers_per_row
    )
    step = max(1, _CHUNK_NUMBERS // (width * len(weights)))
    parts = [
        _of_chunk(model, cells[at : at + step], weights, outputs[at : at + step])
        for at in range(0, len(cells), step)
    ]
    values, deviations = np.concatenate([np.zeros((2, 0)), *parts], axis=1)
    return values, deviations


def _of_chunk(model: Model, cells: Floats, weights: Floats, outputs: NDArray[np.intp]) -> Floats:
    gp, (sums, rows, _) = model.gp_, cells.shape
    x = model.inputs(cells.reshape(sums * rows, -1))
    values, slopes = _with_slopes(model, gp.mean(x).reshape(sums, rows, -1), outputs)
    variance = gp.variance_of_sums(x, slopes * weights[:, None])
    return np.stack([values @ weights, np.sqrt(variance)])


def _with_slopes(model: Model, latent: Floats, outputs: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """Map (S, M, K) latents to the chosen output, (S, M), and its gradient, (S, M, K)."""
    if isinstance(model, NeuralTreeRegressor):
        values = model.response(latent)
        return values[..., 0], values if model.family else (latent > model.floor_) * 1.0
    probabilities = model.response(latent)
    chosen = np.take_along_axis(probabilities, outputs[:, None, None], axis=2)
    slopes = chosen * (np.eye(probabilities.shape[2])[outputs][:, None] - probabilities)
    return chosen[..., 0], slopes[..., -latent.shape[2] :] * model.gp_.slope
