"""What a model keeps of long rows: hashes of some, and counts of all.

Shapes: N rows.
"""

from __future__ import annotations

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
    """Of so many rows' hashes, the total and the sorted lowest. Those of some chunks add up."""

    rows: int
    total: int
    lowest: Hashes

    @classmethod
    def of(cls, encoder: Encoder, rows: Rows) -> RowHashes:
        hashes = hashing.hash_singles(_hashed_cells(encoder, rows))
        return cls(len(hashes), int(hashes.sum()), np.sort(hashes))

    def __add__(self, other: RowHashes) -> RowHashes:
        rows, ordered = self.rows + other.rows, np.sort(np.append(self.lowest, other.lowest))
        return RowHashes(rows, self.total + other.total, lowest_hashes(ordered, rows))

    @property
    def digest(self) -> str:
        return hashing.digest_of(self.rows, self.total)


def fingerprints_of(given: LongRows, columns: Columns) -> Fingerprints:
    found = given.chunks.total(partial(RowHashes.of, columns.encoder))
    shuffled = given.sample.one(partial(_shuffled, columns.encoder))
    checked = (
        shuffled if len(found.lowest) == found.rows else shuffled[shuffled <= found.lowest[-1]]
    )
    # Where none can be checked, a few rows that repeat have taken all the room.
    chance = float(np.isin(checked, found.lowest).mean()) if len(checked) else 1.0
    hashes: dict[Key, Hashes] = {"cells": found.lowest}
    return Fingerprints(hashes, found.rows, columns.ids, chance=chance, trained=found.digest)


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
