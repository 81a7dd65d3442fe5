"""How far each column's shift moved the mean prediction, and whether that alone calls for a flag.

Shapes: N later rows, C columns.
"""

from dataclasses import replace

import numpy as np

from ntk_core._typing import Floats
from ntk_core.decisions.sensitive import used_columns
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.reference import QUANTILE_ROWS, Reference, predicted
from ntk_core.evaluation.drift import ColumnDrift
from ntk_core.explanations.scale import Scale
from ntk_core.features.columns import UNSEEN, LevelColumn
from ntk_core.metrics.weights import Weights

MOST_ROWS = 5000

_FEWEST_ROWS = 1000
_MOST_COLUMNS = 30
_CLEAR = 4.0
"""In standard errors."""
_LEAST_EFFECT = 0.05
"""In standard deviations of the predictions."""


def with_effects(
    model: Model,
    reference: Reference,
    drifts: list[ColumnDrift],
    cells: Floats,
    weights: Weights,
    scale: Scale,
) -> tuple[ColumnDrift, ...]:
    """Put one column of (N, C) cells at a time back to its training distribution, rank for rank.

    The columns that drifted come first, and then those with the larger index.
    """
    rng, used = np.random.default_rng(0), set(used_columns(model))
    rows = 1 / weights.size + 1 / sum(reference.columns[0].counts)
    # Repeating few rows lets them take every quantile, and shuffling breaks ties at random.
    order = rng.permutation(np.repeat(np.arange(len(cells)), -(-_FEWEST_ROWS // len(cells))))
    cells, weights = cells[order], weights[order]
    now = predicted(model, cells)[:, scale.output]
    least = max(_LEAST_EFFECT * _deviation(now, weights), scale.resolution)

    def with_column(at: int, values: Floats) -> Floats:
        changed = cells.copy()
        changed[:, at] = values
        return predicted(model, changed)[:, scale.output]

    found = [drift if drift.name in used else replace(drift, effect=0.0) for drift in drifts]
    in_use = (at for at, drift in enumerate(drifts) if drift.name in used)
    for at in sorted(in_use, key=lambda at: _rank(drifts[at]))[:_MOST_COLUMNS]:
        ranked = np.argsort(cells[:, at], kind="stable")
        sizes = weights.values[ranked] / weights.total
        restored = np.empty(len(cells))
        restored[ranked], rounding = _training_cells(
            model, reference, at, sizes.cumsum() - sizes / 2
        )
        effect = weights.mean(now - with_column(at, restored))
        changes = drifts[at].changes
        if not changes and abs(effect) > least:
            # Rows that trade their cells show how much this column alone moves a prediction.
            sway = _deviation(now - with_column(at, rng.permutation(restored)), weights) / np.sqrt(
                2
            )
            if abs(effect) > _CLEAR * sway * np.sqrt(rows + rounding):
                way = "up" if effect > 0 else "down"
                changes = (f"its shift moved the mean {scale.subject} {scale.size(effect)} {way}",)
        found[at] = replace(drifts[at], effect=effect, changes=changes)
    return tuple(sorted(found, key=_rank))


def _rank(drift: ColumnDrift) -> tuple[bool, float]:
    return not drift.drifted, -drift.psi


def _deviation(values: Floats, weights: Weights) -> float:
    return float(np.sqrt(weights.mean((values - weights.mean(values)) ** 2)))


def _training_cells(
    model: Model, reference: Reference, at: int, levels: Floats
) -> tuple[Floats, float]:
    """Return a column's cells at these quantiles, and their rounding, as one over so many rows."""
    column, saved = model.encoder_.columns[at], reference.columns[at]
    if isinstance(column, LevelColumn):
        counts = saved.level_counts(column)
        unknown = max(sum(saved.counts[:-1]) - counts.sum(), 0)
        ends = np.cumsum([unknown, *counts, saved.counts[-1]])
        cells = np.array([UNSEEN, *range(len(counts)), np.nan])
        return cells[ends.searchsorted(levels * ends[-1])], 0.0
    quantiles = np.sort(model.background_cells_[:, at])
    return quantiles[(levels * len(quantiles)).astype(int)], 1 / QUANTILE_ROWS
