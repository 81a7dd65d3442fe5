"""A fitted model: an intercept, one-column terms, soft trees, and their posterior.

    latent(x) = intercept + sum of terms + sum over trees t of curve_t(output_t(x))

There is one latent for regression (the target, or where effects multiply its log) and for two
classes (the log-odds of the second, or a score on a scale), else one per class.

Shapes: T trees, L leaves in the whole forest, K latents, C columns, N rows.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ntk_core._typing import Flags, Floats
from ntk_core.features.encoder import Encoder
from ntk_core.features.points import PointsTable
from ntk_core.gp import leading
from ntk_core.gp.card_posterior import CardPosterior
from ntk_core.gp.curve_posterior import CurvePosterior
from ntk_core.gp.dense_tree import DenseForest, DenseTree, chunks
from ntk_core.gp.grid import GRID_SIZE
from ntk_core.gp.inputs import Inputs
from ntk_core.gp.leading import Leading
from ntk_core.gp.points_scale import PointsScale
from ntk_core.gp.table_tree import TableTree
from ntk_core.gp.term import Term
from ntk_core.gp.tree import Routing, Tree
from ntk_core.kernel.shape import ForestShape


@dataclass(frozen=True, eq=False)
class ForestGP:
    """Trees of one kind and any shapes, or none. All arrays are float64.

    Attributes:
        intercept: (K,).
        leading: The terms that Figure 2 draws as a tree. See `drawn`.
        multiplies: The card prints the exponential of each amount, as a factor.
        scale: The latent is a score on it. Every amount is then a whole number.
    """

    trees: tuple[Tree, ...]
    intercept: Floats
    posterior: CardPosterior | CurvePosterior
    terms: tuple[Term, ...] = ()
    leading: Leading | None = None
    multiplies: bool = False
    scale: PointsScale | None = None

    @classmethod
    def certain(cls, trees: Sequence[DenseTree], intercept: Floats, features: int) -> Self:
        """Return a model whose latents have no variance."""
        grid = len(trees[0].curve.heights) if trees else GRID_SIZE
        posterior = CurvePosterior.zero(len(trees), grid, features, len(intercept))
        return cls(tuple(trees), intercept, posterior)

    @cached_property
    def shape(self) -> ForestShape:
        return ForestShape(tuple(tree.shape for tree in self.trees))

    @cached_property
    def dense(self) -> DenseForest | None:
        """The trees as one batch, where they are dense."""
        trees = tuple(tree for tree in self.trees if isinstance(tree, DenseTree))
        return DenseForest(trees) if trees else None

    @cached_property
    def drawn(self) -> Self:
        """The same function, with the leading terms restated as the first tree."""
        if self.leading is None or not self.leading.among(self.terms):
            return self
        trees = (replace(self.leading.tree(self.terms), multiplies=self.multiplies), *self.trees)
        return replace(self, trees=trees, terms=self.leading.rest(self.terms), leading=None)

    @property
    def n_latents(self) -> int:
        return len(self.intercept)

    @property
    def favoured(self) -> int:
        """Of two classes, the position of the one that a high latent favours. Otherwise 1."""
        return 1 if self.scale is None else self.scale.favoured

    @property
    def slope(self) -> float:
        """What one unit of a classifier's latent adds to the log-odds."""
        return 1.0 if self.scale is None else self.scale.slope

    def log_odds(self, latent: Floats) -> Floats:
        """Take any scale off a classifier's latents."""
        return latent if self.scale is None else self.scale.log_odds(latent)

    @property
    def is_exact(self) -> bool:
        """Whether its card is the model itself."""
        return all(tree.is_exact for tree in self.trees)

    @property
    def has_networks(self) -> bool:
        return self.dense is not None and bool(self.dense.layers)

    @property
    def tables(self) -> list[PointsTable]:
        """Each tree's points tables, and then the terms."""
        return [*(table for tree in self.trees for table in tree.tables), *self.terms]

    @property
    def numbers_per_row(self) -> int:
        """About the size of the largest array that evaluating one row needs."""
        if self.dense:
            return self.dense.numbers_per_row
        return len(self.shape.node_index) + self.n_latents * (len(self.tables) + 1)

    @property
    def leaf_effects(self) -> Floats:
        """Every tree's `Tree.leaf_effects` in turn, (L, K)."""
        none = np.zeros((0, self.n_latents))
        return np.concatenate([none, *(tree.leaf_effects for tree in self.trees)])

    def used_columns(self, encoder: Encoder) -> Flags:
        """Flag the columns that can move a prediction, (C,)."""
        used = np.zeros(len(encoder.columns), dtype=bool)
        used[[term.at for term in self.terms]] = True
        for tree in self.trees:
            used[tree.columns(encoder)] = True
        return used

    def tree(self, number: int) -> Tree:
        return self.trees[self.shape.tree_index[number]]

    def holding(self, numbers: Sequence[int]) -> Self:
        """Return this model, or `drawn` where one of these trees is the leading terms'."""
        return self.drawn if leading.NUMBER in numbers else self

    def fingerprint(self, number: int, node: int) -> str:
        return self.drawn.tree(number).fingerprint(node)

    def route(self, inputs: Inputs) -> Iterator[Routing]:
        """Follow rows through each tree in turn."""
        if self.dense:
            return self.route_by(self.dense.gates(inputs.features))
        return (tree.route(inputs) for tree in self.trees)

    def route_by(self, gates: Floats | Flags) -> Iterator[Routing]:
        """Follow rows whose probabilities of going left are given, for every node in turn."""
        for tree in self.trees:
            yield tree.route_by(gates[self.shape.nodes_of(tree.number)])

    def route_in(self, number: int, inputs: Inputs) -> Routing:
        return self.tree(number).route(inputs)

    def outputs(self, inputs: Inputs) -> Floats:
        """Return the trees' outputs, (T, N)."""
        if self.dense:
            return self.dense.outputs(inputs.features)
        outputs = [tree.output_of(tree.sums(inputs)) for tree in self.trees]
        return np.reshape(outputs, (len(self.trees), len(inputs)))

    def mean(self, inputs: Inputs) -> Floats:
        """Return the latents, (N, K)."""
        latent = np.tile(self.intercept, (len(inputs), 1))
        if self.dense:
            latent += self.dense.total(inputs.features)
        else:
            latent += sum(tree.contribution(tree.sums(inputs)) for tree in self.trees)
        return latent + sum(term.read(inputs.cells).T for term in self.terms)

    def variance(self, inputs: Inputs) -> Floats:
        """Return the latents' variance, (N, K)."""
        parts = chunks(len(inputs), max(self.numbers_per_row, self.posterior.numbers_per_row))
        return np.concatenate([self.posterior.variance(inputs[p], self.outputs) for p in parts])

    def variance_of_sums(self, inputs: Inputs, pull: Floats) -> Floats:
        """Return the variance, (S,), of sums of S * M rows' latents under (S, M, K) weights."""
        return self.posterior.variance_of_sums(inputs, self.outputs, pull)

    def with_tree(self, tree: Tree) -> Self:
        """Return the model with this tree in place of the one that has its number."""
        gp = self.holding([tree.number])
        return replace(gp, trees=tuple(tree if t.number == tree.number else t for t in gp.trees))

    def with_tables(self, new: Mapping[PointsTable, PointsTable]) -> Self:
        """Put each new table in the place of its old one, in a tree or among the terms."""
        trees = (t.with_tables(new) if isinstance(t, TableTree) else t for t in self.trees)
        terms = (new.get(term, term) for term in self.terms)
        return replace(
            self, trees=tuple(trees), terms=tuple(Term(t.at, t.slots, t.points) for t in terms)
        )

    def without_column(self, at: int, inputs: Inputs) -> Self:
        """Drop a column's terms, and in the trees put its mean over some rows in its place."""
        return replace(
            self,
            trees=tuple(tree.without_column(at, inputs) for tree in self.trees),
            posterior=self.posterior.without_column(at, inputs),
            terms=tuple(term.after_dropping(at) for term in self.terms if term.at != at),
            leading=self.leading and self.leading.after_dropping(at),
        )

    def pruned(self, shape: ForestShape, values: Mapping[tuple[int, int], float]) -> Self:
        """Return the model with only the nodes and leaves of ``shape``.

        Args:
            shape: A pruning of this model's shape.
            values: New values for some ``(tree, leaf)``. Each tree that ``shape`` drops needs
                exactly one: the output at which it is frozen into the intercept.
        """
        intercept, frozen = self.intercept, {}
        leaves: dict[int, dict[int, float]] = {tree.number: {} for tree in shape.trees}
        for (number, leaf), value in values.items():
            if number in leaves:
                leaves[number][leaf] = value
            else:
                frozen[self.shape.tree_index[number]] = value
                intercept = self.tree(number).joined_to(intercept, value)
        trees = tuple(self.tree(t.number).pruned(t, leaves[t.number]) for t in shape.trees)
        posterior = self.posterior.without_trees(frozen)
        return replace(self, trees=trees, intercept=intercept, posterior=posterior)
