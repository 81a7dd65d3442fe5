"""Remove the nodes and columns that do not earn their place, while a forest is in training.

Shapes: Q nodes, C columns, F features, N rows.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from ntk_core.kernel.forest import SoftForest
from ntk_core.kernel.shape import TreeShape
from ntk_core.training.additive_forest import AdditiveForest
from ntk_core.training.examples import Examples


class _Cut(NamedTuple):
    cost: float  # The rise in mean loss per node removed.
    tree: int
    node: int
    survivor: int


@torch.no_grad()
def prune_nodes(
    additive: AdditiveForest, rows: Examples, price: float, most: int
) -> AdditiveForest:
    """Cut each node worth less than ``price``, then the cheapest others down to ``most``.

    Nested cuts wait for a later call, so more than ``most`` nodes can remain. One always does.
    """
    forest, shape = additive.forest, additive.forest.shape
    logits = forest.gates(rows.x)
    left_share = (_row_shares(forest, logits) * logits.sigmoid()).sum(1, keepdim=True)
    blended, all_left, all_right = (
        _costs(additive, rows, left.expand_as(logits)).tolist()
        for left in (left_share, torch.ones(1), torch.zeros(1))
    )
    cuts = []
    for (number, node), q in shape.node_index.items():
        tree = shape.tree(number)
        left, right = tree.children[node]
        if _is_twig(tree, node):
            cuts.append(_Cut(blended[q], number, node, left))
        else:
            cuts.append(_Cut(all_left[q] / len(tree.leaves_under(right)), number, node, left))
            cuts.append(_Cut(all_right[q] / len(tree.leaves_under(left)), number, node, right))

    kept, touched = shape, set[tuple[int, int]]()
    values = forest.values.clone()
    for cut in sorted(cuts):
        if cut.cost > price and len(kept.node_index) <= most:
            break
        tree = shape.tree(cut.tree)
        below = {(cut.tree, position) for position in tree.below(cut.node)}
        if below & touched or not (smaller := kept.replace(*cut[1:])).trees:
            continue
        kept, touched = smaller, touched | below
        if _is_twig(tree, cut.node):
            a, b = (shape.leaf_index[cut.tree, leaf] for leaf in tree.leaves_under(cut.node))
            share = left_share[shape.node_index[cut.tree, cut.node], 0]
            values[a] = torch.lerp(values[b], values[a], share)

    trees = [shape.tree_index[tree.number] for tree in kept.trees]
    pruned = SoftForest(shape, forest.gates, values).pruned(kept)
    result = AdditiveForest(pruned, additive.curves[:, trees], additive.intercept)
    shift = (additive(rows.x) - result(rows.x)).mean(1, keepdim=True)
    return replace(result, intercept=additive.intercept + shift)


@torch.no_grad()
def prune_columns(additive: AdditiveForest, rows: Examples, price: float) -> None:
    """Mask each node's weakest column, in place, where it is worth less than ``price``."""
    gates = additive.forest.gates
    weights = gates.input_weights
    shares = _row_shares(additive.forest, gates(rows.x))
    means = shares @ rows.x
    variances = (shares @ rows.x.square() - means.square()).clamp(min=0)
    strength = rows.by_column(weights.square().sum(1) * variances)
    used = rows.by_column(weights.abs().sum(1)) > 0
    weakest = rows.owners == strength.masked_fill(~used, torch.inf).argmin(1, keepdim=True)
    lost = weights * weakest[:, None]
    shift = (lost * means[:, None]).sum(2)
    without = gates.finish(gates.start(rows.x, weights - lost) + shift[..., None])
    cheap = ((_costs(additive, rows, without.sigmoid()) < price) & (used.sum(1) > 1))[:, None]
    gates.mask &= ~(weakest & cheap)
    gates.biases[0].add_(shift * cheap)


def _costs(additive: AdditiveForest, rows: Examples, changed: Tensor) -> Tensor:
    """Return the rise in mean loss when each node alone takes its gates from ``changed``."""
    trees = additive.forest.shape.trees
    owner, rank = torch.tensor([(t, i) for t, s in enumerate(trees) for i in range(len(s.nodes))]).T
    left = additive.forest.gates(rows.x).sigmoid()
    effects = additive.effects(left)
    latent = effects.sum(0) + additive.intercept
    costs = torch.empty(len(left))
    for i in range(int(rank.max()) + 1):  # Trees add, so one node of each can change at once.
        picked = rank == i
        moved = additive.effects(torch.where(picked[:, None], changed, left)) - effects
        costs[picked] = rows.mean_loss(latent + moved[owner[picked]])
    return costs - rows.mean_loss(latent)


def _row_shares(forest: SoftForest, logits: Tensor) -> Tensor:
    """Return each row's share of all that reaches each node, (Q, N)."""
    shape = forest.shape
    under = torch.zeros(len(shape.node_index), len(shape.leaf_index))
    for (tree, node), q in shape.node_index.items():
        under[q, [shape.leaf_index[tree, leaf] for leaf in shape.tree(tree).leaves_under(node)]] = 1
    reach = under @ forest.reach(logits)
    return reach / reach.sum(1, keepdim=True).clamp(min=1e-9)


def _is_twig(tree: TreeShape, node: int) -> bool:
    return all(map(tree.is_leaf, tree.children[node]))
