"""A term: what one column adds to the latents, beside the trees.

Shapes: K latents, N rows.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ntk_core._typing import Floats, Positions
from ntk_core.features.encoder import Encoder
from ntk_core.features.points import PointsTable
from ntk_core.gp.inputs import Inputs


@dataclass(frozen=True, eq=False)
class Term(PointsTable):
    """A points table with a number for each latent.

    For Shapley values it answers as a `Tree` does whose K sums go straight to the latents.
    """

    @property
    def n_latents(self) -> int:
        return self.points.shape[1]

    @property
    def biases(self) -> Floats:
        return np.zeros(self.n_latents)

    def columns(self, encoder: Encoder) -> Positions:
        return np.array([self.at])

    def sums_by_column(self, inputs: Inputs) -> Floats:
        return self.read(inputs.cells)[:, None]

    def contribution(self, sums: Floats) -> Floats:
        return sums.T

    def in_single_precision(self, unit: float) -> Term:
        return replace(self, points=(self.points * unit).astype(np.float32))
