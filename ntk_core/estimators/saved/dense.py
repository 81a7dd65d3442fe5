"""The saved form of dense trees, their curves and their posterior."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ntk_core.gp.curve_posterior import CurvePosterior
from ntk_core.gp.dense_tree import Layer, Masked, split_forest
from ntk_core.gp.model import ForestGP
from ntk_core.kernel.shape import ForestShape, Node, TreeShape

Arrays = dict[str, np.ndarray]


def write_shape(shape: TreeShape) -> list[Any]:
    return [shape.number, shape.depth, shape.nodes]


def read_shape(saved: list[Any]) -> TreeShape:
    number, depth, nodes = saved
    return TreeShape(number, depth, tuple(Node(*node) for node in nodes))


def write_dense(gp: ForestGP, hidden: Sequence[int], version: int) -> Arrays:
    """``hidden`` has the widths of the nodes' networks, for a model whose trees are all gone."""
    posterior, dense = gp.posterior, gp.dense
    assert isinstance(posterior, CurvePosterior)
    trees, features = dense.trees if dense else (), len(posterior.slope_variance)
    nodes, size = len(gp.shape.node_index), (len(trees), len(posterior.basis), gp.n_latents)
    arrays = {
        "intercept": gp.intercept,
        "curves": np.reshape([tree.curve.heights for tree in trees], size),
        "forest.values": np.array([value for tree in gp.trees for value in tree.values]),
        "basis": posterior.basis,
        "intercept_spread": posterior.intercept_spread,
        "curve_spread": posterior.curve_spread,
        "slope_variance": posterior.slope_variance,
        "misfit_variance": posterior.misfit_variance,
    }
    if dense:
        first = Layer(dense.weights.reshape(nodes, -1, features), dense.biases.reshape(nodes, -1))
        layers = [first, *dense.layers]
    else:  # Trees that were merged away leave the shapes of their networks.
        widths = pairwise([features, *hidden, 1])
        layers = [Layer(np.zeros((0, out, into)), np.zeros((0, out))) for into, out in widths]
    for depth, (weights, biases) in enumerate(layers):
        arrays[f"forest.gates.weights.{depth}"] = weights
        arrays[f"forest.gates.biases.{depth}"] = biases
    if version == 1:
        stored = [Masked(layers[0].weights[:0], np.zeros((0, 1, features), dtype=bool))]
        stored += [tree.masked for tree in trees if tree.masked]
        arrays["forest.gates.weights.0"] = np.concatenate([part.weights for part in stored])
        arrays["forest.gates.mask"] = np.concatenate([part.mask[:, 0] for part in stored])
    return arrays


def read_dense(saved: list[Any], arrays: Arrays, version: int) -> ForestGP:
    shape = ForestShape(tuple(map(read_shape, saved)))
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
    posterior = CurvePosterior(
        basis=arrays["basis"],
        intercept_spread=arrays["intercept_spread"],
        curve_spread=arrays["curve_spread"],
        slope_variance=arrays["slope_variance"],
        misfit_variance=arrays["misfit_variance"],
    )
    return ForestGP(tuple(trees), arrays["intercept"], posterior)
