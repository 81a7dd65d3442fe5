"""The likelihood of a generalised linear model, and its Newton steps.

Arrays over the rows are float32, with the rows along the last axis.

Shapes: K latents, N rows, R coefficients of each latent.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import nnls

from ntk_core._typing import Floats, Positions
from ntk_core.gp.links import Link

# Rounding in a float32 Gram matrix could otherwise leave it indefinite.
_JITTER = 2e-5
_LEAST_NOISE = 1e-4
_SURE = 2e-3
_CG_STEPS = 12
_CG_TOLERANCE = 0.01


@dataclass(frozen=True)
class Likelihood:
    """Targets, and how latents explain them.

    Attributes:
        target: (K, N). A number, the chance of the second class, or one chance per class.
        count: (N,). How many rows each stands for.
        noise: The variance of a standardised number, or a family's dispersion. For classes it is 1.
        exposure: (N,). A rate is so many times as sure.
        repeats: So many rows make one piece of evidence, and ``count`` has been divided by it.
    """

    link: Link
    target: Floats
    count: Floats
    noise: float = 1.0
    repeats: float = 1.0
    exposure: Floats | float = 1.0

    @cached_property
    def weight(self) -> Floats:
        return self.count * self.exposure / np.float32(self.noise)

    def with_noise_of(self, latent: Floats, freedom: float) -> Likelihood:
        """Estimate a number's noise from a fit that has so many effective coefficients."""
        if not self.link.has_noise:
            return self
        # A fit can explain a few huge amounts away, so the noise falls no faster than the loss.
        left = self.nats(latent) / (self.null_nats() + 1e-30)
        squares = max(self._squares(latent), self._squares(self._null_latent) * left)
        spare = max(float(self.count.sum()) - freedom - 1, 1)
        return replace(self, noise=max(squares / spare, _LEAST_NOISE))

    def nats(self, latent: Floats) -> float:
        """Return the negative log-likelihood of all rows, up to a constant."""
        return float(np.sum(self.link.losses(latent, self.target) * self.weight, dtype=np.float64))

    def baseline(self) -> Floats:
        """Return the best constant latents, (K,)."""
        mean = np.average(self.target, axis=1, weights=self.weight)
        return self.link.latent_of(mean.astype(np.float64))

    def null_nats(self) -> float:
        return self.nats(self._null_latent)

    @property
    def _null_latent(self) -> Floats:
        return np.broadcast_to(single(self.baseline())[:, None], self.target.shape)

    def _squares(self, latent: Floats) -> float:
        """Return Pearson's statistic, with no noise divided out."""
        mean = self.link.mean(latent)
        of_rows = np.square(self.target - mean) / self.link.variance(mean) * self.weight
        return float(of_rows.sum(dtype=np.float64)) * self.noise

    def residual(self, mean: Floats) -> Floats:
        """Return the log-likelihood's gradient in the latents, (K, N)."""
        return self.link.residual(mean, self.target) * self.weight

    def curvature(self, mean: Floats) -> Floats:
        """Return the diagonal of each row's Hessian, (K, N)."""
        return self.link.curvature(mean) * self.weight

    def hessian_times(self, mean: Floats, change: Floats) -> Floats:
        """Multiply a (K, N) or (K, 1) change of the latents by each row's Hessian."""
        return self.link.hessian_times(mean, change) * self.weight

    def curvature_along(self, mean: Floats, loading: Floats) -> Floats:
        """Return each row's second derivative along a (K,) direction of the latents, (N,)."""
        loading = single(loading)
        return np.maximum(loading @ self.hessian_times(mean, loading[:, None]), 0)

    def score_variance(self, curvature: Floats, residual: Floats) -> Floats:
        """Return the variance of each row's residual, as a score test should take it.

        The squared residuals allow for uneven weights and noise, and the curvature for groups
        too small to estimate those.
        """
        return (curvature + self.repeats * residual**2) / 2


def rows_that_count(weights: Floats) -> Positions | slice:
    """Leave out the rows of next to no weight, where they are many."""
    counts = weights > _SURE * weights.mean()
    return np.flatnonzero(counts) if counts.mean() < 0.6 else slice(None)


def gram(design: Floats, weights: Floats) -> Floats:
    """Return the (R, R) Gram matrix of an (R, N) design."""
    rows = rows_that_count(weights)
    scaled = design[:, rows] * np.sqrt(weights[rows])
    product = (scaled @ scaled.T).astype(np.float64)
    product.flat[:: len(product) + 1] *= 1 + _JITTER
    return product


def inverse(precision: Floats) -> Floats:
    """Invert a positive definite matrix."""
    half, _ = lapack.dpotri(cho_factor(precision, check_finite=False)[0])
    return np.triu(half) + np.triu(half, 1).T


def freedom_of(design: Floats, curvature: Floats) -> float:
    """Return the effective number of standard normal coefficients behind an (R, N) design."""
    return float(len(design) - inverse(gram(design, curvature) + np.eye(len(design))).trace())


def constrained_step(hessian: Floats, gradient: Floats, rows: Floats, slack: Floats) -> Floats:
    """Return the Newton step that keeps ``rows @ step + slack`` at zero or above.

    The dual of this quadratic programme is a non-negative least-squares problem.
    """
    factor = cho_factor(hessian, check_finite=False)
    step = cho_solve(factor, gradient, check_finite=False)
    if (margin := rows @ step + slack).min(initial=0) >= 0:
        return step
    moves = cho_solve(factor, rows.T, check_finite=False)
    dual = rows @ moves
    root = np.linalg.cholesky(dual + 1e-9 * np.diag(dual.diagonal() + 1e-9))
    return step + moves @ nnls(root.T, -np.linalg.solve(root, margin), maxiter=50 * len(dual))[0]


def conjugate_gradients(
    times: Callable[[Floats], Floats], precondition: Callable[[Floats], Floats], gradient: Floats
) -> Floats:
    """Return a truncated Newton step, given the product of the Hessian with a vector."""
    step, residual = np.zeros_like(gradient), gradient
    direction = precondition(residual)
    size = first = np.vdot(residual, direction)
    for _ in range(_CG_STEPS):
        if size <= _CG_TOLERANCE * first:
            break
        bent = times(direction)
        length = size / np.vdot(direction, bent)
        step, residual = step + length * direction, residual - length * bent
        smoothed = precondition(residual)
        size, last = np.vdot(residual, smoothed), size
        direction = smoothed + size / last * direction
    return step


def single(array: np.ndarray) -> Floats:
    return array.astype(np.float32, copy=False)
