"""Shapley values as plain sentences, the strongest first.

Shapes: N rows, C columns, S reasons.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ntk_core._typing import Floats
from ntk_core.estimators.fitted import Model
from ntk_core.explanations.cell_text import cell_text
from ntk_core.explanations.delta_method import weighted_sums
from ntk_core.explanations.scale import Scale
from ntk_core.explanations.shapley.values import Attribution

SURE = 0.95
"""A reason is marked as unsure where the posterior gives its sign less than this."""

_DOUBT_ROWS = 25
_CHUNK_CELLS = 2_000_000


@dataclass(frozen=True)
class Reason:
    """What one cell does to one prediction.

    Attributes:
        value: The cell, as text.
        effect: Its Shapley value, on the decision's `Scale`.
        supports: It favours the predicted class. For regression: it raises the prediction.
        unsure: The posterior leaves room for the opposite sign.
    """

    column: str
    value: str
    effect: float
    supports: bool
    unsure: bool
    sentence: str


def give_reasons(
    model: Model,
    cells: Floats,
    found: Attribution,
    shown: NDArray[np.intp],
    chosen: NDArray[np.intp] | None,
    most: int,
) -> list[tuple[Reason, ...]]:
    """Return at most ``most`` reasons for each row of (N, C) cells.

    Args:
        found: The rows' Shapley values against the model's own background.
        shown: (N,). The class whose probability each row's sentences speak of.
        chosen: (N,). The predicted classes, whose reasons come before those against them. None,
            as for regression, orders by size alone.
    """
    scales = [Scale.of(model, output) for output in range(found.values.shape[2])]
    every = np.arange(len(cells))
    effects = found.values[every, :, shown]
    favour = effects if chosen is None else found.values[every, :, chosen]
    size = np.where(np.abs(effects) >= scales[0].resolution, np.abs(effects), 0)
    first = (size > 0) & ((favour > 0) | (chosen is None))
    ranked = np.lexsort((-size, ~first), axis=1)[:, :most]
    rows, ranks = np.nonzero(np.take_along_axis(size, ranked, 1))
    columns = ranked[rows, ranks]
    doubts = _deviations(model, cells, rows, columns, shown) * model.encoder_.exposures(cells)[rows]

    reasons: list[list[Reason]] = [[] for _ in every]
    for row, at, doubt in zip(rows, columns, ndtri(SURE) * doubts, strict=True):
        column, scale, effect = model.encoder_.columns[at], scales[shown[row]], effects[row, at]
        unsure = bool(abs(effect) < doubt)
        sentence = (
            f"{column.name} is {cell_text(column, cells[row, at], quote=True)}, which "
            f"{'raises' if effect > 0 else 'lowers'} the {scale.subject} by {scale.size(effect)}"
            f"{' (direction unsure)' if unsure else ''}."
        )
        value = cell_text(column, cells[row, at])
        supports = bool(favour[row, at] > 0)
        reasons[row].append(Reason(column.name, value, float(effect), supports, unsure, sentence))
    return [tuple(row) for row in reasons]


def _deviations(
    model: Model,
    cells: Floats,
    rows: NDArray[np.intp],
    columns: NDArray[np.intp],
    shown: NDArray[np.intp],
) -> Floats:
    """Return the posterior deviation of the Shapley values at ``rows`` and ``columns``, (S,).

    A Shapley value is a weighted sum of predictions. A small sample of its terms is enough to
    tell its doubt: a random coalition and its complement for each of a few background rows.
    """
    background = model.background_cells_
    count = min(_DOUBT_ROWS, len(background))
    chances = (np.arange(count)[:, None] + 0.5) / count
    half = np.random.default_rng(0).random((count, cells.shape[1])) < chances
    members = np.vstack([half, ~half, half, ~half])
    weights = np.repeat([0.5, -0.5], 2 * count) / count
    # Evenly spaced in a column's own order, so that few rows still stand for all its values.
    spaced = np.argsort(background, axis=0, kind="stable")[
        (chances[:, 0] * len(background)).astype(int)
    ]

    deviations = np.empty(len(rows))
    step = max(1, _CHUNK_CELLS // members.size)
    for start in range(0, len(rows), step):
        row, column = rows[start : start + step], columns[start : start + step]
        taken = np.repeat(members[None], len(row), axis=0)
        taken[np.arange(len(row)), :, column] = weights > 0
        others = np.tile(background[spaced[:, column].T], (1, 4, 1))
        mixed = np.where(taken, cells[row, None], others)
        deviations[start : start + step] = weighted_sums(model, mixed, weights, shown[row])[1]
    return deviations
