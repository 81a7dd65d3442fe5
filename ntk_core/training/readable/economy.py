"""Keep the knots, groups and terms that earn the price of the numbers that they print.

Shapes: S slots, N rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ntk_core._typing import Floats
from ntk_core.training.readable.candidate import Candidate
from ntk_core.training.readable.coarsening import Coarsenings
from ntk_core.training.readable.fit import Fit, floored
from ntk_core.training.readable.likelihood import Likelihood
from ntk_core.training.readable.located import Located
from ntk_core.training.readable.problem import Problem
from ntk_core.training.readable.route import Route
from ntk_core.training.readable.soft_tree import Level, SoftTree


def coarsened(
    model: Candidate, problem: Problem, likelihood: Likelihood, price: float, most: float = np.inf
) -> Candidate:
    """A number costs ``price`` nats, or more until the terms print at most ``most`` numbers."""
    of_terms, of_trees = metrics(model, likelihood)
    options = list(map(Coarsenings.of, model.terms, of_terms))
    while sum(own.numbers[own.choice(price)] for own in options) > most:
        price *= 1.1
    terms = tuple(own.at(price) for own in options if own.pays(price))
    pairs = zip(model.trees, of_trees, strict=True)
    trees = tuple(coarse_tree(tree, own, problem, price) for tree, own in pairs)
    return likelihood.shifted_like(Candidate(model.intercept, terms, trees), model)


def metrics(model: Candidate, likelihood: Likelihood) -> tuple[list[Floats], list[list[Floats]]]:
    """Return the loss's (S, S) curvature in each term's points, and in each tree's tables'."""
    return likelihood.total(_metrics, model, likelihood.mean_hessian(model))


def tree_metrics(route: Route, rows: Located, curvature: Floats) -> list[Floats]:
    """Likewise for one tree, where the loss has an (N,) curvature in its output."""
    pairs = zip(route.tree.tables, route.by_points(), strict=True)
    return [rows.metric(table, curvature * slope**2) for table, slope in pairs]


def coarse_tree(
    tree: SoftTree, of_tables: Sequence[Floats], problem: Problem, price: float
) -> SoftTree:
    levels = []
    for level, metric in zip(tree.levels, of_tables, strict=True):
        even = problem.tally(level.table).even_metric(level.table.slots)
        metric = floored(metric, even * metric.sum())
        table = Coarsenings.of(level.table, metric).at(price)
        levels.append(Level.of(table, level.cut, level.log_slope))
    return replace(tree, levels=tuple(levels))


def _metrics(fit: Fit, hessian: Floats) -> tuple[list[Floats], list[list[Floats]]]:
    curvature = floored(fit.curvature.mean(0), float(hessian.diagonal().mean()))
    of_trees = []
    for route in fit.model.routes(fit.rows):
        loading = route.tree.loading
        along = floored(fit.curvature_along(loading), float(loading @ hessian @ loading))
        of_trees.append(tree_metrics(route, fit.rows, along))
    return [fit.rows.metric(term, curvature) for term in fit.model.terms], of_trees
