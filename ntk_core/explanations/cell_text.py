"""Print one row's cells the way a person would write them."""

from __future__ import annotations

import numpy as np

from ntk_core.features import printing
from ntk_core.features.columns import UNSEEN, Column, LevelColumn
from ntk_core.wording import quoted


def cell_text(column: Column, cell: float, *, quote: bool = False) -> str:
    """Return a cell in the user's units. ``quote`` sets a level apart inside a sentence."""
    if np.isnan(cell):
        return "missing"
    if isinstance(column, LevelColumn):
        if cell == UNSEEN:
            return "a level unseen in training"
        return quoted(column.levels[int(cell)]) if quote else column.levels[int(cell)]
    if column.kind == "number" and np.isfinite(cell) and cell % 1 and cell not in column.codes:
        cell = float(f"{cell:.{7 if abs(cell) < 1e4 else 12}g}")
    return printing.cell_text(column, cell)
