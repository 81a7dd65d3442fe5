"""Fit the surrogate for a person to read.

A suggestion's fit is brief, and leaves soft gates on mixtures of settings. This one takes
the best of several longer fits, each held to one setting a node and sharpened, so that a
node's printed rule is what the node does.

Shapes: N trials, D features, P parameters, Q nodes.
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from ntk_core.kernel.forest import SoftForest
from ntk_core.tuning.covariance import GATE_SCALE
from ntk_core.tuning.fitting import Prior, Priors, SurrogateFit, new_forest
from ntk_core.tuning.surrogate import Surrogate

_STARTS = 4
_EVALUATIONS = 40
_LOGIT_SPREADS = (4.0, 12.0, 200.0)

# The trees get first call on the pattern, and more noise keeps them from a rule for each wrinkle.
_PRIORS = Priors(smooth_variance=Prior(-4, 0.4), tree_variance=Prior(0, 0.5), noise=Prior(-2, 0.5))
# A subtree with a smaller share of the trials, or a tree with a smaller effect, is cut away.
_LEAST_SHARE = 0.01
_LEAST_EFFECT = 0.02


def fit_readable(features: np.ndarray, losses: np.ndarray, owners: np.ndarray) -> Surrogate:
    """The arguments are those of `fit_surrogate`."""
    x, finished = GATE_SCALE * torch.from_numpy(features), []
    for seed in range(_STARTS):
        forest = new_forest(len(owners), seed)
        fit = SurrogateFit(features, losses, owners, forest, _PRIORS)
        surrogate = fit.run(_EVALUATIONS)
        _keep_one_parameter(forest, x, torch.from_numpy(owners))
        for spread in _LOGIT_SPREADS:
            _sharpen(forest, x, spread)
            fit = SurrogateFit(features, losses, owners, forest, _PRIORS, gate_penalty=0)
            surrogate = fit.run(_EVALUATIONS)
        finished.append((fit.cost, surrogate))
    return _pruned(min(finished, key=lambda pair: pair[0])[1], x)


@torch.no_grad()
def _keep_one_parameter(forest: SoftForest, x: Tensor, owners: Tensor) -> None:
    """Leave each node the parameter that sways it most, and its mean log-odds."""
    gates = forest.gates
    before = gates(x).mean(1)
    by_parameter = torch.nn.functional.one_hot(owners).to(x.dtype)
    sway = torch.einsum("qd,nd,dp->qnp", gates.input_weights[:, 0], x, by_parameter).std(1)
    strongest, chosen = sway.max(1, keepdim=True)
    gates.mask.copy_((owners == chosen) & (strongest > 1e-9))
    gates.biases[0].add_((before - gates(x).mean(1))[:, None])


@torch.no_grad()
def _sharpen(forest: SoftForest, x: Tensor, spread: float) -> None:
    """Scale each node's log-odds to this root mean square. No boundary moves."""
    gates = forest.gates
    factor = spread / gates(x).square().mean(1, keepdim=True).sqrt().clamp(min=1e-9)
    gates.weights[0].mul_(factor[..., None] * gates.mask[:, None])
    gates.biases[0].mul_(factor)


@torch.no_grad()
def _pruned(surrogate: Surrogate, x: Tensor) -> Surrogate:
    """Cut unreached branches and idle trees, and condition the GP on what is left."""
    covariance, outputs = surrogate.covariance, surrogate.embedding.outputs
    forest = covariance.forest
    assert forest is not None and outputs is not None
    shares, shape = forest.reach(forest.gates(x)).mean(1), forest.shape
    effects = (covariance.by_tree(outputs, outputs) @ surrogate.weights).std(1)
    for tree, effect in zip(forest.shape.trees, effects, strict=True):
        if effect < _LEAST_EFFECT:
            shape = shape.replace(tree.number, tree.root, tree.position_of(tree.leaves[0]))
            continue
        for node in reversed(tree.children):
            now = shape.tree(tree.number)
            reach = {
                side: sum(shares[forest.shape.leaf_index[tree.number, leaf]] for leaf in leaves)
                for side in now.children[node]
                for leaves in [now.leaves_under(side)]
            }
            if min(reach.values()) < _LEAST_SHARE:
                shape = shape.replace(tree.number, node, max(reach, key=reach.__getitem__))
    kept = len(shape.trees) / len(forest.shape.trees)
    smaller = replace(
        covariance, forest=forest.pruned(shape), tree_variance=kept * covariance.tree_variance
    )
    return Surrogate.given(
        smaller, surrogate.noise, surrogate.level, surrogate.x, surrogate.targets
    )
