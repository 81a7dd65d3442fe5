"""Give the dense presets a feature for each category that a column's usual features miss.

Those are the levels past the commonest, whole numbers that are only labels, and a date's weekday,
month or hour. Each is added only where the training target differs between the categories.

Shapes: N rows, C columns, K latents, G groups.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, chdtri

from ntk_core._typing import Floats
from ntk_core.features.columns import Column, Curve, LevelColumn
from ntk_core.features.encoder import Encoder
from ntk_core.features.points import CALENDAR_SIZES, calendar_part

_CHANCE = 1e-4
_FEWEST_LABELS, _MOST_CATEGORIES = 10, 500
_LEAST_ROWS = 5
_BUDGET = 2000


def with_categories(encoder: Encoder, cells: Floats, target: np.ndarray) -> Encoder:
    """Add such features, judging by (N, C) cells and their (N, K) target."""
    columns, room = [], _BUDGET
    for column, values in zip(encoder.columns, cells.T, strict=True):
        wider = _widened(column, values, target)
        added = wider.width - column.width
        columns.append(wider if added <= room else column)
        room -= added * (added <= room)
    return replace(encoder, columns=tuple(columns))


def _widened(column: Column, cells: Floats, target: Floats) -> Column:
    if isinstance(column, LevelColumn):
        counts = np.bincount(cells[cells >= 0].astype(np.intp))[:_MOST_CATEGORIES]
        common = counts[counts >= _LEAST_ROWS]
        rest = (cells >= len(column.shares)) & (cells < len(common))
        if _differs(cells[rest], target[rest]):
            return replace(column, shares=tuple((common / len(cells)).tolist()))
        return column
    amounts = column.amounts(cells)
    amounts, target = amounts[~np.isnan(amounts)], target[~np.isnan(amounts)]
    if column.kind == "date":
        residuals = _detrended(amounts, target)
        parts = (x for x in CALENDAR_SIZES if _differs(calendar_part(amounts, x), residuals))
        return replace(column, calendar=tuple(parts))
    if column.is_whole and _are_labels(amounts, target):
        return replace(column, curves=column.curves + _tents(amounts), are_labels=True)
    return column


def _group_means(groups: Floats, target: Floats) -> tuple[Floats, np.ndarray]:
    """Return the sorted groups' (G, K) mean targets, in standard deviations, and (G,) sizes."""
    _, index, counts = np.unique(groups, return_inverse=True, return_counts=True)
    scores = (target - target.mean(0)) / np.maximum(target.std(0), 1e-12)
    return np.stack([np.bincount(index, x) for x in scores.T], 1) / counts[:, None], counts


def _differs(groups: Floats, target: Floats) -> bool:
    """A score test of whether any latent's mean differs between the groups."""
    if len(np.unique(groups)) < 2:
        return False
    means, counts = _group_means(groups, target)
    return bool(chdtrc(len(counts) - 1, (counts @ means**2).max()) < _CHANCE / target.shape[1])


def _are_labels(amounts: Floats, target: Floats) -> bool:
    """Labels differ from their neighbours about as much as from any other (von Neumann's ratio)."""
    distinct = len(np.unique(amounts))
    if not _FEWEST_LABELS <= distinct <= min(_MOST_CATEGORIES, len(amounts) / _LEAST_ROWS):
        return False
    means, counts = _group_means(amounts, target)
    # Each is about 1 where there is only noise. The median is not moved by one large step.
    between = np.mean(counts @ means**2) / (distinct - 1)
    squares = np.diff(means, axis=0).T ** 2 / (1 / counts[1:] + 1 / counts[:-1])
    steps = np.median(squares, axis=1).mean() / chdtri(1, 0.5)
    return bool(steps - 1 > (between - 1) / 2) and _differs(amounts, target)


def _detrended(days: Floats, target: Floats) -> Floats:
    """Within one year, a trend would pass for an effect of the month."""
    if len(np.unique(days)) < 2:
        return target
    line = np.column_stack([np.ones(len(days)), (days - days.mean()) / days.std()])
    return target - line @ np.linalg.lstsq(line, target)[0]


def _tents(amounts: Floats) -> tuple[Curve, ...]:
    """Return a centred curve for each value, which is 1 there and falls to 0 at the next values."""
    values, counts = np.unique(amounts, return_counts=True)
    tents = []
    for i, share in enumerate((counts / len(amounts)).tolist()):
        knots = values[max(i - 1, 0) : i + 2]
        tents.append(Curve(tuple(knots.tolist()), tuple(((knots == values[i]) - share).tolist())))
    return tuple(tents)
