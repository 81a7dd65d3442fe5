"""GPyTorch likelihoods for latents that are log-odds, as a fitted model's are.

Shapes: M models, K latents, N rows. Targets are (K, N), as in `training.likelihoods`.
"""

from __future__ import annotations

from typing import Any

import torch
from gpytorch.distributions import MultivariateNormal
from gpytorch.likelihoods import SoftmaxLikelihood, _OneDimensionalLikelihood
from gpytorch.utils.quadrature import GaussHermiteQuadrature1D
from torch import Tensor
from torch.distributions import Bernoulli

_DRAWS = 2
_NODES = 5


class LogisticLikelihood(_OneDimensionalLikelihood):
    """Two classes, by quadrature. GPyTorch's `BernoulliLikelihood` has a probit link."""

    def __init__(self) -> None:
        super().__init__()
        self.quadrature = GaussHermiteQuadrature1D(_NODES)

    def forward(self, function_samples: Tensor, *args: Any, **kwargs: Any) -> Bernoulli:
        return Bernoulli(logits=function_samples, validate_args=False)


class SeededSoftmaxLikelihood(SoftmaxLikelihood):
    """More classes, by sampling. GPyTorch's own draws would come from the global generator."""

    def __init__(self, classes: int, generator: torch.Generator) -> None:
        super().__init__(num_classes=classes, mixing_weights=False)
        self.generator = generator

    def expected_log_prob(
        self, observations: Tensor, function_dist: MultivariateNormal, *args: Any, **kwargs: Any
    ) -> Tensor:
        """Return each row's expected log-likelihood, (M, 1, N)."""
        noise = torch.randn(_DRAWS, *function_dist.mean.shape, generator=self.generator)
        draws = function_dist.mean + function_dist.stddev * noise.to(observations)
        return (observations * draws.log_softmax(-2)).sum(-2, keepdim=True).mean(0)
