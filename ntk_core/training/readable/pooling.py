"""Sums by key, where only a few of the possible keys occur. They add up over batches.

Shapes: N rows, P keys, W sums.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ntk_core._typing import Floats, Positions

_MIXER = -0x61C8864680B583EB


@dataclass(frozen=True, eq=False)
class Pooled:
    """``keys`` is (P,), and ``sums`` (W, P)."""

    keys: Positions
    sums: Floats

    @classmethod
    def of(cls, bins: Iterable[np.ndarray], values: Sequence[Floats] | Floats) -> Pooled:
        """Sum (W, N) values over the rows that agree in all of some (N,) whole numbers."""
        keys = np.zeros(len(values[0]), np.int64)
        for own in bins:
            keys = keys * _MIXER + own.astype(np.int64)
        places, found = pd.factorize(keys)
        return cls(found, np.array([np.bincount(places, own, len(found)) for own in values], float))

    def __add__(self, other: Pooled) -> Pooled:
        return Pooled.of([np.append(self.keys, other.keys)], np.hstack([self.sums, other.sums]))

    @property
    def means(self) -> Floats:
        """Each later sum over the first, (W - 1, P)."""
        return self.sums[1:] / self.sums[0]


def log_bins(values: Floats, per_doubling: int) -> Floats:
    """Number (N,) values by their sign and size, in so many bins to each doubling."""
    doublings = np.log2(np.abs(values, dtype=np.float64).clip(2.0**-200, 2.0**200)) + 201
    return np.sign(values) * np.floor(doublings * per_doubling)
