"""Attach uncertainty to a trained model: the GP's posterior on the real rows, given the forest.

It is exact for regression, and Laplace's approximation for classes.

Shapes: T trees, G grid points, B basis shapes, K latents, F features, N rows.
"""

from __future__ import annotations

from copy import deepcopy

import torch
from torch import Tensor

from ntk_core.gp.posterior import ForestGP
from ntk_core.training.additive_forest import Sketch
from ntk_core.training.examples import Examples

# A large ensemble keeps only each tree's smoothest shapes, and this many random blends of those.
_MOST_DIRECTIONS = 192
_INTERCEPT_PRIOR = 3.0
# The prior standard deviation of an error in a latent's slope along one feature.
_SLOPE_PRIOR = 0.15


@torch.no_grad()
def attach_uncertainty(
    sketch: Sketch, rows: Examples, root: Tensor, noise_variance: float, misfit: Tensor
) -> ForestGP:
    """Return the finished model, in float64 on the CPU.

    Args:
        rows: Real rows, or a sample of them.
        root: (G, G). A root of the base kernel's covariance on the grid.
        noise_variance: 1 for classes.
        misfit: (K,). See `ForestGP.misfit_variance`.
    """
    forest = deepcopy(sketch.forest).cpu().double()
    rows = rows.to("cpu")
    x, share = rows.x.double(), (rows.weight / rows.weight.sum()).double()
    model = Sketch(forest, sketch.curves.cpu().double(), sketch.intercept.cpu().double())
    weights = model.weights(forest.gates(x).sigmoid())
    effects = model.curves.transpose(0, 1) @ weights  # (T, K, N)
    centres = effects @ share
    latent = effects.sum(0) + model.intercept
    precision = rows.likelihood.curvature(latent) * share * rows.count / noise_variance

    trees = len(weights)
    basis = root[:, : max(3, _MOST_DIRECTIONS // max(trees, 1))]
    basis = basis / basis.square().sum(1).mean().sqrt()
    scales = prior_scales(effects - centres[..., None], share)
    design = (basis.T @ weights * scales[:, None, None]).flatten(0, 1)
    blends = _blends(len(design))
    design = blends.T @ design
    design = torch.cat([design, design.new_full((1, len(x)), _INTERCEPT_PRIOR)])
    spread = torch.stack([posterior_root(design, row) for row in precision], dim=1)
    curve_spread = torch.tensordot(blends, spread[:-1], 1).view(
        trees, basis.shape[1], *spread.shape[1:]
    )

    used = forest.gates.input_weights.flatten(0, 1).any(0)
    slope_variance = used[:, None] / (x.square().T @ precision.T + _SLOPE_PRIOR**-2)
    return ForestGP(
        forest=forest,
        intercept=model.intercept[:, 0] + centres.sum(0),
        curves=model.curves.permute(1, 2, 0) - centres[:, None],
        basis=basis.contiguous(),
        intercept_spread=spread[-1] * _INTERCEPT_PRIOR,
        curve_spread=curve_spread * scales[:, None, None, None],
        slope_variance=slope_variance,
        misfit_variance=misfit.cpu().double(),
    )


def prior_scales(effects: Tensor, share: Tensor) -> Tensor:
    """Return each tree's prior standard deviation, (T,), from its centred (T, K, N) effects.

    It follows the tree's own effects, so an idle tree adds no doubt. Together the trees'
    priors are half as wide again as the fitted latents.
    """
    own = (effects.square() @ share).mean(1)
    whole = (effects.sum(0).square() @ share).mean()
    return 1.5 * (own * whole / own.sum().clamp(min=1e-30)).sqrt()


def _blends(count: int) -> Tensor:
    """Return (count, R) blends of coefficients that keep the prior variance on average."""
    if count <= _MOST_DIRECTIONS:
        return torch.eye(count, dtype=torch.float64)
    draws = torch.randn(count, _MOST_DIRECTIONS, generator=torch.Generator().manual_seed(0))
    return draws.double() / _MOST_DIRECTIONS**0.5


def posterior_root(design: Tensor, precision: Tensor) -> Tensor:
    """Return a (D, D) root of the posterior covariance of D standard normal coefficients.

    Args:
        design: (D, N). What each coefficient adds to each row's latent.
        precision: (N,). The likelihood's curvature at each row.
    """
    identity = torch.eye(len(design), dtype=design.dtype)
    factor = torch.linalg.cholesky(identity + (design * precision) @ design.T)
    return torch.linalg.solve_triangular(factor.T, identity, upper=True)
