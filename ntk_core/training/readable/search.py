"""The state of a search for a model that earns every number it prints.

docs/method.md gives the reasons.

Shapes: K latents, N rows.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from ntk_core.training.progress import Stage
from ntk_core.training.readable.candidate import Candidate, floored, rule_agreement
from ntk_core.training.readable.interactions import Bins
from ntk_core.training.readable.refinement import refine
from ntk_core.training.readable.terms import Problem, fit_terms

AGREEMENT = 0.977
"""The rule agreement that training aims at, on its own rows."""

# A printed number must gain this many nats, and this share of the loss of knowing nothing.
_LEAST_PRICE = 0.03
_RELATIVE_PRICE = 6e-5
# The log Bayes factor that counts as a signal, and the nats that contradict a direction.
_LEAST_EVIDENCE = 3.0
_CONTRADICTION = 3.0
_SEARCHED_BASES = 100


class Search:
    """It starts from the additive GP, held to the directions.

    Attributes:
        model: The best so far.
        teacher: (K, N). The latents at the start.
        trust: The share of the targets' departure from the teacher that later fits learn from.
            Without a sign of interactions it stays small, so that trees add no noise of their own.
        rule_weight: The penalty on the gap between the trees and their rules.
        freedom: About how many effective parameters have been fitted.
        contradicted: The positions of the columns whose direction the rows go against.
    """

    def __init__(self, problem: Problem, stage: Stage) -> None:
        self.problem, self.stage = problem, stage
        self.additive, free = fit_terms(problem)
        self.likelihood, self.freedom = self.additive.likelihood, self.additive.freedom
        self.model = refine(free, self.likelihood, 0, 5, 0.1) if problem.directions else free
        self.teacher, self.trust, self.rule_weight = self.model.latent, 0.08, 0.1
        curvature = floored(self.likelihood.curvature(self.likelihood.mean(free.latent))[0])
        self.contradicted = tuple(
            term.at for term in free.terms if term.cost_of_direction(curvature) > _CONTRADICTION
        )
        self.report(0.3)

    @property
    def latents(self) -> int:
        return len(self.teacher)

    @cached_property
    def bins(self) -> Bins:
        """The bases that are searched for interactions: on a wide table, the strongest."""
        fit = self.additive
        sizes = [-np.square(fit.coefficients[:, span]).sum() for span in fit.spans]
        strongest = np.sort(np.argsort(sizes, kind="stable")[:_SEARCHED_BASES])
        return Bins.of([fit.bases[i] for i in strongest], self.problem.cells)

    @property
    def price(self) -> float:
        """The nats that a printed number must gain. A set of K numbers costs as much as one."""
        return (_LEAST_PRICE + _RELATIVE_PRICE * self.likelihood.null_nats()) / self.latents

    @property
    def has_additive_signal(self) -> bool:
        # A handful of rows cannot hold the usual evidence, however clear their pattern.
        return self.additive.evidence > min(_LEAST_EVIDENCE, self.model.rows / 10)

    @property
    def agreement(self) -> float:
        return rule_agreement(self.likelihood, self.model.latent, self.model.rule_latent)

    def refined(self, model: Candidate, steps: int) -> Candidate:
        likelihood = self.likelihood.towards(self.teacher, self.trust)
        return refine(model, likelihood, self.rule_weight, steps, self.price / self.trust)

    def settle(self) -> None:
        """Steepen the gates, and drop the nodes that are then dead ends, until none is."""
        self.steepen()
        while self.model.trees:
            trees = tuple(filter(None, (tree.without_dead_ends() for tree in self.model.trees)))
            if not trees or trees == self.model.trees:
                return
            self.model = self.refined(self.model.with_parts(self.model.terms, trees), 2)
            self.steepen()

    def steepen(self) -> None:
        """Raise the penalty on the rules' gap until they agree, and failing that every slope."""
        for attempt in range(30):
            if (shortfall := (1 - self.agreement) / (1 - AGREEMENT)) <= 1:
                break
            if attempt < 6:
                self.rule_weight *= float(np.clip(shortfall**2, 1.5, 4))
                self.model = self.refined(self.model, 2)
            else:
                trees = (replace(t, log_slopes=t.log_slopes + 0.15) for t in self.model.trees)
                self.model = replace(self.model, trees=tuple(trees))

    def give_up(self) -> None:
        self.model, self.freedom = Candidate(self.model.rows, self.likelihood.baseline(), ()), 0

    def doubt(self) -> float:
        """Return about how many coefficients' worth of error the latents hold.

        To the fitted ones it adds what the trees lose of the teacher, and, for classes, the
        interactions that the residuals still show.
        """
        likelihood, latent = self.likelihood, self.model.latent
        moved = latent - self.teacher
        gap = float(np.sum(moved * likelihood.hessian_times(likelihood.mean(latent), moved)))
        doubt = self.freedom + min(gap, 3 * self.model.nodes)
        if likelihood.link != "identity" and self.freedom:
            evidence = self.bins.evidence(likelihood, latent)
            doubt += float(evidence.nats[evidence.significant(0.2)].sum())
        return doubt

    def report(self, done: float) -> None:
        given = self.problem.likelihood
        self.stage.report(done, given.nats(self.model.latent) / float(given.weight.sum()))
