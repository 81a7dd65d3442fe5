"""What a tree gains over the one-column terms that come nearest to it.

Shapes: N rows, K latents, S slots of all its columns.
"""

from __future__ import annotations

import numpy as np

from ntk_core._typing import Floats
from ntk_core.metrics.splits import sample_positions
from ntk_core.trees.tree_view import TreeView

_MOST_ROWS = 10_000
_RIDGE = 1e-6
_NO_GAIN = 5e-4


def gain_text(gain: float, rows: str) -> str:
    """Say what a tree does to the loss. ``rows`` names those that were scored."""
    if abs(gain) < _NO_GAIN:
        return f"no lower on {rows}"
    return f"{abs(gain):.1%} {'lower' if gain > 0 else 'higher'} on {rows}"


def is_confirmed(gain: float) -> bool:
    return not gain < _NO_GAIN


def tree_gain(fitted: TreeView, scored: TreeView) -> float:
    """Return the share of the log loss, RMSE or deviance that the tree saves on some rows.

    The terms are fitted to the tree's outputs on the other rows, which needs no outcomes.
    """
    model, root = fitted.rules.model, fitted.shape.root
    rows = sample_positions(len(fitted.cells), _MOST_ROWS)
    weights, loading = fitted.row_weights.values[rows], fitted.routing.tree.effect(np.ones(1))
    if fitted.classes:  # An error matters most where the model is unsure.
        chances = model.response(fitted.latent[rows])[:, -loading.size :]
        weights = weights * ((chances * (1 - chances)) @ loading[0] ** 2 + 0.01)
    elif model.family:
        weights = weights * model.family.curvature(model.response(fitted.latent[rows]))[:, 0]
    design = _design(fitted, fitted.cells[rows])
    gram = (design * weights) @ design.T
    gram += _RIDGE * weights.sum() * np.eye(len(gram))
    points = np.linalg.solve(gram, (design * weights) @ fitted.routing.outputs[root][rows])
    lost = scored.routing.outputs[root] - points @ _design(fitted, scored.cells)
    with_terms = _loss(scored, scored.latent - lost[:, None] * loading)
    return 1 - _loss(scored, scored.latent) / with_terms if with_terms else 0.0


def _design(view: TreeView, cells: Floats) -> Floats:
    """Return the (S, N) shares in the slots of the tree's tables, and of their columns' terms."""
    tables = view.routing.tree.tables
    keys = {table.key for table in tables}
    terms = (term for term in view.rules.model.gp_.terms if term.key in keys)
    return np.vstack([table.slots.shares(cells[:, table.at]) for table in (*tables, *terms)])


def _loss(view: TreeView, latent: Floats) -> float:
    predicted, outcomes = view.rules.model.response(latent), view.outcomes
    if (family := view.rules.model.family) and outcomes.values is not None:
        is_held = family.holds(outcomes.values)
        deviances = family.deviance(outcomes.values[is_held], predicted[is_held, 0])
        return view.row_weights[is_held].mean(deviances) if is_held.any() else np.nan
    if outcomes.values is not None:
        return view.row_weights.mean((predicted[:, 0] - outcomes.values) ** 2) ** 0.5
    is_known = outcomes.codes < predicted.shape[1]
    if not is_known.any():
        return np.nan
    chances = predicted[is_known, outcomes.codes[is_known]]
    return view.row_weights[is_known].mean(-np.log(chances.clip(1e-15)))
