"""One fitted soft tree as plain arrays, and equations 1 and 2 of the paper on it.

A position is a node's number, or ``shape.position_of(leaf)``.

Shapes: Q nodes, L leaves, A first-layer sums, F features, G grid points, K latents, N rows.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ntk_core._typing import Flags, Floats, Positions
from ntk_core.gp.grid import cubic_table, interpolate
from ntk_core.kernel.shape import ForestShape, TreeShape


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


def to_gates(logits: Floats) -> Floats:
    """Overwrite log-odds with their probabilities, several times as fast as SciPy's `expit`."""
    logits *= 0.5
    np.tanh(logits, out=logits)
    logits *= 0.5
    logits += 0.5
    return logits


def subtree_outputs(
    shape: TreeShape, gates: Iterable[Floats], values: Iterable[Floats]
) -> dict[int, Floats]:
    """Return the output of the subtree at each position: a blend of its children's.

    ``gates`` has an array for each node and ``values`` one for each leaf. They broadcast, so
    several trees of one shape can go through at once.
    """
    outputs = dict(zip(shape.leaf_positions, values, strict=True))
    for (node, left, right), gate in reversed(list(zip(shape.nodes, gates, strict=True))):
        outputs[node] = gate * (outputs[left] - outputs[right])
        outputs[node] += outputs[right]
    return outputs


@dataclass(frozen=True, eq=False)
class Tree:
    """A tree adds its curve, read at its output, to the latents.

    Attributes:
        weights: (A, F), and ``biases`` (A,). For linear nodes A is Q, and they give the log-odds
            of going left. For networks they are each node's first layer in turn.
        values: (L,). The paper's π, from left to right, in [-1, 1].
        curve: (G, K). Its values on the grid.
        layers: The rest of the networks. Empty for linear nodes.
        masked: Only where the tree was read from a file of format 1.
    """

    shape: TreeShape
    weights: Floats
    biases: Floats
    values: Floats
    curve: Floats
    layers: tuple[Layer, ...] = ()
    masked: Masked | None = None

    @property
    def number(self) -> int:
        return self.shape.number

    @property
    def n_latents(self) -> int:
        return self.curve.shape[1]

    @cached_property
    def features(self) -> Positions:
        """The features that some node reads, ascending."""
        return np.flatnonzero(self.weights.any(0))

    @cached_property
    def cubics(self) -> Floats:
        """The curve's `cubic_table`."""
        return cubic_table(self.curve[None])

    @cached_property
    def leaf_effects(self) -> Floats:
        """What each leaf adds to the latents of a row that surely reaches it, (L, K)."""
        return self.effect(self.values)

    @property
    def is_straight(self) -> bool:
        """Whether the curve is a straight line, as in a model with points tables."""
        return bool(np.abs(np.diff(self.curve, 2, axis=0)).max() <= 1e-9 * np.abs(self.curve).max())

    def sums(self, x: Floats) -> Floats:
        """Map (N, F) features to first-layer sums, (A, N)."""
        return self.weights @ x.T + self.biases[:, None]

    def logits(self, x: Floats) -> Floats:
        """Map (N, F) features to the log-odds of going left, (Q, N)."""
        return through_layers(self.layers, self.sums(x))

    def effect(self, outputs: Floats) -> Floats:
        """Map (N,) outputs of this tree to what they add to the latents, (N, K)."""
        return interpolate(self.cubics, outputs[None])

    def contribution(self, sums: Floats) -> Floats:
        """Map (A, N) first-layer sums, which are overwritten, to what the tree adds, (N, K)."""
        gates = to_gates(through_layers(self.layers, sums))
        return self.effect(subtree_outputs(self.shape, gates, self.values)[self.shape.root])

    def route(self, x: Floats) -> Routing:
        """Follow (N, F) features through the tree."""
        return self.route_by(to_gates(self.logits(x)))

    def route_by(self, gates: Iterable[Floats]) -> Routing:
        """Follow rows whose (Q, N) probabilities of going left are given."""
        return Routing(self, dict(zip(self.shape.children, gates, strict=True)))

    def slopes(self, x: Floats) -> Floats:
        """Return each node's gradient by the features, (Q, F), averaged over (N, F) rows."""
        if not self.layers:
            return self.weights
        nodes = len(self.shape.nodes)
        sums, activations = self.sums(x).reshape(nodes, -1, len(x)), []
        for weights, biases in self.layers:
            activations.append(np.tanh(sums))
            sums = weights @ activations[-1] + biases[..., None]
        gradient = np.ones_like(sums)
        for layer, activation in zip(self.layers[::-1], activations[::-1], strict=True):
            gradient = (layer.weights.mT @ gradient) * (1 - activation**2)
        return np.einsum("qu,quf->qf", gradient.mean(2), self._by_node(self.weights))

    def pruned(self, shape: TreeShape, values: Mapping[int, float]) -> Tree:
        """Keep only the nodes and leaves of ``shape``, with new values for some leaves."""
        nodes = self._indexes(shape.children)
        value_of = dict(zip(self.shape.leaves, self.values, strict=True)) | dict(values)
        return replace(
            self,
            shape=shape,
            weights=np.concatenate(self._by_node(self.weights)[nodes]),
            biases=self._by_node(self.biases)[nodes].ravel(),
            values=np.array([value_of[leaf] for leaf in shape.leaves]),
            layers=tuple(Layer(weights[nodes], biases[nodes]) for weights, biases in self.layers),
            masked=self.masked and Masked(self.masked.weights[nodes], self.masked.mask[nodes]),
        )

    def astype(self, dtype: DTypeLike) -> Tree:
        return replace(
            self,
            weights=self.weights.astype(dtype),
            biases=self.biases.astype(dtype),
            values=self.values.astype(dtype),
            curve=self.curve.astype(dtype),
            layers=tuple(Layer(w.astype(dtype), b.astype(dtype)) for w, b in self.layers),
        )

    def fingerprint(self, node: int) -> str:
        """Digest what a merge rests on: the route to the node, all under it, and the curve.

        Stored merges hold these digests, so the recipe cannot change.
        """
        shape = self.shape
        below = list(shape.below(node))
        nodes = self._indexes(at for at in below if not shape.is_leaf(at))
        leaves = [shape.leaves.index(leaf) for leaf in shape.leaves_under(node)]
        route = [tuple(turn) for turn in shape.routes[node]]
        digest = hashlib.sha256(repr((self.number, route, below)).encode())
        weights, biases = self._by_node(self.weights), self._by_node(self.biases)
        if self.masked:
            weights = np.where(self.masked.mask, weights, self.masked.weights)
        for numbers in (weights[nodes], biases[nodes], self.values[leaves], self.curve):
            digest.update(numbers.tobytes())
        # The letter keeps a digest of digits from turning into a number in a CSV.
        return f"m{digest.hexdigest()[:12]}"

    def _indexes(self, nodes: Iterable[int]) -> list[int]:
        return list(map(list(self.shape.children).index, nodes))

    def _by_node(self, first_layer: Floats) -> Floats:
        return first_layer.reshape(len(self.shape.nodes), -1, *first_layer.shape[1:])


