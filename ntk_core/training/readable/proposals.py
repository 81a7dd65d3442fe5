"""New trees for a model: one in place of its strongest terms, or one for an interaction.

Shapes: K latents, N rows, C bases.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from ntk_core._typing import Floats
from ntk_core.training.readable.bases import Basis, Shape
from ntk_core.training.readable.candidate import Candidate, floored
from ntk_core.training.readable.glm import Likelihood, gram, single
from ntk_core.training.readable.growth import Growth, grow
from ntk_core.training.readable.search import Search
from ntk_core.training.readable.soft_tree import SoftTree
from ntk_core.training.readable.table import Table
from ntk_core.training.readable.terms import Problem

_KNOTS = 10
# Soft gates are easier to train, so steeper ones must gain this much more.
_STEEPER_PREMIUM = 1.3
_PRIOR_SCALES = np.array([0.5, 0.7, 0.6])  # By `Shape`.
# In choosing a tree's columns, a nat of interaction counts this many nats of main effect.
_INTERACTION_WEIGHT = 2.0


def with_main_tree(
    model: Candidate, likelihood: Likelihood, together: Floats, columns: int, growth: Growth
) -> Candidate:
    """Move the strongest terms into a new tree, along with the residuals that they leave.

    With several latents the tree takes their leading direction, and the terms keep the rest.

    Args:
        together: The nats that each pair of columns could gain, by their positions.
        columns: The most that the tree may read.
    """
    mean, terms = likelihood.mean(model.latent), model.terms
    curvature = likelihood.curvature(mean).mean(0)
    points = np.stack([term.points for term in terms])
    moments = ((points * curvature) @ points.mT).astype(np.float64)
    # A column speaks most clearly along some direction, and the strongest few set the tree's.
    leading = np.argsort(-moments.trace(axis1=1, axis2=2), kind="stable")[:columns]
    loading = np.linalg.eigh(moments[leading].sum(0))[1][:, -1]
    loading *= np.sign(loading[np.abs(loading).argmax()])
    nats = loading @ moments @ loading / 2
    positions, picks = np.array([term.at for term in terms]), list[int]()
    while len(picks) < min(columns, len(terms)):
        worth = nats + _INTERACTION_WEIGHT * together[positions[picks]][:, positions].sum(0)
        worth[picks] = -1
        picks.append(int(worth.argmax()))
    total = points[picks].sum(0)
    tables = [replace(terms[i], coefficients=loading[None] @ terms[i].coefficients) for i in picks]
    along = floored(likelihood.curvature_along(mean, loading))
    gradient = single(loading) @ (along * total + likelihood.residual(mean))
    tree, _ = grow(tables, loading, gradient, along, growth)
    if tree is None:
        return model
    rest = list(terms)
    for i, table in zip(picks, tables, strict=True):
        if table in tree.tables:
            left = terms[i].coefficients - loading[:, None] * table.coefficients
            rest[i] = replace(terms[i], coefficients=left)
    kept = (term for term in rest if term.coefficients.any())
    return model.with_parts(kept, (*model.trees, tree))


def interaction_tree(
    search: Search, picks: Sequence[int], leading: int, growth: Growth
) -> SoftTree | None:
    """Grow a tree on the residuals of the latent ``leading``, from the bases at ``picks``."""
    likelihood, latent, bins = search.likelihood, search.model.latent, search.bins
    mean = likelihood.mean(latent)
    loading = np.eye(len(latent))[leading]
    if len(latent) > 1:  # Against the classes that it is confused with.
        rivals = (mean @ mean[leading]) * (1 - loading)
        loading -= rivals / rivals.sum()
        loading /= np.linalg.norm(loading)
    gradient = single(loading) @ likelihood.residual(mean)
    curvature = likelihood.curvature_along(mean, loading)
    tables = []
    for pick in picks:
        others = bins.indicators[bins.owners[[i for i in picks if i != pick]].any(0)]
        tables.append(_first_table(search.problem, bins.bases[pick], others, gradient, curvature))
    # Nodes only add points up, so which way each column's points run must be tried.
    ways = [(1,) if table.direction or table is tables[0] else (1, -1) for table in tables]
    grown = (
        grow(list(map(Table.scaled, tables, signs)), loading, gradient, curvature, growth)
        for signs in product(*ways)
    )
    tree = max(grown, key=lambda result: result[1])[0]
    return tree and _softened(tree, gradient, curvature)


def _softened(tree: SoftTree, gradient: Floats, curvature: Floats) -> SoftTree:
    """Refit the leaves under soft gates, and steepen those while that gains much.

    A small leaf's large value would otherwise leak into its neighbours.
    """
    best, most, count = tree, -np.inf, len(tree.cuts)
    for log_factor in (0.0, 0.8, 1.6):
        steeper = replace(tree, log_slopes=tree.log_slopes + log_factor)
        reach = steeper.reach(steeper.gates)[count:]
        totals = (reach @ gradient).astype(np.float64)
        precision = np.diag(tree.prior_scale[-len(reach) :] ** -2)
        leaves = np.linalg.solve(gram(reach, curvature) + precision, totals)
        if totals @ leaves < _STEEPER_PREMIUM * most:
            break
        best, most = replace(steeper, leaves=leaves), float(totals @ leaves)
    return replace(best, prior_mean=best.parameters)


def _first_table(
    problem: Problem, basis: Basis, others: Floats, gradient: Floats, curvature: Floats
) -> Table:
    """Start an amount as a line, and levels as the contrast that the other columns sway most."""
    if basis.slots.knots:
        basis = problem.first_basis(basis.at, _KNOTS)
    start, direction = (basis.kinds == Shape.LINE) * 1.0, problem.directions.get(basis.at)
    scales = _PRIOR_SCALES[basis.kinds]
    if direction and direction.order:
        start[basis.slots.locate(np.array(direction.order))[0]] = range(len(direction.order))
    table = problem.table(basis, scales, start[None] * (direction.sign if direction else 1))
    if not start.any():
        design, ridge = table.design, 3 * curvature.mean()
        sizes, axes = np.linalg.eigh((design * curvature) @ design.T + ridge * np.eye(len(design)))
        whitening = axes / np.sqrt(sizes)
        totals = (others * gradient) @ design.T / np.sqrt(others @ curvature + ridge)[:, None]
        contrast = np.linalg.svd(totals @ whitening, full_matrices=False)[2][0]
        table = replace(table, coefficients=(whitening @ contrast)[None])
    return replace(table, coefficients=table.coefficients * 0.84 / (table.points.std() + 1e-9))
