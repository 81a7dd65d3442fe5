"""Fit the surrogate by a short search for its most probable parameters.

Shapes: N trials, D features.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import Bounds, minimize
from torch import Tensor, nn

from ntk_core.kernel.forest import NeuralForest
from ntk_core.tuning.covariance import Covariance
from ntk_core.tuning.surrogate import Surrogate

N_TREES, DEPTH = 4, 2
EVALUATIONS = 20
"""Stopping early keeps a suggestion quick, and keeps the trees from memorising the trials."""

_LEAST_NOISE = 1e-7


class Prior(NamedTuple):
    """A normal prior. The search stays within three deviations."""

    mean: float
    deviation: float


class Priors(NamedTuple):
    """All but ``level`` are priors on logarithms, for standardised losses."""

    smooth_variance: Prior = Prior(0, 1)
    tree_variance: Prior = Prior(-1.5, 1)
    noise: Prior = Prior(-9, 3)
    warp: Prior = Prior(0, 2)
    level: Prior = Prior(0, 1)


def fit_surrogate(
    features: np.ndarray,
    losses: np.ndarray,
    owners: np.ndarray,
    *,
    with_trees: bool,
    seed: int,
) -> Surrogate:
    """Learn the kernel, the noise and the warp of the losses together.

    Args:
        features: (N, D).
        losses: (N,).
        owners: (D,). Each feature's parameter. A parameter's features share a lengthscale.
    """
    forest = new_forest(len(owners), seed) if with_trees else None
    return SurrogateFit(features, losses, owners, forest, Priors()).run(EVALUATIONS)


def new_forest(width: int, seed: int) -> NeuralForest:
    with torch.device("cpu"):
        return NeuralForest(width, n_trees=N_TREES, depth=DEPTH, seed=seed).double()


class SurrogateFit:
    """The posterior density of everything learned, as a function of one flat vector.

    Node weights have a Laplace prior, so most are exactly zero and a node can be read. To
    keep that smooth for L-BFGS-B, each weight is the difference of two non-negative numbers.
    """

    def __init__(
        self,
        features: np.ndarray,
        losses: np.ndarray,
        owners: np.ndarray,
        forest: NeuralForest | None,
        priors: Priors,
        gate_penalty: float = 1.0,
    ) -> None:
        self.x, self.owners = torch.from_numpy(features), torch.from_numpy(owners)
        self.forest, self.gate_penalty = forest, gate_penalty
        self.cost = math.inf
        """After `run`, the negative log posterior that it reached."""
        losses = losses / (np.abs(losses).max() or 1)
        excess = losses - losses.min()
        self.excess = torch.from_numpy(excess / (excess.mean() or 1))

        count = owners.max() + 1
        # Distances grow with the root of the dimension, so lengthscales must too.
        lengthscale = Prior(math.log(0.5 * math.sqrt(count)), 1)
        table = np.array([*priors, *[lengthscale] * count])
        self.means, self.deviations = torch.from_numpy(table.T.copy())
        self.scores = torch.zeros_like(self.means, requires_grad=True)

        self.tensors: list[Tensor] = [self.scores]
        self.n_weights = 0
        limits, precisions = [3.0], [1.0]
        if forest is not None:
            self.tensors += [forest.values, forest.gates.biases[0], forest.gates.weights[0]]
            self.n_weights = forest.gates.weights[0].numel()
            limits, precisions = [3.0, 1.0, np.inf, np.inf], [1.0, 0.0, gate_penalty / 4, 0.0]
        sizes = [tensor.numel() for tensor in self.tensors]
        self.limits, self.precisions = np.repeat(limits, sizes), np.repeat(precisions, sizes)
        flat = nn.utils.parameters_to_vector(self.tensors).detach()
        nn.utils.vector_to_parameters(flat, self.tensors)
        self.flat = flat.numpy()
        """Shares its memory with the tensors."""

    @torch.enable_grad()
    def run(self, evaluations: int) -> Surrogate:
        """Search from the present values. The forest is changed in place."""
        free = len(self.flat) - self.n_weights
        weights, zeros = self.flat[free:], np.zeros(2 * self.n_weights)
        start = np.concatenate([self.flat[:free], weights.clip(min=0), (-weights).clip(min=0)])
        limits = self.limits[:free]
        found = minimize(
            self._objective,
            start,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(np.append(-limits, zeros), np.append(limits, zeros + np.inf)),
            options={"maxfun": evaluations, "ftol": 1e-4},
        )
        self._load(found.x)
        self.cost = found.fun
        with torch.no_grad():
            covariance, noise, warp, level = self._parts()
            targets, _ = self._warped(warp)
        return Surrogate.given(covariance, noise.item(), level.item(), self.x, targets)

    def _load(self, vector: np.ndarray) -> None:
        size = len(self.flat)
        self.flat[:] = vector[:size]
        self.flat[size - self.n_weights :] -= vector[size:]

    def _parts(self) -> tuple[Covariance, Tensor, Tensor, Tensor]:
        raw = torch.addcmul(self.means, self.deviations, self.scores)
        positive = raw.exp()
        smooth, trees, noise, warp = positive[:4].unbind()
        covariance = Covariance(positive[5 + self.owners], smooth, trees, self.forest)
        return covariance, noise + _LEAST_NOISE, warp, raw[4]

    def _warped(self, warp: Tensor) -> tuple[Tensor, Tensor]:
        """Return the standardised ``log(1 + warp * excess)``, and that map's log Jacobian."""
        logs = torch.log1p(warp * self.excess)
        variance, mean = torch.var_mean(logs, correction=0)
        scale = (variance + 1e-18).rsqrt()
        return (logs - mean) * scale, len(logs) * ((warp * scale).log() - mean)

    def _objective(self, vector: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the negative log posterior and its gradient."""
        self._load(vector)
        covariance, noise, warp, level = self._parts()
        targets, log_jacobian = self._warped(warp)
        residuals = targets - level
        embedding = covariance.embed(self.x)
        matrix = covariance.between(embedding, embedding)
        with torch.no_grad():
            root = torch.linalg.cholesky(matrix + noise.expand(len(matrix)).diag())
            inverse = torch.cholesky_inverse(root)
            alpha = inverse @ residuals
            misfit = alpha @ residuals / 2 + root.diagonal().log().sum() - log_jacobian
            # The marginal likelihood's gradient is known, so autograd can start from there.
            by_matrix = torch.addr(inverse, alpha, alpha, beta=0.5, alpha=-0.5)
        slopes = torch.autograd.grad(
            [matrix, noise, residuals, log_jacobian],
            self.tensors,
            [by_matrix, by_matrix.trace(), alpha, -torch.ones_like(noise)],
        )
        pull = self.precisions * self.flat
        gradient = np.concatenate([slope.numpy().ravel() for slope in slopes]) + pull
        free = len(self.flat) - self.n_weights
        gradient = np.append(gradient, -gradient[free:])
        gradient[free:] += self.gate_penalty
        prior = pull @ self.flat / 2 + self.gate_penalty * vector[free:].sum()
        return misfit.item() + prior, gradient
