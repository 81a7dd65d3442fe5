"""Labelled rows in chunks, each indexed by its place in the whole table."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

import numpy as np
import pandas as pd

from ntk_core.chunks.base import Chunks
from ntk_core.chunks.lots import lots, sample_size
from ntk_core.errors import InputError
from ntk_core.estimators.parameters import NeuralTreeParameters
from ntk_core.estimators.weighting import require_weights
from ntk_core.metrics.rows import Rows
from ntk_core.metrics.weights import MOST_CASES, Weights
from ntk_core.tables.conform import as_numbers, require_columns


@dataclass(frozen=True, eq=False)
class LongRows:
    """So many ``rows`` that have a weight. A ``share`` of them make the one chunk of ``sample``."""

    chunks: Chunks[Rows]
    rows: int
    sample: Chunks[Rows]
    share: float
    target_name: str
    are_named: bool = True

    @classmethod
    def of(cls, chunks: Chunks[Rows], *, named: bool = True) -> LongRows:
        sizes = np.array([(0, 0), *chunks.each(_size)])
        if not (rows := int(sizes[:, 0].sum())):
            raise InputError("No row has both a target and a weight above zero. Add some.")
        share = min(sample_size(sizes[:, 1].max()) / rows, 1)
        sample = chunks.gathered(partial(_drawn, share), _joined)
        return cls(chunks, rows, sample, share, str(sample.one(attrgetter("y.name"))), named)


def chunk_weights(
    model: NeuralTreeParameters, frame: pd.DataFrame, given: pd.Series | None = None
) -> Weights:
    """Return one chunk's weights, in the unit that the other chunks have too."""
    name, are_counts = model.weighted_by if given is None else None, model.count_column is not None
    if name is not None:
        require_columns(frame, [name])
        given = frame[name]
    if given is None:
        return Weights.equal(len(frame))
    values = as_numbers(given)
    source = require_weights(pd.Series(values, frame.index), name, are_counts)
    if values.max(initial=0) > MOST_CASES:
        raise InputError(f"{source} goes past {MOST_CASES:,.0f}. Divide it all by one number.")
    return Weights(values, "counts" if are_counts else "sampling", name)


def _size(rows: Rows) -> tuple[int, int]:
    return int(np.count_nonzero(rows.weights.values)), rows.X.shape[1]


def _drawn(share: float, rows: Rows) -> Rows:
    return rows.take((lots(rows.X.index.to_numpy()) < share) & (rows.weights.values > 0))


def _joined(parts: list[Rows]) -> Rows:
    X, y = pd.concat([part.X for part in parts]), pd.concat([part.y for part in parts])
    # Chunks with different categories would otherwise join as plain values.
    labels = (
        parts[0].X.select_dtypes("category").columns.difference(X.select_dtypes("category").columns)
    )
    values = np.concatenate([part.weights.values for part in parts])
    return Rows(
        X.astype(dict.fromkeys(labels, "category")), y, replace(parts[0].weights, values=values)
    )
