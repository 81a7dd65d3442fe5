"""Learn from training rows how each column should become features."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.features.columns import Column, Curve, LevelColumn, NumberColumn
from ntk_core.features.encoder import Encoder
from ntk_core.tables.conform import as_dates, as_levels, as_numbers, kind_of

# A column is straight unless it reaches further from its mean, in standard deviations.
_LONG_TAIL = 5.0
_TAIL_QUANTILES = (0.0, 0.02, 0.25, 0.75, 0.93, 0.99, 1.0)
_MOST_LEVEL_FEATURES = 100
_LEAST_LEVEL_ROWS = 5
# The columns share this many features of each sort, which bounds memory on wide tables.
_LEVEL_BUDGET = 6000
_RAMP_BUDGET = 200


def learn_encoder(frame: pd.DataFrame) -> Encoder:
    """Describe every column of ``frame``. Text that spells numbers or dates counts as those."""
    most = int(np.clip(_LEVEL_BUDGET // frame.shape[1], 4, _MOST_LEVEL_FEATURES))
    return Encoder(tuple(_learn_column(name, column, most) for name, column in frame.items()))


def with_ramps(encoder: Encoder, cells: Floats, count: int) -> Encoder:
    """Give each number up to ``count`` ramps between its quantiles, so that a node can bend."""
    columns = list(encoder.columns)
    count = min(count, _RAMP_BUDGET // max(1, sum(isinstance(c, NumberColumn) for c in columns)))
    for i, column in enumerate(columns):
        if isinstance(column, NumberColumn) and count > 1:
            known = cells[~np.isnan(cells[:, i]), i]
            columns[i] = replace(column, curves=column.curves + _ramps(known, count))
    return Encoder(tuple(columns))


def _learn_column(name: str, column: pd.Series, most_levels: int) -> Column:
    kind = kind_of(column)
    if kind == "date":
        return replace(_learn_numbers(name, as_dates(column)), kind="date")
    if kind == "number":
        return _learn_numbers(name, as_numbers(column))
    return _learn_levels(name, column, most_levels)


def _learn_levels(name: str, column: pd.Series, most: int) -> LevelColumn:
    found = as_levels(column)
    totals = np.bincount(found.codes[found.codes >= 0], minlength=len(found.categories))
    counts = zip(found.categories, totals.tolist(), strict=True)
    ranked = sorted(((level, total) for level, total in counts if total), key=_commonest_first)
    # A weight of its own for a level of two or three rows would only fit their noise.
    least = min(_LEAST_LEVEL_ROWS, len(column) // 100)
    common = [total for _, total in ranked[:most] if total >= min(least, ranked[0][1])]
    shares = tuple(total / len(column) for total in common)
    gap_share = float(np.mean(found.codes < 0))
    return LevelColumn(name, "level", tuple(level for level, _ in ranked), shares, gap_share)


def _commonest_first(item: tuple[str, int]) -> tuple[int, str]:
    return -item[1], item[0]


def _learn_numbers(name: str, cells: Floats) -> NumberColumn:
    known = cells[np.isfinite(cells)]
    gap_share = 1 - len(known) / len(cells)
    if not len(known):
        known = np.zeros(1)
    median = float(np.quantile(known, 0.5, method="lower"))
    is_whole = bool(np.all(known == np.round(known)))
    return NumberColumn(name, "number", (_main_curve(known),), median, gap_share, is_whole)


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
