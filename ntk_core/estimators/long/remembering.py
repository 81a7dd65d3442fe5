"""What a model keeps of long rows: hashes of some, and counts of all.

Shapes: N rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ntk_core._typing import Floats
from ntk_core.chunks.base import Chunks
from ntk_core.estimators import hashing
from ntk_core.estimators.choosing import Columns
from ntk_core.estimators.fingerprints import Fingerprints, Key, lowest_hashes, shuffled_hashes
from ntk_core.estimators.hashing import Hashes
from ntk_core.estimators.long.rows import LongRows
from ntk_core.estimators.reference import Histogram, Reference
from ntk_core.features.encoder import Encoder
from ntk_core.metrics.rows import Rows

if TYPE_CHECKING:
    from ntk_core.estimators.base import NeuralTreeModel


@dataclass(frozen=True, eq=False)
class RowHashes:
    """Of so many rows, their cells' hashes in total, and by key the sorted lowest. They add up."""

    rows: int
    total: int
    lowest: dict[Key, Hashes]

    @classmethod
    def of(cls, encoder: Encoder, ids: Sequence[str], rows: Rows) -> RowHashes:
        found: dict[Key, Hashes] = {"cells": hashing.hash_singles(_hashed_cells(encoder, rows))}
        if ids:
            found["ids"] = hashing.with_labels(found["cells"], rows.X[list(ids)])
        return cls(len(rows), int(found["cells"].sum()), {k: np.sort(v) for k, v in found.items()})

    def __add__(self, other: RowHashes) -> RowHashes:
        rows, lowest = self.rows + other.rows, {}
        for key, own in self.lowest.items():
            ordered = np.sort(np.append(own, other.lowest[key]))
            lowest[key] = lowest_hashes(ordered, rows * len(self.lowest))
        return RowHashes(rows, self.total + other.total, lowest)

    @property
    def digest(self) -> str:
        return hashing.digest_of(self.rows, self.total)


def fingerprints_of(given: LongRows, columns: Columns) -> Fingerprints:
    found = given.chunks.total(partial(RowHashes.of, columns.encoder, columns.ids))
    known = Fingerprints(found.lowest, found.rows, columns.ids, trained=found.digest)
    matches = known.probed(given.sample.one(partial(_shuffled, columns.encoder)))
    # Where none can be checked, a few rows that repeat have taken all the room.
    return replace(known, chance=float(matches.mean()) if len(matches) else 1.0)


def reference_of(model: NeuralTreeModel, chunks: Chunks[Rows], sample: Chunks[Rows]) -> Reference:
    """The sample gives the bins and the predictions, and all rows are counted in the bins."""
    reference, encoder = sample.one(partial(_of_sample, model)), model.encoder_
    counts, total, squares = chunks.total(partial(_recount, encoder, reference.columns))
    triples = zip(reference.columns, encoder.columns, counts, strict=True)
    columns = (own.with_counts(column, n * (total / squares)) for own, column, n in triples)
    return replace(reference, columns=tuple(columns))


def _hashed_cells(encoder: Encoder, rows: Rows) -> Floats:
    cells = encoder.read(rows.X)
    return np.column_stack([cells, rows.weights.values]) if rows.weights.are_counts else cells


def _shuffled(encoder: Encoder, sample: Rows) -> Hashes:
    return shuffled_hashes(_hashed_cells(encoder, sample))


def _of_sample(model: NeuralTreeModel, sample: Rows) -> Reference:
    return Reference.of(model, model.encoder_.read(sample.X), sample.weights)


def _recount(
    encoder: Encoder, histograms: tuple[Histogram, ...], rows: Rows
) -> tuple[list[Floats], float, float]:
    triples = zip(histograms, encoder.columns, encoder.read(rows.X).T, strict=True)
    counts = [own.recount(column, cells, rows.weights.values) for own, column, cells in triples]
    return counts, rows.weights.total, float(rows.weights.squares.sum())
