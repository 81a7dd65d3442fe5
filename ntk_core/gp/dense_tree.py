"""The paper's tree, whose nodes weigh features: equation 1, on one tree or on many at once.

Shapes: T trees, Q nodes, A first-layer sums, F features, C columns, K latents, N rows.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ntk_core._typing import Flags, Floats, Positions
from ntk_core.features.encoder import Encoder
from ntk_core.gp.curves import GridCurve
from ntk_core.gp.grid import cubic_table, interpolate
from ntk_core.gp.inputs import Inputs
from ntk_core.gp.tree import Tree, subtree_outputs, to_gates
from ntk_core.kernel.shape import ForestShape, TreeShape

# Rows are processed in chunks whose largest array holds about this many numbers.
_CHUNK_NUMBERS = 500_000


class Layer(NamedTuple):
    """A later layer of every node's network: (Q, outputs, inputs) weights, (Q, outputs) biases."""

    weights: Floats
    biases: Floats


class Masked(NamedTuple):
    """A first layer as format 1 stores it: (Q, units, F) weights, silent outside a (Q, 1, F) mask.

    The silent ones move no prediction, but the digests of stored models and merges cover them.
    """

    weights: Floats
    mask: Flags


def through_layers(layers: Sequence[Layer], sums: Floats) -> Floats:
    """Carry (A, N) first-layer sums on to the log-odds of going left, (Q, N)."""
    rows = sums.shape[-1]
    for weights, biases in layers:
        sums = weights @ np.tanh(sums).reshape(*weights.shape[::2], rows) + biases[..., None]
    return sums[:, 0] if layers else sums


