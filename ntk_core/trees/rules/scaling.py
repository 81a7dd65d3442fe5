"""A two-class scorecard in whole points, on the scale that lenders use.

    score = base_score + points_to_double * log2(a row's odds / odds)

Shapes: N rows, C columns.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import logit

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model, require_classifier
from ntk_core.estimators.scaling import Scaling
from ntk_core.tables.levels import label_text
from ntk_core.trees.rules.book import Rulebook
from ntk_core.trees.rules.points import PrintedTable
from ntk_core.wording import counted, number_text


def can_scale(model: Model) -> bool:
    """Whether the model is a scorecard for two classes."""
    gp = model.gp_
    is_binary = isinstance(model, NeuralTreeClassifier) and gp.n_latents == 1
    return is_binary and bool(gp.terms) and not gp.trees


def require_scale_kept(before: Model, after: Model) -> None:
    """Raise an `InputError` where a change would silently end a card's scale."""
    if can_scale(before) and before.scaling_ and after.gp_.trees:
        raise InputError(
            "That would turn the strongest terms into a tree, and a card with a scale can hold "
            "none. Change a term's points instead, or take the scale off first."
        )


def commoner_class(model: Model) -> int:
    """Return the position of the class that a typical row leans to."""
    return int(model.latent_mean(model.background_cells_).mean() > 0)


@dataclass(frozen=True, eq=False)
class ScaledRules:
    """A scorecard's ``exact`` rules under a scaling."""

    exact: Rulebook
    scaling: Scaling

    def __post_init__(self) -> None:
        if not can_scale(self.exact.model):
            raise InputError(
                "Only a scorecard for two classes has points that stand for odds. "
                'Train one with preset="scorecard", or leave the scaling out.'
            )

    @cached_property
    def favoured(self) -> int:
        """The position of the class that a high score favours."""
        label = self.scaling.label
        return commoner_class(self._model) if label is None else self._model.class_position(label)

    @cached_property
    def rounded(self) -> Rulebook:
        """The rules in whole points. What they predict is the score."""
        terms = tuple(
            PrintedTable(term.column, replace(term.table, points=self._whole(term.table.points)))
            for term in self.exact.terms
        )
        return replace(self.exact, base=self.score(self.exact.base).round(), terms=terms)

    def score(self, latent: Floats) -> Floats:
        """Map the model's log-odds to unrounded scores."""
        scaling = self.scaling
        at_even_odds = scaling.base_score - scaling.points_to_double * math.log2(scaling.odds)
        return at_even_odds + self.slope * latent

    @cached_property
    def pass_mark(self) -> float:
        """The score above which the favoured class is predicted. It is infinite for none or all."""
        cutoff = self._model.cutoff_
        latent = 0.0 if cutoff is None else logit(cutoff.threshold) * (2 * cutoff.positive - 1)
        return round(float(self.score(np.array(latent))), 2)

    @property
    def decision_text(self) -> str:
        high, low = (
            label_text(self._model.classes_[k]) for k in (self.favoured, 1 - self.favoured)
        )
        scaling = self.scaling
        base, odds, step = map(
            number_text, (scaling.base_score, scaling.odds, scaling.points_to_double)
        )
        verdict = f'"{high}" where the score is above {number_text(self.pass_mark)}, else "{low}"'
        if math.isinf(self.pass_mark):
            verdict = f'"{high if self.pass_mark < 0 else low}" at any score'
        return (
            f'A score of {base} means odds of {odds} to 1 on "{high}", and every {step} points '
            f"more double the odds. Predict {verdict}."
        )

    def rounding_text(self, cells: Floats) -> str:
        """Say what whole points cost: at worst, and on these (N, C) cells."""
        exact, rounded = self.exact, self.rounded
        # Between two knots the error is a blend of theirs, so a listed value has the largest.
        errors = [(rounded.base - self.score(exact.base))[:, None]] + [
            whole.table.points - self.slope * term.table.points
            for whole, term in zip(rounded.terms, exact.terms, strict=True)
        ]
        worst = max(sum(e.max() for e in errors), -sum(e.min() for e in errors))
        latent, scores = exact.predict(cells), rounded.predict(cells)
        seen = np.abs(scores - self.score(latent)).max()
        favours = self._model.decide(self._model.response(latent)) == self.favoured
        changed = int((favours != (scores[:, 0] > self.pass_mark)).sum())
        return (
            f"Points are rounded to whole numbers, so a score can be up to {_upwards(worst)} away "
            f"from the model's own. On {counted(len(cells), 'row')} it is at most {_upwards(seen)} "
            f"away, which changes {counted(changed, 'prediction')}. The model itself, its scores "
            "and its exports use the unrounded points."
        )

    @property
    def _model(self) -> NeuralTreeClassifier:
        return require_classifier(self.exact.model, "a scaling")

    @property
    def slope(self) -> float:
        """The points that one log-odds is worth."""
        return (2 * self.favoured - 1) * self.scaling.points_to_double / math.log(2)

    def _whole(self, points: Floats) -> Floats:
        return np.round(self.slope * points) + 0.0


def _upwards(bound: float) -> str:
    return number_text(math.ceil(10 * bound) / 10)
