"""The state of a search for a model that earns every number it prints.

docs/method.md gives the reasons.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ntk_core.training.progress import Creep
from ntk_core.training.readable import constants
from ntk_core.training.readable.candidate import Candidate
from ntk_core.training.readable.economy import coarsened, metrics
from ntk_core.training.readable.interactions import Shapes
from ntk_core.training.readable.pairs import Pairs
from ntk_core.training.readable.problem import Problem
from ntk_core.training.readable.refinement import refine
from ntk_core.training.readable.terms import fit_terms


class Search:
    """It starts from the additive GP, held to the directions.

    Attributes:
        model: The best so far.
        freedom: About how many effective parameters have been fitted.
        contradicted: The positions of the columns whose direction the rows go against.
    """

    def __init__(self, problem: Problem, creep: Creep) -> None:
        self.problem, self.creep = problem, creep
        self.additive, free = fit_terms(problem, creep)
        self.likelihood, self.freedom = self.additive.likelihood, self.additive.freedom
        self.model = free
        self.contradicted: tuple[int, ...] = ()
        self._pairs: dict[int, Pairs] = {}
        if problem.directions:
            self.model = refine(free, self.likelihood, 5, 0.1)
            self.contradicted = tuple(
                term.at
                for term, metric in zip(free.terms, metrics(free, self.likelihood)[0], strict=True)
                if term.cost_of_direction(metric) > constants.CONTRADICTION_NATS
            )

    @property
    def latents(self) -> int:
        return len(self.model.intercept)

    @property
    def price(self) -> float:
        """The nats that a printed number must gain. A set of K numbers costs as much as one."""
        relative = constants.RELATIVE_PRICE * self.likelihood.null_nats
        return (constants.LEAST_PRICE + relative) / self.latents

    @property
    def has_additive_signal(self) -> bool:
        # A handful of rows cannot hold the usual evidence, however clear their pattern.
        return self.additive.evidence > min(constants.SIGNAL_NATS, self.likelihood.rows / 10)

    @cached_property
    def shapes(self) -> Shapes:
        """On a wide table, only the strongest columns are searched."""
        problem, fit = self.problem, self.additive
        coefficients = fit.model.coefficients
        sizes = [-np.square(coefficients[:, span]).sum() for span in fit.spans]
        knots = {term.key: len(term.slots.knots) for term in self.model.terms}
        tables = []
        for at in np.sort(np.argsort(sizes, kind="stable")[: constants.SEARCHED_COLUMNS]):
            basis = fit.bases[at]
            is_fine = len(basis.slots.knots) > constants.TREE_KNOTS
            if is_fine and knots.get((basis.at, None), 0) <= constants.TREE_KNOTS:
                basis = problem.first_basis(basis.at, constants.TREE_KNOTS)
            scales = np.take(constants.TREE_PRIORS, basis.kinds)
            tables.append(problem.table(basis, scales, np.zeros((1, len(scales)))))
        return Shapes.of(tables, list(map(problem.tally, tables)))

    def pairs(self) -> Pairs:
        """Score the pairs, once for each number of trees."""
        if (trees := len(self.model.trees)) not in self._pairs:
            self._pairs[trees] = Pairs.of(self.shapes, self.likelihood, self.model)
        return self._pairs[trees]

    def coarsened(self, model: Candidate, price: float, most: float = np.inf) -> Candidate:
        return coarsened(model, self.problem, self.likelihood, price, most)

    def refined(self, model: Candidate, steps: int) -> Candidate:
        return refine(model, self.likelihood, steps, self.price)

    def give_up(self) -> None:
        self.model, self.freedom = self.likelihood.null, 0
        self.likelihood = self.likelihood.with_noise_of(self.model, 0)

    def report(self, end: float, share: float = 0.25) -> None:
        """Move the progress a share of the way to ``end``."""
        self.creep.towards(end, self.likelihood.mean_loss(self.model), share)
