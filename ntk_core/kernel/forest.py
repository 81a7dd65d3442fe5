"""Soft decision trees: equations 1 and 2 of the paper.

Shapes: T trees, Q nodes and L leaves in the whole forest, F features, N rows.
Parameters and rows may have batch dimensions in front, which broadcast.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ntk_core.errors import InputError
from ntk_core.kernel.gates import Gates
from ntk_core.kernel.shape import ForestShape

_MOST_LEAVES = 2**18


class SoftForest(nn.Module):
    """Soft trees of any shape.

    Args:
        shape: The trees. It fixes the order of nodes and leaves in every tensor.
        gates: The Q decision functions.
        values: (L,). The paper's leaf values, π.
    """

    _slot_nodes: Tensor
    _slot_leaves: Tensor
    _leaf_turns: Tensor

    def __init__(self, shape: ForestShape, gates: Gates, values: Tensor) -> None:
        super().__init__()
        self.shape = shape
        self.gates = gates
        self.values = nn.Parameter(values.detach().clone())
        nodes, leaves = _complete_slots(shape)
        indexes = {"_slot_nodes": nodes, "_slot_leaves": leaves, "_leaf_turns": _leaf_turns(shape)}
        for name, index in indexes.items():
            self.register_buffer(name, index.to(values.device), persistent=False)

    @property
    def in_features(self) -> int:
        return self.gates.mask.shape[1]

    def forward(self, x: Tensor) -> Tensor:
        """Map (..., n, F) features to each tree's output, (..., n, T)."""
        outputs = self.outputs(self.gates(self._rows(x)).sigmoid()).mT
        return outputs if x.dim() > 1 else outputs.squeeze(-2)

    def outputs(self, left: Tensor) -> Tensor:
        """Map (Q, N) probabilities of going left to (T, N) tree outputs.

        Equation 2, summed from the leaves upwards: a node's value is a blend of its
        children's, which spares computing every path's probability.
        """
        trees = len(self.shape.trees)
        if not trees:
            return left
        widths = [trees * 2**level for level in range(self.shape.height)]
        blend = self.values[..., self._slot_leaves, None].to(left.dtype)
        for gate in reversed(left.index_select(-2, self._slot_nodes).split(widths, -2)):
            on_left, on_right = blend.chunk(2, -2)
            blend = torch.lerp(on_right, on_left, gate)
        return blend

    def reach(self, logits: Tensor) -> Tensor:
        """Map (Q, N) log-odds of going left to (L, N) path probabilities.

        Infinite log-odds follow a node as a yes-or-no rule.
        """
        reach = logits.new_ones(*logits.shape[:-2], 1, logits.shape[-1])
        # 1 - sigmoid(x) would lose small probabilities at sharp gates.
        turns = torch.cat([logits.sigmoid(), (-logits).sigmoid(), reach], -2)
        for level in self._leaf_turns:
            reach = reach * turns.index_select(-2, level)
        return reach

    def pruned(self, shape: ForestShape) -> SoftForest:
        """Return a copy with only the nodes and leaves of ``shape``."""
        nodes = [self.shape.node_index[key] for key in shape.node_index]
        leaves = [self.shape.leaf_index[key] for key in shape.leaf_index]
        return SoftForest(shape, self.gates.select(nodes), self.values[leaves])

    def _rows(self, x: Tensor) -> Tensor:
        if x.shape[-1] != self.in_features:
            raise InputError(
                f"The forest was built for {self.in_features} features but got {x.shape[-1]}. "
                "Set in_features to the size of the input's last dimension."
            )
        return torch.atleast_2d(x).to(torch.promote_types(x.dtype, self.values.dtype))


class NeuralForest(SoftForest):
    """Complete soft trees, each on its own random share of the features.

    Args:
        in_features: The size of the input's last dimension.
        n_trees: The number of trees, and so of outputs.
        depth: Each tree has ``2**depth`` leaves.
        feature_rate: The share of features that each tree keeps, in (0, 1].
        hidden: Layer widths of a node's network. ``()`` gives linear nodes.
        seed: Fixes the feature subsets and starting weights. None draws from PyTorch's
            global generator.
    """

    def __init__(
        self,
        in_features: int,
        *,
        n_trees: int = 4,
        depth: int = 3,
        feature_rate: float = 1.0,
        hidden: Sequence[int] = (),
        seed: int | None = 0,
    ) -> None:
        if min(in_features, n_trees, depth, *hidden) < 1:
            raise InputError(
                "A forest cannot be built from a count below 1. "
                "Make in_features, n_trees, depth and every hidden width at least 1."
            )
        if n_trees * 2**depth > _MOST_LEAVES:
            raise InputError(
                f"{n_trees} trees of depth {depth} have over {_MOST_LEAVES:,} leaves, too many "
                "for memory. Choose fewer or shallower trees."
            )
        if not 0 < feature_rate <= 1:
            raise InputError(f"feature_rate is {feature_rate}. Choose a share above 0, up to 1.")
        generator = None if seed is None else torch.Generator().manual_seed(seed)
        mask = random_subsets(n_trees, in_features, feature_rate, generator)
        gates = Gates.random(mask.repeat_interleave(2**depth - 1, dim=0), hidden, generator)
        values = 2 * torch.rand(n_trees * 2**depth, generator=generator) - 1
        super().__init__(ForestShape.complete(n_trees, depth), gates, values)
        self.n_trees = n_trees
        self.depth = depth

    @property
    def leaf_values(self) -> Tensor:
        """The paper's π, (..., T, 2**depth)."""
        return self.values.unflatten(-1, (self.n_trees, -1))

    def path_probabilities(self, x: Tensor) -> Tensor:
        """Map (..., n, F) features to the chance of reaching each leaf, (..., n, T, 2**depth)."""
        reach = self.reach(self.gates(self._rows(x))).mT
        return (reach if x.dim() > 1 else reach.squeeze(-2)).unflatten(-1, (self.n_trees, -1))


def random_subsets(count: int, size: int, rate: float, generator: torch.Generator | None) -> Tensor:
    """Return (count, size) flags with ``max(1, round(rate * size))`` set in each row."""
    order = torch.rand(count, size, generator=generator).argsort(dim=1)
    return order < max(1, round(rate * size))


def _complete_slots(shape: ForestShape) -> tuple[Tensor, Tensor]:
    """Pad all trees to one height, and return the node and the leaf that fill each slot.

    A level lists every left child before every right child. Below an early leaf both
    children repeat that leaf, so the gate in such a slot has no effect and any will do.
    """
    level = [(tree, tree.root) for tree in shape.trees]
    nodes: list[int] = []
    for _ in range(shape.height):
        nodes += [shape.node_index.get((tree.number, at), 0) for tree, at in level]
        level = [
            (tree, tree.children.get(at, (at, at))[side]) for side in (0, 1) for tree, at in level
        ]
    leaves = [shape.leaf_index[tree.number, tree.leaf_at(at)] for tree, at in level]
    return torch.tensor(nodes, dtype=torch.long), torch.tensor(leaves, dtype=torch.long)


def _leaf_turns(shape: ForestShape) -> Tensor:
    """Index each leaf's turns, (height, L): Q left turns, Q right turns, then "no turn"."""
    count = len(shape.node_index)
    table = []
    for tree in shape.trees:
        for leaf in tree.leaves:
            turns = [
                shape.node_index[tree.number, node] + (0 if left else count)
                for node, left in tree.routes[tree.position_of(leaf)]
            ]
            table.append(turns + [2 * count] * (shape.height - len(turns)))
    return torch.tensor(table, dtype=torch.long).view(len(table), shape.height).T.contiguous()
