"""Learn from training rows how each column should become features."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.features.columns import Column, Curve, LevelColumn, NumberColumn
from ntk_core.features.encoder import Encoder
from ntk_core.features.survey import LevelSurvey, NumberSurvey, Survey, survey
from ntk_core.tables.conform import (
    as_numbers,
    as_values,
    reading_of,
    require_columns,
    with_codes,
)
from ntk_core.tables.exposure import require_exposures
from ntk_core.tables.levels import is_common, label_text
from ntk_core.tables.schema import ColumnReading, magnitude_of

# A column is straight unless it reaches further from its mean, in standard deviations.
_LONG_TAIL = 5.0
_TAIL_QUANTILES = (0.0, 0.02, 0.25, 0.75, 0.93, 0.99, 1.0)
_MOST_CURVE_ROWS = 100_000
_MOST_LEVEL_FEATURES = 100
# A row with a small count may still be one person, such as a customer with three loans.
_CASES_OF_ONE_PERSON = 5
# The columns share this many features of each sort, which bounds memory on wide tables.
_LEVEL_BUDGET = 6000
_RAMP_BUDGET = 200


def decide_columns(
    frame: pd.DataFrame, special_values: Mapping[str, Iterable[object]]
) -> list[ColumnReading]:
    """Return each column's kind, unit and codes. Only what is still open is guessed."""
    readings = []
    for name, column in frame.items():
        reading = with_codes(reading_of(column), column, special_values.get(name))
        if reading.kind == "number":  # The values may have been rescaled since they were read.
            reading = replace(reading, magnitude=magnitude_of(as_values(column, reading)))
        readings.append(reading)
    return readings


