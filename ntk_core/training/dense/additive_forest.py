"""A trained forest and its mean curves, before any uncertainty is attached.

Shapes: T trees, G grid points, K latents, F features, N rows.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ntk_core._typing import Floats
from ntk_core.gp.dense_tree import Layer, split_forest
from ntk_core.gp.model import ForestGP
from ntk_core.kernel.forest import SoftForest
from ntk_core.kernel.gates import Gates
from ntk_core.kernel.shape import ForestShape
from ntk_core.training.dense.interpolation import interpolation_weights


@dataclass(frozen=True)
class AdditiveForest:
    """The latents are the intercept plus each tree's curve, read at that tree's output.

    Attributes:
        curves: (K, T, G).
        intercept: (K, 1).
    """

    forest: SoftForest
    curves: Tensor
    intercept: Tensor

    @classmethod
    def constant(cls, baseline: Tensor, features: int, size: int) -> AdditiveForest:
        """Return a model with no trees."""
        gates = Gates.random(torch.ones(0, features, dtype=torch.bool), (), None)
        forest = SoftForest(ForestShape(()), gates, torch.zeros(0)).to(baseline.device)
        return cls(forest, baseline.new_zeros(len(baseline), 0, size), baseline[:, None])

    @classmethod
    def blend(cls, members: Sequence[AdditiveForest], shares: Sequence[float]) -> AdditiveForest:
        """Return the weighted sum of some models, with trees numbered across them."""
        trees = [tree for member in members for tree in member.forest.shape.trees]
        forest = SoftForest(
            ForestShape(tuple(replace(tree, number=i) for i, tree in enumerate(trees, 1))),
            Gates.join([member.forest.gates for member in members]),
            torch.cat([member.forest.values for member in members]),
        )
        pairs = list(zip(members, shares, strict=True))
        return cls(
            forest,
            torch.cat([member.curves * share for member, share in pairs], dim=1),
            torch.stack([member.intercept * share for member, share in pairs]).sum(0),
        )

    @classmethod
    def split(cls, forest: SoftForest, curves: Tensor, intercepts: Tensor) -> list[AdditiveForest]:
        """Part M models of complete trees, given (M, K, T, G) curves and (M, K, 1) intercepts."""
        shape = ForestShape.complete(curves.shape[2], forest.shape.height)
        nodes = torch.arange(len(forest.shape.node_index)).view(len(curves), -1).tolist()
        values = forest.values.view(len(curves), -1)
        return [
            cls(SoftForest(shape, forest.gates.select(own), leaves), curve, intercept.clone())
            for own, leaves, curve, intercept in zip(nodes, values, curves, intercepts, strict=True)
        ]

    def weights(self, left: Tensor) -> Tensor:
        """Map (Q, N) probabilities of going left to (T, G, N) interpolation weights."""
        return interpolation_weights(self.forest.outputs(left), self.curves.shape[2])

    def effects(self, left: Tensor) -> Tensor:
        """Map (Q, N) probabilities of going left to what each tree adds, (T, K, N)."""
        return self.curves.transpose(0, 1) @ self.weights(left)

    def latent(self, left: Tensor) -> Tensor:
        """Map (Q, N) probabilities of going left to (K, N) latents."""
        return torch.addmm(self.intercept, self.curves.flatten(1), self.weights(left).flatten(0, 1))

    @torch.no_grad()
    def __call__(self, x: Tensor) -> Tensor:
        """Map (N, F) features to (K, N) latents."""
        size = max(64, 200_000 // max(1, len(self.forest.values)))
        return in_chunks(lambda rows: self.latent(self.forest.gates(rows).sigmoid()), x, size)

    def as_gp(self) -> ForestGP:
        """Return the same mean function as a fitted model, with no uncertainty yet."""
        gates = self.forest.gates
        weights = [gates.input_weights, *list(gates.weights)[1:]]
        layers = [Layer(_array(w), _array(b)) for w, b in zip(weights, gates.biases, strict=True)]
        curves = _array(self.curves.permute(1, 2, 0))
        trees = split_forest(self.forest.shape, layers, _array(self.forest.values), curves)
        return ForestGP.certain(trees, _array(self.intercept[:, 0]), self.forest.in_features)

    def widened(self, features: Tensor, width: int) -> AdditiveForest:
        """Return a model trained on some ``features`` as one over all ``width`` of them."""
        gates = self.forest.gates
        if gates.mask.shape[1] == width:
            return self
        first, *rest = gates.weights
        weights = first.new_zeros(*first.shape[:2], width).index_copy(2, features, first)
        mask = gates.mask.new_zeros(len(first), width).index_copy(1, features, gates.mask)
        wide = Gates([weights, *rest], list(gates.biases), mask)
        return replace(self, forest=SoftForest(self.forest.shape, wide, self.forest.values))


def in_chunks(function: Callable[[Tensor], Tensor], x: Tensor, size: int) -> Tensor:
    """Map (N, F) features to (..., N), ``size`` rows at a time.

    The result is filled in place. Small results that wait to be joined would lie between the
    large temporaries, and keep the allocator from using their memory again.
    """
    first = function(x[:size])
    result = first.new_empty(*first.shape[:-1], len(x))
    for start in range(0, len(x), size):
        result[..., start : start + size] = function(x[start : start + size]) if start else first
    return result


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().double().numpy().copy()
