"""Sort rows into a few named groups, by a column of any kind.

Shapes: N rows.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import pandas as pd

from ntk_core._typing import Floats, Positions
from ntk_core.tables.conform import as_dates, as_levels, as_numbers, kind_of, reading_of, with_codes
from ntk_core.tables.special_codes import code_text
from ntk_core.wording import number_text

MOST_GROUPS = 10
BANDS = 4

_MOST_VALUES = 6
_MOST_PERIODS = 12
_ROWS_A_PERIOD = 25

Grouping = tuple[Positions, tuple[str, ...]]
"""Each row's group, (N,), and the groups' names. No group is empty."""


def in_groups(column: pd.Series) -> Grouping:
    """Group by level, commonest first, or by quarters of a number or date. Then codes and gaps."""
    kind = kind_of(column)
    if kind == "level" or column.dtype.kind == "b":
        return _by_level(column)
    values = as_dates(column) if kind == "date" else as_numbers(column)
    codes = (-np.inf, *(with_codes(reading_of(column), column).codes or ()), np.inf)
    known = np.isfinite(values) & ~np.isin(values, codes)
    groups = np.zeros(len(values), dtype=np.intp)
    names: tuple[str, ...] = ()
    if known.any():
        found = values[known]
        groups[known], names = _by_day(np.floor(found)) if kind == "date" else in_bands(found)
    groups[~known] = len(names) + len(codes)
    for group, code in enumerate(codes, len(names)):
        groups[values == code] = group
    return _without_empty(groups, [*names, *(code_text(x, kind) for x in codes), "(missing)"])


def in_periods(column: pd.Series) -> Grouping:
    """Group dates by the shortest calendar unit that leaves rows enough, else as `in_groups`."""
    if kind_of(column) == "number":
        return in_groups(column)
    days = pd.Series(pd.to_datetime(np.floor(as_dates(column)), unit="D"))
    for unit in ("D", "M", "Q", "Y"):
        groups, periods = pd.factorize(days.dt.to_period(unit), sort=True)
        if 2 <= len(periods) <= min(_MOST_PERIODS, len(days) / _ROWS_A_PERIOD):
            return _without_empty(groups % (len(periods) + 1), [*map(str, periods), "(missing)"])
    return in_groups(days)


def in_bands(values: Floats) -> Grouping:
    """Cut finite numbers near their quartiles, at round values. A few values stand alone."""
    if len(distinct := np.unique(values)) <= _MOST_VALUES:
        return np.searchsorted(distinct, values), tuple(map(number_text, distinct))
    whole = bool((distinct == distinct.round()).all())
    edges = _quartiles(values)
    spacing = np.diff([distinct[0], *edges]).min()
    digits = int(np.ceil(-np.log10(spacing / 5)))
    edges = np.unique(edges.round(min(digits, 0) if whole else digits)) + 0.0
    inner = [
        _span(low, high - 1, number_text) if whole else _open_span(low, high)
        for low, high in pairwise(edges)
    ]
    names = [f"under {number_text(edges[0])}", *inner, f"{number_text(edges[-1])} or more"]
    return _without_empty(np.searchsorted(edges, values, "right"), names)


def _by_day(days: Floats) -> Grouping:
    edges = _quartiles(days)
    starts, ends = [days.min(), *edges], [*(edges - 1), days.max()]
    names = [_span(start, end, _day) for start, end in zip(starts, ends, strict=True)]
    return _without_empty(np.searchsorted(edges, days, "right"), names)


def _by_level(column: pd.Series) -> Grouping:
    levels = as_levels(column)
    counts = np.bincount(levels.codes[levels.codes >= 0], minlength=len(levels.categories))
    ranked = np.argsort(-counts, kind="stable")
    kept = ranked if len(ranked) <= MOST_GROUPS else ranked[: MOST_GROUPS - 1]
    places = np.full(len(ranked) + 1, len(kept))
    places[kept], places[-1] = np.arange(len(kept)), len(kept) + 1
    rest = f"({len(ranked) - len(kept):,} other values)"
    return _without_empty(places[levels.codes], [*levels.categories[kept], rest, "(missing)"])


def _quartiles(values: Floats) -> Floats:
    """Return where each band but the first starts. A value that most rows have gets its own."""
    edges = np.quantile(values, np.arange(1, BANDS) / BANDS, method="higher")
    above = values[values > values.min()]
    return np.unique(edges.clip(above.min())) if len(above) else edges[:0]


def _without_empty(groups: Positions, names: list[str]) -> Grouping:
    used, renumbered = np.unique(groups, return_inverse=True)
    return renumbered, tuple(names[i] for i in used)


def _span(first: float, last: float, write: Callable[[float], str]) -> str:
    return write(first) if first == last else f"{write(first)} to {write(last)}"


def _open_span(low: float, high: float) -> str:
    return f"{number_text(low)} to under {number_text(high)}"


def _day(days: float) -> str:
    return str(np.datetime64(int(days), "D"))
