"""The paper's model, against GPyTorch's own grid kernel and an exact GP."""

import numpy as np
import pandas as pd
import pytest
import torch
from gpytorch.distributions import MultivariateNormal
from gpytorch.kernels import GridInterpolationKernel
from gpytorch.likelihoods import GaussianLikelihood
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from ntk_core import NeuralForest, NeuralTreeClassifier
from ntk_core.gp.grid import GRID_SIZE, grid_points
from ntk_core.gp.inputs import Inputs
from ntk_core.training.dense.descent import NoisePool
from ntk_core.training.dense.examples import Examples
from ntk_core.training.dense.paper.fitting import WeightedELBO
from ntk_core.training.dense.paper.likelihoods import LogisticLikelihood, SeededSoftmaxLikelihood
from ntk_core.training.dense.paper.model import NeuralTreeGP
from ntk_core.training.dense.prior import base_kernel
from ntk_core.training.dense.weight_posterior import WeightPosterior


@pytest.fixture
def problem():
    """Two models of two trees each."""
    generator = torch.Generator().manual_seed(0)
    forest = NeuralForest(2, n_trees=4, depth=2, seed=3).double()
    x = 2 * torch.randn(40, 2, generator=generator).double()
    weights = WeightPosterior(forest.gates, 2, Examples(x, x.T, x[:, 0], torch.arange(2), None, 40))
    weights.log_feature_std.data.fill_(-20)  # An exact GP knows its inputs.
    kernel = base_kernel("rbf", (2,))
    model = NeuralTreeGP(forest, weights, kernel, torch.zeros(1).double(), generator)
    return model.double().requires_grad_(False), x, (3 * forest(x)).sin().sum(1)[None]


def prior_of(model, outputs):
    """The sum over trees of GPyTorch's KISS kernel."""
    kernel = GridInterpolationKernel(base_kernel("rbf"), GRID_SIZE, 1, [(-1, 1)]).double()
    kernel.update_grid([torch.from_numpy(grid_points())])
    return model.covar_module.outputscale[0] * sum(kernel(z).to_dense() for z in outputs.T)


def test_the_bound_leads_each_model_to_the_exact_posterior_mean_on_its_own_rows(problem):
    model, x, y = problem
    likelihood = GaussianLikelihood(batch_shape=torch.Size([2, 1])).double()
    trains = torch.stack([torch.arange(40) < 20, torch.arange(40) >= 0]).double()
    bound = WeightedELBO(likelihood, model, trains.sum(1))
    free = list(model.variational_strategy.requires_grad_().parameters())
    optimiser = torch.optim.LBFGS(free, max_iter=60, line_search_fn="strong_wolfe")

    def loss():
        optimiser.zero_grad()
        value = -bound(model.latents(x), y, weights=trains / trains.mean(1, keepdim=True)).sum()
        value.backward()
        return value

    optimiser.step(loss)
    outputs = model.forest(x).split(2, dim=1)
    for mean, own, rows in zip(model.posterior_means(), outputs, (20, 40), strict=True):
        prior = prior_of(model, own)
        noisy = prior[:rows, :rows] + likelihood.noise[0, 0] * torch.eye(rows)
        exact = prior[:, :rows] @ torch.linalg.solve(noisy, y[0, :rows])
        torch.testing.assert_close(mean(x)[0], exact.detach(), atol=0.02, rtol=0)


def test_the_fitted_model_predicts_what_gpytorch_does(problem):
    model, x, _ = problem
    rows = Inputs.of_features(x.numpy())
    fitted = [torch.from_numpy(own.as_gp().mean(rows).T) for own in model.posterior_means()]
    torch.testing.assert_close(torch.stack(fitted), model.latents(x).mean)


def test_the_likelihoods_read_latents_as_log_odds():
    latents = torch.tensor([[[2.0, 0.0], [0.0, 1.0], [-1.0, 3.0]]])
    target = torch.tensor([[1.0, 0.0], [0.0, 0.0], [0.0, 1.0]])

    def sure(mean):
        return MultivariateNormal(mean, 1e-6 * torch.eye(2).expand(*mean.shape, 2))

    softmax = SeededSoftmaxLikelihood(3, torch.Generator().manual_seed(0))
    found = softmax.expected_log_prob(target, sure(latents)).exp().flatten()
    assert found.tolist() == pytest.approx([0.8438, 0.8438], abs=0.003)
    found = LogisticLikelihood().expected_log_prob(target[:1], sure(latents[:, :1])).exp()
    assert found.flatten().tolist() == pytest.approx([0.8808, 0.5], abs=0.001)


def test_the_bound_pays_the_weights_divergence_from_their_prior(problem):
    model, x, y = problem
    model.weights.log_feature_std.data.fill_(-1)
    likelihood = GaussianLikelihood(batch_shape=torch.Size([2, 1])).double()
    bound = WeightedELBO(likelihood, model, 40)

    def value(share):
        noise = NoisePool(12 * 40, torch.Generator().manual_seed(0), x.device)
        return bound(model.sample(x, noise, torch.tensor(share)), y, weights=torch.ones(2, 40))

    # Each column's scale is the mean square of its six weights and of one imagined one.
    means = model.forest.gates.input_weights.view(2, 6, 2)
    variances = ((means.square() + np.exp(-2)).sum(1) + 0.1) / 7
    expected = 7 / 2 * variances.log().sum(1) + 12
    torch.testing.assert_close(value(0.0) - value(1.0), expected)


def test_one_tree_does_not_memorise_columns_of_noise():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2600, 40)))
    chances = expit(X[0] - X[1])
    y = rng.random(len(X)) < chances
    model = NeuralTreeClassifier("paper", n_trees=1, feature_rate=1, random_state=0)
    found = model.fit(X[:600], y[:600]).predict_proba(X[600:])[:, 1]
    assert roc_auc_score(y[600:], found) > roc_auc_score(y[600:], chances[600:]) - 0.05
