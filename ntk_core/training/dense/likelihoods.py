"""How latents explain a target.

Shapes: M members, K latents, N rows. Targets are (K, N): a standardised number, the chance
of the second class, or one chance per class. A chance need not be 0 or 1, so a model can
learn from another's answers.
"""

from __future__ import annotations

from typing import Protocol

from torch import Tensor
from torch.nn import functional


class Likelihood(Protocol):
    def loss(self, latent: Tensor, target: Tensor) -> Tensor:
        """Map (..., K, N) latents to each row's negative log-likelihood, (..., N)."""

    def expected(self, latent: Tensor) -> Tensor:
        """Map (..., K, N) latents to the expected target."""

    def curvature(self, latent: Tensor) -> Tensor:
        """Return the loss's second derivative in each latent, (..., K, N)."""

    def link(self, mean: Tensor) -> Tensor:
        """Undo `expected`."""

    def nats(self, loss: Tensor) -> Tensor:
        """Turn a mean loss into nats per row, comparable between tables."""


class Gaussian:
    """Regression. The loss assumes unit noise; `nats` puts the best noise level in its place."""

    def loss(self, latent: Tensor, target: Tensor) -> Tensor:
        return (latent - target).square().sum(-2) / 2

    def expected(self, latent: Tensor) -> Tensor:
        return latent

    def curvature(self, latent: Tensor) -> Tensor:
        return latent.new_ones(latent.shape)

    def link(self, mean: Tensor) -> Tensor:
        return mean

    def nats(self, loss: Tensor) -> Tensor:
        return (2 * loss + 1e-4).log() / 2


class Bernoulli:
    """Two classes, through one latent."""

    def loss(self, latent: Tensor, target: Tensor) -> Tensor:
        return (functional.softplus(latent) - target * latent).sum(-2)

    def expected(self, latent: Tensor) -> Tensor:
        return latent.sigmoid()

    def curvature(self, latent: Tensor) -> Tensor:
        chance = self.expected(latent)
        return chance * (1 - chance)

    def link(self, mean: Tensor) -> Tensor:
        return mean.logit(eps=1e-6)

    def nats(self, loss: Tensor) -> Tensor:
        return loss


class Softmax(Bernoulli):
    """Three or more classes, through one latent each."""

    def loss(self, latent: Tensor, target: Tensor) -> Tensor:
        return -(target * latent.log_softmax(-2)).sum(-2)

    def expected(self, latent: Tensor) -> Tensor:
        return latent.softmax(-2)

    def link(self, mean: Tensor) -> Tensor:
        logs = mean.clamp(min=1e-6).log()
        return logs - logs.mean(-2, keepdim=True)
