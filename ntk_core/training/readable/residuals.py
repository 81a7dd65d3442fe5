"""What a model leaves unexplained along one direction of its latents, and a tree's fit to that.

Shapes: K latents, N rows, P pooled rows.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ntk_core._typing import Floats
from ntk_core.features.points import TableKey
from ntk_core.training.readable.candidate import Candidate
from ntk_core.training.readable.clusters import ClusterSums
from ntk_core.training.readable.design import Block, Design
from ntk_core.training.readable.economy import coarse_tree, tree_metrics
from ntk_core.training.readable.fit import Fit
from ntk_core.training.readable.likelihood import Likelihood
from ntk_core.training.readable.located import Located, single
from ntk_core.training.readable.newton import freedom_of
from ntk_core.training.readable.pool import Along, Pool
from ntk_core.training.readable.problem import Problem
from ntk_core.training.readable.refinement import refine
from ntk_core.training.readable.soft_tree import SoftTree
from ntk_core.training.readable.table import Table

_STEPS = 4
_TOLERANCE = 0.5
_INTERCEPT_PRIOR = 30.0


@dataclass(frozen=True, eq=False)
class Change:
    """A tree beside the terms of its columns, and those terms ``before``, along the loading."""

    before: Candidate
    after: Candidate

    def at(self, rows: Located) -> Floats:
        """Return what it does to the latents, (N,)."""
        return (self.after.latent(rows) - self.before.latent(rows))[0]


@dataclass(frozen=True, eq=False)
class Trial:
    """A tree, fitted to a pool.

    Attributes:
        absorbed: The terms whose place it takes.
        freedom: The effective parameters that it adds.
        worth: The nats that it gains, less its freedom and the price of its printed numbers.
    """

    pool: Pool
    change: Change
    absorbed: Collection[TableKey]
    freedom: float
    worth: float

    @property
    def tree(self) -> SoftTree:
        return self.change.after.trees[0]


@dataclass(frozen=True, eq=False)
class Residuals:
    """``loading`` (K,) has length one, and ``price`` is that of a printed number."""

    model: Candidate
    problem: Problem
    likelihood: Likelihood
    loading: Floats
    price: float

    @cached_property
    def along(self) -> Along:
        hessian = self.likelihood.mean_hessian(self.model)
        return Along(self.loading, float(self.loading @ hessian @ self.loading))

    def pool(self, gates: Sequence[Table]) -> Pool:
        """Pass over the rows, for a tree with these tables."""
        return Pool.of(self.likelihood, self.model, self.along, gates, self._beside(gates))

    def fit(
        self,
        pool: Pool,
        tree: SoftTree,
        absorbed: Collection[TableKey] = (),
        start: Trial | None = None,
    ) -> Trial:
        """Fit a tree. The terms start from where an earlier trial left them."""
        before = Candidate(np.zeros(1), self._beside(tree.tables))
        working, earlier = pool.regression(before), start.change.after if start else before
        moved = {term.key: term for term in earlier.terms}
        terms = tuple(moved.get(t.key, t) for t in before.terms if t.key not in absorbed)
        after = refine(replace(earlier, terms=terms, trees=(tree,)), working, _STEPS, _TOLERANCE)

        (route,), change = after.routes(pool.rows), Change(before, after)
        gain = working.cost(before) - working.cost(after)
        freedom = _freedom(pool, terms, route.jacobian()) - _freedom(pool, before.terms, [])
        metrics = tree_metrics(route, pool.rows, pool.curvature)
        numbers = coarse_tree(route.tree, metrics, self.problem, self.price).numbers
        numbers -= sum(self._terms[key].numbers for key in absorbed)
        worth = gain - freedom * self._excess_noise(pool, change) - self.price * numbers
        return Trial(pool, change, absorbed, freedom, worth)

    def model_with(self, trial: Trial) -> Candidate:
        local = trial.change.after
        moved, terms = {term.key: term for term in local.terms}, []
        for term in self.model.terms:
            if term.key in moved:
                step = moved[term.key].coefficients - self._terms[term.key].coefficients
                terms.append(
                    replace(term, coefficients=term.coefficients + self.loading[:, None] * step)
                )
            elif term.key not in trial.absorbed:
                terms.append(term)
        intercept = self.model.intercept + self.loading * local.intercept
        trees = (*self.model.trees, replace(trial.tree, loading=self.loading))
        return Candidate(intercept, tuple(terms), trees)

    @cached_property
    def _terms(self) -> dict[TableKey, Table]:
        """The model's terms, along the loading."""
        return {
            term.key: replace(term, coefficients=self.loading[None] @ term.coefficients)
            for term in self.model.terms
        }

    def _beside(self, gates: Sequence[Table]) -> tuple[Table, ...]:
        keys = {table.key for table in gates}
        return tuple(term for key, term in self._terms.items() if key in keys)

    def _excess_noise(self, pool: Pool, change: Change) -> float:
        """Return how much more chance can gain along a change than the likelihood supposes.

        That is so where its rows are the noisiest, or where they come in clusters.
        """
        moves, likelihood = change.at(pool.rows), self.likelihood
        excess = float(moves**2 @ pool.variance(moves) / (moves**2 @ pool.curvature + 1e-30))
        if self.problem.census.has_clusters:
            sums = likelihood.total(_by_cluster, self.model, self.along, change)
            excess *= sums.design_effect / likelihood.loss.repeats
        return max(excess, 1.0)


def _freedom(pool: Pool, terms: Sequence[Table], jacobian: Sequence[Block]) -> float:
    intercept = np.full((1, len(pool.rows)), _INTERCEPT_PRIOR, np.float32)
    blocks = [intercept, *(term.block(pool.rows) for term in terms), *jacobian]
    return freedom_of(Design(blocks, len(pool.rows)).gram(single(pool.curvature)))


def _by_cluster(fit: Fit, along: Along, change: Change) -> ClusterSums:
    moves = change.at(fit.rows)
    left = along.gradient(fit) - along.curvature(fit) * moves
    return ClusterSums.of((moves * left)[None], fit.rows.batch)
