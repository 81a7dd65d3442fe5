"""Turn the outcome of a search into the parts that are printed, with their posterior.

Shapes: K latents, S printed numbers.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ntk_core._typing import Floats
from ntk_core.features.encoder import Encoder
from ntk_core.features.points import PointsTable
from ntk_core.gp import leading
from ntk_core.gp.card_posterior import CardPosterior, tree_design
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
from ntk_core.training.readable.design import Block, Design, Lookup
from ntk_core.training.readable.fit import Fit
from ntk_core.training.readable.likelihood import Likelihood
from ntk_core.training.readable.problem import Problem
from ntk_core.training.readable.ramps import as_ramp
from ntk_core.training.readable.soft_tree import SoftTree
from ntk_core.training.readable.table import Table
from ntk_core.training.readable.weighting import shift_for

# A step of the points is at most this share of the noise, or of one log-odds.
_STEP = 0.05
# The base score has enough decimals to keep the predictions' total within this share.
_TOTAL_SLACK = 1e-3
_LEAST_DIGITS = 3
_INTERCEPT_PRIOR = 10.0


@dataclass(frozen=True, eq=False)
class Finished:
    """A card, with the (K,) total ``curvature`` of the rows, and their mean ``doubt`` under it."""

    gp: ForestGP
    curvature: Floats
    doubt: Floats


@dataclass(frozen=True, eq=False)
class Finishing:
    """``likelihood`` has the fitted noise."""

    problem: Problem
    likelihood: Likelihood

    @property
    def encoder(self) -> Encoder:
        return self.problem.census.task.encoder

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

    def parts(self, model: Candidate, leading_terms: Sequence[Table]) -> Finished:
        terms = dict(self._terms(model.terms))
        ranked = self._ranked(model) if leading_terms else model.trees
        trees = dict(self._trees(ranked, leading.NUMBER + bool(leading_terms)))
        card = self.fitted(tuple(terms), tuple(trees), [*terms.values(), *trees.values()], model)
        if not leading_terms:
            return card
        pairs = zip(leading_terms, map(self.problem.tally, leading_terms), strict=True)
        sizes = sum(tally.mean(np.abs(term.points(tally))) for term, tally in pairs)
        drawn = leading.Leading(tuple(term.key for term in leading_terms), int(np.argmax(sizes)))
        return replace(card, gp=replace(card.gp, leading=drawn))

    def fitted(
        self,
        terms: tuple[Term, ...],
        trees: tuple[TableTree, ...],
        priors: Sequence[Floats],
        model: Candidate,
    ) -> Finished:
        """Give rounded parts an intercept and a posterior. ``model`` is the unrounded fit."""
        problem, likelihood = self.problem, self.likelihood
        grams, latent = likelihood.total(_printed_grams, model, terms, trees, self.encoder)
        of_base = np.full((1, 1), _INTERCEPT_PRIOR * self.unit)
        slot_rows = {table: self._slot_rows(table) for tree in trees for table in tree.tables}
        posterior = CardPosterior.of(
            terms, trees, [of_base, *priors], grams / self.unit**2, slot_rows
        ).repeated(problem.base_repeats, problem.repeats)
        gp = ForestGP(
            trees, np.zeros(len(latent)), posterior, terms, None, self.multiplies, self.scale
        )
        curvature = grams[:, 0, 0]
        doubt = np.sum(posterior.spread * (grams @ posterior.spread), axis=(1, 2)) / curvature
        if self.multiplies:
            return Finished(replace(gp, intercept=self._base_factor(gp)), curvature, doubt)
        # What rounding has lost, on average, goes into the intercept.
        mean = (latent / curvature + shift_for(likelihood, model)) * self.unit + problem.centre
        intercept = mean - np.vecdot(grams[:, 0], _printed_numbers(gp).T) / curvature
        intercept = intercept.round(self._base_decimals(bool(terms or trees))) + 0.0
        return Finished(replace(gp, intercept=intercept), curvature, doubt)

    def _slot_rows(self, table: PointsTable) -> Floats:
        tally = self.problem.tally(table)
        return table.slots.totals(tally.values, tally.rows)

    def _base_factor(self, gp: ForestGP) -> Floats:
        """Return the intercept with which a card that has none meets the rows' total."""
        total, weight = self.likelihood.total(_rates, self.likelihood.null, gp, self.encoder)
        return with_short_factors([self.problem.centre - math.log(total / weight)], self.digits + 1)

    def _ranked(self, model: Candidate) -> Sequence[SoftTree]:
        """Put first the trees whose output strays furthest from its mean."""
        if len(model.trees) < 2:
            return model.trees
        means = self.likelihood.total(_outputs, model) / self.likelihood.rows
        order = np.argsort(-self.likelihood.total(_strays, model, means), kind="stable")
        return [model.trees[at] for at in order]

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
        for tree in map(self._simplest_first, trees):
            gates: list[Ramp] = []
            ends: Floats = np.ones((1, 1))
            directed = []
            for level in tree.levels:
                tally = self.problem.tally(level.table)
                if found := as_ramp(level, self.encoder.columns[level.table.at], tally):
                    ramp, no, yes = found
                    gates += [ramp] * len(ends)
                    directed.append(level.table.direction is not None)
                shares = np.array([yes, no] if found else [tally.mean(level.shares(tally))])
                ends = np.kron(ends, np.column_stack([shares, 1 - shares]))
            largest = tree.loading[np.abs(tree.loading).argmax()]
            root = ends @ tree.root * largest * self.unit
            leaves = _in_order(self._short(root @ tree.coefficients), directed)
            if np.ptp(leaves):
                shape = TreeShape.complete(number, len(directed))
                line = Line((tree.loading / largest).round(2) + 0.0)
                yield TableTree(shape, leaves, line, tuple(gates), False, self.multiplies), root
                number += 1

    def _simplest_first(self, tree: SoftTree) -> SoftTree:
        """Put first the question that parts the most rows with the fewest entries."""
        pairs = zip(tree.levels, map(self.problem.tally, tree.tables), strict=True)
        worths = [own.deviation(level.shares(own)) / len(level.table.slots) for level, own in pairs]
        return tree.reordered(np.argsort(worths)[::-1].tolist())


