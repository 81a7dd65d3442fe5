"""A fitted model: soft trees, an additive GP over their outputs, and terms beside them.

    latent(x) = intercept + sum over trees t of curve_t(output_t(x)) + sum of one-column terms

There is one latent for regression (in the target's units) and for two classes (the log-odds of
the second), else one per class.

Shapes: T trees, Q nodes and L leaves in the whole forest, K latents, F features, N rows.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ntk_core._typing import Flags, Floats, Positions
from ntk_core.gp.grid import GRID_SIZE, cubic_table, interpolate
from ntk_core.gp.term import Term
from ntk_core.gp.tree import Layer, Routing, Tree, subtree_outputs, through_layers, to_gates
from ntk_core.gp.uncertainty import Uncertainty
from ntk_core.kernel.shape import ForestShape, TreeShape

# Rows are processed in chunks whose largest array holds about this many numbers.
_CHUNK_NUMBERS = 500_000


@dataclass(frozen=True, eq=False)
class ForestGP:
    """Trees of any shapes, or none. All arrays are float64.

    Attributes:
        trees: They share one grid, and their nodes one architecture. Once trained, each curve
            averages zero over the training rows.
        intercept: (K,).
    """

    trees: tuple[Tree, ...]
    intercept: Floats
    uncertainty: Uncertainty
    terms: tuple[Term, ...] = ()

    @classmethod
    def certain(cls, trees: Sequence[Tree], intercept: Floats, features: int) -> ForestGP:
        """Return a model whose latents have no variance."""
        grid = len(trees[0].curve) if trees else GRID_SIZE
        uncertainty = Uncertainty.zero(len(trees), grid, features, len(intercept))
        return cls(tuple(trees), intercept, uncertainty)

    @cached_property
    def shape(self) -> ForestShape:
        return ForestShape(tuple(tree.shape for tree in self.trees))

    @property
    def n_latents(self) -> int:
        return len(self.intercept)

    @property
    def n_features(self) -> int:
        return len(self.uncertainty.slope_variance)

    @property
    def is_linear(self) -> bool:
        """False where the nodes are networks."""
        return not any(tree.layers for tree in self.trees)

    @property
    def numbers_per_row(self) -> int:
        """The size of the largest array that evaluating one row needs."""
        return max(len(self.biases), 4 * len(self.trees), self.n_features, 1)

    @cached_property
    def weights(self) -> Floats:
        """Every tree's `Tree.weights` in turn: (Q, F) for linear nodes."""
        return np.concatenate([np.zeros((0, self.n_features)), *(t.weights for t in self.trees)])

    @cached_property
    def biases(self) -> Floats:
        return np.concatenate([np.zeros(0), *(tree.biases for tree in self.trees)])

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        by_depth = zip(*(tree.layers for tree in self.trees), strict=True)
        return tuple(Layer(*map(np.concatenate, zip(*own, strict=True))) for own in by_depth)

    @property
    def used_features(self) -> Flags:
        """Which features can move a prediction, (F,)."""
        return np.count_nonzero(np.vstack([self.weights, self.term_weights]), axis=0) > 0

    @cached_property
    def term_weights(self) -> Floats:
        """What each feature adds to the latents through the terms, (K, F)."""
        return sum((t.weights for t in self.terms), np.zeros((self.n_latents, self.n_features)))

    @property
    def leaf_effects(self) -> Floats:
        """Every tree's `Tree.leaf_effects` in turn, (L, K)."""
        none = np.zeros((0, self.n_latents))
        return np.concatenate([none, *(tree.leaf_effects for tree in self.trees)])

    def tree(self, number: int) -> Tree:
        return self.trees[self.shape.tree_index[number]]

    def logits(self, x: Floats) -> Floats:
        """Map (N, F) features to the log-odds of going left, (Q, N)."""
        sums = self.weights @ x.T
        sums += self.biases[:, None]
        return through_layers(self.layers, sums)

    def route(self, x: Floats) -> Iterator[Routing]:
        """Follow (N, F) features through each tree in turn."""
        return self.route_by(to_gates(self.logits(x)))

    def route_by(self, gates: Floats | Flags) -> Iterator[Routing]:
        """Follow rows whose (Q, N) probabilities of going left are given."""
        for tree in self.trees:
            yield tree.route_by(gates[self.shape.nodes_of(tree.number)])

    def outputs(self, x: Floats) -> Floats:
        """Map (N, F) features to (T, N) tree outputs."""
        gates, outputs = to_gates(self.logits(x)), np.empty((len(self.trees), len(x)))
        for shape, trees, nodes, values in self._alike:
            outputs[trees] = subtree_outputs(shape, gates[nodes], values)[shape.root]
        return outputs

    def mean(self, x: Floats) -> Floats:
        """Map (N, F) features to the latents, (N, K)."""
        of_trees = self._in_chunks(lambda rows: interpolate(self._cubics, self.outputs(rows)), x)
        return self.intercept + of_trees + (x @ self.term_weights.T if self.terms else 0)

    def variance(self, x: Floats) -> Floats:
        """Map (N, F) features to the latents' variance, (N, K)."""
        return self._in_chunks(
            lambda rows: self.uncertainty.variance(rows, self.outputs(rows)),
            x,
            self.uncertainty.numbers_per_row,
        )

    def variance_of_sums(self, x: Floats, pull: Floats) -> Floats:
        """Return the variance, (S,), of sums of S * M rows' latents under (S, M, K) weights."""
        return self.uncertainty.variance_of_sums(x, self.outputs(x), pull)

    def similarities(self, one: Floats, others: Floats) -> Floats:
        """Return the prior correlation between (T, 1) and (T, N) tree outputs, (N,)."""
        own = self.uncertainty.design(one)[0]

        def of_chunk(outputs: Floats) -> Floats:
            theirs = self.uncertainty.design(outputs.T)
            return theirs @ own / np.sqrt(np.vecdot(theirs, theirs) * (own @ own) + 1e-300)

        return self._in_chunks(of_chunk, others.T, self.uncertainty.numbers_per_row)

    def with_tree(self, tree: Tree) -> ForestGP:
        """Return the model with this tree in place of the one that has its number."""
        return replace(
            self, trees=tuple(tree if t.number == tree.number else t for t in self.trees)
        )

    def rescaled(self, unit: float, centre: float = 0.0) -> ForestGP:
        """Return the model whose latents are these times ``unit``, plus ``centre``."""
        return replace(
            self,
            trees=tuple(replace(tree, curve=tree.curve * unit) for tree in self.trees),
            intercept=self.intercept * unit + centre,
            uncertainty=self.uncertainty.scaled(unit),
            terms=tuple(Term(term.weights * unit) for term in self.terms),
        )

    def pruned(self, shape: ForestShape, values: Mapping[tuple[int, int], float]) -> ForestGP:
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
                intercept = intercept + self.tree(number).effect(np.array([value]))[0]
        trees = tuple(self.tree(t.number).pruned(t, leaves[t.number]) for t in shape.trees)
        return replace(
            self, trees=trees, intercept=intercept, uncertainty=self.uncertainty.without(frozen)
        )

    @cached_property
    def _cubics(self) -> Floats:
        size = len(self.trees), len(self.uncertainty.basis), self.n_latents
        return cubic_table(np.reshape([tree.curve for tree in self.trees], size))

    @cached_property
    def _alike(self) -> list[tuple[TreeShape, list[int], Positions, Floats]]:
        """Group the trees of one shape, which spares a large ensemble thousands of small steps.

        Each group has its trees' indexes, their (nodes, trees) nodes' indexes and their
        (leaves, trees, 1) values.
        """
        groups: dict[object, list[Tree]] = {}
        for tree in self.trees:
            groups.setdefault((tree.shape.depth, tree.shape.nodes), []).append(tree)
        return [
            (
                trees[0].shape,
                [self.shape.tree_index[tree.number] for tree in trees],
                np.transpose([self.shape.nodes_of(tree.number) for tree in trees]),
                np.transpose([tree.values for tree in trees])[..., None],
            )
            for trees in groups.values()
        ]

    def _in_chunks(self, function: Callable[[Floats], Floats], x: Floats, width: int = 1) -> Floats:
        rows = max(256, _CHUNK_NUMBERS // max(width, self.numbers_per_row))
        return np.concatenate([function(x[at : at + rows]) for at in range(0, len(x) or 1, rows)])
