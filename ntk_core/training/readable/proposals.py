"""Where a tree starts: from a pair of columns, from the leading terms, or one level deeper.

Shapes: L leaves, N rows, C tables searched.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations

import numpy as np

from ntk_core._typing import Floats
from ntk_core.training.readable import constants
from ntk_core.training.readable.glm import single
from ntk_core.training.readable.interactions import Scores, Shapes
from ntk_core.training.readable.residuals import Residuals, Trial
from ntk_core.training.readable.soft_tree import Level, SoftTree
from ntk_core.training.readable.table import Table

# A ramp that spans all its points reaches a little past them, so that none starts on a corner.
_MARGIN = 1.02
_LEAST_PRIOR = 0.01


def pair_tree(residuals: Residuals, shapes: Shapes, pair: Sequence[int], means: Floats) -> SoftTree:
    """Start from the first rank of ``means``: the effects of the pair's shapes' products."""
    left, _, right = np.linalg.svd(means)
    levels = list(map(_level, map(shapes.table, pair, (left[:, 0], right[0]))))
    return _tree(residuals, levels, _product(residuals, residuals.gradient, levels, (0, 1)))


def leading_tree(residuals: Residuals, terms: Sequence[Table]) -> SoftTree | None:
    """Return the tree that is the sum of some terms, if there is evidence against a plain sum."""
    levels, leaves = [], np.zeros(1)
    for term in terms:
        low, high, unit = (float(f(term.points)) for f in (np.min, np.max, np.std))
        middle, width = (low + high) / 2, (high - low) * _MARGIN
        levels.append(Level.of(term.scaled(1 / unit), middle / unit, np.log(unit / width)))
        leaves = np.add.outer(leaves, [middle + width / 2, middle - width / 2]).ravel()

    paths = SoftTree(tuple(levels), np.eye(len(leaves)), leaves, np.ones(1)).paths
    products = single(_contrasts(levels)[:, _orders(len(leaves)) > 1].T) @ paths
    known = np.vstack([np.ones(paths.shape[1]), *(term.design for term in terms)])
    weighted = known * residuals.curvature
    products = (
        products - np.linalg.lstsq(weighted @ known.T, weighted @ products.T, 1e-6)[0].T @ known
    )
    totals, squares = products @ residuals.gradient, np.square(products)
    scores = Scores(totals, squares @ residuals.variance, np.ones(len(totals)))
    evidence = scores.repeated(min(term.repeats for term in terms)).evidence().sum(1)
    if evidence.max() < constants.LEADING_NATS:
        return None
    size = float(np.sqrt(np.mean(scores.means(int(evidence.argmax())) ** 2)))
    return _tree(residuals, levels, leaves, size)


def deeper_tree(
    residuals: Residuals, trial: Trial, shapes: Shapes, charges: Floats
) -> SoftTree | None:
    """Add a level for the column with the most evidence, less its (C,) charge in nats.

    The column may act with any one or two of the levels that the tree has.
    """
    tree, gradient = trial.tree, residuals.after(trial.change)
    read = {table.key for table in tree.tables}
    charges = np.where([table.key in read for table in shapes.tables], np.inf, charges)
    shares = np.array([residuals.centred(level.share) for level in tree.levels])
    most, best = np.log(len(charges)) + residuals.price * len(tree.leaves), None
    for others in (*combinations(range(len(shares)), 1), *combinations(range(len(shares)), 2)):
        factor = residuals.centred(shares[list(others)].prod(0))
        scores = shapes.along(factor / (factor.std() + 1e-12), gradient, residuals.variance)
        nats = scores.evidence() @ shapes.owners.T - charges
        if nats.max() > most:
            prior, column = map(int, np.unravel_index(nats.argmax(), nats.shape))
            table = shapes.table(column, scores.means(prior)[shapes.owners[column] > 0])
            most, best = nats.max(), (others, table)
    if best is None:
        return None
    others, table = best
    levels = [*tree.levels, _level(table)]
    added = _product(residuals, gradient, levels, (*others, len(tree.levels)))
    return _tree(residuals, levels, tree.leaves.repeat(2) + added)


def _level(table: Table) -> Level:
    """Ask about one column. A ramp on labels spans all their points."""
    unit = float(table.points.std()) + 1e-9
    if (table.constraints() @ table.coefficients[0]).sum() < 0:
        unit = -unit
    table = replace(table, coefficients=table.coefficients / unit)
    low, high = float(table.points.min()), float(table.points.max())
    cut, width = (low + high) / 2, (high - low) * _MARGIN + 1e-9
    if table.slots.knots and high - low > constants.FIRST_RAMP:
        width = constants.FIRST_RAMP
        cut = float(np.clip(0, low + width / 2, high - width / 2))
    return Level.of(table, cut, -np.log(width))


def _product(
    residuals: Residuals, gradient: Floats, levels: Sequence[Level], acting: Collection[int]
) -> Floats:
    """Return the (L,) leaves of a Newton step along the product of some levels' centred shares."""
    product = np.prod([residuals.centred(levels[at].share) for at in acting], axis=0)
    size = float(product @ gradient / (product**2 @ residuals.curvature + 1e-9))
    means = (float(level.share.mean()) for level in levels)
    sides = [[1 - mean, -mean] if at in acting else [1, 1] for at, mean in enumerate(means)]
    return size * reduce(np.kron, map(np.array, sides))


