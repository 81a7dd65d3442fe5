"""What a model leaves unexplained along one direction of its latents, and a tree's fit to that.

Near the model the log-likelihood is quadratic, so each trial is a small weighted regression.

Shapes: K latents, N rows.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ntk_core._typing import Floats, Positions
from ntk_core.features.points import TableKey
from ntk_core.gp.links import Identity
from ntk_core.training.readable.candidate import Candidate, coarse_tree, floored
from ntk_core.training.readable.clusters import design_effect
from ntk_core.training.readable.glm import Likelihood, freedom_of, single
from ntk_core.training.readable.refinement import refine
from ntk_core.training.readable.soft_tree import SoftTree
from ntk_core.training.readable.table import Table

_STEPS = 4
_TOLERANCE = 0.5
_INTERCEPT_PRIOR = 30.0


@dataclass(frozen=True, eq=False)
class Trial:
    """A tree, fitted beside the terms of its columns.

    Attributes:
        absorbed: The terms whose place it takes.
        change: (N,). What it does to the latents, along the loading.
        freedom: The effective parameters that it adds.
        worth: The nats that it gains, less its freedom and the price of its printed numbers.
    """

    local: Candidate
    absorbed: Collection[TableKey]
    change: Floats
    freedom: float
    worth: float

    @property
    def tree(self) -> SoftTree:
        return self.local.trees[0]


@dataclass(frozen=True, eq=False)
class Residuals:
    """``loading`` (K,) has length one, and ``price`` is that of a printed number."""

    model: Candidate
    likelihood: Likelihood
    loading: Floats
    price: float
    clusters: Positions | None

    @cached_property
    def gradient(self) -> Floats:
        """(N,)."""
        return single(self.loading) @ self.likelihood.residual(self._mean)

    @cached_property
    def curvature(self) -> Floats:
        """(N,)."""
        return floored(self.likelihood.curvature_along(self._mean, self.loading))

    @cached_property
    def variance(self) -> Floats:
        """(N,). The gradient's."""
        return self.likelihood.score_variance(self.curvature, self.gradient)

    def centred(self, values: Floats) -> Floats:
        return values - values @ self.curvature / self.curvature.sum()

    def after(self, change: Floats) -> Floats:
        """Return the gradient that an (N,) change leaves."""
        return self.gradient - self.curvature * change

    def fit(
        self, tree: SoftTree, absorbed: Collection[TableKey] = (), start: Trial | None = None
    ) -> Trial:
        """Fit a tree. The terms start from where an earlier trial left them."""
        keys = {table.key for table in tree.tables}
        own = tuple(term for key, term in self._terms.items() if key in keys)
        before = Candidate(self.model.rows, np.zeros(1), own)
        target = before.latent + self.gradient / self.curvature
        working = Likelihood(Identity(), target, self.curvature)
        earlier = start.local if start else before
        moved = {term.key: term for term in earlier.terms}
        terms = tuple(moved.get(term.key, term) for term in own if term.key not in absorbed)
        local = replace(earlier, terms=terms, trees=(tree,))
        local = refine(local, working, _STEPS, _TOLERANCE)

        (tree,), change = local.trees, (local.latent - before.latent)[0]
        gain = before.cost(working) - local.cost(working)
        freedom = self._freedom(terms, tree.jacobian()) - self._freedom(own)
        numbers = coarse_tree(tree, self.curvature, self.price).numbers
        numbers -= sum(self._terms[key].numbers for key in absorbed)
        worth = gain - freedom * self._excess_noise(change) - self.price * numbers
        return Trial(local, absorbed, change, freedom, worth)

    def model_with(self, trial: Trial) -> Candidate:
        moved, terms = {term.key: term for term in trial.local.terms}, []
        for term in self.model.terms:
            if term.key in moved:
                step = moved[term.key].coefficients - self._terms[term.key].coefficients
                terms.append(
                    replace(term, coefficients=term.coefficients + self.loading[:, None] * step)
                )
            elif term.key not in trial.absorbed:
                terms.append(term)
        intercept = self.model.intercept + self.loading * trial.local.intercept
        trees = (*self.model.trees, replace(trial.tree, loading=self.loading))
        return Candidate(self.model.rows, intercept, tuple(terms), trees)

    @cached_property
    def _mean(self) -> Floats:
        return self.likelihood.link.mean(self.model.latent)

    @cached_property
    def _terms(self) -> dict[TableKey, Table]:
        """The model's terms, along the loading."""
        return {
            term.key: replace(term, coefficients=self.loading[None] @ term.coefficients)
            for term in self.model.terms
        }

    def _freedom(self, terms: Iterable[Table], *jacobian: Floats) -> float:
        intercept = np.full(self.model.rows, _INTERCEPT_PRIOR, np.float32)
        design = np.vstack([intercept, *(term.design for term in terms), *jacobian])
        return freedom_of(design, self.curvature)

    def _excess_noise(self, change: Floats) -> float:
        """Return how much more chance can gain along a change than the likelihood supposes.

        That is so where its rows are the noisiest, or where they come in clusters.
        """
        left, squares = self.after(change), np.square(change)
        variance = self.likelihood.score_variance(self.curvature, left)
        excess = float(squares @ variance / (squares @ self.curvature + 1e-30))
        if self.clusters is not None:
            effect = design_effect(change[None], left[None], self.clusters)
            excess *= effect / self.likelihood.repeats
        return max(excess, 1.0)
