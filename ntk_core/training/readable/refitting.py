"""Fit a card's points and leaves again, around parts that are held as they are.

The questions stay, so this is a generalised linear model under the priors of training.

Shapes: K latents, N rows, S slots or leaves, R coefficients.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ntk_core._typing import Floats
from ntk_core.features.encoder import Encoder
from ntk_core.features.points import Slots, TableKey
from ntk_core.gp.card_posterior import CardPosterior
from ntk_core.gp.inputs import Inputs
from ntk_core.gp.links import Link
from ntk_core.gp.model import ForestGP
from ntk_core.gp.table_tree import TableTree
from ntk_core.gp.term import Term
from ntk_core.training.readable.design import Block
from ntk_core.training.readable.finishing import Finishing
from ntk_core.training.readable.fit import Fit
from ntk_core.training.readable.located import Located, single
from ntk_core.training.readable.newton import freedom_of
from ntk_core.training.readable.noise import noise_variance
from ntk_core.training.readable.problem import Census, Problem
from ntk_core.training.readable.refinement import refine
from ntk_core.training.readable.table import Table
from ntk_core.training.task import Shaping, TrainingRows
from ntk_core.training.threads import one_thread

_STEPS = 20
_TOLERANCE = 1e-3


@one_thread()
def refit_card(
    training: TrainingRows,
    link: Link,
    gp: ForestGP,
    held_terms: Collection[TableKey],
    held_trees: Collection[int],
) -> tuple[ForestGP, float]:
    """Return the model with its new posterior, and a number's noise variance.

    A tree is also held where it serves several latents, or reads a column with a direction.
    """
    problem = Problem.of(Census.of(training, Shaping()), link)
    unit, priors = problem.unit, priors_of(gp)
    free: dict[Term | TableTree, Table] = {}
    for part, root in priors.items():
        if isinstance(part, Term) and part.key not in held_terms:
            start = np.linalg.lstsq(root, part.points)[0].T
            direction = problem.directions.get(part.at)
            free[part] = Table.of(part.at, part.slots, direction, root / unit, start)
        elif isinstance(part, TableTree) and _may_move(part, problem, held_trees):
            start = np.linalg.lstsq(root, part.values)[0][None]
            paths = partial(_paths, part, training.encoder)
            free[part] = _Leaves(-1, Slots(), None, root / unit, start, paths=paths)
    held = replace(
        gp,
        terms=tuple(term for term in gp.terms if term not in free),
        trees=tuple(tree for tree in gp.trees if tree not in free),
    )
    likelihood, freedom = problem.likelihood, 0.0
    offset = partial(_offset, held, training.encoder, problem.centre, unit)
    base = likelihood.shifted_like(replace(likelihood.null, offset=offset), likelihood.null)
    model = replace(base, terms=tuple(free.values()))
    for _ in range(2):  # A number's noise and its fit depend on each other.
        likelihood = likelihood.with_noise_of(model, freedom)
        model = refine(model, likelihood, _STEPS, _TOLERANCE)
        freedom = freedom_of(likelihood.total(_gram, model))

    finishing = Finishing(problem, likelihood)
    new = {part: finishing.rounded(table) for part, table in zip(free, model.terms, strict=True)}
    terms = tuple(replace(term, points=new.get(term, term.points)) for term in gp.terms)
    parts = (part for part in priors if isinstance(part, TableTree))
    trees = tuple(replace(tree, values=new.get(tree, tree.values).ravel()) for tree in parts)
    card = finishing.fitted(terms, trees, list(priors.values()), model)
    return replace(card.gp, leading=gp.leading), noise_variance(card, finishing, model, freedom)


def priors_of(gp: ForestGP) -> dict[Term | TableTree, Floats]:
    """Return an (S, R) root of the prior of each term and then each tree, as they now stand."""
    posterior = gp.posterior
    assert isinstance(posterior, CardPosterior)
    roots = iter(posterior.priors[1:])
    of_terms = {term.key: (term, next(roots)) for term in posterior.terms}
    of_trees = {tree.number: (tree, next(roots)) for tree in posterior.trees}
    priors: dict[Term | TableTree, Floats] = {}
    for term in gp.terms:
        fitted, root = of_terms[term.key]
        priors[term] = fitted.slots.shares_of(term.slots).T @ root
    for tree in gp.trees:
        assert isinstance(tree, TableTree)
        # An edit can make a tree of the leading terms, whose leaves never had a prior.
        priors[tree] = np.abs(tree.values).max() * np.eye(len(tree.values))
        if tree.number in of_trees:
            before, root = of_trees[tree.number]
            priors[tree] = root[list(map(before.shape.leaves.index, tree.shape.leaves))]
    return priors


def _may_move(tree: TableTree, problem: Problem, held: Collection[int]) -> bool:
    is_directed = any(table.at in problem.directions for table in tree.tables)
    return tree.n_latents == 1 and not is_directed and tree.number not in held


@dataclass(frozen=True, eq=False, kw_only=True)
class _Leaves(Table):
    """A tree whose questions stay is a table with a slot for each leaf."""

    paths: Callable[[Located], Floats]

    def block(self, rows: Located) -> Block:
        return single(self.root.T @ self.paths(rows))


def _paths(tree: TableTree, encoder: Encoder, rows: Located) -> Floats:
    inputs = Inputs(rows.batch.cells, encoder)
    return rows.remembered((_paths, tree.number), [tree], lambda: tree.route(inputs).paths, 1)


def _offset(held: ForestGP, encoder: Encoder, centre: float, unit: float, rows: Located) -> Floats:
    inputs = Inputs(rows.batch.cells, encoder)
    return rows.remembered(
        _offset, [held], lambda: single((held.mean(inputs).T - centre) / unit), 1
    )


def _gram(fit: Fit) -> Floats:
    return fit.model.design(fit.rows).gram(fit.curvature[0])