def _in_order(leaves: Floats, directed: Sequence[bool]) -> Floats:
    """Take the solver's rounding out of the leaves' constraints, so that they hold exactly."""
    cube = leaves.reshape((2,) * len(directed))
    for axis in np.flatnonzero(directed):
        cube = np.minimum.accumulate(cube, axis)
    return cube.ravel() + 0.0


def _printed_numbers(gp: ForestGP) -> Floats:
    """Return the (S, K) amounts whose product with a row's design is its latents."""
    parts = [gp.intercept[None], *(term.points for term in gp.terms)]
    for tree in gp.trees:
        slots = sum(len(table.slots) for table in tree.tables)
        parts += [tree.effect(tree.values), np.zeros((slots, gp.n_latents))]
    return np.vstack(parts)


def _printed_grams(
    fit: Fit, terms: Sequence[Term], trees: Sequence[TableTree], encoder: Encoder
) -> tuple[Floats, Floats]:
    """Return the (K, S, S) Gram matrices, and the (K,) sums of the latents by their curvature."""
    rows, curvature = fit.rows, fit.curvature.astype(np.float64) + 1e-30
    blocks: list[Block] = [np.ones((1, len(rows)), np.float32)]
    blocks += [Lookup(rows.position(term), np.eye(len(term.slots))) for term in terms]
    blocks += [
        own for tree in trees for own in tree_design(tree, Inputs(rows.batch.cells, encoder))
    ]
    design = Design(blocks, len(rows))
    return np.stack(list(map(design.gram, curvature))), np.vecdot(curvature, fit.latent)


def _rates(fit: Fit, gp: ForestGP, encoder: Encoder) -> Floats:
    rates = np.exp(gp.mean(Inputs(fit.rows.batch.cells, encoder))[:, 0])
    return np.array([rates @ fit.weight, fit.weight.sum(dtype=np.float64)])


def _outputs(fit: Fit) -> Floats:
    return np.array([route.output.sum() for route in fit.model.routes(fit.rows)], np.float64)


def _strays(fit: Fit, means: Floats) -> Floats:
    outputs = np.stack([route.output for route in fit.model.routes(fit.rows)])
    return np.abs(outputs - means[:, None]).sum(1)
