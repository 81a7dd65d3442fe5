"""What a tree gains over the one-column terms that come nearest to it.

Shapes: N rows, K latents, S slots of all its columns.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ntk_core._typing import Floats
from ntk_core.metrics.splits import sample_positions
from ntk_core.trees.tree_view import TreeView
from ntk_core.wording import brief_number

_MOST_ROWS = 10_000
_RIDGE = 1e-6


@dataclass(frozen=True)
class Gain:
    """The model's loss on some rows, with a tree and with terms in its place."""

    metric: str
    with_tree: float
    with_terms: float

    @property
    def share(self) -> float:
        """Of the loss with terms, that the tree saves."""
        return 1 - self.with_tree / self.with_terms if self.with_terms else 0.0

    def sentence(self, rows: str) -> str:
        """``rows`` names those that were scored."""
        tree, terms = (
            f"{x:.3f}" if self.metric == "log loss" else brief_number(x)
            for x in (self.with_tree, self.with_terms)
        )
        verdict = f"{self.share:.1%} less" if self.share >= 0.0005 else "no better"
        return (
            f"On {rows}, the {self.metric} is {tree} with this tree: {verdict} than the {terms} "
            "with one-column terms in its place."
        )


def tree_gain(fitted: TreeView, scored: TreeView) -> Gain:
    """Fit the terms to one view's outputs, which needs no outcomes, and score on another's rows."""
    model, root = fitted.rules.model, fitted.shape.root
    rows = sample_positions(len(fitted.cells), _MOST_ROWS)
    weights, loading = fitted.row_weights.values[rows], fitted.routing.tree.effect(np.ones(1))
    if fitted.classes:  # An error matters most where the model is unsure.
        chances = model.response(fitted.latent[rows])[:, -loading.size :]
        weights = weights * ((chances * (1 - chances)) @ loading[0] ** 2 + 0.01)
    design = _design(fitted, fitted.cells[rows])
    gram = (design * weights) @ design.T
    gram += _RIDGE * weights.sum() * np.eye(len(gram))
    points = np.linalg.solve(gram, (design * weights) @ fitted.routing.outputs[root][rows])
    lost = scored.routing.outputs[root] - points @ _design(fitted, scored.cells)
    losses = (
        _loss(scored, own) for own in (scored.latent, scored.latent - lost[:, None] * loading)
    )
    return Gain("log loss" if fitted.classes else "typical error (RMSE)", *losses)


def _design(view: TreeView, cells: Floats) -> Floats:
    """Return the (S, N) shares in the slots of the tree's tables, and of their columns' terms."""
    tables = view.routing.tree.tables
    keys = {table.key for table in tables}
    terms = (term for term in view.rules.model.gp_.terms if term.key in keys)
    return np.vstack([table.slots.shares(cells[:, table.at]) for table in (*tables, *terms)])


def _loss(view: TreeView, latent: Floats) -> float:
    predicted, outcomes = view.rules.model.response(latent), view.outcomes
    if outcomes.values is not None:
        return view.row_weights.mean((predicted[:, 0] - outcomes.values) ** 2) ** 0.5
    is_known = outcomes.codes < predicted.shape[1]
    if not is_known.any():
        return np.nan
    chances = predicted[is_known, outcomes.codes[is_known]]
    return view.row_weights[is_known].mean(-np.log(chances.clip(1e-15)))
