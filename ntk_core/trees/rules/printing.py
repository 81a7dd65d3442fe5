"""Round and print a column's values. A value is rounded once, then printed in full."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ntk_core.features.columns import NumberColumn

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


def number_text(value: float) -> str:
    """Print every digit. Commas start at 10,000, so that a year looks like one."""
    return format(float(value) + 0.0, "," if abs(value) >= 10_000 else "").removesuffix(".0")


def brief_number(value: float, *, signed: bool = False) -> str:
    """Print about three digits, without an exponent at everyday sizes."""
    sign = "+" if signed else ""
    digits = ",.0f" if 100 <= abs(value) < 1e12 else ".3g"
    return _with_minus(format(value + 0.0, sign + digits))


def signed_number(value: float, decimals: int = 2) -> str:
    return _with_minus(f"{value:+z.{decimals}f}")


def percent(share: float) -> str:
    """Print a share so that a small one never reads as none, nor a large one as all."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1 - 1e-9:
        return ">99.9%"
    return format(share, ".1%" if 0 < share < 0.0095 or 0.99 < share < 0.9995 else ".0%")


def _with_minus(text: str) -> str:
    return "−" + text[1:] if text.startswith("-") else text


def alternatives(levels: Iterable[str], most: int | None = None) -> str:
    """Return '"a", "b" or "c"', naming at most ``most`` of the levels."""
    words = [f'"{level}"' for level in levels]
    if most is not None and len(words) > most + 1:
        words[most:] = [f"{len(words) - most:,} others"]
    return " or ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
