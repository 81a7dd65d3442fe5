"""Training rows as tensors.

Shapes: N rows, F features, K latents.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from ntk_core.training.dense.likelihoods import Likelihood


@dataclass(frozen=True)
class Examples:
    """Rows to learn from.

    Attributes:
        x: (N, F), in PyTorch's default dtype, as every tensor of training is.
        target: (K, N), as the likelihood takes it.
        weight: (N,), averaging 1.
        owners: (F,). The column behind each feature.
        count: How many real rows these stand for. It sets the weight of data against priors.
    """

    x: Tensor
    target: Tensor
    weight: Tensor
    owners: Tensor
    likelihood: Likelihood
    count: float

    def __len__(self) -> int:
        return len(self.x)

    @cached_property
    def columns(self) -> int:
        return int(self.owners.max()) + 1

    @cached_property
    def mean_target(self) -> Tensor:
        return self.target @ self.weight / self.weight.sum()

    @property
    def baseline(self) -> Tensor:
        """The best constant latents, (K,)."""
        return self.likelihood.link(self.mean_target[:, None])[:, 0]

    def mean_loss(self, latent: Tensor) -> Tensor:
        """Map (..., K, N) latents to their weighted mean loss, (...)."""
        losses = self.likelihood.loss(latent, self.target)
        return (losses * self.weight).sum(-1) / self.weight.sum()

    def by_column(self, values: Tensor) -> Tensor:
        """Sum (..., F) values over each column's features, giving (..., columns)."""
        totals = values.new_zeros(*values.shape[:-1], self.columns)
        return totals.scatter_add(-1, self.owners.expand_as(values), values)

    def take(self, rows: Tensor) -> Examples:
        return Examples(
            self.x.index_select(0, rows),
            self.target[:, rows],
            self.weight[rows],
            self.owners,
            self.likelihood,
            self.count,
        )

    def batches(self, steps: int, most: int, generator: torch.Generator) -> Tensor:
        """Return the rows of each step, (steps, at most ``most``), from shuffled passes."""
        size = min(most, len(self))
        passes = range(steps * size // len(self) + 1)
        order = torch.cat([torch.randperm(len(self), generator=generator) for _ in passes])
        return order[: steps * size].view(steps, size).to(self.x.device)

    def head(self, most: int) -> Examples:
        """Return the first rows, which still stand for all of them."""
        return self if len(self) <= most else self.take(torch.arange(most))

    def with_features(self, features: Tensor) -> Examples:
        if len(features) == len(self.owners):
            return self
        return replace(self, x=self.x[:, features], owners=self.owners[features])

    def to(self, device: torch.device | str) -> Examples:
        x, target, weight, owners = (
            tensor.to(device) for tensor in (self.x, self.target, self.weight, self.owners)
        )
        return Examples(x, target, weight, owners, self.likelihood, self.count)
