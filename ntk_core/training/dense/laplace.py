"""Attach uncertainty to a trained model: the curves' posterior on real rows, given the trees.

It is Laplace's approximation about the curves as they were trained.

Shapes: T trees, G grid points, B basis shapes, K latents, F features, N rows.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular

from ntk_core._typing import Floats
from ntk_core.gp.curve_posterior import CurvePosterior
from ntk_core.gp.curves import GridCurve
from ntk_core.gp.inputs import Inputs
from ntk_core.gp.model import ForestGP

# A large ensemble keeps only each tree's smoothest shapes, and this many random blends of those.
_MOST_DIRECTIONS = 192
_CHUNK_ROWS = 500
_INTERCEPT_PRIOR = 3.0
# The prior standard deviation of an error in a latent's slope along one feature.
_SLOPE_PRIOR = 0.15


def attach_uncertainty(
    gp: ForestGP,
    x: Floats,
    share: Floats,
    precision: Floats,
    root: Floats,
    misfit: Floats,
) -> ForestGP:
    """Return the finished model: the same means, with centred curves and their posterior.

    Args:
        x: (N, F). Real rows, or a sample of them.
        share: (N,). Their weights, which sum to 1.
        precision: (N, K). The curvature of the whole negative log-likelihood in each latent.
        root: (G, G). A root of the base kernel's covariance on the grid, smoothest shape first.
        misfit: (K,). See `CurvePosterior.misfit_variance`.
    """
    assert isinstance(gp.posterior, CurvePosterior)
    dense = gp.dense.trees if gp.dense else ()
    trees, doubted = len(dense), np.zeros(x.shape[1], dtype=bool)
    for tree in dense:
        doubted[tree.features] = True
    parts = np.array_split(x, len(x) // _CHUNK_ROWS + 1)
    chunks = [gp.outputs(Inputs.of_features(rows)) for rows in parts]
    effects = np.zeros((trees, *precision.shape))
    for effect, tree, output in zip(effects, dense, np.hstack(chunks), strict=True):
        effect[:] = tree.effect(output)
    centres = share @ effects
    effects -= centres[:, None]
    scales = prior_scales(effects, share)

    basis = root[:, : max(3, _MOST_DIRECTIONS // max(trees, 1))]
    prior = replace(gp.posterior, basis=basis / np.sqrt((basis**2).sum(1).mean()))
    blends = _blends(trees * basis.shape[1]) * scales.repeat(basis.shape[1])[:, None]
    design = np.vstack([prior.design(outputs) @ blends for outputs in chunks])
    design = np.column_stack([design, np.full(len(x), _INTERCEPT_PRIOR)])
    spread = np.stack([posterior_root(design, column) for column in precision.T], axis=1)
    curve_spread = np.tensordot(blends, spread[:-1], 1)
    return replace(
        gp,
        trees=tuple(
            replace(tree, curve=GridCurve(tree.curve.heights - centre))
            for tree, centre in zip(dense, centres, strict=True)
        ),
        intercept=gp.intercept + centres.sum(0),
        posterior=replace(
            prior,
            intercept_spread=spread[-1] * _INTERCEPT_PRIOR,
            curve_spread=curve_spread.reshape(trees, basis.shape[1], *spread.shape[1:]),
            slope_variance=doubted[:, None] / (x.T**2 @ precision + _SLOPE_PRIOR**-2),
            misfit_variance=misfit,
        ),
    )


def rescaled(gp: ForestGP, unit: float, centre: float) -> ForestGP:
    """Return the model whose latents are these times ``unit``, plus ``centre``."""
    assert isinstance(gp.posterior, CurvePosterior)
    trees = tuple(replace(tree, curve=tree.curve.scaled(unit)) for tree in gp.trees)
    return ForestGP(trees, gp.intercept * unit + centre, gp.posterior.scaled(unit))


def prior_scales(effects: Floats, share: Floats) -> Floats:
    """Return each tree's prior standard deviation, (T,), from its centred (T, N, K) effects.

    It follows the tree's own effects, so an idle tree adds no doubt. Together the trees'
    priors are half as wide again as the fitted latents.
    """
    own = (share @ effects**2).mean(1)
    whole = (share @ effects.sum(0) ** 2).mean()
    return 1.5 * np.sqrt(own * whole / max(own.sum(), 1e-30))


def _blends(count: int) -> Floats:
    """Return (count, R) blends of coefficients that keep the prior variance on average."""
    if count <= _MOST_DIRECTIONS:
        return np.eye(count)
    draws = np.random.default_rng(0).standard_normal((count, _MOST_DIRECTIONS))
    return draws / _MOST_DIRECTIONS**0.5


def posterior_root(design: Floats, precision: Floats) -> Floats:
    """Return a (D, D) root of the posterior covariance of D standard normal coefficients.

    Args:
        design: (N, D). What each coefficient adds to each row's latent.
        precision: (N,). The likelihood's curvature at each row.
    """
    identity = np.eye(design.shape[1])
    factor = np.linalg.cholesky(identity + (design.T * precision) @ design)
    return solve_triangular(factor.T, identity)
