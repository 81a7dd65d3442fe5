"""Laplace's approximation to the posterior over the numbers that a card prints.

Each latent has a Gaussian of its own over S numbers: the intercept, every term's slots, and for
each tree its leaves and then its tables' slots.

Shapes: K latents, S numbers, R directions, L leaves, N rows, M rows in a sum.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from scipy.linalg import block_diag, solve_triangular

from ntk_core._typing import Flags, Floats
from ntk_core.features.points import PointsTable
from ntk_core.gp.inputs import Inputs
from ntk_core.gp.table_tree import TableTree
from ntk_core.gp.term import Term

# The prior standard deviation of an entry of a tree's table, as a share of its ramp.
_GATE_PRIOR = 0.25


@dataclass(frozen=True, eq=False)
class CardPosterior:
    """It holds the parts as they were fitted, so later edits leave it as it is.

    Attributes:
        priors: A root of the prior covariance of the intercept, of each term's slots, and of
            each tree's leaves.
        spread: (K, S, R). Times R standard normal numbers, it draws the numbers' errors.
        unprinted_variance: (K,). That of what the card leaves out, or a correction has dropped.
        typed: The positions, among the S numbers, of those that a refit held as they were typed.
    """

    terms: tuple[Term, ...]
    trees: tuple[TableTree, ...]
    priors: tuple[Floats, ...]
    spread: Floats
    unprinted_variance: Floats
    typed: tuple[int, ...] = ()

    @classmethod
    def of(
        cls,
        terms: Sequence[Term],
        trees: Sequence[TableTree],
        priors: Sequence[Floats],
        grams: Floats,
        slot_rows: Mapping[PointsTable, Floats],
    ) -> CardPosterior:
        """``grams`` (K, S, S) sums the square of each row's `design`, times its curvature.

        Args:
            slot_rows: For each table of a tree, the training rows in each slot.
        """
        prior = cls(tuple(terms), tuple(trees), tuple(priors), np.zeros(0), np.zeros(len(grams)))
        of_tables = {t: gate_prior(tree, t, slot_rows[t]) for tree in trees for t in tree.tables}
        spread = []
        for latent, gram in enumerate(grams):
            root = block_diag(*prior._roots(latent, of_tables))
            factor = np.linalg.cholesky(np.eye(root.shape[1]) + root.T @ gram @ root)
            spread.append(solve_triangular(factor, root.T, lower=True).T)
        return replace(prior, spread=np.array(spread))

    @cached_property
    def ends(self) -> list[int]:
        """Where the numbers of the intercept, of each term and of each tree end."""
        of_terms = (len(term.slots) for term in self.terms)
        of_trees = (len(t.values) + sum(len(own.slots) for own in t.tables) for t in self.trees)
        return list(accumulate([1, *of_terms, *of_trees]))

    @property
    def numbers_per_row(self) -> int:
        return max(self.ends[-1], self.spread[:, 0].size)

    def design(self, inputs: Inputs) -> Floats:
        """Return how far a latent moves with each number, (S, N), before any loading."""
        rows = [np.ones((1, len(inputs))), *(_shares(term, inputs) for term in self.terms)]
        for tree in self.trees:
            rows += tree_design(tree, inputs)
        return np.vstack(rows)

    def variance(self, inputs: Inputs, outputs: Callable[[Inputs], Floats]) -> Floats:
        """Return the latents' variance, (N, K). Only a `CurvePosterior` needs ``outputs``."""
        moves = self.design(inputs).T @ self.spread
        return np.vecdot(moves, moves).T + self.unprinted_variance

    def variance_of_sums(
        self, inputs: Inputs, outputs: Callable[[Inputs], Floats], pull: Floats
    ) -> Floats:
        """Return the variance of sums of M rows' latents each, under (sums, M, K) weights."""
        design = pull.mT @ self.design(inputs).T.reshape(*pull.shape[:2], -1)
        return np.square(design.swapaxes(0, 1) @ self.spread).sum((0, 2))

    def spread_of(self, part: Term | TableTree) -> Floats:
        """Return the rows of ``spread`` that belong to one of its own parts; NaN where typed."""
        numbers = self.numbers_of(part)
        return np.where(np.isin(numbers, self.typed)[:, None], np.nan, self.spread[:, numbers])

    def numbers_of(self, part: Term | TableTree) -> range:
        return range(*list(pairwise(self.ends))[[*self.terms, *self.trees].index(part)])

    def repeated(self, of_base: float, of_columns: Floats) -> CardPosterior:
        """Widen the doubt where so many rows make one piece of evidence. ``of_columns`` is (C,)."""
        repeats = [of_base, *(of_columns[term.at] for term in self.terms)]
        for tree in self.trees:
            # An interaction is seen as often as its most changeable column.
            repeats.append(min(of_columns[table.at] for table in tree.tables))
        factors = np.repeat(np.sqrt(repeats), np.diff(self.ends, prepend=0))
        return replace(self, spread=self.spread * factors[:, None])

    def without_trees(self, frozen: Mapping[int, float]) -> CardPosterior:
        """A merge makes nothing surer, so the doubt about the trees stays."""
        return self

    def without_column(self, at: int, inputs: Inputs) -> CardPosterior:
        """Drop the column's terms. Trees keep their numbers, but for its tables."""
        terms = [term for term in self.terms if term.at != at]
        kept = [[True], *([term.at != at] * len(term.slots) for term in self.terms)]
        for tree in self.trees:
            kept.append([True] * len(tree.values))
            kept += [[table.at != at] * len(table.slots) for table in tree.tables]
        is_kept = np.concatenate(kept)
        is_typed = np.isin(range(len(is_kept)), self.typed)
        stays = [True, *(term.at != at for term in self.terms), *[True] * len(self.trees)]
        return replace(
            self,
            terms=tuple(term.after_dropping(at) for term in terms),
            trees=tuple(tree.without_column(at, inputs) for tree in self.trees),
            priors=tuple(prior for prior, own in zip(self.priors, stays, strict=True) if own),
            spread=self.spread[:, is_kept],
            typed=tuple(np.flatnonzero(is_typed[is_kept]).tolist()),
        )

    def widened(self, variance: Floats, used: Flags) -> CardPosterior:
        return replace(self, unprinted_variance=self.unprinted_variance + variance)

    def _roots(self, latent: int, of_tables: Mapping[PointsTable, Floats]) -> Iterator[Floats]:
        yield from self.priors[: 1 + len(self.terms)]
        for tree, of_leaves in zip(self.trees, self.priors[1 + len(self.terms) :], strict=True):
            loading = tree.effect(np.ones(1))[0, latent]
            yield loading * of_leaves
            yield from (loading * of_tables[table] for table in tree.tables)


