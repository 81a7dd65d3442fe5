"""Compare `NeuralTreeKernel` with BoTorch's default RBF, each with its defaults alone.

    python -m benchmarks.kernel

Each fit is `SingleTaskGP` and `fit_gpytorch_mll` on random points of the unit cube. A function is
scaled to unit variance and observed with noise. Times are CPU seconds on one thread.
"""

import argparse
import time
from collections.abc import Callable
from typing import NamedTuple

import pandas as pd
import torch
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.test_functions import Hartmann
from gpytorch.kernels import ScaleKernel
from gpytorch.mlls import ExactMarginalLogLikelihood
from torch import Tensor, where

from ntk_core import NeuralTreeKernel

NOISE = 0.2
NEW_POINTS = 1000


class Problem(NamedTuple):
    """``function`` maps (dimensions, n) inputs to (n,) values."""

    kind: str
    dimensions: int
    points: int
    function: Callable[[Tensor], Tensor]


def _nested(x: Tensor) -> Tensor:
    return where(x[0] > 0.6, where(x[3] > 0.5, 2 * x[4], -1), where(x[1] > 0.35, 1, x[2] - 1))


def _friedman(x: Tensor) -> Tensor:
    return 10 * (torch.pi * x[0] * x[1]).sin() + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


PROBLEMS = {
    "one step": Problem("stepped", 3, 60, lambda x: 2.0 * (x[1] > 0.4) + x[0] * x[2]),
    "two regimes": Problem("stepped", 4, 100, lambda x: where(x[2] > 0.5, 3 * x[0] ** 2, -x[1])),
    "corner": Problem("stepped", 5, 80, lambda x: 2.0 * ((x[0] > 0.4) & (x[1] < 0.6)) + x[2] / 2),
    "slanted cliff": Problem("stepped", 6, 120, lambda x: 2.0 * (x[0] > x[4]) + (3 * x[1]).cos()),
    "three steps": Problem("stepped", 8, 100, lambda x: (x[:3] > 0.45).sum(0) + x[7]),
    "nested branches": Problem("stepped", 8, 200, _nested),
    "waves": Problem("smooth", 3, 60, lambda x: (5 * x[0]).sin() + (4 * x[1]).cos() * x[2]),
    "Friedman": Problem("smooth", 5, 100, _friedman),
    "Hartmann": Problem("smooth", 6, 120, lambda x: Hartmann()(x.T)),
}
KERNELS = {
    "RBF": lambda dimensions: None,
    "tree": NeuralTreeKernel,
    "scaled tree": lambda dimensions: ScaleKernel(NeuralTreeKernel(dimensions)),
}


def trial(problem: Problem, kernel: str, seed: int) -> dict[str, float]:
    """Return the error against the true function, and the coverage of new observations."""
    torch.manual_seed(seed)
    x = torch.rand(problem.points + NEW_POINTS, problem.dimensions, dtype=torch.float64)
    truth = problem.function(x.T).double()
    truth = truth / truth.std()
    y = truth + NOISE * torch.randn_like(truth)
    seen, new = slice(problem.points), slice(problem.points, None)

    model = SingleTaskGP(x[seen], y[seen, None], covar_module=KERNELS[kernel](problem.dimensions))
    start = time.process_time()
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    seconds = time.process_time() - start
    with torch.no_grad():
        low, high = (
            model.posterior(x[new], observation_noise=True).quantile(torch.tensor(level))[:, 0]
            for level in (0.05, 0.95)
        )
    return {
        "RMSE": ((low + high) / 2 - truth[new]).square().mean().sqrt().item(),
        "coverage": ((low < y[new]) & (y[new] < high)).double().mean().item(),
        "CPU s": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--kernels", nargs="+", choices=list(KERNELS), default=list(KERNELS))
    parser.add_argument("--seeds", type=int, default=2)
    args = parser.parse_args()
    torch.set_num_threads(1)
    trial(PROBLEMS["one step"], "RBF", 0)  # The first fit pays for imports.
    results = pd.DataFrame(
        {"kind": problem.kind, "function": name, "kernel": kernel} | trial(problem, kernel, seed)
        for name, problem in PROBLEMS.items()
        for seed in range(args.seeds)
        for kernel in args.kernels
    )
    for rows in ("function", "kind"):
        table = results.pivot_table(["RMSE", "coverage", "CPU s"], rows, "kernel", sort=False)
        print(table.to_string(float_format="{:.2f}".format), end="\n\n")


if __name__ == "__main__":
    main()
