"""Some rows, as the parts of a model read them.

Shapes: N rows, C columns, F features.
"""

from __future__ import annotations

import numpy as np

from ntk_core._typing import Floats
from ntk_core.features.encoder import Encoder


class Inputs:
    """(N, C) cells. Only dense trees need features, so those are worked out on first use."""

    def __init__(self, cells: Floats, encoder: Encoder, features: Floats | None = None) -> None:
        self.cells, self.encoder, self._features = cells, encoder, features

    @classmethod
    def of_features(cls, features: Floats) -> Inputs:
        """Return rows that only dense trees can read."""
        return cls(features[:, :0], Encoder(()), features)

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: slice) -> Inputs:
        features = None if self._features is None else self._features[rows]
        return Inputs(self.cells[rows], self.encoder, features)

    @property
    def features(self) -> Floats:
        """(N, F)."""
        if self._features is None:
            self._features = self.encoder.expand(self.cells)
        return self._features

    def without_column(self, at: int | None) -> Inputs:
        """Return a copy that lacks a column, or none."""
        features = self.features[:, self.encoder.owners != at]
        if at is None:
            return Inputs(self.cells, self.encoder, features)
        return Inputs(np.delete(self.cells, at, axis=1), self.encoder.without_column(at), features)
