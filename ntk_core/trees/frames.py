"""The tables of an interpretation, over all trees at once.

Shapes: N rows, C columns, T trees, L leaves, K latents.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ntk_core._typing import Floats
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.gp.tree import Routing
from ntk_core.kernel.shape import TreeShape
from ntk_core.metrics.splits import sample_positions
from ntk_core.trees.outcomes import Outcomes
from ntk_core.trees.routing import routings, row_chunks, size_of
from ntk_core.trees.rules.book import Rule, Rulebook
from ntk_core.trees.rules.points import PointsRule
from ntk_core.trees.weights import NodeWeights

_CENTRING_ROWS = 10_000
_MOST_COLUMNS_SPELLED = 30


@dataclass(frozen=True, eq=False)
class Survey:
    """Means over the rows.

    Attributes:
        shares: The probability of reaching each ``(tree, leaf)``.
        mean_effects: (T,). The distance of what each tree adds from what it adds on average.
            The tree that restates the leading terms has theirs.
        term_effects: The same for each term.
        in_tree: The share of each term's effect which that tree holds.
    """

    shares: dict[tuple[int, int], float]
    mean_effects: Floats
    term_effects: Floats
    in_tree: Floats

    @classmethod
    def of(cls, model: Model, cells: Floats, weights: Floats | None = None) -> Survey:
        gp, shape = model.gp_, model.gp_.drawn.shape
        parts = np.ones(len(cells)) if weights is None else weights
        parts = parts / parts.sum()
        sample = sample_positions(len(cells), _CENTRING_ROWS)
        centres = np.zeros((len(shape.trees), model.gp_.n_latents))
        for at, routing, own in _in_chunks(model, cells[sample], parts[sample]):
            centres[at] += own @ routing.contribution
        centres /= parts[sample].sum()
        shares, sizes = dict.fromkeys(shape.leaf_index, 0.0), np.zeros(len(shape.trees))
        for at, routing, own in _in_chunks(model, cells, parts):
            sizes[at] += own @ size_of(routing.contribution - centres[at])
            for leaf, share in zip(routing.shape.leaves, routing.paths @ own, strict=True):
                shares[routing.shape.number, leaf] += float(share)
        of_terms, in_tree = np.zeros((2, len(gp.terms)))
        leading = gp.leading.among(gp.terms) if gp.leading else []
        for at, term in enumerate(gp.terms):
            points = term.read(cells).T
            points -= parts @ points
            of_terms[at], by_latent = parts @ size_of(points), parts @ np.abs(points)
            if gp.leading and term in leading:
                in_tree[at] = by_latent[gp.leading.latent] / by_latent.sum() if points.any() else 1
        if leading:
            sizes[0] = of_terms @ in_tree
        return cls(shares, sizes, of_terms, in_tree)

    @property
    def beside_trees(self) -> Floats:
        """Each term's effect, less what a tree restates."""
        return self.term_effects * (1 - self.in_tree)

    @property
    def total_effect(self) -> float:
        """What importances are shares of."""
        return float(self.mean_effects.sum() + self.beside_trees.sum()) or 1.0

    def share(self, tree: TreeShape, position: int) -> float:
        return min(sum(self.shares[tree.number, leaf] for leaf in tree.leaves_under(position)), 1.0)


def tree_frame(model: Model, survey: Survey) -> pd.DataFrame:
    trees, sizes = model.gp_.drawn.shape.trees, survey.mean_effects
    frame = pd.DataFrame(
        {
            "tree": np.array([tree.number for tree in trees], dtype=int),
            "importance": sizes / survey.total_effect,
            "mean_effect": sizes,
            "nodes": np.array([len(tree.nodes) for tree in trees], dtype=int),
            "leaves": np.array([len(tree.leaves) for tree in trees], dtype=int),
            "is_sum": np.array([t.number not in model.gp_.shape.tree_index for t in trees], bool),
        }
    ).sort_values("importance", ascending=False, kind="stable", ignore_index=True)
    frame.insert(0, "rank", frame.index + 1)
    return frame


