"""Sort rows into a few named groups, by a column of any kind.

Shapes: N rows.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import pandas as pd

from ntk_core._typing import Floats, Positions
from ntk_core.decisions.sensitive import names_peoples
from ntk_core.metrics.bootstrap import FEW_ROWS
from ntk_core.tables.conform import (
    as_levels,
    as_values,
    kind_of,
    reading_of,
    with_codes,
    without_rare_labels,
)
from ntk_core.tables.levels import label_text
from ntk_core.tables.moments import as_moments
from ntk_core.tables.naming import is_named_amount
from ntk_core.tables.schema import ColumnReading
from ntk_core.tables.special_codes import code_text
from ntk_core.wording import number_text

BANDS = 4

# So many levels are shown however small they are, and so many if they have rows enough to judge.
_USUAL_GROUPS, _MOST_GROUPS = 10, 250
_MOST_VALUES = 6
_MOST_NUMBERED_GROUPS = 24
_MOST_PERIODS = 12
_ROWS_A_PERIOD = 25
_MISSING = "(missing)"

Grouping = tuple[Positions, tuple[str, ...]]
"""Each row's group, (N,), and the groups' names. No group is empty."""


def in_groups(column: pd.Series) -> Grouping:
    """Group by level, commonest first, or by quarters of an amount or date. Then codes and gaps."""
    kind = kind_of(column)
    if kind == "level" or column.dtype.kind == "b":
        return _by_level(column)
    reading = with_codes(reading_of(column), column)
    values = as_values(column, reading)
    codes = (-np.inf, *(reading.codes or ()), np.inf)
    known = np.isfinite(values) & ~np.isin(values, codes)
    groups = np.zeros(len(values), dtype=np.intp)
    names: tuple[str, ...] = ()
    if known.any():
        groups[known], names = _by_value(values[known], reading)
    groups[~known] = len(names) + len(codes)
    for group, code in enumerate(codes, len(names)):
        groups[values == code] = group
    return _without_empty(groups, [*names, *(code_text(x, kind) for x in codes), _MISSING])


def groups_among(column: pd.Series, rows: Positions) -> Grouping:
    """Group some rows of a column. A label that few of all its rows have is not named."""
    if kind_of(column) == "level":
        column = without_rare_labels(column)
    return in_groups(column.iloc[rows])


def in_periods(column: pd.Series) -> Grouping:
    """Group by periods that have rows enough, in order of time. Gaps and codes come last."""
    moments = as_moments(column)
    known = ~np.isnan(moments)
    groups = np.zeros(len(moments), dtype=np.intp)
    names: tuple[str, ...] = ()
    if known.any() and kind_of(column) == "date":
        groups[known], names = _by_calendar(np.floor(moments[known]))
    elif known.any():
        groups[known], names = _by_named_period(moments[known], column[known])
    groups[~known] = len(names)
    return _without_empty(groups, [*names, _MISSING])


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


def _by_value(values: Floats, reading: ColumnReading) -> Grouping:
    if reading.kind == "date":
        return _in_spans(np.floor(values), _day)
    if not _are_labels(values, reading):
        return in_bands(values)
    distinct, groups = np.unique(values, return_inverse=True)
    return _pooled(groups, list(map(label_text, distinct)))


def _are_labels(values: Floats, reading: ColumnReading) -> bool:
    """Whether the values are whole numbers that repeat, and seem to number groups."""
    distinct, counts = np.unique(values, return_counts=True)
    if reading.unit or is_named_amount(reading.name) or (distinct != distinct.round()).any():
        return False
    if len(distinct) <= _MOST_NUMBERED_GROUPS and np.median(counts) > 1:
        return True
    return names_peoples(reading.name) and len(distinct) <= min(_MOST_GROUPS, len(values) / 2)


def _by_level(column: pd.Series) -> Grouping:
    levels = as_levels(column)
    known = levels.codes >= 0
    ranked = np.argsort(-np.bincount(levels.codes[known]), kind="stable")
    groups = np.zeros(len(column), dtype=np.intp)
    places = ranked.argsort()[levels.codes[known]]
    groups[known], names = _pooled(places, list(levels.categories[ranked]))
    groups[~known] = len(names)
    return _without_empty(groups, [*names, _MISSING])


def _pooled(groups: Positions, names: list[str]) -> Grouping:
    """Where the groups are many, put those too small to judge into a last one."""
    counts = np.bincount(groups)
    judged = np.count_nonzero(counts >= FEW_ROWS)
    most = int(np.clip(judged, _USUAL_GROUPS - 1, _MOST_GROUPS))
    if len(names) <= most + 1:
        return groups, tuple(names)
    kept = np.sort(np.argsort(-counts, kind="stable")[:most])
    places = np.full(len(names), most)
    places[kept] = np.arange(most)
    return places[groups], (*(names[i] for i in kept), f"({len(names) - most:,} other values)")


def _by_calendar(days: Floats) -> Grouping:
    """Take the shortest unit that leaves rows enough, or else quarters of the rows."""
    dates = pd.Series(days.astype("datetime64[D]"))
    are_months = dates.dt.is_month_start.all()
    for unit in ("M", "Q", "Y") if are_months else ("D", "M", "Q", "Y"):
        groups, periods = pd.factorize(dates.dt.to_period(unit), sort=True)
        if len(periods) > 1 and _have_rows_enough(len(periods), len(days)):
            return groups, tuple(map(str, periods))
    return _in_spans(days, _month if are_months else _day)


def _by_named_period(moments: Floats, column: pd.Series) -> Grouping:
    """Keep the column's own names: one for each period, or else for each end of a span."""
    distinct, first, groups = np.unique(moments, return_index=True, return_inverse=True)
    if len(distinct) <= _MOST_VALUES or _have_rows_enough(len(distinct), len(moments)):
        return groups, tuple(map(label_text, column.iloc[first]))
    if kind_of(column) == "number" and (distinct != distinct.round()).any():
        return in_bands(moments)
    return _in_spans(groups.astype(float), lambda at: label_text(column.iloc[first[int(at)]]))


def _have_rows_enough(periods: int, rows: int) -> bool:
    return periods <= min(_MOST_PERIODS, rows / _ROWS_A_PERIOD)


def _in_spans(steps: Floats, write: Callable[[float], str]) -> Grouping:
    """Cut whole numbers at their quartiles, and name each part by its first and its last."""
    edges = _quartiles(steps)
    starts, ends = [steps.min(), *edges], [*(edges - 1), steps.max()]
    names = [_span(start, end, write) for start, end in zip(starts, ends, strict=True)]
    return _without_empty(np.searchsorted(edges, steps, "right"), names)


def _quartiles(values: Floats) -> Floats:
    """Return where each band but the first starts. A value that most rows have gets its own."""
    edges = np.quantile(values, np.arange(1, BANDS) / BANDS, method="higher")
    above = values[values > values.min()]
    return np.unique(edges.clip(above.min())) if len(above) else edges[:0]


def _without_empty(groups: Positions, names: list[str]) -> Grouping:
    used, renumbered = np.unique(groups, return_inverse=True)
    return renumbered, tuple(names[i] for i in used)


def _span(first: float, last: float, write: Callable[[float], str]) -> str:
    start, end = write(first), write(last)
    return start if start == end else f"{start} to {end}"


def _open_span(low: float, high: float) -> str:
    return f"{number_text(low)} to under {number_text(high)}"


def _day(days: float) -> str:
    return str(np.datetime64(int(days), "D"))


def _month(days: float) -> str:
    return str(np.datetime64(int(days), "D").astype("datetime64[M]"))
