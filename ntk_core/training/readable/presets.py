"""The steps of the `scorecard` and `readable` presets. Each leaves its model in the search."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ntk_core.training.readable import constants
from ntk_core.training.readable.banding import in_narrow_bands, without_idle_edges
from ntk_core.training.readable.growth import Growth
from ntk_core.training.readable.search import Search
from ntk_core.training.readable.table import Table
from ntk_core.training.settings import ForestSize


def scorecard(search: Search) -> None:
    if search.has_additive_signal:
        most = constants.SCORECARD_NUMBERS if search.latents == 1 else np.inf
        coarser = search.coarsened(search.model, search.price, most)
        search.model = search.refined(coarser, 2)
    else:
        search.give_up()


def banded_scorecard(search: Search) -> None:
    """No two neighbouring bands end with the same whole points."""
    if not search.has_additive_signal:
        search.give_up()
        return
    problem, likelihood = search.problem, search.likelihood
    bands = tuple(in_narrow_bands(term, problem) for term in search.model.terms)
    narrow = likelihood.shifted_like(replace(search.model, terms=bands), search.model)
    coarser = search.coarsened(narrow, search.price, constants.SCORECARD_NUMBERS)
    model = search.refined(coarser, 2)
    terms = (
        without_idle_edges(term, (term.values * problem.unit).round(), problem.tally(term))
        for term in model.terms
    )
    search.model = replace(model, terms=tuple(terms))


def readable(search: Search, size: ForestSize) -> list[Table]:
    """Return the leading terms, where they only add up. Without a tree, it is the scorecard."""
    additive, growth = search.model, Growth(search, size)
    search.model = search.coarsened(additive, constants.EARLY_PRICE * search.price)
    is_freed = search.has_additive_signal and growth.free_leading_tree()
    # The leading terms count as a tree, unless the only one allowed is needed for an interaction.
    growth.add_trees(size.trees if is_freed else max(size.trees - 1, 1))
    if search.model.trees:
        search.model = search.refined(search.coarsened(search.model, search.price), 6)
    else:
        search.model = additive
        scorecard(search)
    return [] if is_freed or len(search.model.trees) == size.trees else growth.leading_terms()