def term_frame(rules: Rulebook, survey: Survey) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "column": pd.Series([term.column.name for term in rules.terms], dtype="str"),
            "rule": pd.Series([term.text() for term in rules.terms], dtype="str"),
            "importance": survey.beside_trees / survey.total_effect,
            "mean_effect": survey.beside_trees,
        }
    )[survey.in_tree < 1].sort_values(
        "importance", ascending=False, kind="stable", ignore_index=True
    )


def node_frame(rules: Rulebook, survey: Survey) -> pd.DataFrame:
    rows = [
        (t.number, node, left, right, _text(rules.rule(t.number, node)), survey.share(t, node))
        for t in rules.model.gp_.drawn.shape.trees
        for node, left, right in t.nodes
    ]
    kinds = {"tree": int, "node": int, "left": int, "right": int, "rule": "str", "share": float}
    return pd.DataFrame(rows, columns=list(kinds)).astype(kinds)


def leaf_frame(rules: Rulebook, survey: Survey) -> pd.DataFrame:
    gp = rules.drawn
    places = [(tree, gp.shape.tree(tree).position_of(leaf)) for tree, leaf in gp.shape.leaf_index]
    return _leaf_keys(rules.model).assign(
        position=np.array([position for _, position in places], dtype=int),
        value=np.array([value for tree in gp.trees for value in tree.coordinates]),
        share=np.array(list(survey.shares.values())),
        rule=pd.Series([rules.conditions_to(*place) for place in places], dtype="str"),
    )


def effect_frame(model: Model) -> pd.DataFrame:
    """With two classes, each class's effect is on its own log-odds, so the two mirror."""
    effects = model.gp_.drawn.leaf_effects
    labels = model.classes_ if isinstance(model, NeuralTreeClassifier) else [model.target_name_]
    if effects.shape[1] < len(labels):
        effects = np.hstack([-effects, effects])
    keys = _leaf_keys(model)
    return (
        keys.iloc[keys.index.repeat(len(labels))]
        .reset_index(drop=True)
        .assign(label=np.tile(labels, len(keys)), effect=effects.ravel())
    )


def path_frame(
    model: Model, cells: Floats, positions: NDArray[np.intp], outcomes: Outcomes
) -> pd.DataFrame:
    keys = _leaf_keys(model)
    reach = [
        np.vstack([cells[rows, :0].T, *(r.paths for r in routings(model, cells[rows]))]).T
        for rows in row_chunks(model, len(cells))
    ]
    return pd.DataFrame(
        {
            "row": positions.repeat(len(keys)),
            "tree": np.tile(keys["tree"], len(cells)),
            "leaf": np.tile(keys["leaf"], len(cells)),
            "label": pd.Index(outcomes.labels).take(outcomes.codes.repeat(len(keys))),
            "probability": np.concatenate(reach).ravel(),
        },
        copy=False,
    )


def weight_frame(model: Model, weights: NodeWeights) -> pd.DataFrame:
    nodes, features = np.nonzero(weights.values)
    keys = np.array(list(model.gp_.drawn.shape.node_index), dtype=int).reshape(-1, 2)[nodes]
    return pd.DataFrame(
        {
            "tree": keys[:, 0],
            "node": keys[:, 1],
            "column": pd.Index(model.encoder_.names).take(weights.owners[features]),
            "feature": pd.Index(weights.features).take(features),
            "weight": weights.values[nodes, features],
            "kind": "mean input gradient" if weights.are_gradients else "weight",
        }
    )


def _in_chunks(
    model: Model, cells: Floats, weights: Floats
) -> Iterator[tuple[int, Routing, Floats]]:
    """Yield each tree's index, routing and weights, for one chunk of the rows after another."""
    for rows in row_chunks(model, len(cells)):
        for at, routing in enumerate(routings(model, cells[rows])):
            yield at, routing, weights[rows]


def _leaf_keys(model: Model) -> pd.DataFrame:
    keys = np.array(list(model.gp_.drawn.shape.leaf_index), dtype=int).reshape(-1, 2)
    return pd.DataFrame(keys, columns=["tree", "leaf"])


def _text(rule: Rule) -> str:
    if isinstance(rule, PointsRule) and len(rule.tables) > _MOST_COLUMNS_SPELLED:
        return rule.summary()
    return rule.text()
