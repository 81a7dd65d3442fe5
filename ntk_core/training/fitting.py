"""From cells to a finished GP, for any preset.

Shapes: N rows, C columns, K latents.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.features.encoder import Encoder
from ntk_core.features.learning import with_ramps
from ntk_core.gp.grid import GRID_SIZE
from ntk_core.gp.model import ForestGP
from ntk_core.training.descent import one_thread, with_retries
from ntk_core.training.examples import Examples
from ntk_core.training.laplace import attach_uncertainty
from ntk_core.training.likelihoods import Bernoulli, Gaussian, Likelihood, Softmax
from ntk_core.training.presets import ROUTINES, Outcome, Workshop
from ntk_core.training.prior import base_kernel, prior_root
from ntk_core.training.progress import Listener
from ntk_core.training.settings import Recipe

# Training takes a random sample past either limit, which bounds its time and memory.
MOST_ROWS = 200_000
_MOST_NUMBERS = 50_000_000
_LAPLACE_ROWS = 8000


@dataclass(frozen=True)
class Job:
    """Everything that decides a fit. ``cells`` is (N, C), ``target`` (N, K), ``weights`` (N,)."""

    recipe: Recipe
    encoder: Encoder
    cells: Floats
    target: NDArray[np.floating]
    weights: Floats
    is_regression: bool
    seed: int
    n_jobs: int | None
    device: str


@dataclass(frozen=True)
class Fit:
    """The model and the encoding that it reads. ``noise_variance`` is 1 for classes."""

    gp: ForestGP
    encoder: Encoder
    noise_variance: float


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError):
        raise InputError(
            f'PyTorch cannot use the device {name!r} here. Choose "cpu" or "auto".'
        ) from None


def fit_preset(job: Job, listener: Listener | None) -> Fit:
    encoder, device = job.encoder, choose_device(job.device)
    if job.recipe.preset == "accurate":
        encoder = with_ramps(encoder, job.cells, 16 if len(job.cells) > 10_000 else 8)
    with one_thread():
        rows = _examples(job, encoder)
        root = prior_root(base_kernel(job.recipe.base_kernel), GRID_SIZE)
        plain = torch.from_numpy(~encoder.ramps).nonzero()[:, 0]

        def train(pace: float) -> Outcome:
            shop = Workshop(
                job.recipe.size, plain, root, job.seed, pace, job.n_jobs, device, listener
            )
            return ROUTINES[job.recipe.preset](shop, rows)

        outcome = with_retries(train)
        sample = rows.head(max(2500, _LAPLACE_ROWS // len(rows.target)))
        if not job.is_regression:
            return Fit(_finish(outcome, sample, root, 1.0, outcome.misfit), encoder, 1.0)
        gp = _finish(outcome, sample, root, outcome.error, 0 * outcome.misfit)
        # The held-out error already holds the doubt about the latent, so that is taken out.
        doubt = float(gp.variance(sample.x[:2000].double().numpy()).mean())
        return Fit(gp, encoder, max(outcome.error - doubt, outcome.error / 4))


def _finish(
    outcome: Outcome, rows: Examples, root: Tensor, noise_variance: float, misfit: Tensor
) -> ForestGP:
    gp, x = outcome.model.as_gp(), rows.x.double().numpy()
    share = (rows.weight / rows.weight.sum()).double().numpy()
    curvature = rows.likelihood.curvature(torch.from_numpy(gp.mean(x).T)).numpy()
    precision = (curvature * share * rows.count / noise_variance).T
    return attach_uncertainty(gp, x, share, precision, root.numpy(), misfit.double().numpy())


def _likelihood(job: Job) -> Likelihood:
    if job.is_regression:
        return Gaussian()
    return Bernoulli() if job.target.shape[1] == 1 else Softmax()


def _examples(job: Job, encoder: Encoder) -> Examples:
    """Return the rows to train on, in random order."""
    most = min(MOST_ROWS, _MOST_NUMBERS // max(encoder.width, job.target.shape[1]))
    kept = np.random.default_rng(job.seed).permutation(len(job.cells))[:most]
    weights = job.weights[kept] / job.weights.max()
    weights = weights / weights.mean()
    return Examples(
        x=torch.from_numpy(encoder.expand(job.cells[kept], np.float32)),
        target=torch.tensor(job.target[kept].T, dtype=torch.float32).contiguous(),
        weight=torch.tensor(weights, dtype=torch.float32).clamp(min=1e-12),
        owners=torch.from_numpy(encoder.owners),
        likelihood=_likelihood(job),
        count=float(len(kept) / np.square(weights).mean()),  # Kish's effective sample size.
    )