def _tree(
    residuals: Residuals, levels: Sequence[Level], leaves: Floats, interaction: float | None = None
) -> SoftTree:
    """Give the leaves a prior of independent contrasts, scaled to the size of the interaction."""
    contrasts, is_joint = _contrasts(levels), _orders(len(leaves)) > 1
    sizes = np.linalg.solve(contrasts, leaves)
    if interaction is None:
        interaction = float(np.sqrt(np.mean(sizes[is_joint] ** 2)))
    # To keep to a direction, a tree must hold some of that column's own effect too.
    alone = 1 if any(level.table.direction for level in levels) else constants.MAIN_PRIOR
    scales = np.full(len(leaves), max(interaction, _LEAST_PRIOR))
    scales[~is_joint] = np.maximum(alone * scales, np.abs(sizes))[~is_joint]
    scales *= constants.LEAF_PRIOR
    tree = SoftTree(tuple(levels), contrasts * scales, sizes / scales, np.ones(1))
    return _with_thin_leaves_held(residuals, tree)


def _with_thin_leaves_held(residuals: Residuals, tree: SoftTree) -> SoftTree:
    """Where few rows come near a leaf, its prior stands in for more in which the columns add up.

    Otherwise the tree could explain a few rows by a small part of a huge leaf.
    """
    count = residuals.likelihood.count
    lacking = (constants.LEAST_LEAF_ROWS - np.square(tree.paths) @ count).clip(0)
    joint = tree.root * (_orders(len(lacking)) > 1)
    precision = (joint.T * lacking) @ joint * residuals.curvature.sum() / count.sum()
    factor = np.linalg.cholesky(np.eye(len(lacking)) + precision)
    root = np.linalg.solve(factor, tree.root.T).T
    return replace(tree, root=root, coefficients=np.linalg.solve(factor, tree.coefficients))


def _contrasts(levels: Sequence[Level]) -> Floats:
    """Return the leaves, (L, L), that give each product of the levels' centred shares.

    A question that few rows answer otherwise gets no wider a prior than an even one.
    """
    contrasts: Floats = np.ones((1, 1))
    for level in levels:
        mean = float(level.share.mean())
        contrasts = np.kron(contrasts, [[1, 2 * (1 - mean)], [1, -2 * mean]])
    return contrasts


def _orders(leaves: int) -> Floats:
    """Return how many levels each of `_contrasts` multiplies, (L,)."""
    return np.array([number.bit_count() for number in range(leaves)])
