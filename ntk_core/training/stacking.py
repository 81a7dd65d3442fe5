"""Cross-validated predictors, and the weighing of one against another.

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
_LEAST_EVIDENCE = 4.0

Model = TypeVar("Model", bound=Callable[[Tensor], Tensor])


@dataclass(frozen=True)
class Opinion(Generic[Model]):
    """A predictor, with answers for its own training rows that did not use them.

    Attributes:
        model: Maps (N, F) features to (K, N) latents.
        held_out: (K, N).
    """

    model: Model
    held_out: Tensor


def weigh(opinions: Sequence[Opinion[Any]], rows: Examples, start: Sequence[float]) -> list[float]:
    """Return the shares, none negative, whose blend best predicts held-out rows.

    A share scales an opinion's departure from the baseline, so their sum also calibrates.
    """
    baseline = rows.baseline[:, None].double()
    departures = torch.stack([opinion.held_out for opinion in opinions]).double() - baseline
    prior = torch.tensor(start, dtype=torch.float64)

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        shares = torch.tensor(values, requires_grad=True)
        latent = baseline + torch.tensordot(shares, departures, 1)
        nats = rows.likelihood.nats(rows.mean_loss(latent)) * rows.count
        total = nats + _PULL * (shares - prior).square().sum()
        return total.item(), torch.autograd.grad(total, shares)[0].numpy()

    bounds = [(0, 3)] * len(opinions)
    return minimize(cost, start, jac=True, bounds=bounds, options={"maxiter": 30}).x.tolist()


def blend(
    opinions: Sequence[Opinion[Any]], shares: Sequence[float], rows: Examples
) -> Opinion[Any]:
    baseline = rows.baseline[:, None]
    heard = [(opinion, share) for opinion, share in zip(opinions, shares, strict=True) if share]

    def predict(x: Tensor) -> Tensor:
        start = baseline.expand(-1, len(x))
        return sum((share * (o.model(x) - baseline) for o, share in heard), start)

    start = baseline.expand(-1, len(rows))
    return Opinion(predict, sum((share * (o.held_out - baseline) for o, share in heard), start))


def evidence(opinion: Opinion[Any], rows: Examples) -> float:
    """Return the nats that an opinion gains over the baseline on held-out rows, in total.

    A gain that chance could give counts as zero.
    """
    baseline = rows.baseline[:, None].expand_as(opinion.held_out)
    before, after = rows.likelihood.nats(rows.mean_loss(torch.stack([baseline, opinion.held_out])))
    gain = float(before - after) * rows.count
    # A handful of rows cannot hold the usual amount of evidence, however clear their pattern.
    return gain if gain > min(_LEAST_EVIDENCE, rows.count / 6) else 0.0
