"""Refit the other numbers around a model's corrections.

The step holds the numbers that it found, so it repeats without the rows.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.features.points import TableKey
from ntk_core.gp.card_posterior import CardPosterior
from ntk_core.gp.table_tree import TableTree
from ntk_core.trees.corrections.change import Change
from ntk_core.trees.rules.placed import placed_tables
from ntk_core.wording import counted

_DIGITS = 5


def can_refit(model: Model) -> bool:
    """Whether the model has changed since it was fitted, and holds the priors to fit again."""
    is_stale = bool(model.history_) and model.history_[-1].action != "refit"
    return is_stale and isinstance(model.gp_.posterior, CardPosterior)


def refitted_numbers(model: Model, X: Any, y: Any, sample_weight: Any) -> dict[str, Any]:
    """Return the arguments of `refit`. Each table or tree whose numbers were typed is held."""
    from ntk_core.training.readable.refitting import refit_card

    if not isinstance(model.gp_.posterior, CardPosterior):
        raise InputError(
            'Only "readable" and "scorecard" models of this release can be refitted. Train again.'
        )
    if not can_refit(model):
        raise InputError("Nothing has changed since the model was fitted. Make a correction first.")
    sample = model.training_sample(X, y, sample_weight)
    gp, noise = refit_card(sample, model.link, model.gp_, *_held_parts(model))
    assert isinstance(gp.posterior, CardPosterior)
    short = np.vectorize(lambda value: float(f"{value:.{_DIGITS}g}"), otypes=[float])
    return {
        "rows": model.n_rows_ if sample.cases is None else sample.cases,
        "intercept": gp.intercept,
        "points": [term.points for term in gp.terms],
        "leaves": [tree.values for tree in gp.trees],
        "spread": short(gp.posterior.spread),
        "noise_variance": noise,
    }


def refit(
    model: Model,
    rows: int,
    intercept: Any,
    points: Any,
    leaves: Any,
    spread: Any,
    noise_variance: float,
) -> Change:
    from ntk_core.training.readable.refitting import priors_of

    gp, trained = model.gp_, model.as_trained.gp_.posterior
    assert isinstance(gp.posterior, CardPosterior) and isinstance(trained, CardPosterior)
    pairs = zip(gp.terms, points, strict=True)
    terms = tuple(replace(term, points=np.array(own, float)) for term, own in pairs)
    table_trees = (tree for tree in gp.trees if isinstance(tree, TableTree))
    trees = tuple(
        replace(tree, values=np.array(own, float))
        for tree, own in zip(table_trees, leaves, strict=True)
    )
    priors = (gp.posterior.priors[0], *priors_of(gp).values())
    posterior = CardPosterior(
        terms, trees, priors, np.array(spread, float), trained.unprinted_variance
    )
    posterior = replace(posterior, typed=tuple(_typed_numbers(model, posterior)))
    gp = replace(
        gp, intercept=np.array(intercept, float), terms=terms, trees=trees, posterior=posterior
    )
    text = (
        f"The other numbers and the intervals were fitted again, on {counted(rows, 'row')}. "
        "Every question, and each table or tree with a typed number, stayed as it was."
    )
    return Change(gp, model.encoder_, text, noise_variance=noise_variance)


def _held_parts(model: Model) -> tuple[set[TableKey], set[int]]:
    """Return the terms and trees with a typed number. A tree made from terms counts too."""
    steps, trained = model.corrections, model.as_trained.gp_.shape.tree_index
    named = {step.arguments["name"] for step in steps if step.action in ("set_points", "regroup")}
    terms = {own.printed.table.key for own in placed_tables(model) if own.printed.name in named}
    trees = {step.arguments["tree"] for step in steps if step.action == "set_leaf"}
    for tree in model.gp_.trees:
        if tree.number not in trained:
            trees.add(tree.number)
            terms.update(table.key for table in tree.tables)
    return terms, trees


def _typed_numbers(model: Model, posterior: CardPosterior) -> Iterator[int]:
    """Yield the positions of the numbers that neither training nor the refit estimated."""
    terms, trees = _held_parts(model)
    for term in posterior.terms:
        yield from posterior.numbers_of(term) if term.key in terms else ()
    trained = [table.points for tree in model.as_trained.gp_.trees for table in tree.tables]
    for tree in posterior.trees:
        is_typed = [tree.number in trees] * len(tree.values)
        for table in tree.tables:
            is_new = not any(np.array_equal(table.points, points) for points in trained)
            is_typed += [is_new] * len(table.slots)
        yield from compress(posterior.numbers_of(tree), is_typed)
