"""Find the columns that act together, by a score test on every pair's binned residuals.

Shapes: C bases searched, B bins of all of them, K latents, N rows.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from ntk_core._typing import Flags, Floats
from ntk_core.training.readable.bases import Basis
from ntk_core.training.readable.glm import Likelihood, rows_that_count, single

_MOST_BINS = 240


@dataclass(frozen=True)
class PairEvidence:
    """A χ² statistic and its degrees of freedom, for each latent and pair: (K, C, C)."""

    statistic: Floats
    freedom: Floats

    @property
    def nats(self) -> Floats:
        """What each pair could gain, less what chance would give."""
        return np.maximum(self.statistic - self.freedom, 0) / 2

    def significant(self, level: float) -> Flags:
        """Flag the pairs that pass Bonferroni's test."""
        latents, columns, _ = self.statistic.shape
        tests = latents * max(columns * (columns - 1) / 2, 1)
        flags = self.statistic > self.freedom
        flags[flags] = chdtrc(self.freedom[flags], self.statistic[flags]) < level / tests
        return flags


@dataclass(frozen=True)
class Bins:
    """``indicators`` (B, N) puts a row in one bin of each basis, whose bins ``owners`` flags."""

    bases: list[Basis]
    indicators: Floats
    owners: Floats

    @classmethod
    def of(cls, bases: list[Basis], cells: Floats) -> Bins:
        count = int(np.clip(min(0.8 * len(cells) ** 0.25, _MOST_BINS / len(bases)), 2, 10))
        parts = []
        for basis in bases:
            slot, onward = basis.slots.locate(cells[:, basis.at])
            slot += onward > 0.5
            mass = np.bincount(slot, minlength=len(basis.slots)) / len(slot)
            if np.count_nonzero(mass) > count:
                bins = ((mass.cumsum() - mass / 2) * count).astype(np.intp)
                if basis.slots.knots:
                    bins[len(basis.slots.knots) :] = count
                slot = bins[slot]
            parts.append(np.flatnonzero(np.bincount(slot))[:, None] == slot)
        owners = np.repeat(np.eye(len(parts)), [len(part) for part in parts], axis=1)
        return cls(bases, single(np.vstack(parts)), owners)

    def evidence(self, likelihood: Likelihood, latent: Floats) -> PairEvidence:
        mean, owners = likelihood.mean(latent), self.owners
        statistics, freedoms = [], []
        pairs = zip(likelihood.residual(mean), likelihood.score_variance(mean), strict=True)
        for residual, variance in pairs:
            rows = rows_that_count(variance)
            indicators = self.indicators[:, rows]
            totals, variances = (
                (indicators * v[rows]) @ indicators.T for v in (residual, variance)
            )
            ridged = variances + (
                2 * variance.mean() + 1e-9 if likelihood.link == "identity" else 0.5
            )
            statistics.append(_beyond_margins(owners @ (totals**2 / ridged) @ owners.T))
            freedoms.append(_beyond_margins(owners @ (variances / ridged) @ owners.T) + 1)
        return PairEvidence(np.stack(statistics), np.maximum(freedoms, 1))


def _beyond_margins(sums: Floats) -> Floats:
    """Take from each pair's (C, C) sum what either column has alone, which is on the diagonal."""
    return sums - sums.diagonal() - sums.diagonal()[:, None]
