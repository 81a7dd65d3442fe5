"""Grow one-feature trees greedily, and restate them as a soft forest with KISS curves.

Gradient descent finds smooth, slanted boundaries well and sharp thresholds badly. Greedy
growth is the reverse, so it supplies starting points and a different kind of ensemble member.

Shapes: T trees, Q nodes, L leaves of a tree, G grid points, K latents, F features, N rows.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor
from torch import Tensor

from ntk_core.kernel.forest import SoftForest
from ntk_core.kernel.gates import Gates
from ntk_core.kernel.shape import ForestShape, TreeShape
from ntk_core.training.dense.additive_forest import AdditiveForest
from ntk_core.training.dense.examples import Examples
from ntk_core.training.dense.interpolation import interpolation_weights

# Added to a leaf's curvature, so that a leaf with few rows moves little.
_DAMPING = 2.0


@dataclass(frozen=True)
class Growth:
    """How to boost.

    Attributes:
        rate: The share of each tree's Newton step that is taken.
        rows: How many random rows choose one tree's splits. All rows set its effects.
        split_rate: The share of the features that is tried at each split.
    """

    trees: int
    leaves: int
    depth: int
    rate: float
    rows: int
    split_rate: float = 0.5


@dataclass(frozen=True)
class HardTree:
    """A tree of one-feature splits, listed in the order of ``shape``.

    Attributes:
        effects: (K, L).
        allowed: (F,). The features that the tree could choose from.
    """

    shape: TreeShape
    features: list[int]
    thresholds: list[float]
    effects: Tensor
    allowed: Tensor


def boost(
    rows: Examples, growth: Growth, allowed: Tensor, generator: torch.Generator
) -> list[HardTree]:
    """Fit each tree to what those before it left, on its own row of (T, F) ``allowed``."""
    rng = np.random.RandomState(int(torch.randint(2**31 - 1, (), generator=generator)))
    x = np.ascontiguousarray(rows.x.numpy(), dtype=np.float32)
    latent = rows.baseline[:, None].repeat(1, len(rows))
    trees: list[HardTree] = []
    for features in allowed:
        pull = (rows.target - rows.likelihood.expected(latent)) * rows.weight
        curvature = rows.likelihood.curvature(latent) * rows.weight
        sample = rng.permutation(len(rows))[: growth.rows]
        learner = DecisionTreeRegressor(
            max_depth=growth.depth,
            max_leaf_nodes=growth.leaves,
            max_features=growth.split_rate,
            min_samples_leaf=int(np.clip(len(sample) // 40, 1, 5)),
            random_state=rng,
        )
        with config_context(skip_parameter_validation=True):
            wanted = pull.numpy().T[sample].astype(np.float64)
            learner.fit(x[sample] * features.numpy(), wanted, check_input=False)
        grown = learner.tree_
        if grown.node_count == 1:
            continue
        leaf = torch.from_numpy(grown.apply(x))
        zeros = torch.zeros(len(pull), grown.node_count)
        steps = zeros.index_add(1, leaf, pull) / (zeros.index_add(1, leaf, curvature) + _DAMPING)
        steps = growth.rate * steps.clamp(-4, 4)
        latent += steps[:, leaf]
        pairs = zip(grown.children_left.tolist(), grown.children_right.tolist(), strict=True)
        children = {at: pair for at, pair in enumerate(pairs) if pair[0] >= 0}
        shape, nodes, leaves = TreeShape.linking(len(trees) + 1, 0, children)
        splits = grown.feature[nodes].tolist(), grown.threshold[nodes].tolist()
        trees.append(HardTree(shape, *splits, steps[:, leaves], features))
    return trees


def soften(trees: list[HardTree], rows: Examples, slope: float, size: int) -> AdditiveForest:
    """Return the same trees with logistic gates, and curves on a grid of ``size`` points.

    ``slope`` is a gate's log-odds per standard deviation from its threshold.
    """
    if not trees:
        return AdditiveForest.constant(rows.baseline, rows.x.shape[1], size)
    features = torch.tensor([feature for tree in trees for feature in tree.features])
    thresholds = torch.tensor([threshold for tree in trees for threshold in tree.thresholds])
    steepness = slope / rows.x.std(0)[features].clamp(min=1e-3)
    weights = -steepness[:, None] * torch.nn.functional.one_hot(features, rows.x.shape[1])
    mask = torch.stack([tree.allowed for tree in trees for _ in tree.features])
    gates = Gates([weights[:, None]], [(steepness * thresholds)[:, None]], mask)
    values, curves = zip(*(_place_leaves(tree.effects, size) for tree in trees), strict=True)
    forest = SoftForest(ForestShape(tuple(tree.shape for tree in trees)), gates, torch.cat(values))
    return AdditiveForest(forest, torch.stack(curves, dim=1), rows.baseline[:, None])


def _place_leaves(effects: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Return (L,) leaf values, and (K, G) curves that give each leaf its effects there."""
    centred = effects - effects.mean(1, keepdim=True)
    if len(effects) == 1:
        values = centred[0] / centred.abs().max().clamp(min=1e-9)
    else:  # Leaves with like effects become neighbours, evenly spaced.
        direction = torch.linalg.svd(centred, full_matrices=False).Vh[0]
        values = torch.linspace(-1, 1, len(direction))[direction.argsort().argsort()]
    weights = interpolation_weights(values[None].double(), size)[0]
    bends = torch.eye(size, dtype=torch.float64).diff(n=2, dim=0)
    system = weights @ weights.T + 1e-4 * bends.T @ bends + 1e-9 * torch.eye(size)
    return values, torch.linalg.solve(system, weights @ effects.T.double()).T.to(effects)
