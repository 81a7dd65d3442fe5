"""Interventional Shapley values of the original columns, from the forest's structure.

Shapes: N rows, B background rows, C columns, P outputs (classes, or one).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model, require_model
from ntk_core.explanations.shapley.coalitions import choose_design
from ntk_core.explanations.shapley.game import (
    FloorGame,
    Game,
    ProductGame,
    TreeByColumn,
    columns_of,
)
from ntk_core.gp.term import Term
from ntk_core.gp.tree import Tree

if TYPE_CHECKING:
    import shap

_BACKGROUND_BLOCK = 100
# Classes share this many between their latents. A regression's trees are played one by one,
# which makes more affordable.
_MOST_FOR_CLASSES, _MOST_FOR_REGRESSION = 1024, 4096
# The work allowed for one pair of rows, in evaluations of the whole forest.
_BUDGET = 256
# Reading a tree's curve costs about as much as this many nodes do.
_CURVE_COST = 4


@dataclass(frozen=True, eq=False)
class Attribution:
    """Predictions, split among the columns that the model reads.

    Attributes:
        base: (N, P). The mean prediction over the background, at each row's own exposure.
        values: (N, C, P). With ``base`` they add up to ``predictions``.
        predictions: (N, P). Probabilities, or the target's unit.
    """

    base: Floats
    values: Floats
    predictions: Floats


def explain(model: Model, X: Any, background: Any = None) -> shap.Explanation:
    """Return the SHAP values of each row of ``X``.

    They are interventional: a column that is left out takes its value from each background row in
    turn. Base value plus values equals the prediction. The same row and background always give
    the same values, and a column that the model ignores gets exactly zero. So does an exposure,
    which scales the base value and the others.

    Args:
        model: A fitted classifier or regressor.
        X: The rows to explain. Every one of its columns gets a value.
        background: The rows to compare with, all of which are used; 100 are plenty. None takes
            the model's own, ``model.background_``.

    Returns:
        (n, columns, classes) in probability, or (n, columns) in the target's unit. ``data``
        holds numbers, for shap's colours and axes, and ``display_data`` the cells as given.
    """
    import shap

    require_model(model)
    frame = model.as_table(X)
    cells = model.read_cells(frame)
    found = attribute(model, cells, None if background is None else model.read_cells(background))
    at = frame.columns.get_indexer(model.encoder_.names)
    values = np.zeros((*frame.shape, found.base.shape[1]))
    values[:, at] = found.values
    data, display = _plot_data(frame)
    data[:, at] = cells
    classify = isinstance(model, NeuralTreeClassifier)
    return shap.Explanation(
        values if classify else values[..., 0],
        base_values=found.base if classify else found.base[:, 0],
        data=data,
        display_data=display,
        feature_names=list(frame.columns),
        output_names=[str(label) for label in model.classes_] if classify else None,
    )


def attribute(
    model: Model, cells: Floats, background: Floats | None = None, *, rough: bool = False
) -> Attribution:
    """Split the predictions for (N, C) cells, against (B, C) cells or the model's background.

    ``rough`` tries an eighth as many coalitions, which is enough for an average over many rows.
    """
    background = model.background_cells_ if background is None else background
    if not len(background):
        raise InputError("The background has no rows. Pass some rows to compare with, about 100.")
    predictions = model.response(model.latent_mean(cells))
    exposures = model.encoder_.exposures(cells)[:, None]
    usual = model.response(model.latent_mean(model.encoder_.per_unit(background)))
    base = exposures * usual.mean(0)
    totals: Floats
    if model.family:
        totals = _product_game(model, cells, background, rough) * exposures[..., None]
    else:
        totals = _sum_games(model, cells, background, rough)
        totals += _floor_lift(model, cells, background, rough)
    values: Floats = totals / len(background)
    if values.shape[2] < base.shape[1]:
        values = np.concatenate([-values, values], axis=2)
    # Single precision and the zeroing of dummies leave a little over. Sharing it by size keeps
    # zeros at zero, and one share for all classes keeps a column's values summing to nothing.
    size = np.abs(values).sum(2, keepdims=True)
    total = size.sum(1, keepdims=True)
    shares = np.divide(size, total, out=np.zeros_like(size), where=total > 0)
    values += shares * (predictions - base - values.sum(1))[:, None]
    return Attribution(base, values, predictions)


def _plot_data(frame: pd.DataFrame) -> tuple[Floats, NDArray[np.object_]]:
    """Return a table as numbers, and as numbers or text, which is all that shap can print."""
    display = frame.to_numpy(dtype=object, copy=True)
    data = np.empty(frame.shape)
    for i, dtype in enumerate(frame.dtypes):
        if dtype.kind in "iuf":
            data[:, i] = display[:, i] = np.where(pd.isna(display[:, i]), np.nan, display[:, i])
        else:
            display[:, i] = [_plot_text(cell) for cell in display[:, i]]
            data[:, i] = pd.factorize(display[:, i])[0]
    return data, display


def _plot_text(cell: object) -> str:
    if isinstance(cell, pd.Timestamp):
        return str(cell).removesuffix(" 00:00:00")
    return "missing" if pd.isna(cell) else str(cell)


def _sum_games(model: Model, cells: Floats, background: Floats, rough: bool) -> Floats:
    """Return the values summed over the background, (N, C, latents)."""
    gp, encoder = model.gp_, model.encoder_
    values = np.zeros((*cells.shape, gp.n_latents))
    classify = isinstance(model, NeuralTreeClassifier)
    # A target's unit may lie beyond the range of single precision.
    unit = 1 / gp.slope if classify else float(np.abs(gp.leaf_effects).sum()) or 1.0
    parts: list[Tree | Term] = [*gp.trees, *(gp.terms if classify else ())]
    trees = [TreeByColumn.of(part, encoder, unit) for part in parts]
    if not classify:  # A term's value is its own departure from the background.
        for table in gp.terms:
            departure = len(background) * table.read(cells).T - table.read(background).sum()
            values[:, table.at] += departure / unit
    if not len(cells) or not any(len(tree.columns) for tree in trees):
        return values * unit
    most = _MOST_FOR_CLASSES // gp.n_latents if classify else _MOST_FOR_REGRESSION
    size = _affordable_size(trees, len(background), most) // (8 if rough else 1)
    rng = np.random.default_rng(0)
    intercept = gp.log_odds(gp.intercept).astype(np.float32) if classify else None
    for block in np.array_split(background, -(-len(background) // _BACKGROUND_BLOCK)):
        others = model.inputs(block)
        games = [
            Game(team, choose_design(len(columns_of(team)), size), others, intercept, rng)
            for team in ([trees] if classify else _by_columns(trees))
        ]
        start = 0
        for x in map(model.inputs, encoder.in_chunks(cells)):
            for game in games:
                values[start : start + len(x), game.columns] += game.play(x)
            start += len(x)
    return values if classify else values * unit


def _floor_lift(model: Model, cells: Floats, background: Floats, rough: bool) -> Floats | float:
    """Return what a floor at zero adds to `_sum_games`. It is no sum, so all parts play together.

    Dense forests are too costly for that, and share the lift by size with the rounding.
    """
    gp = model.gp_
    if isinstance(model, NeuralTreeClassifier) or model.floor_ != 0 or gp.dense:
        return 0.0
    amounts = [tree.leaf_effects for tree in gp.trees]
    amounts += [table.points for table in gp.terms]
    if not len(cells) or not amounts or gp.intercept[0] + sum(own.min() for own in amounts) >= 0:
        return 0.0
    unit = max(float(np.abs(own).max()) for own in [gp.intercept, *amounts])
    return _joint_game(FloorGame, model, cells, background, unit, rough) * unit


def _product_game(model: Model, cells: Floats, background: Floats, rough: bool) -> Floats:
    """Like `_sum_games`, for a rate whose parts multiply."""
    if not (len(cells) and model.gp_.tables):
        return np.zeros((*cells.shape, 1))
    values = _joint_game(ProductGame, model, cells, background, 1, rough)
    return values * np.exp(model.gp_.intercept)


def _joint_game(
    kind: type[Game], model: Model, cells: Floats, background: Floats, unit: float, rough: bool
) -> Floats:
    """Play all of a regression's parts together, with their amounts measured in ``unit``."""
    gp, encoder = model.gp_, model.encoder_
    parts: list[Tree | Term] = [*gp.trees, *gp.terms]
    team = [TreeByColumn.of(part, encoder, unit) for part in parts]
    size = _affordable_size(team, len(background), _MOST_FOR_CLASSES) // (8 if rough else 1)
    design = choose_design(len(columns_of(team)), size)
    intercept = (gp.intercept / unit).astype(np.float32)
    values, rng = np.zeros((*cells.shape, 1)), np.random.default_rng(0)
    for block in np.array_split(background, -(-len(background) // _BACKGROUND_BLOCK)):
        game = kind(team, design, model.inputs(block), intercept, rng)
        chunks = (game.play(model.inputs(rows)) for rows in encoder.in_chunks(cells))
        values[:, game.columns] += np.concatenate(list(chunks))
    return values


def _by_columns(trees: Sequence[TreeByColumn]) -> list[list[TreeByColumn]]:
    """Group trees that read the same columns. A sum's Shapley values are its parts' values."""
    teams: dict[bytes, list[TreeByColumn]] = {}
    for tree in trees:
        if len(tree.columns):
            teams.setdefault(tree.columns.tobytes(), []).append(tree)
    return list(teams.values())


def rough_work(model: Model) -> int:
    """Return about how many nodes are evaluated in a rough explanation of one row."""
    parts: list[Tree | Term] = [*model.gp_.trees, *model.gp_.terms]
    trees = [TreeByColumn.of(part, model.encoder_) for part in parts]
    walk = 2 * len(columns_of(trees)) if trees else 0
    return _work(trees, max(_BUDGET // 8, walk)) * len(model.background_cells_)


def _affordable_size(trees: Sequence[TreeByColumn], background_rows: int, most: int) -> int:
    """Return how many coalitions to try. Narrow trees are tabled, which affords many more."""
    # The error falls with the root of the number of background rows, so few rows need more.
    stretch = max(1.0, _BACKGROUND_BLOCK / background_rows) ** 0.5
    size = _BUDGET
    while 2 * size <= most * stretch and _work(trees, 2 * size) <= _BUDGET * stretch * _work(trees):
        size *= 2
    return size


def _work(trees: Sequence[TreeByColumn], size: int = 1) -> int:
    return sum((tree.size + _CURVE_COST) * min(2 ** len(tree.columns), size) for tree in trees)
