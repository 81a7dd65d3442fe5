import pickle
import unittest

import gpytorch
import pytest
import torch
from botorch.acquisition import LogExpectedImprovement
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf
from botorch.optim.utils import sample_all_priors
from gpytorch.kernels import MaternKernel, ScaleKernel
from gpytorch.priors import (
    GammaPrior,
    HalfNormalPrior,
    HorseshoePrior,
    LogNormalPrior,
    NormalPrior,
    SmoothedBoxPrior,
    UniformPrior,
)
from gpytorch.test.base_kernel_test_case import BaseKernelTestCase

from ntk_core import InputError, NeuralForest, NeuralTreeKernel


class TestContract(unittest.TestCase, BaseKernelTestCase):
    def create_kernel_no_ard(self, **kwargs):
        # The contract's tests use inputs of several widths and do not say which.
        widths = {"test_active_dims_list": 4, "test_active_dims_range": 6}
        return NeuralTreeKernel(widths.get(self._testMethodName, 2), **kwargs)

    def create_kernel_ard(self, num_dims, **kwargs):
        return NeuralTreeKernel(num_dims, **kwargs)


def steps(count, seed):
    x = torch.rand(count, 3, generator=torch.Generator().manual_seed(seed))
    return x, torch.where(x[:, 0] > 0.5, 1.0, -1.0)


def train(model, objective, x, y):
    optimiser = torch.optim.Adam(objective.parameters(), 0.1)
    for _ in range(60):
        optimiser.zero_grad()
        (-objective(model(x), y)).backward()
        optimiser.step()
    return model.eval()


def assert_learned(predict):
    x, y = steps(200, seed=1)
    assert (predict(x).sign() == y).float().mean() > 0.9


def test_it_is_the_base_kernel_on_the_forest():
    kernel = NeuralTreeKernel(3, MaternKernel(nu=0.5), n_trees=2)
    a, b = torch.randn(5, 3), torch.randn(4, 3)
    distances = torch.cdist(kernel.forest(a), kernel.forest(b)) / kernel.base_kernel.lengthscale
    torch.testing.assert_close(kernel(a, b).to_dense(), (-distances).exp(), atol=1e-3, rtol=0)


def test_in_an_exact_gp():
    class Exact(gpytorch.models.ExactGP):
        def __init__(self, x, y):
            super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood())
            self.kernel = ScaleKernel(NeuralTreeKernel(3))

        def forward(self, x):
            return gpytorch.distributions.MultivariateNormal(torch.zeros(len(x)), self.kernel(x))

    x, y = steps(60, seed=0)
    model = Exact(x, y)
    train(model, gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model), x, y)
    assert_learned(lambda x: model(x).mean)


def test_in_a_variational_gp():
    class Sparse(gpytorch.models.ApproximateGP):
        def __init__(self, points):
            belief = gpytorch.variational.CholeskyVariationalDistribution(len(points))
            super().__init__(gpytorch.variational.VariationalStrategy(self, points, belief))
            self.kernel = ScaleKernel(NeuralTreeKernel(3, hidden=(4,)))

        def forward(self, x):
            return gpytorch.distributions.MultivariateNormal(torch.zeros(len(x)), self.kernel(x))

    torch.manual_seed(0)
    x, y = steps(100, seed=0)
    model = Sparse(x[:10])
    likelihood = gpytorch.likelihoods.BernoulliLikelihood()
    train(model, gpytorch.mlls.VariationalELBO(likelihood, model, len(x)), x, (y > 0).float())
    assert_learned(lambda x: model(x).mean)


def test_in_botorch():
    torch.manual_seed(0)
    x, y = (tensor.double() for tensor in steps(40, seed=0))
    model = SingleTaskGP(x, y[:, None], covar_module=ScaleKernel(NeuralTreeKernel(3)))
    objective = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    fit_gpytorch_mll(objective, optimizer_kwargs={"options": {"maxiter": 30}})
    assert_learned(lambda x: model.posterior(x.double()).mean[:, 0])
    bounds = torch.tensor([[0.0] * 3, [1.0] * 3]).double()
    best, _ = optimize_acqf(LogExpectedImprovement(model, 0.0), bounds, 1, 2, raw_samples=16)
    assert best[0, 0] > 0.5


def test_its_defaults_find_a_step_and_give_honest_intervals():
    torch.manual_seed(0)
    x, truth = (tensor.double() for tensor in steps(560, seed=0))
    y = truth + 0.2 * torch.randn_like(truth)
    errors = []
    for kernel in (None, NeuralTreeKernel(3)):
        model = SingleTaskGP(x[:60], y[:60, None], covar_module=kernel)
        fit_gpytorch_mll(gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model))
        posterior = model.posterior(x[60:], observation_noise=True)
        errors.append((posterior.mean[:, 0] - truth[60:]).abs().mean())
    misses = (posterior.mean[:, 0] - y[60:]).abs() / posterior.variance[:, 0].sqrt()
    assert (misses < 1.645).double().mean() > 0.8
    assert errors[1] < errors[0] / 2


