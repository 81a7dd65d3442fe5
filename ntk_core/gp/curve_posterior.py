"""How far the latents of trees with GP curves may be from their means.

Shapes: T trees, G grid points, B basis shapes, K latents, R posterior directions, F features,
N rows, S sums of M rows each.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ntk_core._typing import Flags, Floats
from ntk_core.gp.dense_tree import chunks
from ntk_core.gp.grid import cubic_table, interpolate
from ntk_core.gp.inputs import Inputs


@dataclass(frozen=True, eq=False)
class CurvePosterior:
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
    def zero(cls, trees: int, grid: int, features: int, latents: int) -> CurvePosterior:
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

    def variance(self, inputs: Inputs, outputs: Callable[[Inputs], Floats]) -> Floats:
        """Return the latents' variance, (N, K). ``outputs`` gives the trees', (T, N)."""
        moves = self.deviations(outputs(inputs))
        of_slopes = inputs.features**2 @ self.slope_variance
        return np.vecdot(moves, moves) + of_slopes + self.misfit_variance

    def variance_of_sums(
        self, inputs: Inputs, outputs: Callable[[Inputs], Floats], pull: Floats
    ) -> Floats:
        """Return the variance, (S,), of sums of latents under (S, M, K) weights.

        ``inputs`` holds the S * M rows. The misfit differs from row to row, so it
        averages out of such sums.
        """
        sums, rows, _ = pull.shape
        design = pull.mT @ self.design(outputs(inputs)).reshape(sums, rows, len(self._spread))
        moves = (design.swapaxes(0, 1) @ self._spread.swapaxes(0, 1)).swapaxes(0, 1)
        moves += pull.sum(1)[..., None] * self.intercept_spread
        x = inputs.features.reshape(sums, rows, -1)
        of_weights = (pull.mT @ x) ** 2 * self.slope_variance.T
        return (moves**2).sum((1, 2)) + of_weights.sum((1, 2))

    def similarities(self, one: Floats, others: Floats) -> Floats:
        """Return the prior correlation between (T, 1) and (T, N) tree outputs, (N,)."""
        own, found = self.design(one)[0], []
        for rows in chunks(others.shape[1], self.numbers_per_row):
            theirs = self.design(others[:, rows])
            found.append(theirs @ own / np.sqrt(np.vecdot(theirs, theirs) * (own @ own) + 1e-300))
        return np.concatenate(found)

    def without_column(self, at: int, inputs: Inputs) -> CurvePosterior:
        return replace(self, slope_variance=self.slope_variance[inputs.encoder.owners != at])

    def widened(self, variance: Floats, used: Flags) -> CurvePosterior:
        """Add a (K,) variance, and keep the slopes' doubt for the (F,) features still ``used``."""
        slopes = self.slope_variance * used[:, None]
        return replace(self, slope_variance=slopes, misfit_variance=self.misfit_variance + variance)

    def without_trees(self, frozen: Mapping[int, float]) -> CurvePosterior:
        """Drop the trees at some indexes, each frozen at one output into the intercept."""
        spread = self.intercept_spread
        for at, output in frozen.items():
            shapes = self.design(np.array([[output]]))[0]
            spread = spread + np.tensordot(shapes, self.curve_spread[at], 1)
        kept = np.delete(self.curve_spread, list(frozen), axis=0)
        return replace(self, intercept_spread=spread, curve_spread=kept)

    def scaled(self, unit: float) -> CurvePosterior:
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
