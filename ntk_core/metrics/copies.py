"""Tell copies of one row, which must stay together, from different cases with the same cells.

Shapes: N rows, D different rows.
"""

import numpy as np
import pandas as pd

from ntk_core._typing import Flags, Positions
from ntk_core.tables.screening import set_aside

# Equal rows are different cases from this many on, after allowing for oversampling.
_FEWEST_IN_A_CROWD = 20
# This many sets of like size, each with one outcome, were made by repeating rows.
_FEWEST_PEERS = 8
# Copies differ in their outcome at most this share as often as rows paired by lot.
_MOST_DISAGREEMENT = 0.25


def number_copies(X: pd.DataFrame, target: np.ndarray, classifies: bool) -> Positions:
    """Number the rows so that copies, apart from ids and the like, share a number, (N,)."""
    used = X.drop(columns=list(set_aside(X)))
    rows = np.arange(len(X))
    if used.empty:
        return rows
    sets = _equal_rows(used)
    classes = target if classifies else np.zeros(len(target))
    if _repeat_by_nature(used, sets, target, classes):
        return rows
    in_crowd = _crowds(sets, target, classes)[sets]
    return pd.factorize(np.where(in_crowd, -1 - rows, sets))[0]


def _equal_rows(frame: pd.DataFrame) -> Positions:
    return pd.factorize(pd.util.hash_pandas_object(frame, index=False))[0]


def _mostly_repeat(sets: Positions) -> bool:
    return len(pd.unique(sets)) < len(sets) / 2


def _repeat_by_nature(
    used: pd.DataFrame, sets: Positions, target: np.ndarray, classes: np.ndarray
) -> bool:
    """Whether most rows repeat, and would do so without oversampling, as with a few coarse columns.

    Holding out whole combinations would then score the model only on cases that new data will
    hardly ever hold.
    """
    if not _mostly_repeat(sets):
        return False
    random = np.random.default_rng(0)
    disagreement = np.sum(_outcomes(sets, target) - 1)
    by_lot = np.sum(_outcomes(sets, random.permutation(target)) - 1)
    if disagreement > _MOST_DISAGREEMENT * by_lot:
        return True
    most_varied = pd.Series(sets).groupby(classes).nunique().idxmax()
    if not _mostly_repeat(sets[classes == most_varied]):
        return False
    shuffled = [column.array.take(random.permutation(len(used))) for _, column in used.items()]
    return _mostly_repeat(_equal_rows(pd.DataFrame(dict(enumerate(shuffled)))))


def _crowds(sets: Positions, target: np.ndarray, classes: np.ndarray) -> Flags:
    """Mark the sets of equal rows that are many different cases, (D,)."""
    sizes = np.bincount(sets)
    if sizes.max() < _FEWEST_IN_A_CROWD:
        return np.zeros(len(sizes), dtype=bool)
    is_pure = _outcomes(sets, target) == 1
    is_large = _cases(sets, classes) >= _FEWEST_IN_A_CROWD
    pure_sizes = np.sort(sizes[is_pure])
    peers = pure_sizes.searchsorted(2 * sizes, "right") - pure_sizes.searchsorted(sizes / 2)
    is_repeated = is_pure & (peers >= _FEWEST_PEERS)
    return is_large & ~is_repeated


def _cases(sets: Positions, classes: np.ndarray) -> np.ndarray:
    """Count each set's rows in units of how often a row of their class usually occurs, (D,)."""
    counts = pd.Series(sets).groupby([sets, classes]).size()
    usual = counts.groupby(level=1).transform("quantile", 0.5, interpolation="lower")
    return (counts / usual).groupby(level=0).sum().to_numpy()


def _outcomes(sets: Positions, target: np.ndarray) -> np.ndarray:
    """Count the different targets in each set, (D,)."""
    return pd.Series(target).groupby(sets).nunique(dropna=False).to_numpy()
