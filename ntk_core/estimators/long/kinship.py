"""Tell which rows of a long table belong together, from each row alone.

Shapes: N rows.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ntk_core.estimators.hashing import Hashes, hash_cells, with_labels
from ntk_core.estimators.parameters import NeuralTreeParameters
from ntk_core.features.encoder import Encoder
from ntk_core.metrics.copies import number_copies
from ntk_core.metrics.rows import Rows
from ntk_core.tables.conform import as_levels


@dataclass(frozen=True, eq=False)
class Kinship:
    """The rows of a declared ``group`` share a key, or else those that ``encoder`` reads alike.

    With neither, each row is alone. So is one whose cells hash as one of the ``crowds``: cells
    that many different cases have.
    """

    group: str | None = None
    encoder: Encoder | None = None
    crowds: Hashes | None = None

    @classmethod
    def of(cls, model: NeuralTreeParameters, sample: Rows, encoder: Encoder) -> Kinship:
        if model.validation.group is not None:
            return cls(group=model.validation.group)
        if model.count_column is not None:
            return cls()
        cells = encoder.read(sample.X)
        hashes, places, sizes = np.unique(
            hash_cells(cells), return_inverse=True, return_counts=True
        )
        if sizes.max() == 1:
            return cls(encoder=encoder, crowds=hashes[:0])
        copies = number_copies(pd.DataFrame(cells), sample.y.factorize()[0], is_classifier(model))
        is_crowd = (sizes[places] > 1) & (np.bincount(copies)[copies] == 1)
        if is_crowd.mean() > 0.5:
            return cls()
        return cls(encoder=encoder, crowds=np.unique(hashes[places[is_crowd]]))

    def keys(self, rows: Rows, of_cells: Hashes | None = None) -> Hashes:
        """(N,). ``of_cells`` saves hashing the encoder's cells again."""
        own = rows.X.index.to_numpy().astype(np.uint64)
        if self.group is not None:
            keys = with_labels(np.zeros_like(own), rows.X[[self.group]])
            return np.where(as_levels(rows.X[self.group]).isna(), own, keys)
        if self.encoder is None or self.crowds is None:
            return own
        keys = hash_cells(self.encoder.read(rows.X)) if of_cells is None else of_cells
        return np.where(np.isin(keys, self.crowds), own, keys)
