"""How each preset trains. docs/method.md gives the reasons.

Shapes: K latents, N rows.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import torch
from joblib import Parallel, delayed, effective_n_jobs
from scipy.special import ndtri
from torch import Tensor

from ntk_core.gp.grid import GRID_SIZE
from ntk_core.metrics.splits import Splitter
from ntk_core.training.dense.additive_forest import AdditiveForest
from ntk_core.training.dense.base_learners import fit_boosted, fit_linear
from ntk_core.training.dense.boosting import Growth
from ntk_core.training.dense.descent import checked, torch_training
from ntk_core.training.dense.examples import Examples
from ntk_core.training.dense.paper.fitting import PaperSettings, fit_paper
from ntk_core.training.dense.prior import base_kernel, prior_root
from ntk_core.training.dense.stacking import BaseLearner, held_out_gain, stack, stacking_shares
from ntk_core.training.dense.variational import VariationalSettings, fit_dense
from ntk_core.training.progress import Listener, Stage
from ntk_core.training.settings import ModelSettings

_LINEAR_ROWS = 20_000
_LINEAR_NUMBERS = 3_000_000
_CHECK_ROWS = 2500
_FOLDS, _PAPER_FOLDS = 4, 3
_LEAST_SHARE = 0.04

Task = Callable[[Stage], BaseLearner]


@dataclass(frozen=True)
class Trained:
    """A trained model.

    Attributes:
        root: (G, G). A root of the prior covariance of its curves.
        error: For regression, the variance whose normal 90% interval holds 90% of new rows.
        misfit: (K,). The variance of what the trees miss in the latents.
    """

    model: AdditiveForest
    root: Tensor
    error: float
    misfit: Tensor


@dataclass(frozen=True)
class TrainingContext:
    """What all parts of one attempt at training share.

    Attributes:
        splitter: Over the rows, in their order.
        plain: The indexes of the features that are not ramps.
        pace: Scales the learning rates.
    """

    settings: ModelSettings
    splitter: Splitter
    plain: Tensor
    seed: int
    pace: float
    n_jobs: int | None
    device: torch.device
    listener: Listener | None

    @cached_property
    def root(self) -> Tensor:
        """A (G, G) root of the base kernel's covariance on the grid."""
        return prior_root(base_kernel(self.settings.base_kernel), GRID_SIZE)

    def dense(self, rows: Examples, settings: VariationalSettings, number: int = 0) -> Task:
        settings = replace(settings, rate=settings.rate * self.pace)
        folds, seed = self.folds(rows, number), self.seed + number
        return partial(fit_dense, rows, folds, settings, self.root, self.device, seed)

    def folds(self, rows: Examples, number: int = 0, count: int = _FOLDS) -> Tensor:
        """Return the fold of each of the first rows, (N,). Every row is held out once."""
        # Dealt as quantities, classes are shared out alike, and a rare one is held out too.
        splitter = replace(self.splitter.take(np.arange(len(rows))), classifies=False)
        if splitter.validation.column is None:
            # Where a table repeats rows, new rows repeat them too, and a model should profit.
            splitter = replace(splitter, groups=np.arange(len(rows)))
        return torch.from_numpy(splitter.folds(count, self.seed + number))

    def run(self, tasks: dict[str, Task]) -> list[BaseLearner]:
        """Run named tasks through joblib."""
        here = effective_n_jobs(self.n_jobs) == 1 and self.listener is not None
        stages = [
            Stage(self.listener, name, i / len(tasks), (i + 1) / len(tasks))
            for i, name in enumerate(tasks)
        ]
        if here:
            return [task(stage) for task, stage in zip(tasks.values(), stages, strict=True)]
        return Parallel(self.n_jobs, max_nbytes=None)(delayed(_alone)(t) for t in tasks.values())


