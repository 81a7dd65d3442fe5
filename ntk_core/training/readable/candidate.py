"""A model in training: an intercept, one-column terms and soft trees.

Shapes: K latents, N rows.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ntk_core._typing import Floats
from ntk_core.training.readable import constants
from ntk_core.training.readable.coarsening import Coarsenings
from ntk_core.training.readable.glm import Likelihood, single
from ntk_core.training.readable.soft_tree import Level, SoftTree
from ntk_core.training.readable.table import Table


@dataclass(frozen=True, eq=False)
class Candidate:
    """``intercept`` is (K,), and ``rows`` is N. ``offset`` (K, N) is what held parts add."""

    rows: int
    intercept: Floats
    terms: tuple[Table, ...]
    trees: tuple[SoftTree, ...] = ()
    offset: Floats | float = 0.0

    @cached_property
    def latent(self) -> Floats:
        """(K, N)."""
        total = np.repeat(single(self.intercept)[:, None], self.rows, axis=1)
        if self.terms:
            coefficients = np.hstack([term.coefficients for term in self.terms])
            total += single(coefficients) @ np.vstack([term.design for term in self.terms])
        return total + self.offset + self._loaded([tree.output for tree in self.trees])

    @property
    def nodes(self) -> int:
        return sum(tree.nodes for tree in self.trees)

    @property
    def tables(self) -> list[Table]:
        return [*self.terms, *(table for tree in self.trees for table in tree.tables)]

    def cost(self, likelihood: Likelihood) -> float:
        """Return the negative log-posterior, up to a constant."""
        whitened = [term.coefficients for term in self.terms]
        whitened += [tree.parameters - tree.prior_mean for tree in self.trees]
        prior = sum(float(np.square(part).sum()) for part in whitened) / 2
        return likelihood.nats(self.latent) + prior

    def with_parts(self, terms: Iterable[Table], trees: Iterable[SoftTree]) -> Candidate:
        """Take other terms and trees, and keep the latents' mean."""
        other = Candidate(self.rows, self.intercept, tuple(terms), tuple(trees))
        return replace(other, intercept=self.intercept + (self.latent - other.latent).mean(1))

    def coarsened(self, likelihood: Likelihood, price: float, most: float = np.inf) -> Candidate:
        """Keep the knots, groups and terms that earn ``price`` nats for each printed number.

        The price rises until the terms print at most ``most`` numbers.
        """
        mean = likelihood.link.mean(self.latent)
        curvature = floored(likelihood.curvature(mean).mean(0))
        options = [Coarsenings.of(term, curvature) for term in self.terms]
        while sum(own.numbers[own.choice(price)] for own in options) > most:
            price *= 1.1
        trees = []
        for tree in self.trees:
            along = floored(likelihood.curvature_along(mean, tree.loading))
            trees.append(coarse_tree(tree, along, price))
        return self.with_parts((own.at(price) for own in options if own.pays(price)), trees)

    def _loaded(self, outputs: list[Floats]) -> Floats | float:
        if not outputs:
            return 0.0
        return single(np.stack([tree.loading for tree in self.trees], axis=1)) @ np.stack(outputs)


def coarse_tree(tree: SoftTree, curvature: Floats, price: float) -> SoftTree:
    """Coarsen a tree's tables. ``curvature`` (N,) is that of the loss in its output."""
    levels = []
    for level, slope in zip(tree.levels, tree.by_points(), strict=True):
        table = Coarsenings.of(level.table, floored(curvature * slope**2)).at(price)
        levels.append(Level.of(table, level.cut, level.log_slope))
    return replace(tree, levels=tuple(levels))


def floored(curvature: Floats) -> Floats:
    return (curvature + constants.CURVATURE_FLOOR * curvature.mean()) / (
        1 + constants.CURVATURE_FLOOR
    ) + 1e-12
