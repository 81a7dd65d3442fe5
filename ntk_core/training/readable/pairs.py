"""The evidence for each pair of columns in what a model leaves unexplained.

Shapes: K latents, C tables searched, V prior variances.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import softmax

from ntk_core._typing import Floats
from ntk_core.training.readable.candidate import floored
from ntk_core.training.readable.glm import Likelihood
from ntk_core.training.readable.interactions import Scores, Shapes

_TOTAL_VARIANCES = np.geomspace(1e-3, 1, 10)


@dataclass(frozen=True, eq=False)
class Pairs:
    """For each latent, the shapes as they were centred and the scores of their products."""

    shapes: list[Shapes]
    scores: list[Scores]

    @classmethod
    def of(cls, shapes: Shapes, likelihood: Likelihood, latent: Floats) -> Pairs:
        mean = likelihood.link.mean(latent)
        curvatures, residuals = likelihood.curvature(mean), likelihood.residual(mean)
        centred = [shapes.centred(floored(own)) for own in curvatures]
        variances = likelihood.score_variance(curvatures, residuals)
        return cls(centred, list(map(Shapes.of_pairs, centred, residuals, variances)))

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
