"""Where a tree starts: from a pair of columns, from the leading terms, or one level deeper.

Shapes: L leaves, P pooled rows, C tables searched, B shapes of those, F factors.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations

import numpy as np

from ntk_core._typing import Floats
from ntk_core.training.readable import constants
from ntk_core.training.readable.candidate import Candidate
from ntk_core.training.readable.fit import Fit, score_variance
from ntk_core.training.readable.interactions import Scores, Shapes, ShapeTable, read_shapes
from ntk_core.training.readable.located import single
from ntk_core.training.readable.pool import Along, Pool, pooled_rows
from ntk_core.training.readable.residuals import Change, Residuals, Trial
from ntk_core.training.readable.route import Route, share_of
from ntk_core.training.readable.soft_tree import Level, SoftTree
from ntk_core.training.readable.table import Table
from ntk_core.training.readable.tally import Tally

# A ramp that spans all its points reaches a little past them, so that none starts on a corner.
_MARGIN = 1.02
_LEAST_PRIOR = 0.01


Proposal = tuple[Pool, SoftTree]


def pair_tree(residuals: Residuals, shapes: Shapes, pair: Sequence[int], means: Floats) -> Proposal:
    """Start from the first rank of ``means``: the effects of the pair's shapes' products."""
    left, _, right = np.linalg.svd(means)
    tables = list(map(shapes.table, pair, (left[:, 0], right[0])))
    levels = [_level(table, residuals.problem.tally(table)) for table in tables]
    pool = residuals.pool(tables)
    return pool, _tree(pool, levels, _product(pool, pool.gradient, levels, (0, 1)))


def leading_tree(residuals: Residuals, terms: Sequence[Table]) -> Proposal | None:
    """Return the tree that is the sum of some terms, if there is evidence against a plain sum."""
    levels, leaves = [], np.zeros(1)
    for term in terms:
        tally = residuals.problem.tally(term)
        (points,) = term.points(tally)
        low, high, unit = points.min(), points.max(), tally.deviation(points)
        middle, width = (low + high) / 2, (high - low) * _MARGIN
        levels.append(Level.of(term.scaled(1 / unit), middle / unit, np.log(unit / width)))
        leaves = np.add.outer(leaves, [middle + width / 2, middle - width / 2]).ravel()

    pool = residuals.pool(terms)
    plain = SoftTree(tuple(levels), np.eye(len(leaves)), leaves, np.ones(1))
    joint = _contrasts(pool, levels)[:, _orders(len(leaves)) > 1]
    products = single(joint.T) @ Route(plain, pool.rows).paths
    known = Candidate(np.zeros(1), tuple(terms)).design(pool.rows)
    weights = single(pool.curvature)
    explained = np.linalg.lstsq(known.gram(weights), known.totals(products * weights).T, 1e-6)[0]
    products = products - known.times(explained.T)
    totals, squares = products @ pool.gradient, np.square(products)
    scores = Scores(totals, squares @ pool.variance(), np.ones(len(totals)))
    evidence = scores.repeated(min(term.repeats for term in terms)).evidence().sum(1)
    if evidence.max() < constants.LEADING_NATS:
        return None
    size = float(np.sqrt(np.mean(scores.means(int(evidence.argmax())) ** 2)))
    return pool, _tree(pool, levels, leaves, size)


def deeper_tree(
    residuals: Residuals, trial: Trial, shapes: Shapes, charges: Floats
) -> Proposal | None:
    """Add a level for the column with the most evidence, less its (C,) charge in nats.

    The column may act with any one or two of the levels that the tree has.
    """
    tree, likelihood = trial.tree, residuals.likelihood
    read = {table.key for table in tree.tables}
    sizes = np.array([pooled_rows([*tree.tables, table]) for table in shapes.tables], float)
    is_open = np.minimum(sizes, likelihood.rows) <= constants.MOST_POOLED_ROWS
    is_open &= [table.key not in read for table in shapes.tables]
    charges = np.where(is_open, charges, np.inf)
    depth = range(len(tree.levels))
    factors = [_Factor.of(trial, own) for size in (1, 2) for own in combinations(depth, size)]
    arguments = residuals.along, trial.change, factors, shapes.lookups
    totals, variances = likelihood.total(_along_factors, residuals.model, *arguments)

    most, best = np.log(len(charges)) + residuals.price * len(tree.leaves), None
    for factor, scores in zip(factors, map(shapes.along, totals, variances), strict=True):
        nats = scores.evidence() @ shapes.owners.T - charges
        if nats.max() > most:
            prior, column = map(int, np.unravel_index(nats.argmax(), nats.shape))
            table = shapes.table(column, scores.means(prior)[shapes.owners[column] > 0])
            most, best = nats.max(), (factor.levels, table)
    if best is None:
        return None
    others, table = best
    levels = [*tree.levels, _level(table, residuals.problem.tally(table))]
    pool = residuals.pool([level.table for level in levels])
    gradient = pool.gradient - pool.curvature * trial.change.at(pool.rows)
    added = _product(pool, gradient, levels, (*others, len(tree.levels)))
    return pool, _tree(pool, levels, tree.leaves.repeat(2) + added)


@dataclass(frozen=True)
class _Factor:
    """The product of some levels' shares, each less its centre, standardised."""

    levels: tuple[int, ...]
    centres: list[float]
    centre: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, trial: Trial, levels: tuple[int, ...]) -> _Factor:
        pool = trial.pool
        (route,) = trial.change.after.routes(pool.rows)
        plain = cls(levels, [pool.centre(route.shares[at]) for at in levels])
        values = plain.at(route)
        unit = math.sqrt(pool.mean(np.square(values - pool.mean(values)))) + 1e-12
        return replace(plain, centre=pool.centre(values), unit=unit)

    def at(self, route: Route) -> Floats:
        pairs = zip(self.levels, self.centres, strict=True)
        product = np.prod([route.shares[at] - centre for at, centre in pairs], axis=0)
        return (product - self.centre) / self.unit