def learn_encoder(
    frame: pd.DataFrame, readings: Sequence[ColumnReading] = (), surveys: Sequence[Survey] = ()
) -> Encoder:
    """Describe every column of ``frame``. ``readings`` are from `decide_columns`.

    Args:
        surveys: One for each reading, of all the rows, where ``frame`` is only a sample.
    """
    most = int(np.clip(_LEVEL_BUDGET // frame.shape[1], 4, _MOST_LEVEL_FEATURES))
    readings = readings or decide_columns(frame, {})
    pairs = zip(readings, surveys or survey(frame, readings), strict=True)
    return Encoder(tuple(_learn_column(frame[x.name], x, own, most) for x, own in pairs))


def with_ramps(encoder: Encoder, cells: Floats, count: int) -> Encoder:
    """Give each number up to ``count`` ramps between its quantiles, so that a node can bend."""
    columns = list(encoder.columns)
    count = min(count, _RAMP_BUDGET // max(1, sum(isinstance(c, NumberColumn) for c in columns)))
    for i, column in enumerate(columns):
        if isinstance(column, NumberColumn) and count > 1 and not column.are_labels:
            amounts = column.amounts(cells[:, i])
            known = amounts[~np.isnan(amounts)]
            columns[i] = replace(column, curves=column.curves + _ramps(known, count))
    return Encoder(tuple(columns))


def _learn_column(column: pd.Series, reading: ColumnReading, found: Survey, most: int) -> Column:
    if isinstance(found, NumberSurvey):
        return _learn_numbers(reading, as_values(column, reading), found)
    return _learn_levels(reading.name, column, found, most)


def _learn_levels(name: str, column: pd.Series, found: LevelSurvey, most: int) -> LevelColumn:
    """A level of a few rows is not kept: it may be a name, and its points would be noise."""
    totals = found.labels["cases"]
    support = np.maximum(found.labels["rows"], totals / _CASES_OF_ONE_PERSON)
    counts = zip(totals.index, totals.tolist(), support, strict=True)
    common = ((level, total) for level, total, n in counts if is_common(level, n, found.rows))
    ranked = sorted(common, key=_commonest_first)
    shares = tuple(total / found.cases for _, total in ranked[:most])
    gap_share, levels = found.gaps / found.cases, tuple(level for level, _ in ranked)
    is_ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered
    declared = map(label_text, column.cat.categories) if is_ordered else ()
    order = tuple(dict.fromkeys(declared))
    return LevelColumn(name, "level", levels, shares, gap_share, order)


def _commonest_first(item: tuple[str, float]) -> tuple[float, str]:
    return -item[1], item[0]


def _learn_numbers(reading: ColumnReading, cells: Floats, found: NumberSurvey) -> NumberColumn:
    declared = reading.codes or ()
    counts = zip((-np.inf, *declared, np.inf), found.codes.tolist(), strict=True)
    seen = {code: count / found.rows for code, count in counts if count}
    known = cells[np.isfinite(cells) & ~np.isin(cells, declared)]
    known = known[:: 1 + len(known) // _MOST_CURVE_ROWS]
    if found.low <= found.high:
        known = np.append(known, [end for end in (found.low, found.high) if end not in known])
    else:
        known = np.zeros(1)
    return NumberColumn(
        name=reading.name,
        kind="date" if reading.kind == "date" else "number",
        curves=(_main_curve(known),),
        median=float(np.quantile(known, 0.5, method="lower")),
        gap_share=found.gaps / found.rows,
        is_whole=found.is_whole,
        codes=(*seen, *(code for code in declared if code not in seen)),
        code_shares=tuple(seen.values()),
        unit=reading.unit,
    )


def _main_curve(known: Floats) -> Curve:
    """Standardise a column, first drawing in a long tail so that the bulk keeps its detail."""
    knots = np.unique([known.min(), known.max()])
    if len(knots) == 1:
        return Curve((float(knots[0]),), (0.0,))
    unit = np.abs(knots).max()  # Keeps the squares of extreme values finite.
    scaled = known / unit
    values = knots / unit
    if np.abs(values - scaled.mean()).max() > _LONG_TAIL * scaled.std():
        knots = np.unique(np.quantile(known, _TAIL_QUANTILES, method="nearest"))
        centre = np.median(scaled)
        distances = np.abs(scaled - centre)
        values = np.arcsinh((knots / unit - centre) / (2 * np.median(distances[distances > 0])))
    curve = np.interp(known, knots, values)
    return Curve(tuple(knots.tolist()), tuple(((values - curve.mean()) / curve.std()).tolist()))


def _ramps(known: Floats, count: int) -> tuple[Curve, ...]:
    """Return centred unit ramps. A value that many rows share takes only one ramp's worth."""
    values, counts = np.unique(known, return_counts=True)
    if len(values) < 3:
        return ()
    mass = np.cumsum(np.minimum(counts, max(1, np.quantile(counts, 0.9))))
    edges = np.unique(values[np.searchsorted(mass, np.linspace(0, mass[-1], count + 1))])
    ramps = []
    for span in pairwise(edges.tolist()):
        mean = float(np.average(np.interp(values, span, (0, 1)), weights=counts))
        ramps.append(Curve(span, (-mean, 1 - mean)))
    return tuple(ramps)


def exposure_column(
    frame: pd.DataFrame,
    name: str,
    special_values: Mapping[str, Iterable[object]],
    found: NumberSurvey | None = None,
) -> NumberColumn:
    """Describe a column of the frame as an exposure. A row that cannot be one is refused.

    Args:
        found: Of all the rows, where ``frame`` is only a sample.
    """
    require_columns(frame, [name])
    values = as_numbers(frame[name])
    (reading,) = decide_columns(frame[[name]], special_values)
    require_exposures(frame[name], values, reading.codes or ())
    found = found or NumberSurvey.of(values, ())
    low, high = found.low, found.high
    curve = Curve((low, high), (0.0, 1.0)) if low < high else Curve((low,), (0.0,))
    column = NumberColumn(name, "number", (curve,), float(np.median(values)), 0.0, False)
    return replace(column, codes=reading.codes or (), unit=reading.unit, is_exposure=True)
