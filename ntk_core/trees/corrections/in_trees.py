"""Move a node's cut, or set what a leaf adds.

Shapes: L leaves, K latents, G grid points.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import brentq

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model, require_classifier
from ntk_core.features.printing import cell_text, round_within
from ntk_core.gp.grid import cubic_table, grid_points, interpolate
from ntk_core.gp.model import ForestGP
from ntk_core.gp.tree import Tree
from ntk_core.trees.corrections.change import Change, as_amount, as_cell, find_tree
from ntk_core.trees.rules.book import Rule, leaf_slack
from ntk_core.trees.rules.conditions import Condition, Threshold
from ntk_core.trees.rules.listing import score_names
from ntk_core.trees.rules.points import PointsRule
from ntk_core.trees.rules.restating import has_whole_points, one_column_rules, shared_tally
from ntk_core.wording import brief_number, joined, number_text, quoted

_SEARCH_POINTS = 401


def has_cut(rule: Rule) -> bool:
    """Say whether `move_cut` can move this rule."""
    if isinstance(rule, Threshold):
        return math.isfinite(rule.cut)
    return isinstance(rule, PointsRule) and rule.is_shared


def move_cut(model: Model, tree: int, node: int, to: Any) -> Change:
    """Change only the node's bias, so that its gate stays as soft as it was."""
    found = find_tree(model, tree)
    nodes = list(found.shape.children)
    if node not in nodes:
        raise InputError(f"Tree {tree} has no node {node!r}. Its nodes are {joined(nodes, 15)}.")
    if found.layers:
        raise InputError("This model's nodes are small networks, which have no cut to move.")
    q, place = nodes.index(node), f"Tree {tree}, node {node}"
    rule = _rule(model, found, q, model.typed_numbers("move_cut"))
    if isinstance(rule, Threshold) and has_cut(rule):
        return _move_threshold(model, found, q, rule, to, place)
    if not model.encoder_.tables:
        raise InputError(
            f"{place} is no threshold on one number or date, and in this model no other rule can "
            'be moved exactly. Merge the node, or train the "readable" preset.'
        )
    if rule is not None:
        raise InputError(
            f"{place} has no cut: its rule is {rule.text()}. Change the column's points instead."
        )
    return _move_sum(model, found, q, as_amount(to), place)


def set_leaf(model: Model, tree: int, leaf: int, to: Any, label: Any = None) -> Change:
    """Find the leaf value at which the tree's curve gives the amount."""
    found, amount, latent = find_tree(model, tree), as_amount(to), _latent(model, label)
    leaves = found.shape.leaves
    if leaf not in leaves:
        raise InputError(f"Tree {tree} has no leaf {leaf!r}. Its leaves are {joined(leaves, 16)}.")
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


def _rule(model: Model, tree: Tree, q: int, typed: list[float]) -> Condition | None:
    return one_column_rules(model.encoder_, tree.weights[[q]], tree.biases[[q]], typed).get(0)


def _with_bias(tree: Tree, q: int, bias: float) -> Tree:
    return replace(tree, biases=np.where(np.arange(len(tree.biases)) == q, bias, tree.biases))


def _move_threshold(
    model: Model, tree: Tree, q: int, rule: Threshold, to: Any, place: str
) -> Change:
    encoder, column = model.encoder_, rule.column
    cut = as_cell(column, to)
    if not math.isfinite(cut):
        raise InputError(f"The threshold of {quoted(column.name)} needs a {column.kind}. Give one.")
    cut = float(math.ceil(cut)) if column.is_whole else cut
    # Between two whole numbers, neither is left with an even chance.
    features = encoder.expand_column(rule.at, np.array([cut - column.is_whole / 2]))[0]
    moved = _with_bias(tree, q, -math.fsum(features * tree.weights[q, encoder.owners == rule.at]))
    new = _rule(model, moved, q, [cut])
    if not (isinstance(new, Threshold) and (new.cut, new.low_left) == (cut, rule.low_left)):
        raise InputError(
            f"{place} cannot cut {quoted(column.name)} at {cell_text(column, cut)}: its gate is "
            "level there, or passes the same height elsewhere. Choose a value nearer to "
            f"{cell_text(column, rule.cut)}."
        )
    text = f"{place}: {rule.text()} became {new.text()}."
    return Change(model.gp_.with_tree(moved), encoder, text, cut)


def _move_sum(model: Model, tree: Tree, q: int, cut: float, place: str) -> Change:
    typed = model.typed_numbers("move_cut")
    tables, (before,) = shared_tally(model.encoder_, tree.weights[[q]], tree.biases[[q]], typed)
    fewest, most = (sum(float(end(table.points)) for table in tables) for end in (np.min, np.max))
    if not fewest < cut <= most:
        raise InputError(
            f"{place} adds up {brief_number(fewest)} to {brief_number(most)} points, so a cut at "
            f"{number_text(cut)} would send every row one way. Choose one between, or merge it."
        )
    is_whole = all(map(has_whole_points, tables))
    cut = float(math.ceil(cut)) if is_whole else cut
    moved = _with_bias(tree, q, -(cut - is_whole / 2) * tree.weights[q].max())
    text = f"{place}: the cut of {number_text(before)} points became {number_text(cut)}."
    return Change(model.gp_.with_tree(moved), model.encoder_, text, cut)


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

    if tree.is_straight and (rise := miss(1.0) - miss(-1.0)):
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
    old = (high + low) / 2 + (high - low) / 2 * grid_points(len(tree.curve))
    bottom, top = tree.effect(np.array([-1.0, 1.0]))
    curve = bottom + np.outer((old + 1) / 2, top - bottom)
    zoomed = replace(tree, values=((2 * values - high - low) / (high - low)).clip(-1, 1))
    return _with_doubt_at(gp.with_tree(replace(zoomed, curve=curve)), tree.number, old.clip(-1, 1))


def _with_doubt_at(gp: ForestGP, number: int, outputs: Floats) -> ForestGP:
    """Give each grid point of a tree's curve the doubt that one of (G,) outputs had."""
    basis, spread = gp.uncertainty.basis, gp.uncertainty.curve_spread.copy()
    blend = np.linalg.lstsq(basis, interpolate(cubic_table(basis[None]), outputs[None]), 1e-3)[0]
    at = gp.shape.tree_index[number]
    spread[at] = np.tensordot(blend, spread[at], 1)
    return replace(gp, uncertainty=replace(gp.uncertainty, curve_spread=spread))
