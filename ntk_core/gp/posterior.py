"""A fitted model: a soft forest and the posterior of the additive GP over its outputs.

    latent(x) = intercept + sum over trees t of f_t(output_t(x))

Each f_t is known by its values on the KISS grid. There is one latent for regression (in the
target's units) and for two classes (the log-odds of the second), else one per class.

Shapes: T trees, G grid points, B basis shapes, K latents, R posterior directions, F features,
N rows.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ntk_core.kernel.forest import SoftForest
from ntk_core.kernel.shape import ForestShape
from ntk_core.training.interpolation import interpolation_weights

# Rows are processed in chunks whose largest tensor holds about this many numbers.
_CHUNK_NUMBERS = 500_000


@dataclass(frozen=True)
class ForestGP:
    """All tensors are float64, on the CPU, and need no gradient.

    Attributes:
        forest: Leaf values lie in [-1, 1].
        intercept: (K,).
        curves: (T, G, K). The posterior mean of each f_t on the grid. Each averages zero over
            the training rows, so that the intercept is the mean latent.
        basis: (G, B). The shapes in which a curve may differ from its mean.
        intercept_spread: (K, R).
        curve_spread: (T, B, K, R). Adding both spreads times R standard normal numbers to the
            means draws from the posterior. Each latent takes numbers of its own.
        slope_variance: (F, K). Doubt about the nodes' weights, as latent variance per squared
            feature.
        misfit_variance: (K,). Latent variance that trees of this size cannot resolve.
    """

    forest: SoftForest
    intercept: Tensor
    curves: Tensor
    basis: Tensor
    intercept_spread: Tensor
    curve_spread: Tensor
    slope_variance: Tensor
    misfit_variance: Tensor

    def __post_init__(self) -> None:
        self.forest.requires_grad_(False)

    @property
    def shape(self) -> ForestShape:
        return self.forest.shape

    def outputs(self, x: Tensor, *, hard: bool = False) -> Tensor:
        """Map (N, F) features to (T, N) tree outputs. ``hard`` follows nodes as yes or no."""
        logits = self.forest.gates(x)
        return self.forest.outputs((logits > 0).to(x.dtype) if hard else logits.sigmoid())

    def weights(self, outputs: Tensor) -> Tensor:
        """Map (T, N) tree outputs to (T, G, N) interpolation weights."""
        return interpolation_weights(outputs, self.curves.shape[1])

    def contributions(self, outputs: Tensor) -> Tensor:
        """Map (T, N) tree outputs to what each tree adds to the latents, (T, N, K)."""
        return self.weights(outputs).mT @ self.curves

    def leaf_effects(self) -> Tensor:
        """Return what each leaf adds to the latents of a row that surely reaches it, (L, K)."""
        trees = [self.shape.tree_index[tree] for tree, _ in self.shape.leaf_index]
        weights = self.weights(self.forest.values[:, None])
        return (weights * self.curves[trees]).sum(1)

    def mean(self, x: Tensor, *, hard: bool = False) -> Tensor:
        """Map (N, F) features to the latents' posterior mean, (N, K)."""

        def of_chunk(rows: Tensor) -> Tensor:
            weights = self.weights(self.outputs(rows, hard=hard))
            return weights.flatten(0, 1).T @ self.curves.flatten(0, 1) + self.intercept

        return self._in_chunks(of_chunk, x)

    def deviations(self, x: Tensor) -> Tensor:
        """Map (N, F) features to the latents' move along each posterior direction, (N, K, R)."""
        shapes = (self.basis.T @ self.weights(self.outputs(x))).flatten(0, 1).T
        return torch.tensordot(shapes, self.curve_spread.flatten(0, 1), 1) + self.intercept_spread

    def variance(self, x: Tensor) -> Tensor:
        """Map (N, F) features to the latents' posterior variance, (N, K)."""

        def of_chunk(rows: Tensor) -> Tensor:
            of_curves = self.deviations(rows).square().sum(-1)
            return of_curves + rows.square() @ self.slope_variance + self.misfit_variance

        return self._in_chunks(of_chunk, x, self.intercept_spread.numel())

    def pruned(self, shape: ForestShape, values: Mapping[tuple[int, int], float]) -> ForestGP:
        """Return the model with only the nodes and leaves of ``shape``.

        Args:
            shape: A pruning of this model's shape.
            values: New values for some ``(tree, leaf)``. Each tree that ``shape`` drops needs
                exactly one: the output at which it is frozen into the intercept.
        """
        forest = self.forest.pruned(shape)
        intercept, spread = self.intercept, self.intercept_spread
        for (tree, leaf), value in values.items():
            if tree in shape.tree_index:
                forest.values.data[shape.leaf_index[tree, leaf]] = value
                continue
            at = self.shape.tree_index[tree]
            weights = self.weights(intercept.new_tensor([[value]])).flatten()
            intercept = intercept + weights @ self.curves[at]
            spread = spread + torch.tensordot(weights @ self.basis, self.curve_spread[at], 1)
        kept = [self.shape.tree_index[tree.number] for tree in shape.trees]
        return replace(
            self,
            forest=forest,
            intercept=intercept,
            curves=self.curves[kept],
            intercept_spread=spread,
            curve_spread=self.curve_spread[kept],
        )

    def _in_chunks(self, function: Callable[[Tensor], Tensor], x: Tensor, width: int = 1) -> Tensor:
        trees, size = self.curves.shape[:2]
        width = max(width, trees * size, self.forest.gates.biases[0].numel())
        return torch.cat([function(rows) for rows in x.split(max(64, _CHUNK_NUMBERS // width))])