def gate_prior(tree: TableTree, table: PointsTable, rows: Floats) -> Floats:
    """Return a root of a table's prior. To shift or stretch it is the leaves' affair."""
    slope = next(gate.line[0] for gate in tree.questions if table in gate.tables)
    line = np.column_stack([np.ones(len(rows)), table.points * slope])
    along = line @ np.linalg.pinv((line.T * rows) @ line) @ (line.T * rows)
    return _GATE_PRIOR / slope * (np.eye(len(rows)) - along)


def _shares(table: PointsTable, inputs: Inputs) -> Floats:
    return table.slots.shares(inputs.cells[:, table.at])


def tree_design(tree: TableTree, inputs: Inputs) -> list[Floats]:
    """Return a tree's rows of `CardPosterior.design`: its leaves', and then each table's."""
    sums = tree.sums(inputs)
    is_on_ramp = dict(zip(tree.questions, np.abs(sums - 0.5) <= 0.5 + 1e-9, strict=True))
    routing = tree.route_by(tree.gates_of(sums))
    slopes = dict.fromkeys(tree.tables, np.zeros(len(inputs)))
    for (node, left, right), gate in zip(tree.shape.nodes, tree.gates, strict=True):
        gap = routing.reach[node] * (routing.outputs[left] - routing.outputs[right])
        for table in gate.tables:
            slopes[table] = slopes[table] + gap * is_on_ramp[gate] * gate.line[0]
    return [routing.paths, *(_shares(table, inputs) * slope for table, slope in slopes.items())]
