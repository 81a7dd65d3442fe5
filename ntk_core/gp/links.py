"""How latents become a prediction, and how well they explain a target.

Prediction takes (..., K) latents. Training takes (K, N), often in single precision.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from ntk_core._typing import Floats

# In training, far smaller chances would be denormal, which slows all later arithmetic.
_SURE = 25
_LEAST_CHANCE = 1e-6

EVEN = 1e-12
"""Log-odds this near to 0 are 0, as printed points that cancel out are by pencil."""


class Link(ABC):
    has_noise = False
    """Whether the target's scatter has a size of its own to estimate, as an amount's has."""

    @abstractmethod
    def response(self, latent: Floats) -> Floats:
        """Map (..., K) latents to a (..., 1) value, or to (..., classes) probabilities."""

    @abstractmethod
    def mean(self, latent: Floats) -> Floats:
        """Map (K, N) latents to the expected target."""

    @abstractmethod
    def latent_of(self, mean: Floats) -> Floats:
        """Undo `mean` for one (K,) target."""

    @abstractmethod
    def losses(self, latent: Floats, target: Floats) -> Floats:
        """Return each row's negative log-likelihood up to a constant, (N,)."""

    def variance(self, mean: Floats) -> Floats:
        """Return the target's variance, up to any noise, (K, N)."""
        return self.curvature(mean)

    def residual(self, mean: Floats, target: Floats) -> Floats:
        """Return the log-likelihood's gradient in the latents, (K, N)."""
        return target - mean

    def curvature(self, mean: Floats) -> Floats:
        """Return the diagonal of each row's Hessian, (K, N)."""
        return mean * (1 - mean)

    def hessian_times(self, mean: Floats, change: Floats) -> Floats:
        """Multiply a (K, N) or (K, 1) change of the latents by each row's Hessian."""
        return self.curvature(mean) * change


@dataclass(frozen=True)
class Identity(Link):
    """The latent is the value. Predictions stop at ``floor``."""

    floor: float = -np.inf
    has_noise = True

    def response(self, latent: Floats) -> Floats:
        return np.maximum(latent, self.floor)

    def mean(self, latent: Floats) -> Floats:
        return latent

    def latent_of(self, mean: Floats) -> Floats:
        return mean

    def losses(self, latent: Floats, target: Floats) -> Floats:
        return np.square(latent - target)[0] / 2

    def curvature(self, mean: Floats) -> Floats:
        return np.ones_like(mean)


class Logit(Link):
    """The latent is the log-odds of the second of two classes."""

    def response(self, latent: Floats) -> Floats:
        latent = np.where(np.abs(latent) < EVEN, 0.0, latent)
        return expit(np.concatenate([-latent, latent], axis=-1))

    def mean(self, latent: Floats) -> Floats:
        return expit(np.clip(latent, -_SURE, _SURE))

    def latent_of(self, mean: Floats) -> Floats:
        return np.log(np.maximum(mean, _LEAST_CHANCE)) - np.log(np.maximum(1 - mean, _LEAST_CHANCE))

    def losses(self, latent: Floats, target: Floats) -> Floats:
        softplus = np.maximum(latent, 0) + np.log1p(np.exp(-np.minimum(np.abs(latent), _SURE)))
        return (softplus - target * latent)[0]


class Softmax(Link):
    """Each class has a latent. The data cannot tell a shift of them all."""

    def response(self, latent: Floats) -> Floats:
        return softmax(latent, axis=-1)

    def mean(self, latent: Floats) -> Floats:
        odds = np.exp(np.maximum(latent - latent.max(0), -_SURE))
        return odds / odds.sum(0)

    def latent_of(self, mean: Floats) -> Floats:
        logs = np.log(np.maximum(mean, _LEAST_CHANCE))
        return logs - logs.mean()

    def losses(self, latent: Floats, target: Floats) -> Floats:
        latent = latent - latent.max(0)
        return np.log(np.exp(np.maximum(latent, -_SURE)).sum(0)) - (target * latent).sum(0)

    def hessian_times(self, mean: Floats, change: Floats) -> Floats:
        weighted = mean * change
        return weighted - mean * weighted.sum(0)


def link_of_classes(latents: int) -> Link:
    return Logit() if latents == 1 else Softmax()
