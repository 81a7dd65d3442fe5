"""The likelihood of a generalised linear model, and its Newton steps.

Arrays over the rows are float32, with the rows along the last axis.

Shapes: K latents, N rows, R coefficients of each latent.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import nnls
from scipy.special import expit

from ntk_core._typing import Floats, Positions

Link = Literal["identity", "logit", "softmax"]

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
            A chance need not be 0 or 1, so a model can learn from another's answers.
        count: (N,). How many rows each stands for.
        noise: The variance of a standardised number. For classes it is 1, or a temperature.
    """

    link: Link
    target: Floats
    count: Floats
    noise: float = 1.0

    @cached_property
    def weight(self) -> Floats:
        return self.count / np.float32(self.noise)

    def with_noise_of(self, latent: Floats, freedom: float) -> Likelihood:
        """Estimate a number's noise from a fit that has so many effective coefficients."""
        if self.link != "identity":
            return self
        squares = 2 * self.nats(latent) * self.noise
        spare = max(float(self.count.sum()) - freedom - 1, 1)
        return replace(self, noise=max(squares / spare, _LEAST_NOISE))

    def towards(self, latent: Floats, trust: float) -> Likelihood:
        """Keep only the share ``trust`` of the targets' departure from what ``latent`` expects.

        The noise shrinks alike, so a posterior mode at ``latent`` stays where it is.
        """
        mean = self.mean(latent)
        return replace(self, target=mean + trust * (self.target - mean), noise=self.noise * trust)

    def mean(self, latent: Floats) -> Floats:
        """Map (K, N) latents to the expected target."""
        if self.link == "softmax":
            # Far smaller chances would be denormal, which slows all later arithmetic.
            odds = np.exp(np.maximum(latent - latent.max(0), -25))
            return odds / odds.sum(0)
        return expit(np.clip(latent, -25, 25)) if self.link == "logit" else latent

    def nats(self, latent: Floats) -> float:
        """Return the negative log-likelihood of all rows, up to a constant."""
        if self.link == "identity":
            losses = np.square(latent - self.target)[0] / 2
        elif self.link == "logit":
            softplus = np.maximum(latent, 0) + np.log1p(np.exp(-np.minimum(np.abs(latent), 25)))
            losses = (softplus - self.target * latent)[0]
        else:
            latent = latent - latent.max(0)
            losses = np.log(np.exp(np.maximum(latent, -25)).sum(0)) - (self.target * latent).sum(0)
        return float(np.sum(losses * self.weight, dtype=np.float64))

    def baseline(self) -> Floats:
        """Return the best constant latents, (K,)."""
        mean = np.average(self.target, axis=1, weights=self.weight).astype(np.float64)
        if self.link == "identity":
            return mean
        logs = np.log(np.maximum(mean, 1e-6))
        return logs - (logs.mean() if len(mean) > 1 else np.log(np.maximum(1 - mean, 1e-6)))

    def null_nats(self) -> float:
        return self.nats(np.broadcast_to(single(self.baseline())[:, None], self.target.shape))

    def residual(self, mean: Floats) -> Floats:
        """Return the log-likelihood's gradient in the latents, (K, N)."""
        return (self.target - mean) * self.weight

    def curvature(self, mean: Floats) -> Floats:
        """Return the diagonal of each row's Hessian, (K, N)."""
        return self.weight[None] if self.link == "identity" else mean * (1 - mean) * self.weight

    def hessian_times(self, mean: Floats, change: Floats) -> Floats:
        """Multiply a (K, N) or (K, 1) change of the latents by each row's Hessian."""
        if self.link != "softmax":
            return self.curvature(mean) * change
        weighted = mean * change
        return (weighted - mean * weighted.sum(0)) * self.weight

    def curvature_along(self, mean: Floats, loading: Floats) -> Floats:
        """Return each row's second derivative along a (K,) direction of the latents, (N,)."""
        loading = single(loading)
        return np.maximum(loading @ self.hessian_times(mean, loading[:, None]), 0)

    def score_variance(self, mean: Floats) -> Floats:
        """Return the variance of `residual`, (K, N), as a score test should take it.

        The squared residuals allow for uneven weights and noise, and the curvature for groups
        too small to estimate those.
        """
        return (self.curvature(mean) + self.residual(mean) ** 2) / 2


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
