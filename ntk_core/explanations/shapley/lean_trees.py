"""A model's trees one by one, in single precision, for evaluating them many thousands of times.

Shapes: N rows, F features, A first-layer sums in a tree, K latents.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding_bag

from ntk_core.gp.posterior import ForestGP
from ntk_core.kernel.gates import Gates
from ntk_core.kernel.shape import TreeShape


@dataclass(frozen=True, eq=False)
class LeanTree:
    """One tree, with only the features that it reads.

    Attributes:
        columns: The encoder's indexes of the columns that it reads, ascending.
        features: The features that have a weight.
        slots: For each of those, its column's position in ``columns``.
        weights: (A, len(features)), and ``biases`` (A,): the nodes' first layer.
        networks: The nodes, where they have more layers than that.
        leaves: Each leaf's value, by position.
        cubics: (4, grid cells, K). The curve as a polynomial in the offset within each cell.
    """

    shape: TreeShape
    columns: NDArray[np.int64]
    features: Tensor
    slots: Tensor
    weights: Tensor
    biases: Tensor
    networks: Gates | None
    leaves: dict[int, Tensor]
    cubics: Tensor

    @property
    def latents(self) -> int:
        return self.cubics.shape[2]

    def terms(self, x: Tensor) -> Tensor:
        """Map (N, F) features to each column's part in each first-layer sum, (A, columns, N)."""
        parts = self.weights[:, :, None] * x.T[self.features]
        terms = parts.new_zeros(parts.shape[0], len(self.columns), x.shape[0])
        return terms.index_add_(1, self.slots, parts)

    def contribution(self, sums: Tensor) -> Tensor:
        """Map (A, N) first-layer sums, which are overwritten, to what the tree adds, (N, K)."""
        if self.networks is not None:
            sums = self.networks.finish(sums.view(*self.networks.biases[0].shape, -1))
        blend = dict(self.leaves)
        # Sharp gates would give subnormal numbers, which many processors are slow with.
        gates = list(zip(self.shape.nodes, sums.clamp_(min=-30).sigmoid_(), strict=True))
        for (node, left, right), gate in reversed(gates):
            blend[node] = torch.lerp(blend[right], blend[left], gate, out=gate)
        return self._curve(blend[self.shape.root])

    def _curve(self, outputs: Tensor) -> Tensor:
        """Look up each output's cubic, which is several times quicker than weighing the grid."""
        cells = self.cubics.shape[1]
        position = outputs.add_(1).mul_(cells / 2)
        cell = position.int().clamp_(0, cells - 1)
        offset = position.sub_(cell)
        if self.latents > 1:
            rows = torch.stack([cell + power * cells for power in range(4)], 1)
            powers = torch.stack([offset**power for power in range(4)], 1)
            table = self.cubics.flatten(0, 1)
            return embedding_bag(rows, table, mode="sum", per_sample_weights=powers)
        value, *lower = (power.index_select(0, cell) for power in self.cubics[..., 0].flip(0))
        for coefficient in lower:
            value = coefficient.addcmul_(value, offset)
        return value[:, None]


def lean_trees(gp: ForestGP, owners: NDArray[np.int64]) -> list[LeanTree]:
    """Split a model into its trees. ``owners`` holds each feature's column."""
    gates, values = gp.forest.gates, gp.forest.values.float()
    weights, biases = gates.input_weights.float(), gates.biases[0].float()
    trees = []
    for shape, cubics in zip(gp.shape.trees, _cubics(gp), strict=True):
        nodes = [gp.shape.node_index[shape.number, node] for node in shape.children]
        own = weights[nodes].flatten(0, 1)
        features = own.any(0).nonzero()[:, 0]
        columns, slots = np.unique(owners[features.numpy()], return_inverse=True)
        networks = None if gates.is_linear else gates.select(nodes).float().requires_grad_(False)
        leaves = {
            shape.position_of(leaf): values[gp.shape.leaf_index[shape.number, leaf]]
            for leaf in shape.leaves
        }
        first_layer = (features, torch.from_numpy(slots), own[:, features], biases[nodes].flatten())
        trees.append(LeanTree(shape, columns, *first_layer, networks, leaves, cubics))
    return trees


def columns_of(trees: Sequence[LeanTree]) -> NDArray[np.int64]:
    return np.unique(np.concatenate([tree.columns for tree in trees]))


def _cubics(gp: ForestGP) -> Tensor:
    """Fit each grid cell's cubic through four points of every curve, (T, 4, cells, K)."""
    trees, size, latents = gp.curves.shape
    cells = size - 3
    offsets = torch.linspace(0, 1, 4, dtype=torch.float64)
    outputs = (offsets[:, None] + torch.arange(cells)).view(1, -1) * (2 / cells) - 1
    points = (gp.weights(outputs).mT @ gp.curves).view(trees, 4, cells * latents)
    return (torch.linalg.vander(offsets).inverse() @ points).view(trees, 4, cells, latents).float()
