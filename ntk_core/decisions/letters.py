"""Put adverse reasons into the words that a letter prints.

Shapes: N rows, C columns, R reasons.
"""

from __future__ import annotations

import numpy as np

from ntk_core._typing import Floats, Positions
from ntk_core.decisions.borderline import adverse_of
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.policy import VALUE, with_plain_value
from ntk_core.explanations.cell_text import cell_text
from ntk_core.features.columns import UNSEEN, Column, NumberColumn
from ntk_core.tables.schema import TIME_OF_DAY

_DIGITS, _LEAST_DECIMALS = 3, 2


def reason_codes(model: Model) -> dict[str, tuple[str, str]]:
    """Return the code and the wording in force for every column, in the model's order."""
    # Dropping a column must not renumber the others' codes.
    codes = adverse_of(model).numbered(model.as_trained.encoder_.names).codes
    return {
        name: (codes[name][0], with_plain_value(codes[name][1]) or f"{name} is {VALUE}")
        for name in model.encoder_.names
    }


def gap_wordings(model: Model) -> dict[str, str]:
    """Return the wording for a gap or a special code, of which the column's own may be untrue."""
    given = adverse_of(model).gap_wordings
    return {name: given.get(name, f"{name} is {VALUE}") for name in model.encoder_.names}


def reason_texts(model: Model, cells: Floats, columns: Positions) -> np.ndarray:
    """Word the reasons whose (N, R) columns are given. One of -1 has no words."""
    texts = np.full(columns.shape, "", dtype=object)
    codes, for_gaps = reason_codes(model), gap_wordings(model)
    for at in np.unique(columns[columns >= 0]).tolist():
        column, (rows, ranks) = model.encoder_.columns[at], np.nonzero(columns == at)
        values, places = np.unique(_short(model, at, cells[rows, at]), return_inverse=True)
        wording, for_gap = codes[column.name][1], for_gaps[column.name]
        words = [_text(column, value, wording, for_gap) for value in values.tolist()]
        texts[rows, ranks] = np.array(words, dtype=object)[places]
    return texts


def _text(column: Column, cell: float, wording: str, for_gap: str) -> str:
    if not isinstance(column, NumberColumn) and cell == UNSEEN:
        return f"{column.name} is of a kind that is not listed"
    is_gap = np.isnan(cell) or (isinstance(column, NumberColumn) and cell in column.codes)
    return (for_gap if is_gap else wording).replace(VALUE, cell_text(column, cell, quote=True))


def _short(model: Model, at: int, cells: Floats) -> Floats:
    """Round amounts to a few digits, but never into another band, nor onto a code."""
    column = model.encoder_.columns[at]
    if not isinstance(column, NumberColumn) or column.kind == "date" or column.unit == TIME_OF_DAY:
        return cells
    sizes = np.abs(np.where(np.isfinite(cells) & (cells != 0), cells, 1))
    units = 10.0 ** (_DIGITS - 1 - np.floor(np.log10(sizes))).clip(_LEAST_DECIMALS, 20)
    short = np.round(cells * units) / units
    is_exact = column.is_code(cells) | column.is_code(short)
    for term in model.gp_.terms:
        if term.at == at and term.slots.is_banded:
            is_exact |= term.slots.locate(short)[0] != term.slots.locate(cells)[0]
    return np.where(is_exact, cells, short)
