"""The saved form of the trees, their curves and their uncertainty."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ntk_core.estimators.fitted import Model
from ntk_core.gp.model import ForestGP
from ntk_core.gp.tree import Layer, Masked, split_forest
from ntk_core.gp.uncertainty import Uncertainty
from ntk_core.kernel.shape import ForestShape, Node, TreeShape

Arrays = dict[str, np.ndarray]


def write_gp(model: Model, version: int) -> Arrays:
    gp, uncertainty = model.gp_, model.gp_.uncertainty
    nodes, size = len(gp.shape.node_index), (len(gp.trees), len(uncertainty.basis), gp.n_latents)
    arrays = {
        "intercept": gp.intercept,
        "curves": np.reshape([tree.curve for tree in gp.trees], size),
        "forest.values": np.array([value for tree in gp.trees for value in tree.values]),
        "basis": uncertainty.basis,
        "intercept_spread": uncertainty.intercept_spread,
        "curve_spread": uncertainty.curve_spread,
        "slope_variance": uncertainty.slope_variance,
        "misfit_variance": uncertainty.misfit_variance,
    }
    if nodes:
        first = Layer(gp.weights.reshape(nodes, -1, gp.n_features), gp.biases.reshape(nodes, -1))
        layers = [first, *gp.layers]
    else:  # Trees that were merged away leave the shapes of their networks.
        widths = pairwise([gp.n_features, *(model.hidden if model.found_signal_ else ()), 1])
        layers = [Layer(np.zeros((0, out, into)), np.zeros((0, out))) for into, out in widths]
    for depth, (weights, biases) in enumerate(layers):
        arrays[f"forest.gates.weights.{depth}"] = weights
        arrays[f"forest.gates.biases.{depth}"] = biases
    if version == 1:
        stored = [Masked(layers[0].weights[:0], np.zeros((0, 1, gp.n_features), dtype=bool))]
        stored += [tree.masked for tree in gp.trees if tree.masked]
        arrays["forest.gates.weights.0"] = np.concatenate([part.weights for part in stored])
        arrays["forest.gates.mask"] = np.concatenate([part.mask[:, 0] for part in stored])
    return arrays


def read_gp(saved: list[Any], arrays: Arrays, version: int) -> ForestGP:
    shape = ForestShape(
        tuple(TreeShape(t, depth, tuple(Node(*n) for n in nodes)) for t, depth, nodes in saved)
    )
    layers = [
        Layer(arrays[f"forest.gates.weights.{depth}"], arrays[f"forest.gates.biases.{depth}"])
        for depth in range(sum(name.startswith("forest.gates.weights.") for name in arrays))
    ]
    trees = split_forest(shape, layers, arrays["forest.values"], arrays["curves"])
    if version == 1:
        for at, tree in enumerate(trees):
            nodes = shape.nodes_of(tree.number)
            stored = Masked(layers[0].weights[nodes], arrays["forest.gates.mask"][nodes, None])
            trees[at] = replace(tree, weights=np.concatenate(np.multiply(*stored)), masked=stored)
    uncertainty = Uncertainty(
        basis=arrays["basis"],
        intercept_spread=arrays["intercept_spread"],
        curve_spread=arrays["curve_spread"],
        slope_variance=arrays["slope_variance"],
        misfit_variance=arrays["misfit_variance"],
    )
    return ForestGP(tuple(trees), arrays["intercept"], uncertainty)
