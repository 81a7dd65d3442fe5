"""Add trees for what columns do together, for as long as they pay.

Shapes: K latents, C tables searched, V prior variances.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ntk_core._typing import Floats
from ntk_core.training.readable import constants
from ntk_core.training.readable.interactions import Shapes
from ntk_core.training.readable.proposals import deeper_tree, leading_tree, pair_tree
from ntk_core.training.readable.residuals import Residuals, Trial
from ntk_core.training.readable.search import Search
from ntk_core.training.readable.table import Table
from ntk_core.training.settings import MOST_READABLE_NODES, ForestSize


class Growth:
    """It leaves its trees in the search's model."""

    def __init__(self, search: Search, size: ForestSize) -> None:
        self.search = search
        self.depth = min(size.depth, math.ceil(size.feature_rate * len(search.problem.columns)))

    def leading_terms(self) -> list[Table]:
        """Return the strongest terms, as many as one tree may ask about."""
        tally = self.search.problem.tally
        ranked = sorted(self.search.model.terms, key=lambda term: -term.importance(tally(term)))
        return ranked[: min(constants.LEADING_TERMS, self.depth)]

    def free_leading_tree(self) -> bool:
        """Put a tree in the place of the leading terms, if they do more than add up."""
        terms = self.leading_terms()
        if self.search.latents > 1 or len(terms) < 2 or any(term.is_stated for term in terms):
            return False
        residuals = self._residuals(np.ones(1))
        if (proposal := leading_tree(residuals, terms)) is None:
            return False
        trial = residuals.fit(*proposal, {term.key for term in terms})
        if trial.worth > 0:
            self._keep(residuals, trial)
        return trial.worth > 0

    def add_trees(self, most: int) -> None:
        """Grow trees from the strongest pairs, until the model has ``most`` or pairs fail."""
        search = self.search
        if min(len(search.additive.bases), self._room) < 2:
            return
        count, failures = len(search.shapes.tables), 0
        untried = np.triu(np.ones((search.latents, count, count), dtype=bool), 1)
        while failures < constants.FAILURES and len(search.model.trees) < most and self._room > 1:
            pairs, charges = search.pairs(), self._charges(search.shapes.tables)
            nats = np.where(untried[:, None], pairs.nats - charges - charges[:, None], -np.inf)
            choice = np.log(untried.sum() + 1)
            # The first tree must stand out among all the pairs that chance had to choose from.
            needed = constants.SIGNAL_NATS + (0 if search.model.trees else choice)
            if nats.max() < max(needed, constants.FEWEST_TREE_NUMBERS * search.price):
                return
            latent, first, second, means = pairs.best(nats)
            untried[latent, first, second] = False
            residuals, shapes = self._residuals(self._loading(latent)), pairs.shapes[latent]
            trial = residuals.fit(*pair_tree(residuals, shapes, (first, second), means))
            trial = self._grown(residuals, trial, shapes, charges)
            if (
                trial.worth
                > constants.CHOICE_PRICE * choice + self._charges(trial.tree.tables).sum()
            ):
                self._keep(residuals, trial)
            else:
                failures += 1

    def _grown(self, residuals: Residuals, trial: Trial, shapes: Shapes, charges: Floats) -> Trial:
        """Add one level after another."""
        while len(trial.tree.levels) < self._room:
            if (proposal := deeper_tree(residuals, trial, shapes, charges)) is None:
                break
            larger = residuals.fit(*proposal, start=trial)
            of_place = self._charges(larger.tree.tables)[-1]
            charge = constants.CHOICE_PRICE * np.log(len(charges)) + of_place
            if larger.worth <= trial.worth + charge:
                break
            trial = larger
        return trial

    def _keep(self, residuals: Residuals, trial: Trial) -> None:
        search = self.search
        search.freedom += trial.freedom
        search.model = search.refined(residuals.model_with(trial), 2)
        search.likelihood = search.likelihood.with_noise_of(search.model, search.freedom)
        search.report(0.9)

    @property
    def _room(self) -> int:
        """The depth that a new tree has room for."""
        room = MOST_READABLE_NODES - self.search.model.nodes
        return min(self.depth, (room + 1).bit_length() - 1)

    def _charges(self, tables: Sequence[Table]) -> Floats:
        """Return the nats that each table must gain, where a reader meets its column often.

        No gain pays for a column in the analyst's bands, which a question would blur.
        """
        model = self.search.model
        places = Counter(table.key for table in model.tables)
        beyond = np.array([places[table.key] + 1 - constants.FREE_PLACES for table in tables])
        charges = beyond.clip(0) * constants.PLACE_PRICE * self.search.likelihood.nats(model)
        return np.where([table.is_stated for table in tables], np.inf, charges)

    def _loading(self, latent: int) -> Floats:
        """Set a class against those that it is confused with."""
        loading = np.eye(self.search.latents)[latent]
        if self.search.latents == 1:
            return loading
        rivals = self.search.likelihood.mean_hessian(self.search.model)[latent] * (1 - loading)
        loading -= rivals / rivals.sum()
        return loading / np.linalg.norm(loading)

    def _residuals(self, loading: Floats) -> Residuals:
        search = self.search
        return Residuals(search.model, search.problem, search.likelihood, loading, search.price)
