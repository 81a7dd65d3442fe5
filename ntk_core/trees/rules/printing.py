"""Round and print a column's values. A value is rounded once, then printed in full."""

import math

import numpy as np
import pandas as pd

from ntk_core.features.columns import NumberColumn
from ntk_core.wording import number_text

_SECONDS_A_DAY = 86_400


def round_within(value: float, tolerance: float) -> float:
    """Return the shortest decimal that lies within ``tolerance`` of ``value``."""
    if not tolerance > 0:
        return float(value)
    return round(float(value), math.ceil(-math.log10(2 * tolerance))) + 0.0


def round_cell(column: NumberColumn, value: float, tolerance: float) -> float:
    """Like `round_within`, but dates go to a whole day, hour, minute or second."""
    if column.kind == "number":
        return round_within(value, tolerance)
    steps = next((n for n in (1, 24, 1440) if 0.5 / n <= tolerance), _SECONDS_A_DAY)
    return round(value * steps) / steps


def cell_text(column: NumberColumn, value: float) -> str:
    """Print a number with all its digits, or a date with its time where it has one."""
    if column.kind == "number":
        return number_text(value)
    stamp = pd.Timestamp(np.datetime64(round(value * _SECONDS_A_DAY), "s"))
    return str(stamp).removesuffix(" 00:00:00")
