"""Set what a leaf adds.

Shapes: L leaves, K latents, G grid points.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import brentq

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model, require_classifier
from ntk_core.features.printing import round_within
from ntk_core.gp.curve_posterior import CurvePosterior
from ntk_core.gp.curves import GridCurve
from ntk_core.gp.factors import as_factors
from ntk_core.gp.grid import cubic_table, grid_points, interpolate
from ntk_core.gp.model import ForestGP
from ntk_core.gp.table_tree import TableTree
from ntk_core.gp.tree import Tree
from ntk_core.trees.corrections.change import Change, as_amount, find_tree, log_of_factor
from ntk_core.trees.rules.book import leaf_slack
from ntk_core.trees.rules.listing import score_names
from ntk_core.wording import brief_number, joined, number_text, quoted

_SEARCH_POINTS = 401


def set_leaf(model: Model, tree: int, leaf: int, to: Any, label: Any = None) -> Change:
    """Under a GP curve, find the leaf value at which that gives the amount."""
    found, amount = find_tree(model, tree), as_amount(to)
    leaves = found.shape.leaves
    if leaf not in leaves:
        raise InputError(f"Tree {tree} has no leaf {leaf!r}. Its leaves are {joined(leaves, 16)}.")
    if isinstance(found, TableTree) and found.multiplies:
        return _set_factor(model, found, leaf, amount)
    if isinstance(found, TableTree) and found.is_exact:
        return _set_amount(model, found, leaf, amount, label)
    latent = _latent(model, label)
    at, values, slack = leaves.index(leaf), found.values.copy(), leaf_slack(model)
    printed = [round_within(effect, slack) for effect in found.leaf_effects[:, latent]]
    if amount in printed:
        # Leaves that print alike must be alike, or a direction could fail on unprinted digits.
        values[at] = values[at if printed[at] == amount else printed.index(amount)]
    else:
        values[at] = _value_giving(found, latent, amount, values[at])
    gp = _with_values(model.gp_, found, values)
    names = score_names(model)
    whose = f" to {quoted(names[latent])}, and the other classes move with it" * (len(names) > 1)
    text = (
        f"Tree {tree}, leaf {leaf}: it added {number_text(printed[at])}, and now adds "
        f"{number_text(amount)}{whose}."
    )
    return Change(gp, model.encoder_, text, amount)


def _set_factor(model: Model, tree: TableTree, leaf: int, factor: float) -> Change:
    at, values = tree.shape.leaves.index(leaf), tree.values.copy()
    was, values[at] = float(as_factors(values[at])), log_of_factor(factor)
    move = f"{number_text(was)} to {number_text(factor)}"
    text = f"Tree {tree.number}, leaf {leaf}: its factor went from {move}."
    gp = model.gp_.with_tree(replace(tree, values=values, is_sum=False))
    return Change(gp, model.encoder_, text, factor)


def _set_amount(model: Model, tree: TableTree, leaf: int, amount: float, label: Any) -> Change:
    """With a ``label``, the amount is what that class gets, after its factor."""
    at, values, typed = tree.shape.leaves.index(leaf), tree.values.copy(), amount
    if label is not None:
        if not (factor := tree.effect(np.ones(1))[0, _latent(model, label)]):
            raise InputError(f"Tree {tree.number} adds nothing to {quoted(label)}. Choose another.")
        amount = float(f"{amount / factor:.12g}")
    whose = "" if amount == typed else f", which gives {number_text(typed)} to {quoted(label)}"
    text = (
        f"Tree {tree.number}, leaf {leaf}: it added {number_text(values[at])}, and now adds "
        f"{number_text(amount)}{whose}."
    )
    values[at] = amount
    gp = model.gp_.with_tree(replace(tree, values=values, is_sum=False))
    return Change(gp, model.encoder_, text, amount)


def _latent(model: Model, label: Any) -> int:
    names = score_names(model)
    if label is None and len(names) == 1:
        return 0
    if label is None:
        raise InputError("A leaf adds to every class. Say with label= whose amount this is.")
    classifier = require_classifier(model, "a class")
    latent = classifier.class_position(label) - (len(classifier.classes_) - len(names))
    if latent < 0:
        raise InputError(f"A leaf's amount counts towards {quoted(names[0])}. Leave label out.")
    return latent


def _value_giving(tree: Tree, latent: int, amount: float, near: float) -> float:
    """A straight curve can be drawn on beyond [-1, 1]. Of a bent one's roots, take the nearest."""

    def miss(value: float) -> float:
        return float(tree.effect(np.array([value]))[0, latent]) - amount

    if tree.curve.is_straight and (rise := miss(1.0) - miss(-1.0)):
        return -1 - 2 * miss(-1.0) / rise
    values = np.linspace(-1, 1, _SEARCH_POINTS)
    effects = tree.effect(values)[:, latent]
    crossings = np.flatnonzero(np.diff(effects > amount))
    if not len(crossings):
        raise InputError(
            f"In this model, a leaf of tree {tree.number} can only add from "
            f"{brief_number(effects.min())} to {brief_number(effects.max())}. Choose between them."
        )
    start = crossings[np.abs(values[crossings] - near).argmin()]
    return float(brentq(miss, values[start], values[start + 1], xtol=1e-15))


def _with_values(gp: ForestGP, tree: Tree, values: Floats) -> ForestGP:
    """Take (L,) values. Where one lies outside [-1, 1], zoom out until all fit."""
    low, high = min(values.min(), -1), max(values.max(), 1)
    if high - low == 2:
        return gp.with_tree(replace(tree, values=values))
    assert isinstance(tree.curve, GridCurve)
    old = (high + low) / 2 + (high - low) / 2 * grid_points(len(tree.curve.heights))
    bottom, top = tree.effect(np.array([-1.0, 1.0]))
    curve = bottom + np.outer((old + 1) / 2, top - bottom)
    zoomed = replace(tree, values=((2 * values - high - low) / (high - low)).clip(-1, 1))
    return _with_doubt_at(
        gp.with_tree(replace(zoomed, curve=GridCurve(curve))), tree.number, old.clip(-1, 1)
    )


def _with_doubt_at(gp: ForestGP, number: int, outputs: Floats) -> ForestGP:
    """Give each grid point of a tree's curve the doubt that one of (G,) outputs had."""
    assert isinstance(gp.posterior, CurvePosterior)
    basis, spread = gp.posterior.basis, gp.posterior.curve_spread.copy()
    blend = np.linalg.lstsq(basis, interpolate(cubic_table(basis[None]), outputs[None]), 1e-3)[0]
    at = gp.shape.tree_index[number]
    spread[at] = np.tensordot(blend, spread[at], 1)
    return replace(gp, posterior=replace(gp.posterior, curve_spread=spread))
