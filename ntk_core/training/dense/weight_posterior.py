"""A mean-field posterior over the first layer of the nodes' weights.

Point estimates let a deep kernel memorise its training rows. Here a weight's variance is a
factor for its node times a factor for its feature, which costs one small matrix product a
step. Each column has a prior scale of its own, so useless columns fade from every node.

Shapes: M members, U first-layer units in a member, Q nodes in all, F features, N rows.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ntk_core.kernel.gates import Gates
from ntk_core.training.dense.descent import NoisePool
from ntk_core.training.dense.examples import Examples


class Hyperprior(NamedTuple):
    """So many imagined weights of this variance steady each column's prior scale."""

    variance: float
    weights: int


# Just enough to keep a scale from reaching zero.
_WEAK = Hyperprior(0.1, 1)


class WeightPosterior(nn.Module):
    """The variances. The means are the weights of the `Gates` that the methods take."""

    seen: Tensor
    per_unit: Tensor
    per_feature: Tensor
    per_column: Tensor
    owners: Tensor
    mean_squares: Tensor

    def __init__(
        self, gates: Gates, members: int, rows: Examples, hyperprior: Hyperprior = _WEAK
    ) -> None:
        super().__init__()
        self.imagined_sum = hyperprior.weights * hyperprior.variance
        features = gates.mask.shape[1]
        seen = (
            gates.mask[:, None]
            .expand_as(gates.weights[0])
            .reshape(members, -1, features)
            .to(rows.x)
        )
        self.sees_all = bool(seen.all())
        self.log_unit_std = nn.Parameter(torch.zeros(members, seen.shape[1], 1))
        self.log_feature_std = nn.Parameter(torch.full((members, 1, features), -3.0))
        self.register_buffer("seen", seen)
        self.register_buffer("per_unit", seen.sum(2, keepdim=True))
        self.register_buffer("per_feature", seen.sum(1, keepdim=True))
        self.register_buffer("per_column", rows.by_column(seen.sum(1)) + hyperprior.weights)
        self.register_buffer("owners", rows.owners)
        self.register_buffer("mean_squares", rows.x[:5000].square().mean(0))

    def sample(self, gates: Gates, x: Tensor, noise: NoisePool) -> tuple[Tensor, Tensor]:
        """Return (Q, N) log-odds, with weights drawn afresh for each row, and the (M,) KL."""
        unit, feature = self.log_unit_std.exp(), (2 * self.log_feature_std).exp()
        if self.sees_all:
            means = gates.weights[0]
            variance = feature @ x.square().T
            totals = unit.square().sum(1) * feature[:, 0]
        else:
            means = gates.input_weights
            variance = (feature * self.seen) @ x.square().T
            totals = ((unit.square().mT @ self.seen) * feature)[:, 0]
        activations = gates.start(x, means)
        std = (unit * (variance + 1e-8).sqrt()).view_as(activations)
        logits = gates.finish(torch.addcmul(activations, std, noise.like(activations)))
        return logits, self._divergence(totals + means.view_as(self.seen).square().sum(1))

    @torch.no_grad()
    def mean_gates(self, gates: Gates) -> Gates:
        """Return fixed gates, flattened as much as the noise flattens them on an average row."""
        variance = (2 * (self.log_unit_std + self.log_feature_std)).exp() * self.seen
        # MacKay's approximation to the mean of a logistic function of a normal variable.
        shrink = (1 + math.pi / 8 * variance @ self.mean_squares).rsqrt().view_as(gates.biases[0])
        weights = [gates.input_weights * shrink[..., None], *list(gates.weights)[1:]]
        return Gates(weights, [gates.biases[0] * shrink, *list(gates.biases)[1:]], gates.mask)

    def _divergence(self, second_moments: Tensor) -> Tensor:
        """The KL up to a constant, at each column's best prior scale, from (M, F) sums."""
        sums = torch.full_like(self.per_column, self.imagined_sum)
        sums = sums.index_add(1, self.owners, second_moments)
        return (
            (self.per_column * (sums / self.per_column).log()).sum(1) / 2
            - (self.log_unit_std * self.per_unit).sum((1, 2))
            - (self.log_feature_std * self.per_feature).sum((1, 2))
        )
