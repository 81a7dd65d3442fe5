"""How many rows make one piece of evidence, where rows are copies or belong to one group.

This is the design effect of survey statistics. It differs by column: a customer's age is seen
once however many rows they have, and their monthly balance every month.

Shapes: N rows, W scores, G clusters.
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
    """Some scores' (W,) square sums over rows, and each cluster's size and then its totals."""

    squares: Floats
    totals: Pooled

    @classmethod
    def of(cls, scores: Floats, batch: Batch) -> ClusterSums:
        """Sum (W, N) scores over the rows whose cluster is numbered."""
        assert batch.clusters is not None
        rows = np.flatnonzero(batch.clusters >= 0)
        own = scores[:, rows].astype(np.float64)
        return cls(
            np.vecdot(own, own), Pooled.of([batch.clusters[rows]], [np.ones(len(rows)), *own])
        )

    def __add__(self, other: ClusterSums) -> ClusterSums:
        return ClusterSums(self.squares + other.squares, self.totals + other.totals)

    @property
    def design_effect(self) -> float:
        """The scores' variance over whole clusters, as a multiple of that over rows."""
        sizes, totals = self.totals.sums[0], self.totals.sums[1:]
        means = totals.sum(1) / max(sizes.sum(), 1)
        of_clusters = np.square(totals - np.outer(means, sizes)).sum() + 1e-30
        of_rows = np.sum(self.squares - sizes.sum() * means**2) + 1e-30
        effect = float(of_clusters / of_rows)
        return effect if effect >= constants.LEAST_DESIGN_EFFECT else 1.0


def cluster_sizes(batch: Batch) -> ClusterSums | None:
    return None if batch.clusters is None else ClusterSums.of(np.zeros((0, len(batch))), batch)
