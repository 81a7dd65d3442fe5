"""How a model fits the rows of one batch.

Arrays over the rows are float32, with the rows along the last axis.

Shapes: K latents, N rows.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ntk_core._typing import Floats, Positions
from ntk_core.gp.links import Link
from ntk_core.gp.points_scale import PointsScale
from ntk_core.training.readable import constants
from ntk_core.training.readable.candidate import Candidate
from ntk_core.training.readable.design import Design
from ntk_core.training.readable.located import Located, single
from ntk_core.training.task import Batch

_SURE = 2e-3


@dataclass(frozen=True, eq=False)
class Loss:
    """How a batch's targets and weights enter the likelihood.

    Attributes:
        worth: The rows that one unit of weight stands for.
        class_weights: By class, what is taken out of the rows' weights.
        rate: Under a family, the usual total for one unit of exposure, which divides the target.
        exposure: Likewise the usual exposure, where the last column holds one.
        noise: The variance of a standardised number, or a family's dispersion. For classes it is 1.
        repeats: So many rows make one piece of evidence, and each counts as much less.
    """

    link: Link
    worth: float = 1.0
    class_weights: Floats | None = None
    rate: float | None = None
    exposure: float | None = None
    noise: float = 1.0
    repeats: float = 1.0

    def count(self, batch: Batch) -> Floats:
        """Return how many rows each stands for, (N,)."""
        weights = batch.weights * (self.worth / self.repeats)
        if self.class_weights is not None:
            weights = weights / self.class_weights[batch.classes]
        return single(np.maximum(weights, 1e-12))

    def exposures(self, batch: Batch) -> Floats:
        return np.ones(len(batch)) if self.exposure is None else batch.cells[:, -1]

    def weight(self, batch: Batch) -> Floats:
        """Return how sure each row's target is, (N,)."""
        weight = self.count(batch) / np.float32(self.noise)
        return (
            weight if self.exposure is None else single(weight * batch.cells[:, -1] / self.exposure)
        )

    def target(self, batch: Batch) -> Floats:
        """Return a number, the chance of the favoured class or one chance per class, (K, N)."""
        if self.rate is not None:
            assert batch.amounts is not None
            return single(batch.amounts / self.exposures(batch) / self.rate)[None]
        is_turned = isinstance(self.link, PointsScale) and self.link.favoured == 0
        return single(1 - batch.target.T if is_turned else batch.target.T)


class Fit:
    """Each array is worked out on first use."""

    def __init__(self, loss: Loss, model: Candidate, rows: Located) -> None:
        self.loss, self.link, self.model, self.rows = loss, loss.link, model, rows
        self.target, self.weight = rows.remembered(
            Loss, [loss], lambda: (loss.target(rows.batch), loss.weight(rows.batch)), 1
        )

    @property
    def count(self) -> Floats:
        """(N,)."""
        return self.loss.count(self.rows.batch)

    @cached_property
    def latent(self) -> Floats:
        """(K, N)."""
        return self.rows.remembered(
            Candidate, [self.model], lambda: self.model.latent(self.rows), 3
        )

    @cached_property
    def mean(self) -> Floats:
        """(K, N)."""
        about = [self.model, self.link]
        return self.rows.remembered(Link, about, lambda: self.link.mean(self.latent), 3)

    @cached_property
    def residual(self) -> Floats:
        """The log-likelihood's gradient in the latents, (K, N)."""
        return self.link.residual(self.mean, self.target) * self.weight

    @cached_property
    def curvature(self) -> Floats:
        """The diagonal of each row's Hessian, (K, N)."""
        return self.link.curvature(self.mean) * self.weight

    @property
    def variance(self) -> Floats:
        """The residual's, (K, N)."""
        return score_variance(self.curvature, self.residual**2, self.loss.repeats)

    def unsure(self, values: Floats) -> Positions | slice:
        """Leave out the rows whose class is all but sure by (N,) values, if they are many."""
        if self.link.has_noise:
            return slice(None)
        plain = values / self.weight
        counts = plain > _SURE * plain.mean()
        return np.flatnonzero(counts) if counts.mean() < 0.6 else slice(None)

    def grams(self, design: Design) -> list[Floats]:
        """Return each latent's Gram matrix, as a step needs it."""
        return [design.gram(own, self.unsure(own)) for own in self.curvature]

    def hessian_times(self, change: Floats) -> Floats:
        """Multiply a (K, N) or (K, 1) change of the latents by each row's Hessian."""
        return self.link.hessian_times(self.mean, change) * self.weight

    def curvature_along(self, loading: Floats) -> Floats:
        """Return each row's second derivative along a (K,) direction of the latents, (N,)."""
        loading = single(loading)
        return np.maximum(loading @ self.hessian_times(loading[:, None]), 0)


def score_variance(curvature: Floats, squares: Floats, repeats: float) -> Floats:
    """Return the variance of residuals with these squares, as a score test should take it.

    The squares allow for uneven weights and noise, and the curvature for groups too small to
    estimate those.
    """
    return (curvature + repeats * squares) / 2


def floored(curvature: Floats, mean: Floats | float) -> Floats:
    """Draw the rows' curvature, or any sum of it, towards what it would be at its mean."""
    return (curvature + constants.CURVATURE_FLOOR * mean) / (1 + constants.CURVATURE_FLOOR)
