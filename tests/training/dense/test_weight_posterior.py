import pytest
import torch
from torch.distributions import Normal, kl_divergence

from ntk_core import NeuralForest
from ntk_core.training.dense.descent import NoisePool
from ntk_core.training.dense.examples import Examples
from ntk_core.training.dense.likelihoods import Gaussian
from ntk_core.training.dense.weight_posterior import WeightPosterior


def make(rate, seed):
    generator = torch.Generator().manual_seed(seed)
    gates = NeuralForest(4, n_trees=8, depth=2, feature_rate=rate).gates.requires_grad_(False)
    x = torch.tensor([[1.0, -2.0, 0.5, 1.5]]).expand(4000, -1)
    rows = Examples(x, torch.zeros(1, 4000), torch.ones(4000), torch.arange(4), Gaussian(), 4000)
    posterior = WeightPosterior(gates, 1, rows).requires_grad_(False)
    posterior.log_unit_std.normal_(0, 0.3, generator=generator)
    posterior.log_feature_std.normal_(-1 - seed, 0.3, generator=generator)
    logits, divergence = posterior.sample(gates, x, NoisePool(24 * 4000, generator, x.device))
    stds = (posterior.log_unit_std + posterior.log_feature_std).exp()[0]
    return gates, x[0], stds, logits, divergence


@pytest.mark.parametrize("rate", [0.5, 1.0])
def test_draws_have_the_moments_of_independent_weights(rate):
    gates, row, stds, logits, _ = make(rate, seed=0)
    torch.testing.assert_close(logits.mean(1), gates(row[None])[:, 0], atol=0.12, rtol=0)
    torch.testing.assert_close(
        logits.std(1), (stds * gates.mask * row).norm(dim=1), atol=0, rtol=0.05
    )


@pytest.mark.parametrize("rate", [0.5, 1.0])
def test_the_divergence_is_the_least_kl_over_prior_scales(rate):
    def ours_less_searched(seed):
        gates, _, stds, _, divergence = make(rate, seed)
        scales = torch.logspace(-2, 1, 3000)[:, None]
        each = kl_divergence(Normal(gates.weights[0], stds[:, None]), Normal(0, scales))
        imagined = kl_divergence(Normal(0, 0.1**0.5), Normal(0, scales))
        return (
            divergence.item()
            - ((each * gates.mask[:, None]).sum(0) + imagined).min(0).values.sum().item()
        )

    assert ours_less_searched(0) == pytest.approx(ours_less_searched(1), abs=0.01)
