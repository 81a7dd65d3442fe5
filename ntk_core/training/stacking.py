"""Base learners with out-of-fold predictions, and their stacking.

Shapes: K latents, F features, N rows.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from ntk_core.training.examples import Examples

# Keeps the shares near their starting values where few rows speak, in nats per squared share.
_PULL = 5.0
_LEAST_GAIN = 4.0

Predictor = TypeVar("Predictor", bound=Callable[[Tensor], Tensor])


@dataclass(frozen=True)
class BaseLearner(Generic[Predictor]):
    """A predictor, with answers for its own training rows that did not use them.

    Attributes:
        model: Maps (N, F) features to (K, N) latents.
        out_of_fold: (K, N).
    """

    model: Predictor
    out_of_fold: Tensor


def stacking_shares(
    learners: Sequence[BaseLearner[Any]], rows: Examples, start: Sequence[float]
) -> list[float]:
    """Return the shares, none negative, whose sum best predicts held-out rows.

    A share scales a learner's departure from the baseline, so their sum also calibrates.
    """
    baseline = rows.baseline[:, None].double()
    departures = torch.stack([learner.out_of_fold for learner in learners]).double() - baseline
    prior = torch.tensor(start, dtype=torch.float64)

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        shares = torch.tensor(values, requires_grad=True)
        latent = baseline + torch.tensordot(shares, departures, 1)
        nats = rows.likelihood.nats(rows.mean_loss(latent)) * rows.count
        total = nats + _PULL * (shares - prior).square().sum()
        return total.item(), torch.autograd.grad(total, shares)[0].numpy()

    bounds = [(0, 3)] * len(learners)
    return minimize(cost, start, jac=True, bounds=bounds, options={"maxiter": 30}).x.tolist()


def stack(
    learners: Sequence[BaseLearner[Any]], shares: Sequence[float], rows: Examples
) -> BaseLearner[Any]:
    baseline = rows.baseline[:, None]
    kept = [(learner, share) for learner, share in zip(learners, shares, strict=True) if share]

    def predict(x: Tensor) -> Tensor:
        start = baseline.expand(-1, len(x))
        return sum((share * (o.model(x) - baseline) for o, share in kept), start)

    start = baseline.expand(-1, len(rows))
    return BaseLearner(
        predict, sum((share * (o.out_of_fold - baseline) for o, share in kept), start)
    )


def held_out_gain(learner: BaseLearner[Any], rows: Examples) -> float:
    """Return the nats that a learner gains over the baseline on held-out rows, in total.

    A gain that chance could give counts as zero.
    """
    baseline = rows.baseline[:, None].expand_as(learner.out_of_fold)
    before, after = rows.likelihood.nats(
        rows.mean_loss(torch.stack([baseline, learner.out_of_fold]))
    )
    gain = float(before - after) * rows.count
    # A handful of rows cannot hold the usual gain, however clear their pattern.
    return gain if gain > min(_LEAST_GAIN, rows.count / 6) else 0.0
