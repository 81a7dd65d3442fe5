"""Round and print a column's values. A value is rounded once, then printed in full."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ntk_core._typing import Floats
from ntk_core.features.columns import NumberColumn
from ntk_core.tables.schema import DURATION, TIME_OF_DAY
from ntk_core.tables.special_codes import code_text
from ntk_core.wording import number_text

_SECONDS_A_DAY = 86_400


def round_within(value: float, tolerance: float) -> float:
    """Return the shortest decimal that lies within ``tolerance`` of ``value``."""
    if not tolerance > 0:
        return float(value)
    return round(float(value), math.ceil(-math.log10(2 * tolerance))) + 0.0


def decimals_of(values: ArrayLike) -> int:
    """Return the fewest decimals that print all these numbers exactly, up to 15."""
    exact = np.asarray(values, dtype=float)
    return next((n for n in range(15) if np.array_equal(exact.round(n), exact)), 15)


def decimal_sum(first: ArrayLike, second: ArrayLike) -> Floats:
    """Add printed numbers as a pencil would, so that 0.1 and 0.2 make 0.3."""
    return _rounded(np.add(first, second), max(decimals_of(first), decimals_of(second)))


def decimal_product(first: ArrayLike, second: ArrayLike) -> Floats:
    return _rounded(np.multiply(first, second), decimals_of(first) + decimals_of(second))


def _rounded(values: Floats, decimals: int) -> Floats:
    return (values.round(decimals) if decimals < 15 else values) + 0.0


def round_cell(column: NumberColumn, value: float, tolerance: float) -> float:
    """Like `round_within`, but dates and times go to a whole day, hour, minute or second."""
    if column.unit == TIME_OF_DAY and tolerance >= 0.5 / 3600:
        steps = next(n for n in (1, 60, 3600) if 0.5 / n <= tolerance)
        return round(value * steps) / steps
    if column.kind == "number":
        return round_within(value, tolerance)
    steps = next((n for n in (1, 24, 1440) if 0.5 / n <= tolerance), _SECONDS_A_DAY)
    return round(value * steps) / steps


def cell_text(column: NumberColumn, value: float) -> str:
    """Print a number with all its digits, or a date with its time where it has one."""
    if math.isinf(value):
        return code_text(value, column.kind)
    if value in column.codes:
        return f"code {code_text(value, column.kind)}"
    if (
        column.unit == TIME_OF_DAY
        and value >= 0
        and math.isclose(value, round(value * 3600) / 3600, rel_tol=1e-6)
    ):
        minutes, seconds = divmod(round(value * 3600), 60)
        return f"{minutes // 60}:{minutes % 60:02}" + f":{seconds:02}" * bool(seconds)
    if column.kind == "number":
        return number_text(value) + " h" * (column.unit in (DURATION, TIME_OF_DAY))
    stamp = pd.Timestamp(np.datetime64(round(value * _SECONDS_A_DAY), "s"))
    return str(stamp).removesuffix(" 00:00:00")


def band_texts(column: NumberColumn, edges: Sequence[float]) -> list[str]:
    """Name the bands that these edges part. An edge belongs to the band above it."""
    words = [cell_text(column, edge) for edge in edges]
    if not words:
        return ["any amount"]
    under, more = ("before", "later") if column.kind == "date" else ("under", "more")
    between = (f"{low} to {under} {high}" for low, high in pairwise(words))
    return [f"{under} {words[0]}", *between, f"{words[-1]} or {more}"]
