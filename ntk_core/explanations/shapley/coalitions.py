"""Which coalitions of columns to try, and how their worths add up to Shapley values.

Shapes: M coalitions, U columns.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from math import comb

import numpy as np
from numpy.typing import NDArray

from ntk_core._typing import Floats

# With fewer coalitions per column than this, a regression is noisier than permutations are.
_REGRESSION_FROM = 6


@dataclass(frozen=True, eq=False)
class Design:
    """Coalitions, each with its complement, so that pairwise interactions are split exactly.

    Attributes:
        members: (M, U). True where a column takes the explained row's value.
        weights: (U, M). Times the M worths, they give the U Shapley values.
        is_walk: Each coalition differs from the one before it in a single column.
    """

    members: NDArray[np.bool_]
    weights: Floats
    is_walk: bool = False


@lru_cache(maxsize=32)
def choose_design(columns: int, size: int) -> Design:
    """Return about ``size`` coalitions, or one walk there and back if that takes more.

    The weights are exact where ``size`` is at least ``2**columns``.
    """
    rng = np.random.default_rng(0)
    if size >= min(2**columns, _REGRESSION_FROM * columns):
        return _regression(columns, size, rng)
    return _walks(columns, max(1, size // (2 * columns)), rng)


def _regression(columns: int, size: int, rng: np.random.Generator) -> Design:
    """Fit an additive game under the Shapley kernel, with the sizes sampled evenly."""
    halves, mass = [], []
    pairs_left = size // 2 - 1
    for count in range(1, columns // 2 + 1):
        is_middle = 2 * count == columns
        available = comb(columns, count) // (1 + is_middle)
        fair_share = pairs_left // (columns // 2 - count + 1)
        pairs = available if size >= 2**columns else min(available, fair_share)
        halves.append(_subsets(columns, count, pairs, available, rng))
        mass += [1 / (count * (columns - count) * pairs * (1 + is_middle))] * pairs
        pairs_left -= pairs
    half = np.vstack([np.zeros((1, columns), dtype=bool), *halves])
    members = np.vstack([half, ~half])
    kernel = np.tile([0.0, *mass], 2)

    # The values must sum to the full coalition's gain, which leaves a centred problem.
    gain = np.zeros(len(members))
    gain[[0, len(half)]] = -1, 1
    share = members.mean(1)
    centred = members - share[:, None]
    fit = np.linalg.solve(centred.T * kernel @ centred + 1 / columns, centred.T * kernel)
    return Design(members, fit + np.outer(1 / columns - fit @ share, gain))


def _subsets(
    columns: int, count: int, wanted: int, available: int, rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Return subsets of ``count`` columns, without repeats wherever those would be likely."""
    if available <= 8 * wanted:
        # The first half in lexical order holds column 0, and so no complement of its own.
        every = np.array(list(combinations(range(columns), count))[:available])
        chosen = every[rng.permutation(available)[:wanted]]
    else:
        chosen = rng.random((wanted, columns)).argsort(1)[:, :count]
    subsets = np.zeros((wanted, columns), dtype=bool)
    np.put_along_axis(subsets, chosen, True, axis=1)
    return subsets


def _walks(columns: int, count: int, rng: np.random.Generator) -> Design:
    """Add the columns one by one in a random order, then take them away in the same order."""
    members, weights = [], []
    steps = np.arange(2 * columns)
    for _ in range(count):
        rank = rng.permutation(columns)
        members.append((rank < steps[:, None]) & (rank + columns >= steps[:, None]))
        credit = np.zeros((columns, 2 * columns))
        for step, sign in (
            (rank + 1, 1),
            (rank, -1),
            (rank + columns, 1),
            (rank + columns + 1, -1),
        ):
            credit[np.arange(columns), step % (2 * columns)] += sign / (2 * count)
        weights.append(credit)
    return Design(np.vstack(members), np.hstack(weights), is_walk=True)
