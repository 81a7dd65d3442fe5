"""How far a fitted model's latents may be from their means.

Shapes: T trees, G grid points, B basis shapes, K latents, R posterior directions, F features,
N rows, S sums of M rows each.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ntk_core._typing import Floats
from ntk_core.gp.grid import cubic_table, interpolate


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """A Gaussian posterior over the curves, and two approximate terms beside it.

    Attributes:
        basis: (G, B). The shapes in which a curve may differ from its mean.
        intercept_spread: (K, R).
        curve_spread: (T, B, K, R). Adding both spreads times R standard normal numbers to the
            means draws from the posterior. Each latent takes numbers of its own.
        slope_variance: (F, K). Doubt about the nodes' weights, as latent variance per squared
            feature.
        misfit_variance: (K,). Latent variance that trees of this size cannot resolve.
    """

    basis: Floats
    intercept_spread: Floats
    curve_spread: Floats
    slope_variance: Floats
    misfit_variance: Floats

    @classmethod
    def zero(cls, trees: int, grid: int, features: int, latents: int) -> Uncertainty:
        shapes = (grid, 1), (latents, 1), (trees, 1, latents, 1), (features, latents), (latents,)
        return cls(*map(np.zeros, shapes))

    @property
    def numbers_per_row(self) -> int:
        return max(self.intercept_spread.size, 4 * len(self.curve_spread) * self.basis.shape[1])

    def design(self, outputs: Floats) -> Floats:
        """Map (T, N) tree outputs to every basis shape of every tree, (N, T * B)."""
        trees, rows = outputs.shape
        shapes = interpolate(self._cubics, outputs.T.reshape(1, -1))
        return shapes.reshape(rows, trees * self.basis.shape[1])

    def deviations(self, outputs: Floats) -> Floats:
        """Map (T, N) tree outputs to the latents' move along each direction, (N, K, R)."""
        moves = np.tensordot(self.design(outputs), self._spread, 1)
        moves += self.intercept_spread
        return moves

    def variance(self, x: Floats, outputs: Floats) -> Floats:
        """Map (N, F) features and their (T, N) tree outputs to the latents' variance, (N, K)."""
        moves = self.deviations(outputs)
        return np.vecdot(moves, moves) + x**2 @ self.slope_variance + self.misfit_variance

    def variance_of_sums(self, x: Floats, outputs: Floats, pull: Floats) -> Floats:
        """Return the variance, (S,), of sums of latents under (S, M, K) weights.

        ``x`` and ``outputs`` hold the S * M rows. The misfit differs from row to row, so it
        averages out of such sums.
        """
        sums, rows, _ = pull.shape
        design = pull.mT @ self.design(outputs).reshape(sums, rows, len(self._spread))
        moves = (design.swapaxes(0, 1) @ self._spread.swapaxes(0, 1)).swapaxes(0, 1)
        moves += pull.sum(1)[..., None] * self.intercept_spread
        of_weights = (pull.mT @ x.reshape(sums, rows, -1)) ** 2 * self.slope_variance.T
        return (moves**2).sum((1, 2)) + of_weights.sum((1, 2))

    def without(self, frozen: Mapping[int, float]) -> Uncertainty:
        """Drop the trees at some indexes, each frozen at one output into the intercept."""
        spread = self.intercept_spread
        for at, output in frozen.items():
            shapes = self.design(np.array([[output]]))[0]
            spread = spread + np.tensordot(shapes, self.curve_spread[at], 1)
        kept = np.delete(self.curve_spread, list(frozen), axis=0)
        return replace(self, intercept_spread=spread, curve_spread=kept)

    def scaled(self, unit: float) -> Uncertainty:
        """Return the uncertainty of the latents times ``unit``."""
        return replace(
            self,
            intercept_spread=self.intercept_spread * unit,
            curve_spread=self.curve_spread * unit,
            slope_variance=self.slope_variance * unit**2,
            misfit_variance=self.misfit_variance * unit**2,
        )

    @cached_property
    def _cubics(self) -> Floats:
        return cubic_table(self.basis[None])

    @property
    def _spread(self) -> Floats:
        return self.curve_spread.reshape(-1, *self.intercept_spread.shape)
