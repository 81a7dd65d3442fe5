"""Train the paper's model jointly, by GPyTorch's variational bound.

Shapes: M models, K latents, N rows.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from gpytorch.distributions import MultivariateNormal
from gpytorch.likelihoods import GaussianLikelihood, Likelihood
from gpytorch.mlls import VariationalELBO
from torch import Tensor

from ntk_core.kernel.forest import NeuralForest, random_subsets
from ntk_core.training.dense.descent import Diverged, NoisePool, adam, checked, decayed
from ntk_core.training.dense.examples import Examples
from ntk_core.training.dense.kl_weight import HeldOutCheck
from ntk_core.training.dense.likelihoods import Gaussian
from ntk_core.training.dense.paper.likelihoods import LogisticLikelihood, SeededSoftmaxLikelihood
from ntk_core.training.dense.paper.model import NeuralTreeGP
from ntk_core.training.dense.prior import base_kernel
from ntk_core.training.dense.weight_posterior import Hyperprior, WeightPosterior
from ntk_core.training.progress import Stage
from ntk_core.training.settings import ForestSize

_WARM_UP = 0.3
_REPORT_EVERY = 20
# It is shared among the trees, since a forest pays its KL many times for one pattern.
_FIRST_KL_WEIGHT = 0.8
# Random weights of full size would leave noise in the trees that few steps cannot take out.
_FIRST_WEIGHTS = 0.3
# Each column's prior scale is drawn towards this variance, as if by so many weights a tree.
_USUAL_VARIANCE, _USUAL_WEIGHTS = 0.2, 10


@dataclass(frozen=True)
class PaperSettings:
    size: ForestSize
    base_kernel: str
    steps: int
    batch: int
    rate: float


class WeightedELBO(VariationalELBO):
    """The bound on rows with (M, N) ``weights``. Zero keeps a row from one of the models."""

    def _log_likelihood_term(
        self, latents: MultivariateNormal, target: Tensor, **kwargs: Any
    ) -> Tensor:
        expected = self.likelihood.expected_log_prob(target, latents)
        return (expected[:, 0] * kwargs["weights"]).sum(-1)


def fit_paper(
    rows: Examples,
    trains: Tensor,
    settings: PaperSettings,
    device: torch.device,
    seed: int,
    stage: Stage,
) -> NeuralTreeGP:
    """Train M models on ``device``, each on its row of (M, N) flags. The result is on the CPU."""
    generator, models = torch.Generator().manual_seed(seed), len(trains)
    kernel = base_kernel(settings.base_kernel, (models,)).to(rows.x.dtype).requires_grad_()
    forest = _forest(rows, models, settings.size, generator)
    usual = Hyperprior(_USUAL_VARIANCE, _USUAL_WEIGHTS * settings.size.trees)
    posterior = WeightPosterior(forest.gates, models, rows, usual)
    model = NeuralTreeGP(forest, posterior, kernel, rows.baseline, generator)
    likelihood = _likelihood(rows, models, generator)
    weights, rows = (rows.weight * trains).to(device), rows.to(device)
    bound = WeightedELBO(likelihood, model, weights.mean(1) * rows.count).to(device)
    weights = weights / weights.mean(1, keepdim=True)

    optimiser = adam(bound, device)
    batches = rows.batches(settings.steps, settings.batch, generator)
    noise = NoisePool(forest.gates.biases[0].numel() * batches.shape[1], generator, device)
    check = HeldOutCheck.of(rows, ~trains.to(device), batches, trust=1.0)
    kl_weight = _FIRST_KL_WEIGHT / settings.size.trees
    for step, picked in enumerate(batches, 1):
        done, batch = step / settings.steps, rows.take(picked)
        optimiser.param_groups[0]["lr"] = decayed(settings.rate, done)
        # At its full weight from the start, the prior would flatten curves before the trees learn.
        bound.beta = min(1, done / _WARM_UP)
        optimiser.zero_grad()
        try:
            latents = model.sample(batch.x, noise, kl_weight * bound.beta / bound.num_data)
        except torch.linalg.LinAlgError:
            raise Diverged from None
        loss = -bound(latents, batch.target, weights=weights[:, picked]).sum()
        checked(loss)
        loss.backward()
        optimiser.step()
        forest.values.data.clamp_(-1, 1)
        if step % _REPORT_EVERY == 0:
            stage.report(done, checked(batch.mean_loss(latents.mean[-1])))
            kl_weight = check.adapted(kl_weight, done, lambda x: model.latents(x).mean)
    return model.cpu().requires_grad_(False)


def _forest(
    rows: Examples, models: int, size: ForestSize, generator: torch.Generator
) -> NeuralForest:
    """The paper's feature drop-out, by column, so that a tree sees all of a column's levels."""
    trees, seed = models * size.trees, int(torch.randint(2**31, (), generator=generator))
    forest = NeuralForest(
        rows.x.shape[1], n_trees=trees, depth=size.depth, hidden=size.hidden, seed=seed
    )
    seen = random_subsets(trees, rows.columns, size.feature_rate, generator)[:, rows.owners]
    forest.gates.mask.copy_(seen.repeat_interleave(2**size.depth - 1, 0))
    forest.gates.weights[0].data.mul_(_FIRST_WEIGHTS)
    return forest


def _likelihood(rows: Examples, models: int, generator: torch.Generator) -> Likelihood:
    if isinstance(rows.likelihood, Gaussian):
        return GaussianLikelihood(batch_shape=torch.Size([models, 1]))
    if len(rows.target) == 1:
        return LogisticLikelihood()
    return SeededSoftmaxLikelihood(len(rows.target), generator)
