"""Hash rows, so that they match themselves after a trip through another file format.

Shapes: N rows, C columns.
"""

import unicodedata

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ntk_core._typing import Floats
from ntk_core.tables.conform import as_levels, as_numbers

Hashes = NDArray[np.uint64]


def hash_cells(cells: Floats) -> Hashes:
    """Map (N, C) cells to (N,)."""
    hashes = np.zeros(len(cells), dtype=np.uint64)
    for column in cells.T:
        hashes = _with_numbers(hashes, column)
    return hashes


def hash_singles(cells: Floats) -> Hashes:
    """Likewise, as single precision would hold them."""
    hashes = np.zeros(len(cells), dtype=np.uint64)
    with np.errstate(over="ignore"):
        for column in cells.T:
            hashes = _with_numbers(hashes, column.astype(np.float32).astype(np.float64))
    return hashes


def with_labels(hashes: Hashes, columns: pd.DataFrame, composed: bool = True) -> Hashes:
    """Add columns that are read as text, such as ids."""
    for _, column in columns.items():
        found = as_levels(column)
        texts = [x.strip().lstrip("0") for x in found.categories]  # Some readers drop the zeros.
        if composed:
            texts = [unicodedata.normalize("NFC", x) for x in texts]
        of_texts = pd.util.hash_array(np.array([*texts, ""], object), categorize=False)
        hashes = _mix(hashes ^ of_texts[found.codes])
    return hashes


def with_values(hashes: Hashes, columns: pd.DataFrame) -> Hashes:
    """Add columns of any kind."""
    for _, column in columns.items():
        if column.dtype.kind in "iuf":
            hashes = _with_numbers(hashes, as_numbers(column))
        else:
            hashes = with_labels(hashes, column.to_frame())
    return hashes


def with_places(hashes: Hashes, index: pd.Index) -> Hashes:
    return _mix(hashes ^ pd.util.hash_pandas_object(index).to_numpy())


def digest(hashes: Hashes) -> str:
    """Name some rows, in whatever order they come."""
    return digest_of(len(hashes), int(hashes.sum()))


def digest_of(rows: int, total: int) -> str:
    """Likewise, from the sum of their hashes."""
    return f"{rows}:{total % 2**64:x}"


def _with_numbers(hashes: Hashes, values: Floats) -> Hashes:
    # Rounding away the last bits lets a number match itself after a trip through text.
    values = values + 0.0
    if not np.isfinite(values).all():
        values = np.nan_to_num(values, nan=np.inf, posinf=1e308)
    bits = values.view(np.uint64)
    return _mix(hashes ^ ((bits + np.uint64(0x80000)) >> np.uint64(20)))


def _mix(bits: Hashes) -> Hashes:
    return pd.util.hash_array(bits)
