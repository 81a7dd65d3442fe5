"""Wherever BoTorch takes `RBFKernel`, it takes ours: through a fit and an acquisition step."""

import pytest
import torch
from botorch.acquisition import qLogExpectedImprovement
from botorch.acquisition.knowledge_gradient import qKnowledgeGradient
from botorch.acquisition.objective import LinearMCObjective
from botorch.cross_validation import batch_cross_validation, gen_loo_cv_folds
from botorch.fit import fit_gpytorch_mll
from botorch.models import (
    KroneckerMultiTaskGP,
    ModelListGP,
    MultiTaskGP,
    SingleTaskGP,
    SingleTaskVariationalGP,
)
from botorch.models.transforms import Normalize
from botorch.optim import optimize_acqf
from botorch.sampling import SobolQMCNormalSampler
from gpytorch.kernels import RBFKernel, ScaleKernel
from gpytorch.mlls import ExactMarginalLogLikelihood, SumMarginalLogLikelihood, VariationalELBO

from ntk_core import NeuralTreeKernel

pytestmark = pytest.mark.filterwarnings("ignore")

X = torch.rand(48, 2, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
Y = torch.column_stack([X[:, 0] + (X[:, 0] > 0.5), X[:, 1] + (X[:, 1] > 0.5)])
BOUNDS = torch.tensor([[0.0, 0.0], [1.0, 1.0]], dtype=torch.float64)
KERNELS = {
    "RBF": lambda **keywords: RBFKernel(ard_num_dims=2, **keywords),
    "tree": lambda **keywords: NeuralTreeKernel(2, n_trees=2, depth=2, **keywords),
}
TWO = torch.Size([2])


def exact(model):
    return model, ExactMarginalLogLikelihood(model.likelihood, model)


def single_task(kernel):
    return exact(SingleTaskGP(X, Y[:, :1], covar_module=kernel(), input_transform=Normalize(2)))


def known_noise(kernel):
    noise = torch.full_like(Y[:, :1], 0.01)
    return exact(SingleTaskGP(X, Y[:, :1], noise, covar_module=ScaleKernel(kernel())))


def two_outputs(kernel):
    return exact(SingleTaskGP(X, Y, covar_module=kernel(batch_shape=TWO)))


def model_list(kernel):
    model = ModelListGP(*(SingleTaskGP(X, y, covar_module=kernel()) for y in Y.split(1, 1)))
    return model, SumMarginalLogLikelihood(model.likelihood, model)


def multi_task(kernel):
    x = torch.column_stack([X, torch.arange(len(X)) % 2])
    return exact(MultiTaskGP(x, Y[:, :1] + x[:, 2:], 2, covar_module=kernel(), output_tasks=[0]))


def kronecker(kernel):
    return exact(KroneckerMultiTaskGP(X, Y, data_covar_module=kernel()))


def variational(kernel, outputs=1):
    own = kernel(batch_shape=TWO) if outputs == 2 else kernel()
    model = SingleTaskVariationalGP(X, Y[:, :outputs], covar_module=own, inducing_points=X[:12])
    return model, VariationalELBO(model.likelihood, model.model, len(X))


def variational_from_its_own_points(kernel):
    model = SingleTaskVariationalGP(X, Y[:, :1], covar_module=kernel())
    return model, VariationalELBO(model.likelihood, model.model, len(X))


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    "build",
    [
        *(single_task, known_noise, two_outputs, model_list, multi_task, kronecker),
        *(variational, variational_from_its_own_points),
        pytest.param(lambda kernel: variational(kernel, 2), id="variational_two_outputs"),
    ],
)
def test_a_fit_and_an_acquisition_step(build, kernel):
    torch.manual_seed(0)
    model, objective = build(KERNELS[kernel])
    fit_gpytorch_mll(objective, optimizer_kwargs={"options": {"maxiter": 25}})
    mean = model.posterior(X).mean
    for output, truth in zip(mean.T, Y.T, strict=False):
        assert torch.corrcoef(torch.stack([output, truth]))[0, 1] > 0.8
    total = LinearMCObjective(torch.ones(model.num_outputs, dtype=torch.float64))
    gain = qLogExpectedImprovement(
        model, total(mean).median(), SobolQMCNormalSampler(torch.Size([16])), total
    )
    best, _ = optimize_acqf(gain, BOUNDS, 2, 2, raw_samples=16, options={"maxiter": 5})
    assert best[:, 0].max() > 0.5


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("build", [single_task, two_outputs])
def test_fantasies(build, kernel):
    model, _ = build(KERNELS[kernel])
    total = LinearMCObjective(torch.ones(model.num_outputs, dtype=torch.float64))
    gain = qKnowledgeGradient(model, num_fantasies=3, objective=total)
    assert gain(torch.rand(5, 4, 2, dtype=torch.float64)).isfinite().all()


@pytest.mark.parametrize("kernel", KERNELS)
def test_batched_cross_validation(kernel):
    folds = gen_loo_cv_folds(X[:12], Y[:12, :1])
    found = batch_cross_validation(
        SingleTaskGP,
        ExactMarginalLogLikelihood,
        folds,
        fit_args={"optimizer_kwargs": {"options": {"maxiter": 15}}},
        model_init_kwargs={"covar_module": KERNELS[kernel](batch_shape=torch.Size([12]))},
    )
    assert (found.posterior.mean - found.observed_Y).abs().mean() < Y[:12, 0].std() / 2


def test_each_output_gets_the_forest_that_it_would_get_alone():
    def fitted(y, **keywords):
        model, objective = exact(SingleTaskGP(X, y, covar_module=KERNELS["tree"](**keywords)))
        fit_gpytorch_mll(objective, optimizer_kwargs={"options": {"maxiter": 5}})
        return model

    both = fitted(Y, batch_shape=TWO)
    for at in range(2):
        alone = fitted(Y[:, [at]])
        torch.testing.assert_close(
            both.covar_module[at](X).to_dense(), alone.covar_module(X).to_dense(), atol=1e-5, rtol=0
        )


@pytest.mark.parametrize("own, whole", [((), TWO), (TWO, ())])
def test_a_batch_shape_on_either_kernel_serves_both(own, whole):
    base = ScaleKernel(RBFKernel(ard_num_dims=4, batch_shape=torch.Size(own)))
    kernel = NeuralTreeKernel(2, base if whole else base.base_kernel, batch_shape=torch.Size(whole))
    model, objective = exact(SingleTaskGP(X, Y, covar_module=kernel))
    fit_gpytorch_mll(objective, optimizer_kwargs={"options": {"maxiter": 25}})
    assert (model.posterior(X).mean - Y).abs().mean() < 0.2
