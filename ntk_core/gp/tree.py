"""What every kind of fitted soft tree shares: equation 2 of the paper, and rows' routes.

A position is a node's number, or ``shape.position_of(leaf)``.

Shapes: Q nodes, L leaves, A sums, C columns, U columns that the tree reads, K latents, N rows.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ntk_core._typing import Flags, Floats, Positions
from ntk_core.features.encoder import Encoder
from ntk_core.features.points import PointsTable
from ntk_core.gp.curves import GridCurve, Line
from ntk_core.gp.inputs import Inputs
from ntk_core.kernel.shape import TreeShape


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
class Tree(ABC):
    """A tree adds its curve, read at its output, to the latents.

    Its gates follow from A sums, in each of which every column has a part of its own.

    Attributes:
        values: (L,), from left to right.
    """

    shape: TreeShape
    values: Floats
    curve: GridCurve | Line

    @abstractmethod
    def sums(self, inputs: Inputs) -> Floats:
        """Return the (A, N) sums."""

    @abstractmethod
    def sums_by_column(self, inputs: Inputs) -> Floats:
        """Return each column's part in the sums, (A, U, N)."""

    @abstractmethod
    def gates_of(self, sums: Floats) -> Floats:
        """Map (A, N) sums, which may be overwritten, to each node's share of yes, (Q, N)."""

    @abstractmethod
    def reads(self, encoder: Encoder) -> Flags:
        """Flag the columns that each node reads, (Q, C)."""

    @abstractmethod
    def without_column(self, at: int, inputs: Inputs) -> Self:
        """Put a column's mean over some rows in its place. Later columns move up by one."""

    @abstractmethod
    def in_single_precision(self, unit: float) -> Self:
        """Return a quick copy that adds ``unit`` times as much."""

    @abstractmethod
    def fingerprint(self, node: int) -> str:
        """Digest what a merge of the node rests on."""

    @property
    def number(self) -> int:
        return self.shape.number

    @property
    def n_latents(self) -> int:
        return self.curve.n_latents

    @property
    def tables(self) -> tuple[PointsTable, ...]:
        """The points tables that its gates read."""
        return ()

    @property
    def is_exact(self) -> bool:
        """Whether the card prints the tree itself, and not yes-or-no rules that restate it."""
        return False

    @property
    def coordinates(self) -> Floats:
        """The paper's π, (L,), in [-1, 1]."""
        return self.values

    @cached_property
    def leaf_effects(self) -> Floats:
        """What each leaf adds to the latents of a row that surely reaches it, (L, K)."""
        return self.effect(self.values)

    def columns(self, encoder: Encoder) -> Positions:
        """Return the positions of the columns that some node reads, ascending."""
        return np.flatnonzero(self.reads(encoder).any(0))

    def effect(self, outputs: Floats) -> Floats:
        """Map (N,) outputs of this tree to what they add to the latents, (N, K)."""
        return self.curve.at(outputs)

    def output_of(self, sums: Floats) -> Floats:
        """Map (A, N) sums, which may be overwritten, to the tree's output, (N,)."""
        return subtree_outputs(self.shape, self.gates_of(sums), self.values)[self.shape.root]

    def contribution(self, sums: Floats) -> Floats:
        """Likewise, to what the tree adds, (N, K)."""
        return self.effect(self.output_of(sums))

    def route(self, inputs: Inputs) -> Routing:
        return self.route_by(self.gates_of(self.sums(inputs)))

    def route_by(self, gates: Iterable[Floats]) -> Routing:
        """Follow rows whose (Q, N) probabilities of going left are given."""
        return Routing(self, dict(zip(self.shape.children, gates, strict=True)))

    def as_leaf(self, output: float) -> float:
        """Return the value that a new leaf takes to stand for an output."""
        return output

    def joined_to(self, intercept: Floats, output: float) -> Floats:
        """Return the (K,) intercept once it holds what the tree adds at one output."""
        return intercept + self.effect(np.array([output]))[0]

    def pruned(self, shape: TreeShape, values: Mapping[int, float]) -> Self:
        """Keep only the nodes and leaves of ``shape``, with new values for some leaves."""
        value_of = dict(zip(self.shape.leaves, self.values, strict=True)) | dict(values)
        kept = np.array([value_of[leaf] for leaf in shape.leaves])
        return replace(self, shape=shape, values=kept)

    def indexes(self, nodes: Iterable[int]) -> list[int]:
        return list(map(list(self.shape.children).index, nodes))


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
