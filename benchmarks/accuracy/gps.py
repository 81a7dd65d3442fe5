"""The paper's RBF and deep-kernel baselines, and the ablations, on one training loop.

Shapes: F features, T outputs of a transform, K latents, N rows.
"""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
import torch
from gpytorch.kernels import RBFKernel
from torch import Tensor, nn

from ntk_core.features.learning import learn_encoder
from ntk_core.gp.grid import GRID_SIZE
from ntk_core.kernel.forest import NeuralForest
from ntk_core.training.dense.descent import NoisePool
from ntk_core.training.dense.examples import Examples
from ntk_core.training.dense.head import AdditiveHead
from ntk_core.training.dense.likelihoods import Softmax
from ntk_core.training.dense.prior import base_kernel, prior_root
from ntk_core.training.dense.weight_posterior import WeightPosterior

OUTPUTS = 16
STEPS = 500
BATCH = 256
INDUCING = 96


@dataclass(frozen=True)
class Design:
    """What a model is made of.

    Attributes:
        row_subsets: Each tree learns only from its own random 70% of the rows.
        stop_early: Hold out 15% of the training rows, and keep the step that suits them best.
    """

    transform: Literal["none", "network", "forest"]
    head: Literal["joint", "additive"]
    weight_posterior: bool = False
    row_subsets: bool = False
    stop_early: bool = False


class JointHead(nn.Module):
    """A whitened sparse variational GP with one RBF kernel over all of its inputs."""

    def __init__(self, inputs: Tensor, latents: int) -> None:
        super().__init__()
        self.inducing = nn.Parameter(inputs[:INDUCING].detach().clone())
        self.kernel = RBFKernel(ard_num_dims=inputs.shape[1])
        self.kernel.lengthscale = torch.pdist(self.inducing.detach()).mean()
        self.mean = nn.Parameter(torch.zeros(latents, len(self.inducing)))
        self.log_std = nn.Parameter(torch.full_like(self.mean, -1.0))
        self.log_scale = nn.Parameter(torch.ones(()))
        self.intercept = nn.Parameter(torch.zeros(latents, 1))

    def forward(self, outputs: Tensor, noise: Tensor | None = None) -> Tensor:
        """Map (T, N) inputs to (1, K, N) latents."""
        prior = self.kernel.forward(self.inducing, self.inducing) + 1e-3 * torch.eye(
            len(self.inducing)
        )
        cross = self.kernel.forward(self.inducing, outputs.T)
        design = torch.linalg.solve_triangular(torch.linalg.cholesky(prior), cross, upper=False)
        latent = self.mean @ design
        if noise is not None:
            variance = 1 - design.square().sum(0) + (2 * self.log_std).exp() @ design.square()
            latent = latent + variance.clamp(min=1e-6).sqrt() * torch.randn_like(latent)
        return (self.intercept + self.log_scale.exp() * latent)[None]

    def divergence(self) -> Tensor:
        return (self.mean.square() + (2 * self.log_std).exp()).sum() / 2 - self.log_std.sum()


