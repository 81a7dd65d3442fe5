"""The GP prior on one tree's curve: a GPyTorch base kernel on the KISS grid."""

from collections.abc import Callable
from functools import partial

import torch
from gpytorch.kernels import Kernel, MaternKernel, RBFKernel, RQKernel
from torch import Tensor

from ntk_core.gp.grid import LENGTHSCALE, grid_points

_KERNELS: dict[str, Callable[..., Kernel]] = {
    "rbf": RBFKernel,
    "matern": partial(MaternKernel, nu=2.5),
    "rq": RQKernel,
}


def base_kernel(name: str, batch: tuple[int, ...] = ()) -> Kernel:
    kernel = _KERNELS[name](batch_shape=torch.Size(batch)).double().requires_grad_(False)
    kernel.lengthscale = LENGTHSCALE
    return kernel


def prior_root(kernel: Kernel, size: int) -> Tensor:
    """Return a (G, G) root of the kernel's covariance on the grid, smoothest shape first."""
    grid = torch.from_numpy(grid_points(size))[:, None]
    variances, shapes = torch.linalg.eigh(kernel.forward(grid, grid))
    # An eigenvector's sign depends on the LAPACK build; fix it so that seeds travel.
    return (shapes * shapes[0].sign() * variances.clamp(min=0).sqrt()).flip(1)
