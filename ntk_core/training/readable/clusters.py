"""How many rows make one piece of evidence, where rows are copies or belong to one group.

This is the design effect of survey statistics. It differs by column: a customer's age is seen
once however many rows they have, and their monthly balance every month.

Shapes: N rows, W scores.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ntk_core._typing import Floats
from ntk_core.training.readable import constants
from ntk_core.training.readable.pooling import Pooled
from ntk_core.training.task import Batch


@dataclass(frozen=True, eq=False)
class ClusterSums:
    """Sums over the clusters that were drawn, each of which stands for those that were not.

    Attributes:
        squares: (W,), of the rows' scores.
        totals: For each cluster, its rows, the rows that they stand for, and its W scores.
    """

    squares: Floats
    totals: Pooled

    @classmethod
    def of(cls, scores: Floats, batch: Batch) -> ClusterSums:
        """``scores`` is (W, N)."""
        assert batch.clusters is not None and batch.drawn is not None
        rows = np.flatnonzero(batch.drawn)
        own, weights = scores[:, rows].astype(np.float64), 1 / batch.drawn[rows]
        totals = Pooled.of([batch.clusters[rows]], [np.ones(len(rows)), weights, *own])
        return cls(np.square(own) @ weights, totals)

    def __add__(self, other: ClusterSums) -> ClusterSums:
        return ClusterSums(self.squares + other.squares, self.totals + other.totals)

    @property
    def design_effect(self) -> float:
        """The scores' variance over whole clusters, as a multiple of that over rows."""
        (sizes, stood_for), totals = self.totals.sums[:2], self.totals.sums[2:]
        weights, rows = stood_for / sizes, max(stood_for.sum(), 1)
        means = totals @ weights / rows
        of_clusters = np.sum(np.square(totals - np.outer(means, sizes)) @ weights) + 1e-30
        of_rows = np.sum(self.squares - rows * means**2) + 1e-30
        effect = float(of_clusters / of_rows)
        return effect if effect >= constants.LEAST_DESIGN_EFFECT else 1.0


def cluster_sizes(batch: Batch) -> ClusterSums | None:
    return None if batch.clusters is None else ClusterSums.of(np.zeros((0, len(batch))), batch)