class Network(nn.Module):
    def __init__(self, design: Design, rows: Examples, generator: torch.Generator) -> None:
        super().__init__()
        features = rows.x.shape[1]
        self.noise = NoisePool(OUTPUTS * 7 * BATCH, generator, rows.x.device)
        self.transform: nn.Module = nn.Identity()
        self.posterior = None
        if design.transform == "network":
            hidden = [nn.Linear(features, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU()]
            self.transform = nn.Sequential(*hidden, nn.Linear(64, OUTPUTS), nn.Tanh())
        elif design.transform == "forest":
            self.transform = NeuralForest(features, n_trees=OUTPUTS, feature_rate=0.7, seed=None)
            if design.weight_posterior:
                self.posterior = WeightPosterior(self.transform.gates, 1, rows)
        self.head: JointHead | AdditiveHead
        if design.head == "joint":
            self.head = JointHead(self.transform(rows.x[:INDUCING]), len(rows.target))
        else:
            root = prior_root(base_kernel("rbf"), GRID_SIZE)
            self.head = AdditiveHead(root, rows.baseline, 1, OUTPUTS, generator)

    def sample(self, x: Tensor, taught: Tensor) -> tuple[Tensor, Tensor]:
        """Return a draw of (K, N) latents and the KL. Outputs learn where (T, N) ``taught``."""
        divergence = self.head.divergence().sum()
        if self.posterior is not None and isinstance(forest := self.transform, NeuralForest):
            logits, of_weights = self.posterior.sample(forest.gates, x, self.noise)
            outputs, divergence = forest.outputs(logits.sigmoid()), divergence + of_weights.sum()
        else:
            outputs = self.transform(x).T
        outputs = torch.where(taught, outputs, outputs.detach())
        return self.head(outputs, self.noise.like(self.head.mean))[0], divergence

    @torch.no_grad()
    def forward(self, x: Tensor) -> Tensor:
        if self.posterior is not None and isinstance(forest := self.transform, NeuralForest):
            return self.head(forest.outputs(self.posterior.mean_gates(forest.gates)(x).sigmoid()))[
                0
            ]
        return self.head(self.transform(x).T)[0]


class VariationalClassifier:
    """Trains a `Design` by the variational bound, on the same features as the presets."""

    def __init__(self, design: Design, seed: int) -> None:
        self.design, self.seed = design, seed

    def fit(self, X: pd.DataFrame, y: pd.Series) -> VariationalClassifier:
        generator = torch.manual_seed(self.seed)
        self.encoder = learn_encoder(X)
        self.classes_, codes = np.unique(y, return_inverse=True)
        target = torch.eye(len(self.classes_))[codes].T
        owners = torch.from_numpy(self.encoder.owners)
        rows = Examples(self._features(X), target, torch.ones(len(X)), owners, Softmax(), len(X))
        held = round(0.15 * len(X)) if self.design.stop_early else 0
        order = torch.randperm(len(X))
        check, rows = rows.take(order[:held]), replace(rows.take(order[held:]), count=len(X) - held)
        self.network = Network(self.design, rows, generator)
        self._descend(rows, check)
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.network(self._features(X)).double().softmax(0).T.numpy()

    def _features(self, X: pd.DataFrame) -> Tensor:
        return torch.from_numpy(self.encoder.expand(self.encoder.read(X), np.float32))

    def _descend(self, rows: Examples, check: Examples) -> None:
        network = self.network
        rate = 0.003 if self.design.transform == "network" else 0.05
        others = [p for name, p in network.named_parameters() if not name.startswith("transform")]
        groups = [{"params": others}, {"params": list(network.transform.parameters()), "lr": rate}]
        optimiser = torch.optim.Adam(groups, 0.05, betas=(0.9, 0.99), fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
        taught = torch.ones(1, len(rows), dtype=torch.bool)
        if self.design.row_subsets:
            taught = torch.rand(OUTPUTS, len(rows)) < 0.7
        best, kept = np.inf, network.state_dict()
        for step in range(1, STEPS + 1):
            picked = torch.randperm(len(rows))[:BATCH]
            batch = rows.take(picked)
            latent, divergence = network.sample(batch.x, taught[:, picked])
            weight = 0.3 * min(1, 3 * step / STEPS) / rows.count
            optimiser.zero_grad()
            (batch.mean_loss(latent) + weight * divergence).backward()
            optimiser.step()
            schedule.step()
            if isinstance(network.transform, NeuralForest):
                network.transform.values.data.clamp_(-1, 1)
            if (
                len(check)
                and step % 10 == 0
                and (loss := float(check.mean_loss(network(check.x)))) < best
            ):
                best, kept = loss, deepcopy(network.state_dict())
        network.load_state_dict(kept)
