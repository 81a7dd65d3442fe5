"""The made-up rows that a model keeps in place of its training rows.

Shapes: N rows, C columns.
"""

import numpy as np

from ntk_core._typing import Floats
from ntk_core.features.columns import NumberColumn
from ntk_core.features.encoder import Encoder
from ntk_core.metrics.weights import Weights

_BACKGROUND_ROWS = 100
_SAMPLE_ROWS = 20_000


def synthetic_cells(encoder: Encoder, cells: Floats, weights: Weights, seed: int) -> Floats:
    """Make rows that follow each column of (N, C) cells, with the columns shuffled apart."""
    rng = np.random.default_rng(seed)
    levels = (np.arange(_BACKGROUND_ROWS) + 0.5) / _BACKGROUND_ROWS
    if weights.are_equal:
        sample = cells[rng.permutation(len(cells))[:_SAMPLE_ROWS]]
    else:
        sample = cells[rng.choice(len(cells), _SAMPLE_ROWS, p=weights.values / weights.total)]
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
