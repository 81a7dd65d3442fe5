"""Share out whole groups of uneven size, so that each part gets its share of the rows.

Shapes: G groups, K classes.
"""

import numpy as np

from ntk_core._typing import Flags, Positions

# A draw is good enough once it misses the wanted rows by no more than this share of them.
_TOLERANCE = 0.1
_MOST_DRAWS = 30


def draw_rows(sizes: Positions, classes: np.ndarray, share: float, seed: int) -> Flags:
    """Mark random groups that hold about ``share`` of the rows, and of each class's, (G,)."""
    random, wanted = np.random.default_rng(seed), share * sizes.sum()
    best, least_miss = np.zeros(len(sizes), dtype=bool), wanted
    for _ in range(_MOST_DRAWS):
        chosen = np.zeros(len(sizes), dtype=bool)
        for label in np.unique(classes):
            members = random.permutation(np.flatnonzero(classes == label))
            chosen[_filling(members, sizes, share * sizes[members].sum())] = True
        # A class whose groups are too large leaves its rows to the others.
        others = random.permutation(np.flatnonzero(~chosen))
        chosen[_filling(others, sizes, wanted - sizes[chosen].sum())] = True
        miss = abs(sizes[chosen].sum() - wanted)
        if miss < least_miss:
            best, least_miss = chosen, miss
        if least_miss <= _TOLERANCE * wanted:
            break
    return best


def deal_rows(counts: np.ndarray, order: Positions, folds: int) -> Positions:
    """Give each group a fold, (G,). ``counts`` is (G, K) rows, and ``order`` settles ties.

    The largest go first, each to the fold that has least of all rows and of the group's classes.
    """
    sizes = counts.sum(1)
    counts = np.column_stack([sizes, counts])
    shares = counts / counts.sum(0).clip(min=1)
    filled = np.zeros((folds, counts.shape[1]))
    fold_of = np.zeros(len(sizes), dtype=np.intp)
    for group in order[np.argsort(-sizes[order], kind="stable")]:
        fold = np.argmin(filled @ counts[group])
        filled[fold] += shares[group]
        fold_of[group] = fold
    return fold_of


def _filling(groups: Positions, sizes: Positions, room: float) -> list[int]:
    """Take each group that fits in turn, and then one more if that comes nearer to ``room``."""
    taken, left = [], []
    for group, size in zip(groups.tolist(), sizes[groups].tolist(), strict=True):
        if size <= room:
            taken.append(group)
            room -= size
        else:
            left.append(group)
    smallest = min(left, key=sizes.__getitem__, default=None)
    if smallest is not None and sizes[smallest] < 2 * room:
        taken.append(smallest)
    return taken