def split_forest(
    shape: ForestShape, layers: Sequence[Layer], values: Floats, curves: Floats
) -> list[Tree]:
    """Return the trees of a forest whose arrays list all nodes, leaves and curves in turn."""
    trees, leaves = [], iter(values)
    for own, curve in zip(shape.trees, curves, strict=True):
        nodes = shape.nodes_of(own.number)
        first, *rest = (Layer(weights[nodes], biases[nodes]) for weights, biases in layers)
        weights, biases = np.concatenate(first.weights), first.biases.ravel()
        own_values = np.fromiter(leaves, float, len(own.leaves))
        trees.append(Tree(own, weights, biases, own_values, curve, tuple(rest)))
    return trees


@dataclass(frozen=True, eq=False)
class Routing:
    """Some rows in one tree. Mappings are keyed by position and hold (N,) arrays.

    Attributes:
        gates: The probability of going left at each node.
        weights: (N,), where the rows do not count alike in a mean.
    """

    tree: Tree
    gates: Mapping[int, Floats]
    weights: Floats | None = None

    @property
    def shape(self) -> TreeShape:
        return self.tree.shape

    @cached_property
    def reach(self) -> dict[int, Floats]:
        """The probability of reaching each node and leaf."""
        reach: dict[int, Floats] = {self.shape.root: np.ones(len(self.gates[self.shape.root]))}
        for node, left, right in self.shape.nodes:
            reach[left] = reach[node] * self.gates[node]
            reach[right] = reach[node] - reach[left]
        return reach

    @cached_property
    def paths(self) -> Floats:
        """Each row's probability of ending in each leaf, (L, N)."""
        return np.stack([self.reach[position] for position in self.shape.leaf_positions])

    @cached_property
    def outputs(self) -> dict[int, Floats]:
        """The output of the subtree at each node and leaf."""
        gates = [self.gates[node] for node in self.shape.children]
        return subtree_outputs(
            self.shape, gates, self.tree.values[:, None].repeat(len(gates[0]), 1)
        )

    @cached_property
    def contribution(self) -> Floats:
        """What the tree adds to the latents, (N, K)."""
        return self.tree.effect(self.outputs[self.shape.root])

    def change(self, position: int, stand_in: Floats | float) -> Floats:
        """Return how the latents move, (N, K), if a subtree gave ``stand_in`` instead."""
        moved = self.reach[position] * (stand_in - self.outputs[position])
        return self.tree.effect(self.outputs[self.shape.root] + moved) - self.contribution

    def mean(self, position: int) -> float:
        """Return a subtree's mean output. Rounding never takes it past the subtree's leaves."""
        leaves = self.shape.leaves_under(position)
        values = self.tree.values[[self.shape.leaves.index(leaf) for leaf in leaves]]
        mean = self.mean_at(position, self.outputs[position])
        return float(np.clip(mean, values.min(), values.max()))

    def share(self, position: int) -> float:
        """Return the mean probability of reaching a node or leaf."""
        return self.average(self.reach[position])

    def average(self, values: Floats | Flags) -> float:
        """Average (N,) values over all the rows."""
        return float(np.average(values, weights=self.weights))

    def mean_at(self, position: int, values: Floats) -> float:
        """Average (N,) values over the rows that reach a position, or over all if none does."""
        reach = self.reach[position]
        if self.weights is not None:
            reach = reach * self.weights
        total = reach.sum()
        return float(reach @ values / total) if total > 1e-12 else self.average(values)
