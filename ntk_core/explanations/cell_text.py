"""Print one row's cells and predictions the way a person would write them."""

from __future__ import annotations

import numpy as np

from ntk_core.features.columns import UNSEEN, Column, LevelColumn
from ntk_core.trees.rules import printing
from ntk_core.wording import quoted


def cell_text(column: Column, cell: float, *, quote: bool = False) -> str:
    """Return a cell in the user's units. ``quote`` sets a level apart inside a sentence."""
    if np.isnan(cell):
        return "missing"
    if isinstance(column, LevelColumn):
        if cell == UNSEEN:
            return "a level unseen in training"
        return quoted(column.levels[int(cell)]) if quote else column.levels[int(cell)]
    if column.kind == "number" and cell % 1:
        cell = float(f"{cell:.{7 if abs(cell) < 1e4 else 12}g}")
    return printing.cell_text(column, cell)


def percent_text(probability: float) -> str:
    """Return a probability to a tenth of a point, never rounded to a certainty."""
    if probability < 0.0005:
        return "under 0.1%"
    return "over 99.9%" if probability >= 0.9995 else f"{probability:.1%}"


def amount_text(value: float, unit: float) -> str:
    """Return a quantity with the decimals that give ``unit``, its typical error, three digits."""
    decimals = 2 - int(np.floor(np.log10(unit))) if unit > 0 else 2
    if decimals > 8 or abs(value) >= 1e15:
        return f"{value:.4g}"
    return f"{round(value, max(decimals, 0)) + 0.0:,.{max(decimals, 0)}f}"
