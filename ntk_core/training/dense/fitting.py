"""From cells to a finished GP, for the presets that train with PyTorch.

Shapes: N rows, C columns, K latents.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from ntk_core._typing import Positions
from ntk_core.errors import InputError
from ntk_core.features.categories import with_categories
from ntk_core.features.encoder import Encoder
from ntk_core.features.learning import with_ramps
from ntk_core.gp.inputs import Inputs
from ntk_core.gp.model import ForestGP
from ntk_core.training.dense.descent import torch_training, with_retries
from ntk_core.training.dense.examples import Examples
from ntk_core.training.dense.laplace import attach_uncertainty, rescaled
from ntk_core.training.dense.likelihoods import Bernoulli, Gaussian, Likelihood, Softmax
from ntk_core.training.dense.presets import TRAINERS, Trained, TrainingContext
from ntk_core.training.progress import Listener
from ntk_core.training.task import Batch, FitResult, FitTask

# Training takes a random sample past either limit, which bounds its time and memory.
MOST_ROWS = 200_000
_MOST_NUMBERS = 50_000_000
_LAPLACE_ROWS = 8000


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError):
        raise InputError(
            f'PyTorch cannot use the device {name!r} here. Choose "cpu" or "auto".'
        ) from None


def fit_preset(task: FitTask, listener: Listener | None) -> FitResult:
    device, given = choose_device(task.device), task.in_memory()
    encoder = with_categories(task.encoder, given.cells, given.target)
    if task.settings.preset == "accurate":
        encoder = with_ramps(encoder, given.cells, 16 if len(given) > 10_000 else 8)
    with torch_training():
        most = min(MOST_ROWS, _MOST_NUMBERS // max(encoder.width, given.target.shape[1]))
        kept = np.random.default_rng(task.seed).permutation(len(given))[:most]
        sampled = len(kept) if len(kept) < len(given) else None
        rows, splitter = _examples(given, task.classifies, encoder, kept), task.splitter.take(kept)
        plain = torch.from_numpy(~encoder.ramps).nonzero()[:, 0]

        def train(pace: float) -> Trained:
            context = TrainingContext(
                task.settings,
                splitter,
                plain,
                task.seed,
                pace,
                task.n_jobs,
                device,
                listener,
            )
            return TRAINERS[task.settings.preset](context, rows)

        trained = with_retries(train)
        sample = rows.head(max(2500, _LAPLACE_ROWS // len(rows.target)))
        if task.classifies:
            return FitResult(_finish(trained, sample, 1.0, trained.misfit), encoder, 1.0, sampled)
        gp = _finish(trained, sample, trained.error, 0 * trained.misfit)
        # The held-out error already holds the doubt about the latent, so that is taken out.
        doubt = float(gp.variance(Inputs.of_features(sample.x[:2000].double().numpy())).mean())
        noise = max(trained.error - doubt, trained.error / 4) * task.unit**2
        return FitResult(rescaled(gp, task.unit, task.centre), encoder, noise, sampled)


def _finish(trained: Trained, rows: Examples, noise_variance: float, misfit: Tensor) -> ForestGP:
    gp, x = trained.model.as_gp(), rows.x.double().numpy()
    share = (rows.weight / rows.weight.sum()).double().numpy()
    latent = gp.mean(Inputs.of_features(x))
    curvature = rows.likelihood.curvature(torch.from_numpy(latent.T)).numpy()
    precision = (curvature * share * rows.count / noise_variance).T
    return attach_uncertainty(
        gp, x, share, precision, trained.root.numpy(), misfit.double().numpy()
    )


def _likelihood(classifies: bool, latents: int) -> Likelihood:
    if not classifies:
        return Gaussian()
    return Bernoulli() if latents == 1 else Softmax()


def _examples(given: Batch, classifies: bool, encoder: Encoder, kept: Positions) -> Examples:
    weights = given.weights[kept] / given.weights.max()
    weights = weights / weights.mean()
    dtype = torch.get_default_dtype()
    return Examples(
        x=torch.from_numpy(encoder.expand(given.cells[kept], np.float32)).to(dtype),
        target=torch.tensor(given.target[kept].T, dtype=dtype).contiguous(),
        weight=torch.tensor(weights, dtype=dtype).clamp(min=1e-12),
        owners=torch.from_numpy(encoder.owners),
        likelihood=_likelihood(classifies, given.target.shape[1]),
        count=float(len(kept) / np.square(weights).mean()),  # Kish's effective sample size.
    )
