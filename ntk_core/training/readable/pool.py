"""What a model leaves unexplained, summed over the rows that lie close together in a few tables.

Near the model the log-likelihood is quadratic. So a tree on those tables can be tried as a small
weighted regression on these sums, which stand for every row.

Shapes: K latents, N rows, P pooled rows.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ntk_core._typing import Floats
from ntk_core.chunks.local import InMemory
from ntk_core.gp.links import Identity
from ntk_core.training.readable import constants
from ntk_core.training.readable.candidate import Candidate
from ntk_core.training.readable.fit import Fit, Loss, floored, score_variance
from ntk_core.training.readable.likelihood import Likelihood
from ntk_core.training.readable.located import Located, single
from ntk_core.training.readable.pooling import Pooled
from ntk_core.training.readable.table import Table
from ntk_core.training.task import Batch


@dataclass(frozen=True, eq=False)
class Along:
    """A (K,) direction of the latents, of length one, and the average row's curvature along it."""

    loading: Floats
    mean_curvature: float

    def gradient(self, fit: Fit) -> Floats:
        """(N,)."""
        return single(self.loading) @ fit.residual

    def curvature(self, fit: Fit) -> Floats:
        """(N,)."""
        return floored(fit.curvature_along(self.loading), self.mean_curvature) + 1e-12


@dataclass(frozen=True, eq=False)
class Pool:
    """Each array is a (P,) sum. Pooled rows lie at their mean position in each table.

    Attributes:
        squares: (3, P), of gradient², gradient times curvature, and curvature².
    """

    rows: Located
    sizes: Floats
    count: Floats
    gradient: Floats
    curvature: Floats
    squares: Floats
    repeats: float

    @classmethod
    def of(
        cls,
        likelihood: Likelihood,
        model: Candidate,
        along: Along,
        gates: Sequence[Table],
        terms: Sequence[Table],
    ) -> Pool:
        """A term is straight between its knots. A gate is not, so its rows are parted finer."""
        lines = sum(len(gate.slots.knots) > 1 for gate in gates)
        room = constants.POOLED_ROWS / pooled_rows(gates)
        parts = [max(int(room ** (1 / max(lines, 1))), 1)] * len(gates) + [1] * len(terms)
        tables = [*gates, *terms]
        sums = likelihood.total(_pooled, model, along, tables, parts).sums
        (sizes, count, gradient, curvature), squares = sums[:4], sums[4:7]
        nothing = np.zeros((len(sizes), 0))
        rows = Located(Batch(nothing, nothing, curvature, notes={}))
        for table, weighted in zip(tables, sums[7:], strict=True):
            rows.place(table, single(weighted / curvature))
        return cls(rows, sizes, count, gradient, curvature, squares, likelihood.loss.repeats)

    def mean(self, values: Floats) -> float:
        return float(values @ self.sizes / self.sizes.sum())

    def centre(self, values: Floats) -> float:
        """Return the mean by curvature."""
        return float(values @ self.curvature / self.curvature.sum())

    def variance(self, change: Floats | float = 0.0) -> Floats:
        """Return that of the gradient which a (P,) change leaves."""
        own, mixed, of_curvature = self.squares
        left = own - 2 * change * mixed + change**2 * of_curvature
        return score_variance(self.curvature, left, self.repeats)

    def regression(self, before: Candidate) -> Likelihood:
        """Return the likelihood of a model that takes the place of ``before``."""
        target = before.latent(self.rows) + self.gradient / self.curvature
        batch = replace(self.rows.batch, target=target.T)
        return Likelihood.of(InMemory([batch]), Loss(Identity()))


def pooled_rows(tables: Sequence[Table]) -> int:
    """Return in how many ways a row can fall in these tables' slots."""
    return math.prod(len(table.slots) for table in tables)


def _pooled(fit: Fit, along: Along, tables: Sequence[Table], parts: Sequence[int]) -> Pooled:
    gradient, curvature = along.gradient(fit), along.curvature(fit).astype(np.float64)
    positions = [fit.rows.position(table) for table in tables]
    values = [np.ones(len(gradient)), fit.count, gradient, curvature]
    values += [gradient**2, gradient * curvature, curvature**2]
    values += [position * curvature for position in positions]
    return Pooled.of(map(np.multiply, positions, parts), values)
