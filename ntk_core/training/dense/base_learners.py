"""Base learners that complement the dense forests: a straight line, and greedy trees.

Shapes: T trees, K latents, F features, N rows.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import torch
from sklearn.linear_model import RidgeCV
from torch import Tensor

from ntk_core.gp.grid import GRID_SIZE, grid_points
from ntk_core.kernel.forest import SoftForest, random_subsets
from ntk_core.kernel.gates import Gates
from ntk_core.kernel.shape import ForestShape
from ntk_core.training.dense.additive_forest import AdditiveForest
from ntk_core.training.dense.boosting import Growth, boost, soften
from ntk_core.training.dense.examples import Examples
from ntk_core.training.dense.likelihoods import Gaussian
from ntk_core.training.dense.stacking import BaseLearner
from ntk_core.training.progress import Stage

_PENALTIES = np.geomspace(0.1, 3000, 12)
_BOOSTED_SLOPE = 60.0
_MOST_STRETCH = 4


def fit_linear(rows: Examples) -> BaseLearner:
    """Ridge regression, leaving one row out, restated as a one-node tree per latent."""
    ridge = RidgeCV(_PENALTIES, store_cv_results=True, scoring="neg_mean_squared_error")
    ridge.fit(rows.x.double().numpy(), _target(rows), rows.weight.double().numpy())
    # Near one half, log-odds change four times as fast as a probability.
    gain = 1 if isinstance(rows.likelihood, Gaussian) else 4
    estimates = _as_tensor(ridge.cv_results_[..., np.abs(_PENALTIES - ridge.alpha_).argmin()])
    held_out = rows.baseline[:, None] + gain * (estimates - rows.mean_target[:, None])

    slopes = gain * torch.tensor(ridge.coef_).to(rows.x).view(len(rows.target), -1)
    fitted = slopes @ rows.x.T
    unit = fitted.std(1, keepdim=True).clamp(min=1e-9)
    gates = Gates(
        [(slopes / unit)[:, None]],
        [-fitted.mean(1, keepdim=True) / unit],
        torch.ones_like(slopes, dtype=torch.bool),
    )
    values = torch.tensor([1.0, -1.0]).repeat(len(slopes))
    # Such a tree's output is tanh(log-odds / 2). The curve undoes that, short of the extremes.
    line = 2 / 0.95 * (0.95 * torch.from_numpy(grid_points()).to(rows.x)).clamp(-0.99, 0.99).atanh()
    forest = SoftForest(ForestShape.complete(len(slopes), 1), gates, values)
    return BaseLearner(
        AdditiveForest(forest, unit[:, 0].diag()[..., None] * line, rows.baseline[:, None]),
        held_out,
    )


def fit_boosted(
    rows: Examples, folds: Tensor, growth: Growth, feature_rate: float, seed: int, stage: Stage
) -> BaseLearner:
    """Boost on all rows, as far as cross-validation finds useful."""
    generator = torch.Generator().manual_seed(seed)

    def grow(part: Examples, how: Growth) -> AdditiveForest:
        allowed = random_subsets(how.trees, rows.columns, feature_rate, generator)[:, rows.owners]
        return soften(boost(part, how, allowed, generator), part, _BOOSTED_SLOPE, GRID_SIZE)

    count = int(folds.max()) + 1
    checkpoints = torch.arange(10, growth.trees + 1, 10)
    staged = torch.empty(len(checkpoints), *rows.target.shape)
    for fold in range(count):
        model = grow(rows.take((folds != fold).nonzero()[:, 0]), growth)
        for chunk in (folds == fold).nonzero()[:, 0].split(1024):
            staged[..., chunk] = _staged(model, rows.x[chunk], checkpoints)
        held = (folds == fold).nonzero()[:, 0]
        stage.report(
            (fold + 1) / (count + 1), float(rows.take(held).mean_loss(staged[-1][:, held]))
        )
    best = int(rows.mean_loss(staged).argmin())
    # The same distance in more and shorter steps averages out more of each tree's noise.
    useful = int(checkpoints[best])
    trees = min(growth.trees, _MOST_STRETCH * useful)
    model = grow(rows, replace(growth, trees=trees, rate=growth.rate * useful / trees))
    return BaseLearner(model, staged[best].clone())


@torch.no_grad()
def _staged(model: AdditiveForest, x: Tensor, checkpoints: Tensor) -> Tensor:
    """Return the latents after each checkpoint's number of trees, (checkpoints, K, N)."""
    effects = model.effects(model.forest.gates(x).sigmoid())
    totals = torch.cat([model.intercept.expand(1, -1, len(x)), effects]).cumsum(0)
    return totals[checkpoints.clamp(max=len(effects))]


def _target(rows: Examples) -> np.ndarray:
    return rows.target.T.squeeze(1).double().numpy()


def _as_tensor(estimates: np.ndarray) -> Tensor:
    """Map scikit-learn's (N,) or (N, K) to (K, N)."""
    return torch.tensor(estimates, dtype=torch.get_default_dtype()).view(len(estimates), -1).T
