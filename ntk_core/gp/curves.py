"""How a tree's output becomes what it adds to the latents.

Shapes: G grid points, K latents, N rows.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from ntk_core._typing import Floats
from ntk_core.gp.grid import cubic_table, interpolate


@dataclass(frozen=True, eq=False)
class GridCurve:
    """A GP's mean over outputs in [-1, 1], known by its (G, K) heights on the grid."""

    heights: Floats

    @property
    def n_latents(self) -> int:
        return self.heights.shape[1]

    @cached_property
    def cubics(self) -> Floats:
        return cubic_table(self.heights[None])

    @property
    def is_straight(self) -> bool:
        bend = np.abs(np.diff(self.heights, 2, axis=0)).max()
        return bool(bend <= 1e-9 * np.abs(self.heights).max())

    def at(self, outputs: Floats) -> Floats:
        """Map (N,) outputs to (N, K)."""
        return interpolate(self.cubics, outputs[None])

    def accepts(self, output: float) -> bool:
        return abs(output) <= 1 + 1e-6

    def scaled(self, unit: float, dtype: DTypeLike = np.float64) -> GridCurve:
        return GridCurve((self.heights * unit).astype(dtype))


@dataclass(frozen=True, eq=False)
class Line:
    """Each latent gets the output times its part of a (K,) loading. A single latent's is 1."""

    loading: Floats

    @property
    def n_latents(self) -> int:
        return len(self.loading)

    @property
    def is_straight(self) -> bool:
        return True

    def at(self, outputs: Floats) -> Floats:
        """Map (N,) outputs to (N, K)."""
        return np.multiply.outer(outputs, self.loading)

    def accepts(self, output: float) -> bool:
        return bool(np.isfinite(output))

    def scaled(self, unit: float, dtype: DTypeLike = np.float64) -> Line:
        return Line((self.loading * unit).astype(dtype))