def priors_of(kernel):
    return {name: prior for name, _, prior, _, _ in kernel.named_priors()}


def test_priors_can_be_changed_or_turned_off():
    own = HalfNormalPrior(1.0)
    changed = priors_of(NeuralTreeKernel(3, priors={"weights": own, "leaves": None}))
    assert list(changed) == ["weights_prior", "biases_prior", "base_kernel_lengthscale_prior"]
    assert changed["weights_prior"] is own
    free, x = NeuralTreeKernel(3, seed=5, priors=False), torch.rand(4, 3)
    assert not priors_of(free)
    assert torch.equal(free.forest(x), NeuralForest(3, seed=5)(x))
    with pytest.raises(InputError, match='no prior on "weight"'):
        NeuralTreeKernel(3, priors={"weight": own})


def test_a_base_kernel_keeps_a_lengthscale_prior_of_its_own():
    base = MaternKernel(lengthscale_prior=GammaPrior(3.0, 6.0)) + ScaleKernel(MaternKernel())
    assert [name for name in priors_of(NeuralTreeKernel(3, base)) if "lengthscale" in name] == [
        "base_kernel_kernels_1_base_kernel_lengthscale_prior",
        "base_kernel.kernels.0.lengthscale_prior",
    ]


@pytest.mark.parametrize("batch", [(), (2, 3)])
def test_what_is_drawn_from_a_prior_is_what_it_then_reads(batch):
    """BoTorch starts again from such draws when a fit fails."""
    kernel = NeuralTreeKernel(3, hidden=(2,), feature_rate=0.6, batch_shape=torch.Size(batch))
    kernel = pickle.loads(pickle.dumps(kernel.double()))
    for _, module, _, read, write in kernel.named_priors():
        values = torch.rand_like(read(module)) + 0.1
        write(module, values)
        torch.testing.assert_close(read(module), values)
    sample_all_priors(kernel)
    for name in priors_of(kernel):
        kernel.sample_from_prior(name)
    assert kernel(torch.rand(5, 3).double()).to_dense().isfinite().all()


@pytest.mark.parametrize("batch", [(), (3,)])
def test_each_model_of_a_batch_meets_the_whole_prior(batch):
    x, y = (tensor.double() for tensor in steps(10, seed=0))

    def likelihood(outputs, batch):
        kernel = NeuralTreeKernel(3, batch_shape=torch.Size(batch))
        model = SingleTaskGP(x, y[:, None].expand(-1, outputs), covar_module=kernel)
        objective = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
        return objective(model(*model.train_inputs), model.train_targets)

    torch.testing.assert_close(likelihood(3, batch), likelihood(1, ()).expand(3))


@pytest.mark.parametrize(
    "prior",
    [
        *(GammaPrior(2.0, 1.0), HalfNormalPrior(1.0), HorseshoePrior(0.1), NormalPrior(0.0, 1.0)),
        *(LogNormalPrior(0.0, 1.0), SmoothedBoxPrior(0.0, 20.0), UniformPrior(0.0, 50.0)),
    ],
)
def test_any_prior_meets_just_the_weights_that_a_node_may_use(prior):
    kernel = NeuralTreeKernel(5, feature_rate=0.6, priors={"weights": prior})
    weights = kernel.forest.gates.input_weights
    _, _, _, read, _ = next(kernel.named_priors())
    torch.testing.assert_close(read(kernel).flatten(), weights[weights != 0].abs())
    assert read(kernel).numel() == 28 * 3
    assert prior.log_prob(read(kernel)).isfinite().all()
    kernel.sample_from_prior("weights_prior")
    sample_all_priors(kernel)
    assert kernel(torch.rand(4, 5)).to_dense().isfinite().all()


def test_a_forests_state_loads_truly_or_not_at_all():
    kernel, other, x = NeuralTreeKernel(3), NeuralTreeKernel(3, seed=1), torch.rand(9, 3)
    other.forest.load_state_dict(kernel.forest.state_dict())
    assert torch.equal(other.forest(x), kernel.forest(x))
    for source, target in ((kernel.forest, NeuralForest(3)), (NeuralForest(3), kernel.forest)):
        with pytest.raises(RuntimeError, match="is_warped"):
            target.load_state_dict(source.state_dict())


def test_a_batch_has_the_paths_of_each_of_its_forests():
    kernel, x = (
        NeuralTreeKernel(3, hidden=(2,), batch_shape=torch.Size([2])),
        torch.rand(7, 1, 5, 3),
    )
    sample_all_priors(kernel)
    paths = kernel.forest.path_probabilities(x)
    assert not torch.allclose(paths[:, 0], paths[:, 1])
    torch.testing.assert_close(paths[:, 1], kernel[1].forest.path_probabilities(x[:, 0]))
    outputs = (paths * kernel.forest.leaf_values[:, None]).sum(-1)
    torch.testing.assert_close(outputs, kernel.forest(x))
