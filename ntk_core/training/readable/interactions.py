"""Find the columns that act together, by the evidence for a product of their kernels.

Shapes: C tables searched, B shapes of all of them, V prior variances, N rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ntk_core._typing import Floats
from ntk_core.training.readable import constants
from ntk_core.training.readable.glm import rows_that_count, single
from ntk_core.training.readable.table import Table

_PRIOR_VARIANCES = 10.0 ** np.arange(-4, 1.1, 0.7)
_NEGLIGIBLE = 1e-3


@dataclass(frozen=True)
class Scores:
    """The log-likelihood's gradient along some shapes, and its variance by chance.

    ``prior`` is each shape's share of a prior variance that all have in common.
    """

    totals: Floats
    variances: Floats
    prior: Floats

    def evidence(self, variances: Floats = _PRIOR_VARIANCES) -> Floats:
        """Return each shape's log Bayes factor under each prior variance, (V, ...)."""
        prior = np.multiply.outer(variances, self.prior)
        ratio = prior * self.variances
        return (self.totals**2 * prior / (1 + ratio) - np.log1p(ratio)) / 2

    def means(self, which: int) -> Floats:
        """Return the shapes' posterior means under one of the prior variances."""
        prior = _PRIOR_VARIANCES[which] * self.prior
        return self.totals * prior / (1 + prior * self.variances)

    def repeated(self, repeats: Floats | float) -> Scores:
        """Return the scores where so many rows make one piece of evidence."""
        return Scores(self.totals / repeats, self.variances / repeats, self.prior)


@dataclass(frozen=True, eq=False)
class Shapes:
    """Each table's likeliest shapes under its prior. Each has a variance of 1 over the rows.

    Attributes:
        values: (B, N).
        prior: (B,). Each one's share of its table's prior variance.
        owners: (C, B). Ones at each table's shapes.
        coefficients: For each table, the coefficients that give its shapes.
    """

    tables: Sequence[Table]
    values: Floats
    prior: Floats
    owners: Floats
    coefficients: Sequence[Floats]

    @classmethod
    def of(cls, tables: Sequence[Table]) -> Shapes:
        each = int(np.clip(constants.SEARCHED_SHAPES // len(tables), 2, constants.SHAPES_A_COLUMN))
        values, priors, coefficients = [], [], []
        for table in tables:
            sizes, axes = np.linalg.eigh(table.design @ table.design.T / len(table.cells))
            most = each if table.slots.knots else 2 * each
            kept = np.flatnonzero(sizes > _NEGLIGIBLE * sizes[-1])[-most:]
            own = axes[:, kept] / np.sqrt(sizes[kept])
            coefficients.append(own.astype(np.float64))
            values.append(single(own.T) @ table.design)
            priors.append(sizes[kept] / sizes[kept].sum())
        owners = np.repeat(np.eye(len(tables)), list(map(len, priors)), axis=1)
        return cls(tables, np.vstack(values), np.concatenate(priors), owners, coefficients)

    def centred(self, weights: Floats) -> Shapes:
        """Centre the shapes, so that a product of two holds little that a term could."""
        means = self.values @ weights / weights.sum()
        return replace(self, values=self.values - means[:, None])

    def of_pairs(self, residual: Floats, variance: Floats) -> Scores:
        """Score the product of each two shapes, (B, B)."""
        rows = rows_that_count(variance)
        values, squares = self.values[:, rows], self._squares[:, rows] * np.sqrt(variance[rows])
        totals = (values * residual[rows]) @ values.T
        scores = Scores(totals, squares @ squares.T, np.outer(self.prior, self.prior))
        return scores.repeated(np.minimum.outer(self._repeats, self._repeats))

    def along(self, factor: Floats, residual: Floats, variance: Floats) -> Scores:
        """Score each shape times an (N,) factor, (B,)."""
        totals, variances = (
            self.values @ (factor * residual),
            self._squares @ (factor**2 * variance),
        )
        return Scores(totals, variances, self.prior).repeated(self._repeats)

    def table(self, which: int, weights: Floats) -> Table:
        """Return one of the tables as a blend of its shapes."""
        return replace(self.tables[which], coefficients=(self.coefficients[which] @ weights)[None])

    @cached_property
    def _squares(self) -> Floats:
        return np.square(self.values)

    @cached_property
    def _repeats(self) -> Floats:
        return np.array([table.repeats for table in self.tables]) @ self.owners
