"""Warn of cells that training did not prepare the model for.

Tree outputs are bounded, so the posterior's own variance cannot flag an absurd value.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.estimators.fitted import Model
from ntk_core.explanations.cell_text import cell_text
from ntk_core.features.columns import UNSEEN, Column, LevelColumn
from ntk_core.wording import quoted


def find_unfamiliar(model: Model, frame: pd.DataFrame, cells: Floats) -> dict[int, list[str]]:
    """Return sentences for the rows that need any, by position. ``cells`` are the frame's."""
    found = defaultdict(list)
    used = model.gp_.used_columns(model.encoder_)
    for at, (column, values) in enumerate(zip(model.encoder_.inputs, cells.T, strict=False)):
        if isinstance(column, LevelColumn) and not used[at]:
            continue  # None of its levels has an effect.
        for row, problem in _problems(column, frame[column.name], values):
            found[row].append(f"{column.name} is {problem}.")
    return dict(found)


def _problems(column: Column, given: pd.Series, cells: Floats) -> Iterator[tuple[int, str]]:
    if isinstance(column, LevelColumn):
        stand_in = "an average row"
        unseen = np.flatnonzero(cells == UNSEEN)
        for row, level in zip(unseen.tolist(), given.iloc[unseen], strict=True):
            yield (
                row,
                f"{quoted(level)}, a level rare or unseen in training, with no effect of its own",
            )
    else:
        stand_in = f"the median, {cell_text(column, column.median)}"
        low, high = cell_text(column, column.low), cell_text(column, column.high)
        # A number that has been through text may differ from itself in its last bits.
        slack = 1e-12 * max(abs(column.low), abs(column.high))
        outside = (cells < column.low - slack) | (cells > column.high + slack)
        for row in np.flatnonzero(outside & ~column.is_code(cells)).tolist():
            end = low if cells[row] < column.low else high
            value = cell_text(column, cells[row])
            yield (
                row,
                f"{value}, outside the training range of {low} to {high}, so it counts as {end}",
            )
        for row in np.flatnonzero(np.isin(cells, column.codes[len(column.code_shares) :])).tolist():
            code = cell_text(column, cells[row])
            yield row, f"{code}, which training never saw, so it counts as missing"
    if not column.gap_share:
        for row in np.flatnonzero(np.isnan(cells)).tolist():
            yield row, f"missing, which it never was in training, so it counts as {stand_in}"
