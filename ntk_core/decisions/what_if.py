"""Rows that a person has typed or changed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from ntk_core.decisions.recourse import Counterfactual
from ntk_core.estimators.fitted import Model
from ntk_core.features.columns import UNSEEN, Column, LevelColumn, NumberColumn
from ntk_core.features.printing import cell_text

Entry: TypeAlias = str | float | pd.Timestamp | None
"""One cell as a form holds it. None is a gap."""


def typical_row(model: Model) -> pd.DataFrame:
    """Return one row with each number's median and each label's commonest level."""
    cells = [
        (0.0 if column.levels else np.nan) if isinstance(column, LevelColumn) else column.median
        for column in model.encoder_.columns
    ]
    return model.encoder_.write(np.array([cells]))


def entries_of(model: Model, row: pd.DataFrame) -> dict[str, Entry]:
    """Return a row's cells by column, with levels spelt as in training wherever it saw them."""
    entries: dict[str, Entry] = {}
    for column, cell in zip(model.encoder_.columns, model.read_cells(row)[0], strict=True):
        is_unseen = column.kind == "level" and cell == UNSEEN
        entries[column.name] = (
            str(row[column.name].iloc[0]) if is_unseen else entry_of(column, cell)
        )
    return entries


def entries_changed(model: Model, counterfactual: Counterfactual) -> dict[str, Entry]:
    """Return the new value of each column that a counterfactual changes."""
    changed = {change.column for change in counterfactual.changes}
    cells = zip(model.encoder_.columns, counterfactual.cells, strict=True)
    return {column.name: entry_of(column, cell) for column, cell in cells if column.name in changed}


def code_entries(column: NumberColumn, own: Entry) -> dict[str, Entry]:
    """Return a column's special codes by their text. A row's ``own`` infinity is always one."""
    codes = (*column.codes, own) if isinstance(own, float) and np.isinf(own) else column.codes
    return {cell_text(column, code): entry_of(column, code) for code in codes}


def with_entries(row: pd.DataFrame, entries: Mapping[str, Entry]) -> pd.DataFrame:
    """Return a copy of a one-row table with some cells replaced."""
    changed = row.copy()
    for name, entry in entries.items():
        changed[name] = pd.Series([entry], index=row.index)
    return changed


def entry_of(column: Column, cell: float) -> Entry:
    if np.isnan(cell):
        return None
    if isinstance(column, LevelColumn):
        return column.levels[int(cell)]
    return float(cell) if column.kind == "number" else column.write(np.array([cell])).iloc[0]
