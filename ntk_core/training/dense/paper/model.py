"""Section 2 of the paper: a base kernel on a neural forest's outputs, under KISS-GP.

It departs from the paper in two ways. A grid over all T outputs would have G**T points, so each
tree's output has a GP of its own, and these add up. And the nodes' weights have a posterior, since
point estimates memorise the training rows.

As is usual in GPyTorch, a batch of M independent models trains at once. That is how the folds of
cross-validation run beside the fit to all rows.

Shapes: M models, K latents, T trees, G grid points, F features, N rows.
"""

from __future__ import annotations

from typing import Any

import torch
from gpytorch.distributions import MultivariateNormal
from gpytorch.kernels import Kernel, ScaleKernel
from gpytorch.mlls import AddedLossTerm
from gpytorch.models import ApproximateGP
from gpytorch.variational import MeanFieldVariationalDistribution, VariationalStrategy
from linear_operator.operators import DiagLinearOperator, LinearOperator
from torch import Tensor, nn

from ntk_core.gp.grid import grid_points
from ntk_core.kernel.forest import NeuralForest, SoftForest
from ntk_core.training.dense.additive_forest import AdditiveForest
from ntk_core.training.dense.descent import NoisePool
from ntk_core.training.dense.interpolation import interpolation_weights
from ntk_core.training.dense.weight_posterior import WeightPosterior

_JITTER = 1e-4


class AdditiveGridStrategy(VariationalStrategy):
    """A sum of T one-dimensional KISS-GPs for each latent, whose inducing points are the grid.

    GPyTorch's own grid strategy is not whitened, which suits Adam badly, and sums no batch.
    """

    def root(self) -> Tensor:
        """Return the (M, G, G) Cholesky factor of the prior on the grid."""
        grid = self.inducing_points
        prior = self.model.covar_module.forward(grid, grid)
        return torch.linalg.cholesky(prior + _JITTER * prior.diagonal(0, 1, 2).diag_embed())

    def forward(
        self,
        x: Tensor,
        inducing_points: Tensor,
        inducing_values: Tensor,
        variational_inducing_covar: LinearOperator,
        **kwargs: Any,
    ) -> MultivariateNormal:
        """Map (N, M * T) tree outputs and the (M, K, T, G) posterior to (M, K, N) marginals."""
        weights = interpolation_weights(x.T, len(inducing_points))
        weights = weights.unflatten(0, (len(inducing_values), -1))
        design = (self.root().mT[:, None] @ weights).flatten(1, 2)
        mean = inducing_values.flatten(2) @ design
        variance = variational_inducing_covar.diagonal().flatten(2) @ design.square()
        return MultivariateNormal(mean, DiagLinearOperator(variance))

    def kl_divergence(self) -> Tensor:
        """Return each model's, (M,). GPyTorch's general routine takes a tenth of a step."""
        posterior = self._variational_distribution
        variances = posterior.variational_stddev.square()
        return (posterior.variational_mean.square() + variances - variances.log() - 1).sum(
            (1, 2, 3)
        ) / 2


class WeightDivergence(AddedLossTerm):
    """The weights' (M,) KL from their prior, for each row. GPyTorch takes it off the bound."""

    def __init__(self, divergence: Tensor) -> None:
        self.divergence = divergence

    def loss(self) -> Tensor:
        return self.divergence


class NeuralTreeGP(ApproximateGP):
    """The forest's Ψ, the kernel's θ and the variational posterior are all its parameters.

    Args:
        forest: The T trees of each model in turn.
        weights: The doubt about its weights.
        base_kernel: A batch of M kernels on one tree's output. A model's trees share theirs.
        baseline: (K,). The starting intercept.
    """

    def __init__(
        self,
        forest: NeuralForest,
        weights: WeightPosterior,
        base_kernel: Kernel,
        baseline: Tensor,
        generator: torch.Generator,
    ) -> None:
        grid = torch.from_numpy(grid_points()).to(baseline.dtype)
        (models,) = base_kernel.batch_shape
        batch = torch.Size([models, len(baseline), forest.n_trees // models])
        posterior = MeanFieldVariationalDistribution(len(grid), batch)
        strategy = AdditiveGridStrategy(self, grid, posterior, learn_inducing_locations=False)
        super().__init__(strategy)
        self.forest, self.weights = forest, weights
        self.register_added_loss_term("weights")
        self.covar_module = ScaleKernel(base_kernel, batch_shape=base_kernel.batch_shape)
        self.intercept = nn.Parameter(baseline[:, None].repeat(models, 1, 1))

        # Straight curves pass gradients to the gates from the first step.
        with torch.no_grad():
            root = strategy.root()[0]
            line = torch.linalg.solve(root.T @ root + 0.01 * torch.eye(len(grid)), root.T @ grid)
            slopes = torch.randn(*batch, 1, generator=generator) * 0.5 / batch[2] ** 0.5
        posterior.initialize(variational_mean=slopes * line, _variational_stddev=0.05)
        strategy.variational_params_initialized.fill_(1)

    def forward(self, outputs: Tensor) -> MultivariateNormal:
        """Return the prior of one curve, (M, n), at (n, 1) outputs of its tree."""
        return MultivariateNormal(outputs.new_zeros(len(outputs)), self.covar_module(outputs))

    def sample(self, x: Tensor, noise: NoisePool, share: Tensor) -> MultivariateNormal:
        """Like `latents`, with weights drawn for each row. ``share`` (M,) scales their KL."""
        logits, divergence = self.weights.sample(self.forest.gates, x, noise)
        self.update_added_loss_term("weights", WeightDivergence(divergence * share))
        return self._latents_at(self.forest.outputs(logits.sigmoid()).T)

    def latents(self, x: Tensor) -> MultivariateNormal:
        """Map (N, F) features to the posterior of the latents, (M, K, N), in the mean forest."""
        gates = self.weights.mean_gates(self.forest.gates)
        return self._latents_at(self.forest.outputs(gates(x).sigmoid()).T)

    @torch.no_grad()
    def posterior_means(self) -> list[AdditiveForest]:
        strategy = self.variational_strategy
        curves = strategy._variational_distribution.variational_mean @ strategy.root().mT[:, None]
        gates = self.weights.mean_gates(self.forest.gates)
        forest = SoftForest(self.forest.shape, gates, self.forest.values)
        return AdditiveForest.split(forest, curves, self.intercept)

    def _latents_at(self, outputs: Tensor) -> MultivariateNormal:
        curves = self(outputs)
        return MultivariateNormal(curves.mean + self.intercept, curves.lazy_covariance_matrix)