def _along_factors(
    fit: Fit, along: Along, change: Change, factors: list[_Factor], tables: list[ShapeTable]
) -> Floats:
    """Return the (2, F, B) sums of the gradient that a change leaves, and their variances."""
    gradient, curvature = along.gradient(fit), along.curvature(fit)
    variance = score_variance(curvature, gradient**2, fit.loss.repeats)
    left = gradient - curvature * change.at(fit.rows)
    (route,) = change.after.routes(fit.rows)
    values = np.stack([factor.at(route) for factor in factors])
    shapes = read_shapes(tables, fit.rows, slice(None))
    totals = (values * left) @ shapes.T
    return np.array([totals, (values**2 * variance) @ np.square(shapes, out=shapes).T], np.float64)


def _level(table: Table, tally: Tally) -> Level:
    """Ask about one column. A ramp on labels spans all their points."""
    unit = tally.deviation(table.points(tally)[0]) + 1e-9
    if (table.constraints() @ table.coefficients[0]).sum() < 0:
        unit = -unit
    table = replace(table, coefficients=table.coefficients / unit)
    points = table.points(tally)
    low, high = float(points.min()), float(points.max())
    cut, width = (low + high) / 2, (high - low) * _MARGIN + 1e-9
    if table.slots.knots and high - low > constants.FIRST_RAMP:
        width = constants.FIRST_RAMP
        cut = float(np.clip(0, low + width / 2, high - width / 2))
    return Level.of(table, cut, -np.log(width))


def _product(
    pool: Pool, gradient: Floats, levels: Sequence[Level], acting: Collection[int]
) -> Floats:
    """Return the (L,) leaves of a Newton step along the product of some levels' centred shares."""
    shares = [share_of(level, pool.rows) for level in levels]
    product = np.prod([shares[at] - pool.centre(shares[at]) for at in acting], axis=0)
    size = float(product @ gradient / (product**2 @ pool.curvature + 1e-9))
    means = map(pool.mean, shares)
    sides = [[1 - mean, -mean] if at in acting else [1, 1] for at, mean in enumerate(means)]
    return size * reduce(np.kron, map(np.array, sides))


def _tree(
    pool: Pool, levels: Sequence[Level], leaves: Floats, interaction: float | None = None
) -> SoftTree:
    """Give the leaves a prior of independent contrasts, scaled to the size of the interaction."""
    contrasts, is_joint = _contrasts(pool, levels), _orders(len(leaves)) > 1
    sizes = np.linalg.solve(contrasts, leaves)
    if interaction is None:
        interaction = float(np.sqrt(np.mean(sizes[is_joint] ** 2)))
    # To keep to a direction, a tree must hold some of that column's own effect too.
    alone = 1 if any(level.table.direction for level in levels) else constants.MAIN_PRIOR
    scales = np.full(len(leaves), max(interaction, _LEAST_PRIOR))
    scales[~is_joint] = np.maximum(alone * scales, np.abs(sizes))[~is_joint]
    scales *= constants.LEAF_PRIOR
    tree = SoftTree(tuple(levels), contrasts * scales, sizes / scales, np.ones(1))
    return _with_thin_leaves_held(pool, tree)


def _with_thin_leaves_held(pool: Pool, tree: SoftTree) -> SoftTree:
    """Where few rows come near a leaf, its prior stands in for more in which the columns add up.

    Otherwise the tree could explain a few rows by a small part of a huge leaf.
    """
    paths = Route(tree, pool.rows).paths
    lacking = (constants.LEAST_LEAF_ROWS - np.square(paths) @ pool.count).clip(0)
    joint = tree.root * (_orders(len(lacking)) > 1)
    precision = (joint.T * lacking) @ joint * pool.curvature.sum() / pool.count.sum()
    factor = np.linalg.cholesky(np.eye(len(lacking)) + precision)
    root = np.linalg.solve(factor, tree.root.T).T
    return replace(tree, root=root, coefficients=np.linalg.solve(factor, tree.coefficients))


def _contrasts(pool: Pool, levels: Sequence[Level]) -> Floats:
    """Return the leaves, (L, L), that give each product of the levels' centred shares.

    A question that few rows answer otherwise gets no wider a prior than an even one.
    """
    contrasts: Floats = np.ones((1, 1))
    for level in levels:
        mean = pool.mean(share_of(level, pool.rows))
        contrasts = np.kron(contrasts, [[1, 2 * (1 - mean)], [1, -2 * mean]])
    return contrasts


def _orders(leaves: int) -> Floats:
    """Return how many levels each of `_contrasts` multiplies, (L,)."""
    return np.array([number.bit_count() for number in range(leaves)])
