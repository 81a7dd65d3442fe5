"""The likelihood of all rows. The trainer meets them only here, as sums over their batches.

Shapes: K latents.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from ntk_core._typing import Floats
from ntk_core.chunks.base import Chunks
from ntk_core.gp.links import Link
from ntk_core.training.readable.candidate import Candidate
from ntk_core.training.readable.fit import Fit, Loss
from ntk_core.training.readable.located import Located
from ntk_core.training.task import Batch

Sum = TypeVar("Sum")
Item = TypeVar("Item")

_LEAST_NOISE = 1e-4


class Measures(NamedTuple):
    """A model's sums over the rows, at a noise of 1.

    Attributes:
        nats: The negative log-likelihood, up to a constant.
        squares: Pearson's statistic, where there is a noise to estimate.
        latent: (K,).
        hessian: (K, K), in a shift of the latents.
    """

    nats: float
    squares: float
    latent: Floats
    hessian: Floats


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A model's measures are kept for as long as the model is.

    Attributes:
        count: The rows that all stand for. ``weight`` also allows for their exposure.
        null: The best constant model.
    """

    batches: Chunks[Batch]
    loss: Loss
    rows: int
    count: float
    weight: float
    null: Candidate
    known: WeakKeyDictionary[Candidate, Measures] = field(default_factory=WeakKeyDictionary)

    @classmethod
    def of(cls, batches: Chunks[Batch], loss: Loss) -> Likelihood:
        rows, count, weight, target = batches.total(partial(_sizes, loss))
        null = Candidate(loss.link.latent_of(target / weight))
        return cls(batches, loss, rows, count, weight * loss.noise, null)

    @property
    def link(self) -> Link:
        return self.loss.link

    @property
    def noise(self) -> float:
        return self.loss.noise

    @property
    def latents(self) -> int:
        return len(self.null.intercept)

    @cached_property
    def null_nats(self) -> float:
        return self.nats(self.null)

    def total(self, function: Callable[..., Sum], model: Candidate, *arguments: Any) -> Sum:
        """Pass over the rows, and sum a function of each batch's `Fit` and the arguments."""
        return self.batches.total(partial(_of_fit, function, self.loss, model, arguments))

    def measure(self, *models: Candidate) -> Measures:
        """Return the first model's measures. A pass, if one is needed, serves the others too."""
        if models[0] not in self.known:
            new = [model for model in models if model not in self.known]
            found = self.batches.total(partial(_measures, self.loss, new))
            self.known.update(zip(new, found, strict=True))
        return self.known[models[0]]

    def nats(self, model: Candidate) -> float:
        return self.measure(model).nats / self.noise

    def cost(self, model: Candidate) -> float:
        """Return the negative log-posterior, up to a constant."""
        return self.nats(model) + model.prior_nats

    def mean_hessian(self, model: Candidate) -> Floats:
        """Return the average row's, (K, K)."""
        return self.measure(model).hessian / (self.noise * self.rows)

    def mean_loss(self, model: Candidate) -> float:
        return self.measure(model).nats / self.weight

    def with_noise_of(self, model: Candidate, freedom: float) -> Likelihood:
        """Estimate a number's noise from a fit that has so many effective coefficients."""
        if not self.link.has_noise:
            return self
        own, null = self.measure(model), self.measure(self.null)
        # A fit can explain a few huge amounts away, so the noise falls no faster than the loss.
        squares = max(own.squares, null.squares * own.nats / (null.nats + 1e-30))
        noise = max(squares / max(self.count - freedom - 1, 1), _LEAST_NOISE)
        return replace(self, loss=replace(self.loss, noise=noise))

    def shifted_like(self, model: Candidate, other: Candidate) -> Candidate:
        """Give a model the intercept with which its latents have the mean of another's."""
        own, wanted = self.measure(model, other).latent, self.measure(other).latent
        return replace(model, intercept=model.intercept + (wanted - own) / self.rows)


def in_groups(items: Sequence[Item], sizes: Sequence[int], most: int) -> Iterator[list[Item]]:
    """Share out what is to be summed over several passes, so that none holds too large a sum."""
    group: list[Item] = []
    room = most
    for item, size in zip(items, sizes, strict=True):
        if group and size > room:
            yield group
            group, room = [], most
        group.append(item)
        room -= size
    if group:
        yield group


def _of_fit(
    function: Callable[..., Sum],
    loss: Loss,
    model: Candidate,
    arguments: Sequence[Any],
    batch: Batch,
) -> Sum:
    return function(Fit(loss, model, Located(batch)), *arguments)


def _sizes(loss: Loss, batch: Batch) -> tuple[int, float, float, Floats]:
    weight = loss.weight(batch).astype(np.float64)
    return len(batch), _sum(loss.count(batch)), _sum(weight), loss.target(batch) @ weight


def _measures(loss: Loss, models: Sequence[Candidate], batch: Batch) -> list[Measures]:
    rows, found = Located(batch), []
    for model in models:
        fit = Fit(loss, model, rows)
        nats, squares = _sum(fit.link.losses(fit.latent, fit.target) * fit.weight), 0.0
        if fit.link.has_noise:
            misses = np.square(fit.target - fit.mean) / fit.link.variance(fit.mean)
            squares = _sum(misses * fit.weight)
        hessian = -((fit.mean * fit.weight) @ fit.mean.T).astype(np.float64)
        np.fill_diagonal(hessian, fit.curvature.sum(1, dtype=np.float64))
        latent = fit.latent.sum(1, dtype=np.float64)
        found.append(
            Measures(nats * loss.noise, squares * loss.noise, latent, hessian * loss.noise)
        )
    return found


def _sum(values: Floats) -> float:
    return float(values.sum(dtype=np.float64))
