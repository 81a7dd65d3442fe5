"""Find the columns that act together, by the evidence for a product of their kernels.

Shapes: C tables searched, B shapes of all of them, V prior variances, S slots, N rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ntk_core._typing import Floats, Positions
from ntk_core.features.points import Slots
from ntk_core.training.readable import constants, loops
from ntk_core.training.readable.located import Located
from ntk_core.training.readable.table import Table
from ntk_core.training.readable.tally import Tally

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


class ShapeTable(NamedTuple):
    at: int
    slots: Slots
    values: Floats


def read_shapes(tables: Sequence[ShapeTable], rows: Located, order: Positions | slice) -> Floats:
    """Return the shapes at some of the rows, (B, N)."""
    positions = [rows.position(table)[order] for table in tables]
    sizes = [table.values.shape[1] for table in tables]
    found = np.zeros((sum(sizes), len(positions[0])), np.float32)
    parts = np.split(found, np.cumsum(sizes)[:-1])
    for table, position, part in zip(tables, positions, parts, strict=True):
        loops.add_read(position, np.ascontiguousarray(table.values), part)
    return found


@dataclass(frozen=True, eq=False)
class Shapes:
    """Each table's likeliest shapes under its prior. Each has a variance of 1 over the rows.

    Attributes:
        values: For each table, its shapes by slot, (S, some of B).
        prior: (B,). Each one's share of its table's prior variance.
        owners: (C, B). Ones at each table's shapes.
        coefficients: For each table, the coefficients that give its shapes.
    """

    tables: Sequence[Table]
    values: Sequence[Floats]
    prior: Floats
    owners: Floats
    coefficients: Sequence[Floats]

    @classmethod
    def of(cls, tables: Sequence[Table], tallies: Sequence[Tally]) -> Shapes:
        each = int(np.clip(constants.SEARCHED_SHAPES // len(tables), 2, constants.SHAPES_A_COLUMN))
        values, priors, coefficients = [], [], []
        for table, tally in zip(tables, tallies, strict=True):
            metric = tally.even_metric(table.slots)
            sizes, axes = np.linalg.eigh(table.root.T @ metric @ table.root)
            most = each if table.slots.knots else 2 * each
            kept = np.flatnonzero(sizes > _NEGLIGIBLE * sizes[-1])[-most:]
            own = axes[:, kept] / np.sqrt(sizes[kept])
            coefficients.append(own)
            values.append(table.root @ own)
            priors.append(sizes[kept] / sizes[kept].sum())
        owners = np.repeat(np.eye(len(tables)), list(map(len, priors)), axis=1)
        return cls(tables, values, np.concatenate(priors), owners, coefficients)

    def centred(self, weights: Sequence[Floats]) -> Shapes:
        """Centre the shapes, so that a product of two holds little that a term could.

        Args:
            weights: For each table, the rows' by slot, (S,).
        """
        pairs = zip(self.values, weights, strict=True)
        return replace(self, values=[own - weight @ own / weight.sum() for own, weight in pairs])

    @property
    def lookups(self) -> list[ShapeTable]:
        """All that a pass over the rows needs."""
        pairs = zip(self.tables, self.values, strict=True)
        return [ShapeTable(table.at, table.slots, own) for table, own in pairs]

    def of_pairs(self, totals: Floats, variances: Floats) -> Scores:
        """Score the product of each two shapes, from (B, B) sums."""
        scores = Scores(totals, variances, np.outer(self.prior, self.prior))
        return scores.repeated(np.minimum.outer(self._repeats, self._repeats))

    def along(self, totals: Floats, variances: Floats) -> Scores:
        """Score each shape times some factor, from (B,) sums."""
        return Scores(totals, variances, self.prior).repeated(self._repeats)

    def table(self, which: int, weights: Floats) -> Table:
        """Return one of the tables as a blend of its shapes."""
        return replace(self.tables[which], coefficients=(self.coefficients[which] @ weights)[None])

    @cached_property
    def _repeats(self) -> Floats:
        return np.array([table.repeats for table in self.tables]) @ self.owners