def chunks(rows: int, numbers_per_row: int) -> list[slice]:
    size = max(256, _CHUNK_NUMBERS // numbers_per_row)
    return [slice(start, start + size) for start in range(0, rows or 1, size)]


@dataclass(frozen=True, eq=False)
class DenseTree(Tree):
    """Its values are the paper's π.

    Attributes:
        weights: (A, F), and ``biases`` (A,). For linear nodes A is Q, and they give the log-odds
            of going left. For networks they are each node's first layer in turn.
        layers: The rest of the networks. Empty for linear nodes.
        masked: Only where the tree was read from a file of format 1.
    """

    curve: GridCurve
    weights: Floats
    biases: Floats
    layers: tuple[Layer, ...] = ()
    masked: Masked | None = None

    @cached_property
    def features(self) -> Positions:
        """The features that some node reads, ascending."""
        return np.flatnonzero(self.weights.any(0))

    def sums(self, inputs: Inputs) -> Floats:
        return self.weights @ inputs.features.T + self.biases[:, None]

    def sums_by_column(self, inputs: Inputs) -> Floats:
        x = inputs.features.T[self.features].astype(self.weights.dtype)
        starts = np.unique(inputs.encoder.owners[self.features], return_index=True)[1]
        return np.add.reduceat(self.weights[:, self.features, None] * x, starts, axis=1)

    def gates_of(self, sums: Floats) -> Floats:
        return to_gates(through_layers(self.layers, sums))

    def reads(self, encoder: Encoder) -> Flags:
        # A rare gap or code may sway none of the rows at hand, so the weights decide.
        nodes, features = np.nonzero(self._by_node(self.weights).any(1))
        read = np.zeros((len(self.shape.nodes), len(encoder.columns)), dtype=bool)
        read[nodes, encoder.owners[features]] = True
        return read

    def slopes(self, inputs: Inputs) -> Floats:
        """Return each node's gradient by the features, (Q, F), averaged over the rows."""
        if not self.layers:
            return self.weights
        nodes = len(self.shape.nodes)
        sums, activations = self.sums(inputs).reshape(nodes, -1, len(inputs)), []
        for weights, biases in self.layers:
            activations.append(np.tanh(sums))
            sums = weights @ activations[-1] + biases[..., None]
        gradient = np.ones_like(sums)
        for layer, activation in zip(self.layers[::-1], activations[::-1], strict=True):
            gradient = (layer.weights.mT @ gradient) * (1 - activation**2)
        return np.einsum("qu,quf->qf", gradient.mean(2), self._by_node(self.weights))

    def pruned(self, shape: TreeShape, values: Mapping[int, float]) -> Self:
        nodes = self.indexes(shape.children)
        return replace(
            super().pruned(shape, values),
            weights=np.concatenate(self._by_node(self.weights)[nodes]),
            biases=self._by_node(self.biases)[nodes].ravel(),
            layers=tuple(Layer(weights[nodes], biases[nodes]) for weights, biases in self.layers),
            masked=self.masked and Masked(self.masked.weights[nodes], self.masked.mask[nodes]),
        )

    def without_column(self, at: int, inputs: Inputs) -> Self:
        gone = inputs.encoder.owners == at
        biases = self.biases + self.weights @ (inputs.features.mean(0) * gone)
        return replace(self, weights=self.weights[:, ~gone], biases=biases, masked=None)

    def in_single_precision(self, unit: float) -> Self:
        single = np.float32
        return replace(
            self,
            weights=self.weights.astype(single),
            biases=self.biases.astype(single),
            values=self.values.astype(single),
            curve=self.curve.scaled(unit, single),
            layers=tuple(Layer(w.astype(single), b.astype(single)) for w, b in self.layers),
        )

    def fingerprint(self, node: int) -> str:
        """Digest what a merge rests on: the route to the node, all under it, and the curve.

        Stored merges hold these digests, so the recipe cannot change.
        """
        shape = self.shape
        below = list(shape.below(node))
        nodes = self.indexes(at for at in below if not shape.is_leaf(at))
        leaves = [shape.leaves.index(leaf) for leaf in shape.leaves_under(node)]
        route = [tuple(turn) for turn in shape.routes[node]]
        digest = hashlib.sha256(repr((self.number, route, below)).encode())
        weights, biases = self._by_node(self.weights), self._by_node(self.biases)
        if self.masked:
            weights = np.where(self.masked.mask, weights, self.masked.weights)
        for numbers in (weights[nodes], biases[nodes], self.values[leaves], self.curve.heights):
            digest.update(numbers.tobytes())
        # The letter keeps a digest of digits from turning into a number in a CSV.
        return f"m{digest.hexdigest()[:12]}"

    def _by_node(self, first_layer: Floats) -> Floats:
        return first_layer.reshape(len(self.shape.nodes), -1, *first_layer.shape[1:])


def split_forest(
    shape: ForestShape, layers: Sequence[Layer], values: Floats, curves: Floats
) -> list[DenseTree]:
    """Return the trees of a forest whose arrays list all nodes, leaves and curves in turn."""
    trees, leaves = [], iter(values)
    for own, curve in zip(shape.trees, curves, strict=True):
        nodes = shape.nodes_of(own.number)
        first, *rest = (Layer(weights[nodes], biases[nodes]) for weights, biases in layers)
        weights, biases = np.concatenate(first.weights), first.biases.ravel()
        own_values = np.fromiter(leaves, float, len(own.leaves))
        trees.append(DenseTree(own, own_values, GridCurve(curve), weights, biases, tuple(rest)))
    return trees


@dataclass(frozen=True, eq=False)
class DenseForest:
    """Dense trees that go through the rows together. They share a grid and an architecture."""

    trees: tuple[DenseTree, ...]

    @cached_property
    def shape(self) -> ForestShape:
        return ForestShape(tuple(tree.shape for tree in self.trees))

    @cached_property
    def weights(self) -> Floats:
        """Every tree's weights in turn: (Q, F) for linear nodes."""
        return np.concatenate([tree.weights for tree in self.trees])

    @cached_property
    def biases(self) -> Floats:
        return np.concatenate([tree.biases for tree in self.trees])

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        by_depth = zip(*(tree.layers for tree in self.trees), strict=True)
        return tuple(Layer(*map(np.concatenate, zip(*own, strict=True))) for own in by_depth)

    @property
    def numbers_per_row(self) -> int:
        """The size of the largest array that evaluating one row needs."""
        return max(*self.weights.shape, 4 * len(self.trees))

    def gates(self, x: Floats) -> Floats:
        """Map (N, F) features to the probabilities of going left, (Q, N)."""
        sums = self.weights @ x.T
        sums += self.biases[:, None]
        return to_gates(through_layers(self.layers, sums))

    def outputs(self, x: Floats) -> Floats:
        """Map (N, F) features to (T, N) tree outputs."""
        gates, outputs = self.gates(x), np.empty((len(self.trees), len(x)))
        for shape, trees, nodes, values in self._alike:
            outputs[trees] = subtree_outputs(shape, gates[nodes], values)[shape.root]
        return outputs

    def total(self, x: Floats) -> Floats:
        """Map (N, F) features to what all the trees add, (N, K)."""
        parts = (self.outputs(x[rows]) for rows in chunks(len(x), self.numbers_per_row))
        return np.concatenate([interpolate(self._cubics, outputs) for outputs in parts])

    @cached_property
    def _cubics(self) -> Floats:
        return cubic_table(np.array([tree.curve.heights for tree in self.trees]))

    @cached_property
    def _alike(self) -> list[tuple[TreeShape, list[int], Positions, Floats]]:
        """Group the trees of one shape, which spares a large ensemble thousands of small steps.

        Each group has its trees' indexes, their (nodes, trees) nodes' indexes and their
        (leaves, trees, 1) values.
        """
        groups: dict[object, list[DenseTree]] = {}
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
