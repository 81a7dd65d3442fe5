"""A term: what one column adds to the latents, beside the trees.

Shapes: K latents, F features, N rows.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from ntk_core._typing import Floats, Positions


@dataclass(frozen=True, eq=False)
class Term:
    """It adds ``weights`` (K, F) times the features, which are those of one points table.

    It answers as a `Tree` does whose K first-layer sums go straight to the latents.
    """

    weights: Floats

    @classmethod
    def on(cls, features: slice, width: int) -> Term:
        """Return the term that adds each of K features, out of ``width``, to its own latent."""
        return cls(np.eye(features.stop - features.start, width, features.start))

    @property
    def n_latents(self) -> int:
        return len(self.weights)

    @cached_property
    def features(self) -> Positions:
        return np.flatnonzero(self.weights.any(0))

    @property
    def biases(self) -> Floats:
        return np.zeros(len(self.weights), self.weights.dtype)

    def contribution(self, sums: Floats) -> Floats:
        return sums.T

    def astype(self, dtype: DTypeLike) -> Term:
        return Term(self.weights.astype(dtype))
