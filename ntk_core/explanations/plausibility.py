"""Which changes to a row are realistic, and how large each one is.

Shapes: N rows, C columns.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ntk_core._typing import Floats
from ntk_core.features.columns import Column, LevelColumn, NumberColumn

# A change's size is the share of rows that it passes, plus this for making a change at all.
_ANY_CHANGE = 0.15
_NEW_LEVEL = 0.3
_RARE_SHARE = 0.01
_MOST_LEVELS = 30
_FEW_VALUES = 12
_FINE_STEPS, _MOST_STEPS = 100, 2000
# A pair of values is ruled out where training has none and chance would have given this many.
_EXPECTED_PAIRS = 8


@dataclass(frozen=True, eq=False)
class Options:
    """The values that one cell could take, ascending, and the size of the change to each."""

    cells: Floats
    sizes: Floats


def options_for(column: Column, cell: float, typical: Floats) -> Options:
    """Return round numbers within the range of ``typical`` cells, or the common levels."""
    if isinstance(column, LevelColumn):
        shares = np.array(column.shares[:_MOST_LEVELS])
        cells = np.flatnonzero(shares >= min(_RARE_SHARE, shares.max(initial=0))).astype(float)
        sizes = _NEW_LEVEL + 0.2 * (1 - shares[: len(cells)])
    else:
        if cell in column.codes:  # Nobody can turn "no record" into an amount.
            return Options(np.empty(0), np.empty(0))
        amounts = column.amounts(typical)
        known = np.sort(amounts[~np.isnan(amounts)])
        cells = _round_values(column, known)
        start = column.median if np.isnan(cell) else cell
        sizes = np.abs(_rank(column, known, cells) - _rank(column, known, np.array([start])))
    return Options(cells[cells != cell], sizes[cells != cell] + _ANY_CHANGE)


def is_plausible(columns: tuple[Column, ...], rows: Floats, old: Floats, new: Floats) -> bool:
    """Say whether each changed cell goes with the row's other cells in (N, C) training ``rows``.

    This rules out, say, a streaming plan with no internet service.
    """
    changed = np.flatnonzero((old != new) & ~np.isnan(new)).tolist()
    alike = (rows == new) | (np.isnan(rows) & np.isnan(new))
    for i, column in enumerate(columns):
        if isinstance(column, NumberColumn):
            apart = np.abs(column.amounts(rows[:, i]) - column.amounts(new[i]))
            alike[:, i] |= apart <= 0.15 * (column.high - column.low)
    shares = alike.mean(0)
    for i in changed:
        together = alike[alike[:, i]]
        if (~together.any(0) & (len(together) * shares >= _EXPECTED_PAIRS)).any():
            return False
    return True


def _round_values(column: NumberColumn, known: Floats) -> Floats:
    if len(np.unique(known)) <= _FEW_VALUES:
        return np.unique(known)
    low, high = np.quantile(known, [0.05, 0.95])
    rough = max((high - low) / _FINE_STEPS, (known[-1] - known[0]) / _MOST_STEPS)
    power = int(np.floor(np.log10(rough)))
    power = max(power, 0) if column.is_whole else power
    step = 10.0**power * (5 if rough >= 5 * 10.0**power else 1)
    steps = np.arange(np.ceil(known[0] / step), np.floor(known[-1] / step) + 1)
    return np.round(steps * step, max(0, -power))


def _rank(column: NumberColumn, known: Floats, cells: Floats) -> Floats:
    """Return the share of rows below each cell, with a little of the plain distance for ties."""
    if not len(known):
        return np.zeros(len(cells))
    values, counts = np.unique(known, return_counts=True)
    share = np.interp(cells, values, (np.cumsum(counts) - counts / 2) / len(known))
    return 0.9 * share + 0.1 * np.interp(cells, [column.low, column.high], [0, 1])
