"""The written-out GP against GPyTorch, BoTorch and numerical derivatives."""

import numpy as np
import pytest
import torch
from botorch.acquisition import LogExpectedImprovement
from botorch.models import SingleTaskGP
from gpytorch.constraints import Positive
from gpytorch.kernels import AdditiveKernel, MaternKernel, RBFKernel, ScaleKernel
from gpytorch.likelihoods import GaussianLikelihood
from scipy.optimize import approx_fprime

from ntk_core import NeuralForest, NeuralTreeKernel
from ntk_core.tuning.acquisition import log_expected_improvement
from ntk_core.tuning.covariance import GATE_SCALE, TREE_LENGTHSCALE
from ntk_core.tuning.fitting import Priors, SurrogateFit, fit_surrogate

OWNERS = np.arange(3)
FEATURES = np.random.default_rng(0).uniform(-1, 1, (90, 3))
LOSSES = 2.0 * (FEATURES[:, 0] > 0.2) + FEATURES[:, 1] ** 2


def fitted(with_trees):
    return fit_surrogate(FEATURES[:40], LOSSES[:40], OWNERS, with_trees=with_trees, seed=0)


def scaled(kernel, variance):
    kernel = ScaleKernel(kernel).double()
    kernel.outputscale = variance
    return kernel


def botorch_twin(surrogate):
    own = surrogate.covariance
    matern = MaternKernel(nu=2.5, ard_num_dims=3).double()
    matern.lengthscale = own.lengthscales * GATE_SCALE
    kernel = scaled(matern, own.smooth_variance)
    if own.forest is not None:
        parts = [RBFKernel(active_dims=[tree]).double() for tree in range(own.forest.n_trees)]
        for part in parts:
            part.lengthscale = TREE_LENGTHSCALE
        trees = NeuralTreeKernel(3, AdditiveKernel(*parts))
        trees.forest = own.forest
        kernel = kernel + scaled(trees, own.tree_variance / len(parts))
    likelihood = GaussianLikelihood(noise_constraint=Positive()).double()
    likelihood.noise = surrogate.noise
    x, y = GATE_SCALE * surrogate.x, surrogate.targets[:, None]
    model = SingleTaskGP(x, y, None, likelihood, kernel, outcome_transform=None)
    model.mean_module.constant = surrogate.level
    return model


@pytest.mark.filterwarnings("ignore::botorch.exceptions.InputDataWarning")
@pytest.mark.parametrize("with_trees", [True, False])
def test_posterior_and_expected_improvement_equal_botorchs(with_trees):
    surrogate = fitted(with_trees)
    twin, new = botorch_twin(surrogate), GATE_SCALE * torch.from_numpy(FEATURES[40:])
    mean, deviation = surrogate.predict(FEATURES[40:])
    with torch.no_grad():
        posterior = twin.posterior(new)
        theirs = LogExpectedImprovement(twin, -1.0, maximize=False)(new[:, None])
    assert mean == pytest.approx(posterior.mean[:, 0].numpy(), abs=1e-5)
    assert deviation == pytest.approx(posterior.variance[:, 0].sqrt().numpy(), rel=1e-4)
    assert log_expected_improvement(mean, deviation, -1.0) == pytest.approx(
        theirs.numpy(), rel=1e-3
    )


def test_a_certain_improvement_is_its_own_size():
    value = log_expected_improvement(np.array([-2.0]), np.array([1e-6]), 1.0)
    assert value == pytest.approx(np.log(3))


def test_the_gradient_matches_finite_differences():
    fit = SurrogateFit(
        FEATURES[:12], LOSSES[:12], OWNERS, NeuralForest(3, n_trees=2, depth=1).double(), Priors()
    )
    vector = np.random.default_rng(1).uniform(0.1, 0.8, len(fit.flat) + fit.n_weights)
    numerical = approx_fprime(vector, lambda v: fit._objective(v)[0], 1e-7)
    assert fit._objective(vector)[1] == pytest.approx(numerical, rel=1e-3, abs=1e-3)
