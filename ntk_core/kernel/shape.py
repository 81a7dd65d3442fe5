"""Which nodes and leaves a forest has, and how they are numbered.

Trees, nodes and leaves count from 1. In a complete tree of depth D, node ``q`` has the
children ``2q`` (left) and ``2q + 1``, and leaf ``l`` sits at position ``2**D + l - 1``.
Pruning rewires children but never renumbers anything.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple


class Node(NamedTuple):
    """A decision node and the positions of its children."""

    number: int
    left: int
    right: int


class Turn(NamedTuple):
    """One step on the way down a tree."""

    node: int
    left: bool


@dataclass(frozen=True)
class TreeShape:
    """One tree. ``nodes`` is sorted by number, so parents come before their children."""

    number: int
    depth: int
    nodes: tuple[Node, ...]

    @classmethod
    def complete(cls, number: int, depth: int) -> TreeShape:
        return cls(number, depth, tuple(Node(q, 2 * q, 2 * q + 1) for q in range(1, 2**depth)))

    @classmethod
    def linking(
        cls, number: int, root: int, children: Mapping[int, tuple[int, int]]
    ) -> tuple[TreeShape, list[int], list[int]]:
        """Number a tree whose nodes and leaves go by any other keys.

        Returns the tree, then the keys of its nodes and of its leaves, each in the new order.
        """
        keys = {1: root}
        waiting = [1]
        for position in waiting:
            for side, child in enumerate(children.get(keys[position], ())):
                keys[2 * position + side] = child
                waiting.append(2 * position + side)
        depth = max(keys).bit_length() - 1
        # An early leaf takes the place of the leftmost leaf that a complete tree has under it.
        moved = {
            p: p if key in children else p << (depth + 1 - p.bit_length())
            for p, key in keys.items()
        }
        nodes = [Node(p, moved[2 * p], moved[2 * p + 1]) for p in keys if keys[p] in children]
        leaves = sorted((moved[p], key) for p, key in keys.items() if key not in children)
        node_keys = [keys[node.number] for node in nodes]
        return cls(number, depth, tuple(nodes)), node_keys, [key for _, key in leaves]

    @property
    def root(self) -> int:
        return self.nodes[0].number

    @cached_property
    def children(self) -> dict[int, tuple[int, int]]:
        return {node.number: (node.left, node.right) for node in self.nodes}

    @cached_property
    def routes(self) -> dict[int, tuple[Turn, ...]]:
        """The turns that lead from the root to each position, node or leaf."""
        routes: dict[int, tuple[Turn, ...]] = {self.root: ()}
        for number, left, right in self.nodes:
            routes[left] = (*routes[number], Turn(number, True))
            routes[right] = (*routes[number], Turn(number, False))
        return routes

    @cached_property
    def leaves(self) -> tuple[int, ...]:
        """Leaf numbers, from left to right."""
        return self.leaves_under(self.root)

    @cached_property
    def leaf_positions(self) -> tuple[int, ...]:
        return tuple(map(self.position_of, self.leaves))

    def is_leaf(self, position: int) -> bool:
        return position >= 2**self.depth

    def leaf_at(self, position: int) -> int:
        return position - 2**self.depth + 1

    def position_of(self, leaf: int) -> int:
        return leaf + 2**self.depth - 1

    def below(self, position: int) -> Iterator[int]:
        """Yield a position and all those under it, left side first."""
        yield position
        for child in self.children.get(position, ()):
            yield from self.below(child)

    def leaves_under(self, position: int) -> tuple[int, ...]:
        return tuple(self.leaf_at(p) for p in self.below(position) if self.is_leaf(p))

    def replace(self, node: int, survivor: int) -> TreeShape | None:
        """Put ``survivor``, a position under ``node``, in that node's place.

        Returns None where a single leaf is all that remains.
        """
        gone = set(self.below(node)) - set(self.below(survivor))
        nodes = tuple(
            Node(number, *(survivor if child == node else child for child in children))
            for number, *children in self.nodes
            if number not in gone
        )
        return TreeShape(self.number, self.depth, nodes) if nodes else None


@dataclass(frozen=True)
class ForestShape:
    """Some trees. Tensors list trees, nodes and leaves in the order of the indexes here."""

    trees: tuple[TreeShape, ...]

    @classmethod
    def complete(cls, n_trees: int, depth: int) -> ForestShape:
        return cls(tuple(TreeShape.complete(t, depth) for t in range(1, n_trees + 1)))

    @cached_property
    def tree_index(self) -> dict[int, int]:
        return {tree.number: i for i, tree in enumerate(self.trees)}

    @cached_property
    def node_index(self) -> dict[tuple[int, int], int]:
        """The index of each ``(tree, node)``."""
        keys = ((tree.number, node.number) for tree in self.trees for node in tree.nodes)
        return {key: i for i, key in enumerate(keys)}

    @cached_property
    def leaf_index(self) -> dict[tuple[int, int], int]:
        """The index of each ``(tree, leaf)``."""
        keys = ((tree.number, leaf) for tree in self.trees for leaf in tree.leaves)
        return {key: i for i, key in enumerate(keys)}

    @cached_property
    def height(self) -> int:
        """The most turns on any route."""
        return max((len(r) for tree in self.trees for r in tree.routes.values()), default=0)

    def tree(self, number: int) -> TreeShape:
        return self.trees[self.tree_index[number]]

    def nodes_of(self, number: int) -> list[int]:
        """Return the indexes of one tree's nodes."""
        return [self.node_index[number, node] for node in self.tree(number).children]

    def replace(self, tree: int, node: int, survivor: int) -> ForestShape:
        """Apply `TreeShape.replace` to one tree, and drop the tree if only a leaf remains."""
        trees = (t.replace(node, survivor) if t.number == tree else t for t in self.trees)
        return ForestShape(tuple(t for t in trees if t is not None))