def accurate(context: TrainingContext, rows: Examples) -> Trained:
    """Stack forests of several kinds by their held-out predictions."""
    size, straight = context.settings.size, rows.with_features(context.plain)
    settings = VariationalSettings(size, *_effort(len(rows), passes=24, least=320), kl_weight=0.03)
    cautious = replace(settings, kl_weight=0.3, trust=1.0, steps=min(settings.steps, 320))
    tasks = {
        "A close fit": context.dense(straight, settings, 1),
        "A cautious fit": context.dense(straight, cautious, 2),
        "A fit with bends": context.dense(rows, replace(settings, kl_weight=0.1, trust=0.8), 3),
    }
    if not size.hidden:
        growth = _growth(straight)
        tasks["Thresholds"] = partial(
            fit_boosted, straight, context.folds(straight), growth, size.feature_rate, context.seed
        )
    learners = context.run(tasks)
    most = min(_LINEAR_ROWS, max(2000, _LINEAR_NUMBERS // straight.x.shape[1]))
    if not size.hidden and size.feature_rate == 1 and len(straight) <= most:
        learners.append(fit_linear(straight))
    learners = [replace(o, model=o.model.widened(context.plain, rows.x.shape[1])) for o in learners]
    return _stacked(learners, rows, context)


def paper(context: TrainingContext, rows: Examples) -> Trained:
    """Train one forest on all rows. Fits without a fold set its temperature and its noise."""
    own, effort = context.settings, _effort(len(rows), passes=20, least=200)
    settings = PaperSettings(own.size, own.base_kernel, *effort, rate=0.03 * context.pace)
    folds = context.folds(rows, count=_PAPER_FOLDS)
    # No row is in the last fold, so the last model trains on them all.
    trains = folds != torch.arange(int(folds.max()) + 2)[:, None]
    stage = Stage(context.listener, "Training")
    gp = fit_paper(rows, trains, settings, context.device, context.seed, stage)
    *others, model = gp.posterior_means()
    latents = torch.empty_like(rows.target)
    for fold, other in enumerate(others):
        latents[:, folds == fold] = other(rows.x[folds == fold])
    checked(latents.sum())
    trained = _stacked([BaseLearner(model, latents)], rows, context)
    return replace(trained, root=prior_root(gp.covar_module.base_kernel[-1].double(), GRID_SIZE))


TRAINERS = {"accurate": accurate, "paper": paper}


def _alone(task: Task) -> BaseLearner:
    with torch_training():
        return task(Stage())


def _effort(rows: int, passes: int, least: int) -> tuple[int, int]:
    """Return the steps and the batch size that make about so many passes over the rows."""
    batch = _clip(int(2.5 * math.sqrt(rows)), 128, 512)
    least = min(least, round(least * (0.25 + math.sqrt(rows) / 25)))  # Tiny tables settle sooner.
    return _clip(passes * rows // batch, least, 2500), batch


def _growth(rows: Examples) -> Growth:
    # Several latents share a tree's one output, so each leaf needs a grid point of its own.
    leaves = _clip(len(rows) // 600, 8, 24) if len(rows.target) == 1 else 8
    return Growth(
        trees=_clip(len(rows) // 100, 100, 200),
        leaves=leaves,
        depth=4 if leaves == 8 else 6,
        rate=min(0.35, max(0.15, math.sqrt(len(rows)) / 170)),
        rows=max(2, min(len(rows) // 2, 600 + len(rows) // 12)),
        split_rate=min(0.5, 2 / math.sqrt(rows.x.shape[1])),
    )


def _stacked(learners: Sequence[BaseLearner], rows: Examples, context: TrainingContext) -> Trained:
    shares = stacking_shares(learners, rows, [1 / len(learners)] * len(learners))
    kept = [
        o for o, share in zip(learners, shares, strict=True) if share > _LEAST_SHARE * sum(shares)
    ]
    shares = stacking_shares(kept, rows, [1 / len(kept)] * len(kept)) if kept else []
    stacked = stack(kept, shares, rows)
    if not held_out_gain(stacked, rows):
        return _nothing_found(rows, context)
    model = AdditiveForest.blend([learner.model for learner in kept], shares)
    model = replace(model, intercept=model.intercept + (1 - sum(shares)) * rows.baseline[:, None])
    few = rows.head(_CHECK_ROWS)
    # How far a prediction moves when its own row is held out shows how loosely it is tied down.
    misfit = _misfit(few, model(few.x), stacked[:, : len(few)])
    return Trained(model, context.root, _error(rows, stacked), misfit)


def _nothing_found(rows: Examples, context: TrainingContext) -> Trained:
    model = AdditiveForest.constant(rows.baseline, rows.x.shape[1], len(context.root))
    return Trained(
        model, context.root, _error(rows, model.intercept), torch.zeros(len(rows.target))
    )


def _error(rows: Examples, latent: Tensor) -> float:
    residuals = (rows.target - latent)[0].abs()
    # The floor serves a target that is nearly always one value.
    spread = max(residuals.quantile(0.9) / ndtri(0.95), residuals.square().mean().sqrt() / 2)
    return float(spread) ** 2 + 1e-8


def _misfit(rows: Examples, latent: Tensor, other: Tensor) -> Tensor:
    """Return the mean squared gap between two latents, where a gap would change the answer."""
    gap = latent - other
    if len(gap) > 1:  # Softmax ignores a shift of all latents.
        gap = gap - (gap * rows.likelihood.expected(latent)).sum(0)
    weights = rows.likelihood.curvature(latent) * rows.weight + 1e-9
    return (gap.square() * weights).sum(1) / weights.sum(1)


def _clip(value: int, least: int, most: int) -> int:
    return max(least, min(value, most))
