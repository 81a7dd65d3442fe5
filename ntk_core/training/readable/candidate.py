"""A model in training: an intercept, one-column terms and soft trees.

Shapes: K latents, N rows.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ntk_core._typing import Floats
from ntk_core.training.readable.coarsening import Coarsenings, printed_numbers
from ntk_core.training.readable.glm import Likelihood, single
from ntk_core.training.readable.soft_tree import SoftTree
from ntk_core.training.readable.table import Table

# Where the model is sure the curvature is near zero, yet a large change there would still cost.
_CURVATURE_FLOOR = 0.25


@dataclass(frozen=True, eq=False)
class Candidate:
    """``intercept`` is (K,), and ``rows`` is N."""

    rows: int
    intercept: Floats
    terms: tuple[Table, ...]
    trees: tuple[SoftTree, ...] = ()

    @cached_property
    def latent(self) -> Floats:
        """(K, N)."""
        total = np.repeat(single(self.intercept)[:, None], self.rows, axis=1)
        if self.terms:
            coefficients = np.hstack([term.coefficients for term in self.terms])
            total += single(coefficients) @ np.vstack([term.design for term in self.terms])
        return total + self._loaded([tree.output for tree in self.trees])

    @cached_property
    def rule_latent(self) -> Floats:
        """(K, N), when each node is followed as yes or no."""
        return self.latent + self._loaded([tree.rule_output - tree.output for tree in self.trees])

    @property
    def nodes(self) -> int:
        return sum(len(tree.cuts) for tree in self.trees)

    @property
    def has_directions(self) -> bool:
        tables = (*self.terms, *(table for tree in self.trees for table in tree.tables))
        return any(table.direction for table in tables)

    @property
    def numbers(self) -> int:
        """About how many numbers the model prints."""
        width = len(self.intercept)
        of_terms = sum(printed_numbers(term.slots, width) for term in self.terms)
        return width + of_terms + sum(tree.numbers for tree in self.trees)

    @property
    def prior_nats(self) -> float:
        whitened = [term.coefficients for term in self.terms]
        whitened += [(tree.parameters - tree.prior_mean) / tree.prior_scale for tree in self.trees]
        return sum(float(np.square(part).sum()) for part in whitened) / 2

    @property
    def tree_share(self) -> float:
        """The trees' share of the importance, which is the mean absolute effect."""
        trees = _importance(tree.loading[:, None] * tree.output for tree in self.trees)
        return trees / (trees + _importance(term.points for term in self.terms) + 1e-30)

    def with_parts(self, terms: Iterable[Table], trees: Iterable[SoftTree]) -> Candidate:
        """Take other terms and trees, and keep the latents' mean."""
        other = Candidate(self.rows, self.intercept, tuple(terms), tuple(trees))
        return replace(other, intercept=self.intercept + (self.latent - other.latent).mean(1))

    def coarsened(self, likelihood: Likelihood, price: float, most: float = np.inf) -> Candidate:
        """Keep the knots, groups and terms that earn ``price`` nats for each printed number.

        The price rises until the terms print at most ``most`` numbers.
        """
        mean = likelihood.mean(self.latent)
        curvature = floored(likelihood.curvature(mean).mean(0))
        options = [Coarsenings.of(term, curvature) for term in self.terms]
        while sum(own.numbers[own.choice(price)] for own in options) > most:
            price *= 1.1
        trees = []
        for tree in self.trees:
            along = floored(likelihood.curvature_along(mean, tree.loading))
            pairs = zip(tree.tables, tree.jacobian()[1], strict=True)
            own = (Coarsenings.of(table, floored(along * slope**2)) for table, slope in pairs)
            trees.append(tree.with_tables([option.at(price) for option in own], 1.0))
        return self.with_parts((own.at(price) for own in options if own.pays(price)), trees)

    def _loaded(self, outputs: list[Floats]) -> Floats | float:
        if not outputs:
            return 0.0
        return single(np.stack([tree.loading for tree in self.trees], axis=1)) @ np.stack(outputs)


def rule_agreement(likelihood: Likelihood, latent: Floats, by_rules: Floats) -> float:
    """Return the share of classes that the rules keep; for a number, their R²."""
    if likelihood.link == "identity":
        return 1 - float(np.mean(np.square(latent - by_rules)) / max(latent.var(), 1e-12))
    if likelihood.link == "softmax":
        return float(np.mean(latent.argmax(0) == by_rules.argmax(0)))
    # Users move the cut-off towards the base rate, where the rules must hold as well.
    cutoffs = np.array([[0], likelihood.baseline()])
    return float(np.mean((latent > cutoffs) == (by_rules > cutoffs)))


def floored(curvature: Floats) -> Floats:
    return (curvature + _CURVATURE_FLOOR * curvature.mean()) / (1 + _CURVATURE_FLOOR) + 1e-12


def _importance(effects: Iterable[Floats]) -> float:
    return sum(float(np.abs(own - own.mean(1, keepdims=True)).mean()) for own in effects)
