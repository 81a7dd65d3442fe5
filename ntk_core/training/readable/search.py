"""Search for a model that earns every number it prints. docs/method.md gives the reasons.

Shapes: K latents, N rows.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from ntk_core._typing import Flags, Floats
from ntk_core.training.progress import Stage
from ntk_core.training.readable.candidate import Candidate, floored, rule_agreement
from ntk_core.training.readable.growth import Growth
from ntk_core.training.readable.interactions import Bins, PairEvidence
from ntk_core.training.readable.proposals import interaction_tree, with_main_tree
from ntk_core.training.readable.refinement import refine
from ntk_core.training.readable.soft_tree import SoftTree
from ntk_core.training.readable.terms import Problem, fit_terms
from ntk_core.training.settings import MOST_READABLE_NODES, ForestSize

AGREEMENT = 0.976
"""The rule agreement that training aims at, on its own rows."""

_MOST_COLUMNS = 3
_MOST_MAIN_TREES = 3
_TREE_SHARE = 0.52
_SCORECARD_NUMBERS = 130
_READABLE_NUMBERS = 450
_SEARCHED_BASES = 100
# A printed number must gain this many nats, and this share of the loss of knowing nothing.
_LEAST_PRICE = 0.03
_RELATIVE_PRICE = 6e-5
# What each number of a new tree would gain from noise alone, in nats.
_CHANCE_GAIN = 0.3
_LEAST_EVIDENCE = 3.5
_CONTRADICTION = 3.0
_LEAST_TRUST = 0.08
_FIRST_LEVEL = 0.02
_LATER_LEVEL = 1.0


class Search:
    """One search, which starts from the additive GP.

    Attributes:
        model: The best so far.
        teacher: (K, N). The additive GP's latents.
        trust: The share of the targets' departure from the teacher that trees may learn from.
            Without a sign of interactions it is small, so that they add no noise of their own.
        freedom: About how many effective parameters have been fitted.
        contradicted: The positions of the columns whose direction the rows go against.
    """

    def __init__(self, problem: Problem, stage: Stage) -> None:
        self.problem, self.stage = problem, stage
        self.additive, free = fit_terms(problem)
        self.likelihood, self.freedom = self.additive.likelihood, self.additive.freedom
        self.model = refine(free, self.likelihood, 0, 5, 0.1) if problem.directions else free
        curvature = floored(self.likelihood.curvature(self.likelihood.mean(free.latent))[0])
        costs = {term.at: term.cost_of_direction(curvature) for term in free.terms}
        self.contradicted = tuple(at for at, nats in costs.items() if nats > _CONTRADICTION)
        self.teacher, self.trust, self.rule_weight = self.model.latent, _LEAST_TRUST, 0.1
        self.report(0.3)

    @cached_property
    def bins(self) -> Bins:
        """The bases that are searched for interactions: on a wide table, the strongest."""
        fit = self.additive
        sizes = [-np.square(fit.coefficients[:, span]).sum() for span in fit.spans]
        strongest = np.sort(np.argsort(sizes, kind="stable")[:_SEARCHED_BASES])
        return Bins.of([fit.bases[i] for i in strongest], self.problem.cells)

    @property
    def price(self) -> float:
        """The nats that a printed number must gain. A line of K numbers costs as much as one."""
        nats = _LEAST_PRICE + _RELATIVE_PRICE * self.likelihood.null_nats()
        return nats / len(self.teacher)

    @property
    def has_additive_signal(self) -> bool:
        # A handful of rows cannot hold the usual evidence, however clear their pattern.
        return self.additive.evidence > min(_LEAST_EVIDENCE, self.model.rows / 10)

    @property
    def agreement(self) -> float:
        return rule_agreement(self.likelihood, self.model.latent, self.model.rule_latent)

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
            doubt += float(evidence.nats[evidence.significant(_LATER_LEVEL / 5)].sum())
        return doubt

    def refined(self, model: Candidate, steps: int, patience: float = 1.0) -> Candidate:
        likelihood = self.likelihood.towards(self.teacher, self.trust)
        return refine(
            model, likelihood, self.rule_weight, steps, patience * self.price / self.trust
        )

    def find_scorecard(self) -> None:
        if not self.has_additive_signal:
            return self._give_up()
        most = _SCORECARD_NUMBERS if len(self.teacher) == 1 else np.inf
        self.model = self.refined(self.model.coarsened(self.likelihood, self.price, most), 2)
        return None

    def find_forest(self, size: ForestSize) -> None:
        if not self.model.terms:
            return self._give_up()
        bins = self.bins
        evidence = bins.evidence(self.likelihood, self.teacher)
        interacting = evidence.significant(_FIRST_LEVEL)
        if not (interacting.any() or self.has_additive_signal):
            return self._give_up()
        if interacting.any():
            signal = 2 * evidence.nats / np.maximum(evidence.statistic, 1)
            self.trust = max(self.trust, float(signal[interacting].max()))
        self.model = self.model.coarsened(self.likelihood, 0.4 * self.price)
        columns = min(_MOST_COLUMNS, int(np.ceil(size.feature_rate * len(self.problem.columns))))
        if self.has_additive_signal:
            self._add_main_trees(self._by_column(bins, evidence.nats * interacting), columns, size)
        if interacting.any():
            self._add_interaction_trees(bins, columns, size)
        if not self.model.trees:
            return self._give_up()
        self.model = self.refined(self.model.coarsened(self.likelihood, self.price), 5)
        self.report(0.9)
        return self.steepen()

    def steepen(self) -> None:
        """Raise the penalty on the rules' gap until they agree with the model."""
        for _ in range(10):
            if (shortfall := (1 - self.agreement) / (1 - AGREEMENT)) <= 1:
                break
            self.rule_weight *= float(np.clip(shortfall**2, 1.5, 4))
            self.model = self.refined(self.model, 2)

    def _add_main_trees(self, together: Floats, columns: int, size: ForestSize) -> None:
        """Move the strongest terms into trees, until those carry over half of the importance."""
        before, is_single = self.model, len(self.teacher) == 1
        # A small forest keeps room for the interactions.
        most = min(_MOST_MAIN_TREES, max(1, size.trees - bool(together.any())))
        trusted = replace(
            self.likelihood.towards(self.teacher, self.trust), noise=self.likelihood.noise
        )
        while len(self.model.trees) < most and self.model.terms:
            growth = self._growth(size, self.price * len(self.teacher), look_ahead=False)
            # A later tree takes no more columns than it needs to.
            for count in range(min(2, columns) if self.model.trees else columns, columns + 1):
                model = with_main_tree(self.model, trusted, together, count, growth)
                if model and model.tree_share >= _TREE_SHARE:
                    break
            if model is None:
                break
            self.model = model
            if model.tree_share >= _TREE_SHARE:
                break
        self.model = self.refined(self.model, 5)
        lost = self.likelihood.nats(self.model.latent) - self.likelihood.nats(before.latent)
        if is_single and lost > 4 + 0.015 * self.likelihood.null_nats():
            # Trees that can be read as rules are too coarse here, so their terms come back.
            present = {(term.at, term.slots) for term in self.model.terms}
            gone = (term for term in before.terms if (term.at, term.slots) not in present)
            empty = (replace(term, coefficients=0 * term.coefficients) for term in gone)
            self.model = self.refined(replace(self.model, terms=(*self.model.terms, *empty)), 3)
        self.report(0.45)

    def _add_interaction_trees(self, bins: Bins, columns: int, size: ForestSize) -> None:
        """Add trees for the pairs that the residuals show, while those trees pay."""
        latents, failures = len(self.teacher), 0
        tried = np.zeros((latents, len(bins.bases), len(bins.bases)), dtype=bool)
        while failures < 2 and (latents > 1 or self.model.numbers < _READABLE_NUMBERS):
            model, fresh = self.model, np.zeros_like(tried)
            self.likelihood = self.likelihood.with_noise_of(model.latent, self.freedom)
            evidence = bins.evidence(self.likelihood, model.latent)
            allowed = evidence.significant(_LATER_LEVEL) & ~tried
            trees = self._propose(bins, evidence, allowed, fresh, columns, size)
            if not fresh.any():
                break
            larger = self.refined(replace(model, trees=(*model.trees, *trees)), 3 * bool(trees), 3)
            gain = self.likelihood.nats(model.latent) - self.likelihood.nats(larger.latent)
            if gain <= (self.price + _CHANCE_GAIN / latents) * (larger.numbers - model.numbers):
                failures, tried = failures + 1, tried | fresh
                continue
            self.model = larger
            self.freedom += sum(len(tree.parameters) for tree in trees)
            if self.agreement < AGREEMENT - 0.01:
                self.rule_weight *= 1.5
            self.report(0.45 + 0.4 * larger.nodes / MOST_READABLE_NODES)

    def _propose(
        self,
        bins: Bins,
        evidence: PairEvidence,
        allowed: Flags,
        chosen: Flags,
        columns: int,
        size: ForestSize,
    ) -> list[SoftTree]:
        """Grow trees for the strongest pairs, each for another latent, and flag them as chosen."""
        nats, trees = evidence.nats * allowed, list[SoftTree]()
        room = min(3, size.trees - len(self.model.trees)) if columns > 1 else 0
        for _ in range(room):
            growth = self._growth(size, 1.5 + self.price * (1 + len(nats)), look_ahead=True)
            growth = replace(growth, nodes=growth.nodes - sum(len(tree.cuts) for tree in trees))
            if not nats.any() or growth.nodes < 2:
                break
            latent, *pair = map(int, np.unravel_index(nats.argmax(), nats.shape))
            partners = evidence.nats[latent, pair].sum(0)
            partners[pair] = 0
            picks = [*pair, int(partners.argmax())][: columns if partners.any() else 2]
            chosen[latent, pair, pair[::-1]] = True
            nats[latent] = nats[:, pair, pair[::-1]] = 0
            tree = interaction_tree(
                self.problem, bins, picks, self.likelihood, self.model.latent, latent, growth
            )
            trees += [tree] if tree else []
        return trees

    def _growth(self, size: ForestSize, price: float, *, look_ahead: bool) -> Growth:
        return Growth(size.depth, MOST_READABLE_NODES - self.model.nodes, price, look_ahead)

    def _by_column(self, bins: Bins, nats: Floats) -> Floats:
        positions = [basis.at for basis in bins.bases]
        together = np.zeros((len(self.problem.columns),) * 2, np.float32)
        np.add.at(together, np.ix_(positions, positions), nats.sum(0))
        return together

    def _give_up(self) -> None:
        self.model, self.freedom = Candidate(self.model.rows, self.likelihood.baseline(), ()), 0

    def report(self, done: float) -> None:
        given = self.problem.likelihood
        self.stage.report(done, given.nats(self.model.latent) / float(given.weight.sum()))
