"""Accept the rows' weights, as an argument or as a column that the parameters name.

Shapes: N rows.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.metrics.weights import MOST_CASES, Weights
from ntk_core.tables.conform import as_numbers
from ntk_core.wording import number_text, quoted

_ENOUGH_ROWS = 250


def as_weights(given: Any, rows: int, are_counts: bool = False) -> Weights:
    """Check a ``sample_weight`` argument."""
    try:
        values = np.asarray(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("sample_weight is not all numbers. Give one number per row.") from None
    if values.shape not in ((), (rows,)):
        raise InputError(
            f"sample_weight has shape {values.shape}, for {rows} rows. Give one weight per row."
        )
    return _checked(pd.Series(np.broadcast_to(values, rows).copy()), None, are_counts)


def column_weights(frame: pd.DataFrame, column: str, are_counts: bool) -> Weights:
    return _checked(pd.Series(as_numbers(frame[column]), frame.index), column, are_counts)


def require_weights(given: pd.Series, column: str | None, are_counts: bool) -> str:
    """Refuse any that cannot be a weight. Return where they come from, in words."""
    values, noun = given.to_numpy(), "count" if are_counts else "weight"
    source = "sample_weight" if column is None else f"The {noun} column {quoted(column)}"
    wrong = ~np.isfinite(values) | (values < 0)
    if are_counts:
        wrong |= values != values.round()
    if wrong.any():
        at = int(wrong.argmax())
        found = "a gap" if np.isnan(values[at]) else number_text(values[at])
        row = given.index[at] + 1 if given.index.dtype.kind in "iu" else at + 1
        number = "a whole number" if are_counts else "a weight"
        raise InputError(
            f"{source} has {found} in row {row:,}. Give each row {number} of 0 or more."
        )
    return source


def _checked(given: pd.Series, column: str | None, are_counts: bool) -> Weights:
    values, noun = given.to_numpy(), "count" if are_counts else "weight"
    source = require_weights(given, column, are_counts)
    if len(values) and not values.any():
        raise InputError(f"{source} is zero in every row. Give some rows a {noun} above zero.")
    if are_counts:
        if values.sum() > MOST_CASES:
            raise InputError(
                f"{source} adds up to over {MOST_CASES:,.0f} cases. Use it as weights."
            )
        return Weights(values, "counts", column)
    if not len(values) or (column is None and np.ptp(values) == 0):
        return Weights.equal(len(values))
    return Weights(values, "sampling", column).as_rows()


def capped(weights: Floats, groups: np.ndarray) -> Floats:
    """Cap the heaviest weights where a handful of rows would otherwise be all that counts.

    Each group (a class) keeps its total weight, and at least a tenth of its rows' worth of
    effective size, or `_ENOUGH_ROWS`.
    """
    result = weights.copy()
    for group in np.unique(groups):
        rows = (groups == group) & (weights > 0)
        own = lower = weights[rows] / weights.max()
        while are_too_uneven(len(own), lower.sum(), np.square(lower).sum()):
            lower = np.minimum(lower / lower.max(), 0.8)
        if lower is not own:
            result[rows] = lower * (weights[rows].sum() / lower.sum())
    return result


def are_too_uneven(rows: float, total: float, squares: float) -> bool:
    return total**2 < min(rows / 10, _ENOUGH_ROWS) * squares


def look_like_counts(weights: Weights, classes: int) -> bool:
    """Say whether sampling weights are whole, large, and more varied than one for each class."""
    values = weights.values
    are_whole = weights.kind == "sampling" and bool((values == values.round()).all())
    return are_whole and values.mean() >= 2 and len(np.unique(values)) > 2 * classes
