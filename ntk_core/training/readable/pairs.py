"""The evidence for each pair of columns in what a model leaves unexplained.

Shapes: K latents, C tables searched, B shapes of all of them, V prior variances.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from ntk_core._typing import Floats
from ntk_core.training.readable.candidate import Candidate
from ntk_core.training.readable.fit import Fit, floored
from ntk_core.training.readable.interactions import Scores, Shapes, ShapeTable, read_shapes
from ntk_core.training.readable.likelihood import Likelihood
from ntk_core.training.readable.located import single

_TOTAL_VARIANCES = np.geomspace(1e-3, 1, 10)


@dataclass(frozen=True, eq=False)
class Pairs:
    """For each latent, the shapes as they were centred and the scores of their products."""

    shapes: list[Shapes]
    scores: list[Scores]

    @classmethod
    def of(cls, shapes: Shapes, likelihood: Likelihood, model: Candidate) -> Pairs:
        means = likelihood.mean_hessian(model).diagonal()
        weights = likelihood.total(_by_slot, model, shapes.lookups, means)
        centred = [shapes.centred([own[:, k] for own in weights]) for k in range(len(means))]
        sums = likelihood.total(_products, model, [own.lookups for own in centred])
        return cls(centred, [own.of_pairs(*pair) for own, pair in zip(centred, sums, strict=True)])

    @cached_property
    def nats(self) -> Floats:
        """(K, V, C, C)."""
        owners = self.shapes[0].owners
        return np.stack([owners @ own.evidence() @ owners.T for own in self.scores])

    def pooled_variance(self) -> Floats:
        """Return the posterior mean, (K,), of the variance of all pairs' products together.

        Weak interactions, which no one tree could show, add up here.
        """
        owners = self.shapes[0].owners
        is_pair = owners.T @ np.triu(np.ones((len(owners),) * 2), 1) @ owners > 0
        found = []
        for own in self.scores:
            prior = own.prior[is_pair]
            pooled = Scores(own.totals[is_pair], own.variances[is_pair], prior / (prior.sum() or 1))
            found.append(softmax(pooled.evidence(_TOTAL_VARIANCES).sum(1)) @ _TOTAL_VARIANCES)
        return np.array(found) * is_pair.any()

    def best(self, nats: Floats) -> tuple[int, int, int, Floats]:
        """Return a latent, two tables and their products' effects, by `nats` less any charges."""
        latent, prior, first, second = map(int, np.unravel_index(nats.argmax(), nats.shape))
        block = np.ix_(*self.shapes[0].owners[[first, second]] > 0)
        return latent, first, second, self.scores[latent].means(prior)[block]


def _by_slot(fit: Fit, tables: list[ShapeTable], means: Floats) -> list[Floats]:
    curvature = single(floored(fit.curvature, means[:, None]))
    return [fit.rows.totals(table, curvature) for table in tables]


def _products(fit: Fit, of_latents: list[list[ShapeTable]]) -> list[Floats]:
    """Return each latent's (2, B, B) sums of the residuals and variances along two shapes."""
    found: list[Floats] = []
    for tables, residual, variance in zip(of_latents, fit.residual, fit.variance, strict=True):
        counted = np.arange(len(residual))[fit.unsure(variance)]
        # With each sign apart, every sum is a matrix times itself, which takes half the time.
        is_rising = residual[counted] > 0
        order, rising = np.append(counted[is_rising], counted[~is_rising]), is_rising.sum()
        values = read_shapes(tables, fit.rows, order)
        scaled = values * np.sqrt(np.abs(residual[order]))
        up, down = scaled[:, :rising], scaled[:, rising:]
        squares = np.square(values, out=values)
        squares *= np.sqrt(variance[order])
        found.append(np.array([up @ up.T - down @ down.T, squares @ squares.T], np.float64))
    return found
