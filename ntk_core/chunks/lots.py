"""Draw lots that depend on a row's key alone, and so not on how a table is chunked."""

import numpy as np
import pandas as pd

from ntk_core._typing import Floats

_SAMPLE_CELLS = 4_000_000
_FEWEST_DRAWN, _MOST_DRAWN = 5000, 100_000


def lots(keys: np.ndarray, seed: int = 0) -> Floats:
    """Map (N,) whole numbers to as many even draws from [0, 1). Equal keys draw alike."""
    salt = pd.util.hash_array(np.array([seed + 2], np.uint64))
    return (pd.util.hash_array(keys.astype(np.uint64) ^ salt) >> np.uint64(11)) / 2.0**53


def sample_size(columns: int) -> int:
    """Return how many rows of a long table are drawn, to decide how its columns are read."""
    return int(np.clip(_SAMPLE_CELLS // columns, _FEWEST_DRAWN, _MOST_DRAWN))
