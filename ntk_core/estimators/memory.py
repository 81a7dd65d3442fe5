"""What a model remembers of its training rows: hashes and a made-up sample, never a row."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ntk_core._typing import Floats
from ntk_core.features.columns import NumberColumn
from ntk_core.features.encoder import Encoder
from ntk_core.tables.conform import as_levels

_BACKGROUND_ROWS = 100


@dataclass(frozen=True)
class Fingerprints:
    """Sorted hashes of the training rows.

    Attributes:
        of_cells: Over the columns that the model reads.
        with_ids: Over those and ``id_columns``, which tell apart rows that are otherwise equal.
        with_places: Over the cells and each row's index label. Empty unless some rows were equal.
    """

    of_cells: NDArray[np.uint64]
    with_ids: NDArray[np.uint64]
    id_columns: tuple[str, ...]
    with_places: NDArray[np.uint64]

    @classmethod
    def of(cls, cells: Floats, ids: pd.DataFrame) -> Fingerprints:
        hashes = _hash_cells(cells)
        with_ids = _add_ids(hashes, ids) if ids.shape[1] else hashes[:0]
        distinct = np.unique(hashes)
        with_places = _add_places(hashes, ids.index) if len(distinct) < len(hashes) else hashes[:0]
        return cls(distinct, np.unique(with_ids), tuple(ids.columns), np.unique(with_places))

    def locate(self, cells: Floats, frame: pd.DataFrame) -> NDArray[np.bool_]:
        """Like `match`, but in the table that training drew from, leave out mere copies."""
        if len(self.with_places):
            places = _add_places(_hash_cells(cells), frame.index)
            if np.isin(self.with_places, places).all():
                return np.isin(places, self.with_places)
        return self.match(cells, frame)

    def match(self, cells: Floats, frame: pd.DataFrame) -> NDArray[np.bool_]:
        """Flag the rows that equal a training row."""
        hashes = _hash_cells(cells)
        if self.id_columns and set(self.id_columns) <= set(frame.columns):
            return np.isin(_add_ids(hashes, frame[list(self.id_columns)]), self.with_ids)
        return np.isin(hashes, self.of_cells)


def synthetic_cells(encoder: Encoder, cells: Floats, rng: np.random.Generator) -> Floats:
    """Make rows that follow each column's distribution, with the columns shuffled apart."""
    levels = (np.arange(_BACKGROUND_ROWS) + 0.5) / _BACKGROUND_ROWS
    sample = cells[rng.permutation(len(cells))[:20_000]]
    made = []
    for column, values in zip(encoder.columns, sample.T, strict=True):
        ordered = np.sort(values)  # Gaps sort last, so they keep their share.
        place = levels * len(ordered) - 0.5
        drawn = ordered[np.round(place).astype(np.int64).clip(0, len(ordered) - 1)]
        if isinstance(column, NumberColumn) and not column.is_whole:
            between = np.interp(place, np.arange(len(ordered)), column.amounts(ordered))
            drawn = np.where(np.isnan(between) & bool(column.codes), drawn, between)
        made.append(rng.permutation(drawn))
    return np.column_stack(made)


def _hash_cells(cells: Floats) -> NDArray[np.uint64]:
    hashes = np.zeros(len(cells), dtype=np.uint64)
    for column in cells.T:
        # Rounding away the last bits lets a number match itself after a trip through text.
        bits = (np.nan_to_num(column, nan=np.inf, posinf=1e308) + 0.0).view(np.uint64)
        hashes = _mix(hashes ^ ((bits + np.uint64(0x80000)) >> np.uint64(20)))
    return hashes


def _add_ids(hashes: NDArray[np.uint64], ids: pd.DataFrame) -> NDArray[np.uint64]:
    for _, column in ids.items():
        found = as_levels(column)
        # Leading zeros are dropped, as some readers drop them.
        texts = np.array([*(text.strip().lstrip("0") for text in found.categories), ""], object)
        hashes = _mix(hashes ^ pd.util.hash_array(texts, categorize=False)[found.codes])
    return hashes


def _add_places(hashes: NDArray[np.uint64], index: pd.Index) -> NDArray[np.uint64]:
    return _mix(hashes ^ pd.util.hash_pandas_object(index).to_numpy())


def _mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    return pd.util.hash_array(bits)
