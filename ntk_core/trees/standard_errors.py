"""The posterior's doubt about each printed number.

A number that a correction or a merge has set was not estimated, and has NaN. So has every entry
of a model whose posterior does not cover its tables.

Shapes: K latents, S slots, L leaves, R posterior directions.
"""

from __future__ import annotations

from itertools import accumulate

import numpy as np

from ntk_core._typing import Floats
from ntk_core.features.points import PointsTable
from ntk_core.gp.card_posterior import CardPosterior
from ntk_core.gp.model import ForestGP
from ntk_core.gp.table_tree import TableTree
from ntk_core.gp.tree import Tree


def term_spread(gp: ForestGP, term: PointsTable) -> Floats:
    """Return the (K, S, R) spread of a term's points. Its norm over R is their standard error."""
    if isinstance(gp.posterior, CardPosterior):
        for fitted in gp.posterior.terms:
            if fitted.key == term.key:
                return _carried_over(fitted, gp.posterior.spread_of(fitted), term)
    return _unknown(gp.n_latents, len(term.slots))


def table_spread(gp: ForestGP, tree: Tree, table: PointsTable) -> Floats:
    """Likewise for a tree's table, (1, S, R), as the class that the tree moves most sees it."""
    fitted = _as_fitted(gp, tree)
    if fitted is not None and isinstance(gp.posterior, CardPosterior):
        loading = tree.effect(np.ones(1))[0]
        latent = np.abs(loading).argmax()
        starts = accumulate((len(own.slots) for own in fitted.tables), initial=len(fitted.values))
        found = [
            pair for pair in zip(fitted.tables, starts, strict=False) if pair[0].key == table.key
        ]
        if found:
            own, start = max(found, key=lambda pair: pair[0].plain == table.plain)
            spread = gp.posterior.spread_of(fitted)[[latent], start : start + len(own.slots)]
            return _carried_over(own, spread / loading[latent], table)
    return _unknown(1, len(table.slots))


def leaf_errors(gp: ForestGP, tree: Tree) -> Floats:
    """Return the standard error of what each leaf adds, (L, K)."""
    posterior = gp.posterior
    if not isinstance(posterior, CardPosterior):
        shapes = posterior.design(tree.values[None])
        spread = np.tensordot(shapes, posterior.curve_spread[gp.shape.tree_index[tree.number]], 1)
        return np.linalg.norm(spread, axis=2)
    if isinstance(tree, TableTree) and tree.is_sum:
        return np.linalg.norm(_sum_spread(gp, tree), axis=2).T
    errors = np.full(tree.leaf_effects.shape, np.nan)
    if (fitted := _as_fitted(gp, tree)) is not None:
        known = np.linalg.norm(posterior.spread_of(fitted), axis=2).T
        for at, leaf in enumerate(tree.shape.leaves):
            before = fitted.shape.leaves.index(leaf)
            routes = (own.shape.routes[own.shape.position_of(leaf)] for own in (fitted, tree))
            if fitted.values[before] == tree.values[at] and len(set(map(len, routes))) == 1:
                errors[at] = known[before]
    return errors


def _sum_spread(gp: ForestGP, tree: TableTree) -> Floats:
    """A leaf of the leading terms is the sum of their highest or lowest entries, (K, L, R)."""
    terms = {term.key: term for term in gp.terms}
    spread: Floats = np.zeros((gp.n_latents, 1, 1))
    for table in tree.tables:
        ends = term_spread(gp, terms[table.key])[:, [table.points.argmax(), table.points.argmin()]]
        spread = (spread[:, :, None] + ends[:, None]).reshape(gp.n_latents, 2 * spread.shape[1], -1)
    return spread * tree.effect(np.ones(1))[0, :, None, None]


def _as_fitted(gp: ForestGP, tree: Tree) -> TableTree | None:
    trees = gp.posterior.trees if isinstance(gp.posterior, CardPosterior) else ()
    return next((own for own in trees if own.number == tree.number), None)


def _carried_over(fitted: PointsTable, spread: Floats, table: PointsTable) -> Floats:
    """Give each slot of a table the fitted one's spread there, if its points are as fitted."""
    shares = fitted.slots.shares_of(table.slots).T
    is_kept = np.isclose(shares @ fitted.points, table.points, rtol=1e-9, atol=0)
    return np.where(is_kept.all(1, keepdims=True), shares @ spread, np.nan)


def _unknown(latents: int, slots: int) -> Floats:
    return np.full((latents, slots, 1), np.nan)
