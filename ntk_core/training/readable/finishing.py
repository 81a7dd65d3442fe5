"""Turn the outcome of a search into the parts that are printed, with their posterior.

Shapes: K latents, N rows, L leaves.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ntk_core._typing import Floats
from ntk_core.features.encoder import Encoder
from ntk_core.gp import leading
from ntk_core.gp.card_posterior import CardPosterior
from ntk_core.gp.curves import Line
from ntk_core.gp.factors import with_short_factors
from ntk_core.gp.families import Family
from ntk_core.gp.inputs import Inputs
from ntk_core.gp.links import Identity
from ntk_core.gp.model import ForestGP
from ntk_core.gp.points_scale import PointsScale
from ntk_core.gp.table_tree import Ramp, TableTree
from ntk_core.gp.term import Term
from ntk_core.kernel.shape import TreeShape
from ntk_core.training.readable.candidate import Candidate
from ntk_core.training.readable.class_weights import shift_for
from ntk_core.training.readable.glm import Likelihood
from ntk_core.training.readable.problem import Problem
from ntk_core.training.readable.ramps import as_ramp
from ntk_core.training.readable.soft_tree import SoftTree
from ntk_core.training.readable.table import Table

# A step of the points is at most this share of the noise, or of one log-odds.
_STEP = 0.05
# The base score has enough decimals to keep the predictions' total within this share.
_TOTAL_SLACK = 1e-3
_LEAST_DIGITS = 3
_INTERCEPT_PRIOR = 10.0
_POSTERIOR_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Finishing:
    """``likelihood`` has the fitted noise."""

    problem: Problem
    likelihood: Likelihood
    encoder: Encoder

    @property
    def unit(self) -> float:
        return self.problem.unit

    @property
    def multiplies(self) -> bool:
        return isinstance(self.likelihood.link, Family)

    @property
    def scale(self) -> PointsScale | None:
        return link if isinstance(link := self.likelihood.link, PointsScale) else None

    @property
    def digits(self) -> int:
        """The significant digits of a factor."""
        return max(self.decimals + 1, _LEAST_DIGITS)

    @property
    def decimals(self) -> int:
        if self.scale is not None:
            return 0
        return -math.floor(math.log10(_STEP * self.unit * math.sqrt(self.likelihood.noise)))

    def parts(self, model: Candidate, leading_terms: Sequence[Table]) -> ForestGP:
        terms = dict(self._terms(model.terms))
        ranked = (
            model.trees if not leading_terms else sorted(model.trees, key=lambda t: -t.importance)
        )
        trees = dict(self._trees(ranked, leading.NUMBER + bool(leading_terms)))
        gp = self.fitted(
            tuple(terms), tuple(trees), [*terms.values(), *trees.values()], model.latent
        )
        if not leading_terms:
            return gp
        sizes = sum(np.abs(term.points).mean(1) for term in leading_terms)
        keys = tuple(term.key for term in leading_terms)
        return replace(gp, leading=leading.Leading(keys, int(np.argmax(sizes))))

    def fitted(
        self,
        terms: tuple[Term, ...],
        trees: tuple[TableTree, ...],
        priors: Sequence[Floats],
        latent: Floats,
    ) -> ForestGP:
        """Give rounded parts an intercept and a posterior. ``latent`` is the unrounded fit."""
        problem, likelihood = self.problem, self.likelihood
        inputs = Inputs(problem.cells, self.encoder)
        curvature = likelihood.curvature(likelihood.link.mean(latent)).astype(np.float64)
        step = 1 + len(inputs) // _POSTERIOR_ROWS
        sampled = curvature[:, ::step] * step / self.unit**2
        of_base = np.full((1, 1), _INTERCEPT_PRIOR * self.unit)
        posterior = CardPosterior.of(terms, trees, [of_base, *priors], inputs[::step], sampled)
        posterior = posterior.repeated(problem.base_repeats, problem.repeats)
        gp = ForestGP(
            trees, np.zeros(len(latent)), posterior, terms, None, self.multiplies, self.scale
        )
        if self.multiplies:
            return replace(gp, intercept=self._base_factor(gp.mean(inputs)[:, 0]))
        if problem.class_weights is not None:
            latent = latent + shift_for(likelihood, latent, problem.class_weights)
        # What rounding has lost, on average, goes into the intercept.
        lost = latent.astype(np.float64) * self.unit + problem.centre - gp.mean(inputs).T
        intercept = np.average(lost, 1, np.broadcast_to(curvature + 1e-30, lost.shape))
        return replace(
            gp, intercept=intercept.round(self._base_decimals(bool(terms or trees))) + 0.0
        )

    def _base_factor(self, latent: Floats) -> Floats:
        """Return the intercept with which the other parts' (N,) latents meet the rows' total."""
        usual = np.average(np.exp(latent), weights=self.likelihood.weight)
        return with_short_factors([self.problem.centre - math.log(usual)], self.digits + 1)

    def _base_decimals(self, has_parts: bool) -> int:
        decimals = self.decimals if has_parts or self.scale else self.decimals + 4
        if not isinstance(self.likelihood.link, Identity) or not self.problem.centre:
            return decimals
        for_total = -math.floor(math.log10(2 * _TOTAL_SLACK * abs(self.problem.centre)))
        return int(np.clip(for_total, decimals, self.decimals + 4))

    def rounded(self, table: Table) -> Floats:
        return table.in_direction(self._short(table.values * self.unit))

    def _short(self, amounts: Floats) -> Floats:
        return (
            with_short_factors(amounts, self.digits)
            if self.multiplies
            else amounts.round(self.decimals)
        )

    def _terms(self, tables: Sequence[Table]) -> Iterator[tuple[Term, Floats]]:
        """Yield each term with a root of its prior."""
        for table in tables:
            if (points := self.rounded(table)).any() or table.is_stated:
                yield Term(table.at, table.slots, points), table.root * self.unit

    def _trees(self, trees: Sequence[SoftTree], number: int) -> Iterator[tuple[TableTree, Floats]]:
        """Likewise for each tree, but for any that no longer asks anything."""
        for tree in map(_simplest_first, trees):
            gates: list[Ramp] = []
            ends: Floats = np.ones((1, 1))
            directed = []
            for level in tree.levels:
                if found := as_ramp(level, self.encoder.columns[level.table.at]):
                    ramp, no, yes = found
                    gates += [ramp] * len(ends)
                    directed.append(level.table.direction is not None)
                shares = np.array([yes, no] if found else [level.share.mean()])
                ends = np.kron(ends, np.column_stack([shares, 1 - shares]))
            largest = tree.loading[np.abs(tree.loading).argmax()]
            root = ends @ tree.root * largest * self.unit
            leaves = _in_order(self._short(root @ tree.coefficients), directed)
            if np.ptp(leaves):
                shape = TreeShape.complete(number, len(directed))
                line = Line((tree.loading / largest).round(2) + 0.0)
                yield TableTree(shape, leaves, line, tuple(gates), False, self.multiplies), root
                number += 1


def _simplest_first(tree: SoftTree) -> SoftTree:
    """Put first the question that parts the most rows with the fewest entries."""
    worths = [level.share.std() / len(level.table.slots) for level in tree.levels]
    return tree.reordered(np.argsort(worths)[::-1].tolist())


def _in_order(leaves: Floats, directed: Sequence[bool]) -> Floats:
    """Take the solver's rounding out of the leaves' constraints, so that they hold exactly."""
    cube = leaves.reshape((2,) * len(directed))
    for axis in np.flatnonzero(directed):
        cube = np.minimum.accumulate(cube, axis)
    return cube.ravel() + 0.0
