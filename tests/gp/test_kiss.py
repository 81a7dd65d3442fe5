"""The grid and the posterior, against GPyTorch's KISS-GP and a dense GP."""

import numpy as np
import pytest
import torch
from gpytorch.kernels import GridInterpolationKernel

from ntk_core import NeuralForest
from ntk_core.gp import grid
from ntk_core.gp.grid import BASE_KERNELS, GRID_SIZE, cubic_table, interpolate
from ntk_core.gp.inputs import Inputs
from ntk_core.training.dense.additive_forest import AdditiveForest
from ntk_core.training.dense.examples import Examples
from ntk_core.training.dense.head import AdditiveHead
from ntk_core.training.dense.interpolation import interpolation_weights
from ntk_core.training.dense.laplace import attach_uncertainty, prior_scales
from ntk_core.training.dense.likelihoods import Gaussian
from ntk_core.training.dense.prior import base_kernel, prior_root

NOISE = 0.05


def grid_points(size):
    return torch.from_numpy(grid.grid_points(size))


@pytest.fixture
def problem():
    generator = torch.Generator().manual_seed(0)
    forest = NeuralForest(2, n_trees=2, depth=2, seed=3).requires_grad_(False)
    x = 2 * torch.randn(80, 2, generator=generator)
    y = (3 * forest(x)).sin().sum(1) + NOISE**0.5 * torch.randn(80, generator=generator)
    return forest, Examples(x, y[None], torch.ones(80), torch.arange(2), Gaussian(), 80)


def dense_posterior(forest, rows, scales, intercept_variance):
    """Return the latent's mean and variance at the training rows, with no grid."""
    kernel, outputs = base_kernel("rbf"), forest(rows.x).double().T[..., None]
    prior = sum(s**2 * kernel.forward(z, z) for s, z in zip(scales, outputs, strict=True))
    prior = prior + intercept_variance
    gain = prior @ (prior + NOISE * torch.eye(len(prior))).inverse()
    return gain @ rows.target[0].double(), (prior - gain @ prior).diag()


@pytest.mark.parametrize("name", BASE_KERNELS)
def test_the_prior_is_gpytorchs_grid_interpolation_kernel(name):
    theirs = GridInterpolationKernel(base_kernel(name), GRID_SIZE, 1, [(-1, 1)]).double()
    theirs.update_grid([grid_points(GRID_SIZE)])
    z = torch.linspace(-0.99, 0.99, 41).double()
    ours = interpolation_weights(z[None], GRID_SIZE)[0].T @ prior_root(base_kernel(name), GRID_SIZE)
    torch.testing.assert_close(ours @ ours.T, theirs(z[:, None]).to_dense(), atol=1e-6, rtol=0)


def test_interpolation_is_exact_for_a_parabola_up_to_the_ends():
    z = torch.linspace(-1, 1, 37).double()
    read = grid_points(GRID_SIZE).square() @ interpolation_weights(z[None], GRID_SIZE)[0]
    torch.testing.assert_close(read, z.square())


@pytest.mark.parametrize("size", [(1, 12, 1), (3, 12, 1), (1, 9, 4), (3, 12, 2), (0, 12, 2)])
def test_a_fitted_model_reads_its_curves_as_training_did(size):
    rng = np.random.default_rng(0)
    curves, outputs = rng.normal(size=size), rng.uniform(-1, 1, (size[0], 50))
    outputs[:, :2] = -1, 1
    weights = interpolation_weights(torch.from_numpy(outputs), size[1]).numpy()
    expected = np.einsum("tgn,tgk->nk", weights, curves)
    np.testing.assert_allclose(interpolate(cubic_table(curves), outputs), expected, atol=1e-12)


def test_the_written_derivative_matches_finite_differences():
    z = torch.linspace(-0.97, 0.96, 12).double().view(2, 6).requires_grad_()
    assert torch.autograd.gradcheck(lambda z: interpolation_weights(z, GRID_SIZE), z)


def test_the_posterior_variance_is_a_dense_gps(problem):
    forest, rows = problem
    curves = (3 * grid_points(GRID_SIZE)).sin().float().expand(1, 2, -1)
    additive = AdditiveForest(forest, curves, torch.zeros(1, 1))
    root = prior_root(base_kernel("rbf"), GRID_SIZE)
    x, share = rows.x.double().numpy(), np.full(80, 1 / 80)
    precision = np.full((80, 1), 1 / NOISE)
    gp = attach_uncertainty(additive.as_gp(), x, share, precision, root.numpy(), np.zeros(1))
    x = Inputs.of_features(x)
    scales = prior_scales(np.stack([routing.contribution for routing in gp.route(x)]), share)
    _, variance = dense_posterior(forest, rows, scales.tolist(), 9.0)
    deviations = gp.posterior.deviations(gp.outputs(x))
    np.testing.assert_allclose((deviations[:, 0] ** 2).sum(1), variance, rtol=0.05)
    np.testing.assert_allclose(gp.mean(x).T, additive(rows.x), atol=1e-5)


def test_the_variational_mean_is_a_dense_gps(problem):
    forest, rows = problem
    root = prior_root(base_kernel("rbf"), GRID_SIZE)
    head = AdditiveHead(root, torch.zeros(1), 1, 2, torch.Generator().manual_seed(0))
    outputs = forest(rows.x).T
    design = (head.root.T @ interpolation_weights(outputs, GRID_SIZE)).square().sum(2)
    optimiser = torch.optim.LBFGS(head.parameters(), max_iter=300, line_search_fn="strong_wolfe")

    def negative_bound():
        optimiser.zero_grad()
        spread = ((2 * head.log_std).exp() * design).sum()
        loss = ((head(outputs) - rows.target).square().sum() + spread) / (2 * NOISE)
        loss = loss + head.divergence().sum()
        loss.backward()
        return loss

    optimiser.step(negative_bound)
    scale = (head.mean.square() + (2 * head.log_std).exp()).mean().sqrt().item()
    mean, _ = dense_posterior(forest, rows, [scale, scale], 1e4)
    torch.testing.assert_close(head(outputs).flatten().double(), mean, atol=0.02, rtol=0)
