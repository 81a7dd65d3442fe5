"""Base learners with out-of-fold predictions, and their stacking.

Shapes: K latents, F features, N rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from ntk_core.training.dense.additive_forest import AdditiveForest
from ntk_core.training.dense.examples import Examples

# Keeps the shares near their starting values where few rows speak, in nats per squared share.
_PULL = 5.0
_LEAST_GAIN = 4.0


@dataclass(frozen=True)
class BaseLearner:
    """A predictor, with answers for its own training rows that did not use them.

    Attributes:
        model: Maps (N, F) features to (K, N) latents.
        out_of_fold: (K, N).
    """

    model: AdditiveForest
    out_of_fold: Tensor


def stacking_shares(
    learners: Sequence[BaseLearner], rows: Examples, start: Sequence[float]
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


def stack(learners: Sequence[BaseLearner], shares: Sequence[float], rows: Examples) -> Tensor:
    """Return the out-of-fold latents of the stack, (K, N)."""
    baseline = rows.baseline[:, None].expand(-1, len(rows))
    pairs = zip(learners, shares, strict=True)
    return sum((share * (learner.out_of_fold - baseline) for learner, share in pairs), baseline)


def held_out_gain(out_of_fold: Tensor, rows: Examples) -> float:
    """Return the nats that (K, N) latents gain over the baseline on held-out rows, in total.

    A gain that chance could give counts as zero.
    """
    baseline = rows.baseline[:, None].expand_as(out_of_fold)
    before, after = rows.likelihood.nats(rows.mean_loss(torch.stack([baseline, out_of_fold])))
    gain = float(before - after) * rows.count
    # A handful of rows cannot hold the usual gain, however clear their pattern.
    return gain if gain > min(_LEAST_GAIN, rows.count / 6) else 0.0
