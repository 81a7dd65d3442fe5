"""Choose where the decision changes, and see what referring the unsure rows buys.

Shapes: P points of a curve.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from ntk_core._typing import Floats
from ntk_core.decisions.verdicts import class_names, cutoff_in_force, positive_class
from ntk_core.errors import InputError
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.fitted import Model, require_model
from ntk_core.estimators.referrals import ByInterval
from ntk_core.estimators.score_lines import band_text, pass_mark_text
from ntk_core.estimators.validation import (
    labelled_rows,
)
from ntk_core.evaluation.predictions import Predictions, predict_rows
from ntk_core.evaluation.refits import require_weights
from ntk_core.evaluation.score_line import ScoreLine
from ntk_core.metrics.bootstrap import FEW_ROWS, wilson
from ntk_core.metrics.rows import TRAINING
from ntk_core.metrics.scores import LEVEL
from ntk_core.metrics.weights import Weights
from ntk_core.wording import brief_number, number_text, quoted, threshold_text

# Standard errors by which the probabilities must miss the training rate before it counts.
_CLEAR_DRIFT = 3.0
_CURVE_POINTS = 201


@dataclass(frozen=True, eq=False)
class CutoffCurve:
    """The two errors at every cut-off.

    Attributes:
        missed: (P,) the share of the class that is not flagged.
        false_alarms: (P,) the share of the other rows that is flagged.
        cost: (P,) per row, where the cut-off has costs.
        at: The position of the cut-off in force.
        marks: (P,) on a scale, each threshold as the lowest score that gets the ``favoured`` class.
    """

    label: str
    basis: str
    cutoff: Cutoff
    thresholds: Floats
    missed: Floats
    false_alarms: Floats
    cost: Floats | None
    at: int
    marks: Floats | None = None
    favoured: str = ""


@dataclass(frozen=True, eq=False)
class Referral:
    """The error that is left as the least sure rows go to a person.

    Attributes:
        referred, error, low, high: (P,). The error is among the rows that are not referred.
        share, error_left: Those two under the rule in force. NaN is left if all are referred.
        costs: Per row, among the rest and with no referrals, where the cut-off has costs.
    """

    referred: Floats
    error: Floats
    low: Floats
    high: Floats
    share: float
    error_left: float
    costs: tuple[float, float] | None

    @property
    def sentence(self) -> str:
        if self.share in (0, 1):
            return f"The model refers {'all' if self.share else 'none'} of these rows to a person."
        sentence = (
            f"The model refers {self.share:.1%} of the rows to a person. It is wrong on "
            f"{self.error_left:.1%} of the rest, against {self.error[0]:.1%} with no referrals."
        )
        if self.costs is None:
            return sentence
        left, before = map(brief_number, self.costs)
        return f"{sentence} Its errors then cost {left} a row, against {before}."


def cutoff_from_costs(
    model: Model,
    label: object,
    miss: float,
    false_alarm: float,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
) -> Cutoff:
    """Return the cut-off with the least expected cost.

    For true probabilities that is ``false_alarm / (miss + false_alarm)``. Training rows, where
    given, correct it if the probabilities clearly run high or low, as class weights make them.
    Taking the cheapest cut-off on those rows instead would chase their noise.

    Args:
        label: The class to flag.
        miss: The cost of not flagging a row of that class.
        false_alarm: The cost of flagging any other row.
        sample_weight: The rows' weights in training.
    """
    require_model(model)
    if not (0 < miss < np.inf and 0 < false_alarm < np.inf):
        raise InputError(f"The costs are {miss:g} and {false_alarm:g}. Give two numbers above 0.")
    positive, threshold = model.class_position(label), _break_even((miss, false_alarm))
    if X is not None and len(X):
        rows = labelled_rows(model, X, y, sample_weight)
        if model.class_weight is not None:
            require_weights(rows)
        # Without their weights, sampled rows would show a drift that the model does not have.
        if rows.weights.kind != "missing":
            threshold = _moved(threshold, predict_rows(model, rows, TRAINING), positive)
    return Cutoff(positive, threshold, (float(miss), float(false_alarm)))


def describe_cutoff(model: Model) -> str:
    """Say how a classifier turns probabilities into decisions, and where that rule came from."""
    cutoff = cutoff_in_force(model)
    if cutoff is None:
        return "Each row gets its likeliest class. No cut-off is set."
    label, threshold = quoted(class_names(model)[cutoff.positive]), threshold_text(cutoff.threshold)
    rule = f"A row is called {label} when that probability is {threshold} or more"
    rule += ", and otherwise the likeliest other class." if len(model.classes_) > 2 else "."
    if model.gp_.scale is not None:
        rule = pass_mark_text(model)
    if model.cutoff_ is None:
        return f"{rule} That default treats both errors as equally costly."
    if cutoff.costs is None:
        return f"{rule} That cut-off was set by hand."
    miss, alarm = map(number_text, cutoff.costs)
    origin = (
        f"{rule} That is the cheapest cut-off when missing a {label} row costs "
        f"{miss} and a false alarm costs {alarm}"
    )
    if np.isclose(cutoff.threshold, even := _break_even(cutoff.costs), atol=0):
        return f"{origin}."
    side = "high" if cutoff.threshold > even else "low"
    return (
        f"{origin}, moved from {threshold_text(even)} as the probabilities run {side} on the "
        "training rows."
    )


def describe_referrals(model: Model) -> str:
    rule = model.referrals_
    share = f"{100 * (rule.share or 0):.3g}% of the rows"
    if isinstance(rule, ByInterval) and rule.share is None:
        return f"A row is referred when its {LEVEL:.0%} interval leaves room for another decision."
    if not rule.share:
        return "No row is referred to a person: each gets its verdict."
    if isinstance(rule, ByInterval):
        return f"Referrals were set to take the least sure {share}, by their intervals."
    if (band := band_text(model, positive_class(model))) and rule.is_estimate:
        return f"{band} Since the model was changed, that is estimated to take {share}."
    if band:
        return f"{band} That is the band which comes nearest to {share}."
    return f"No row is referred. So many rows tie that no band comes nearer to {share}."


def cutoff_curve(predictions: Predictions) -> CutoffCurve | None:
    """Trace both errors. None without a cut-off to move, or with no row on one side."""
    cutoff = predictions.cutoff
    if cutoff is None and len(predictions.classes) == 2:
        cutoff = Cutoff(predictions.positive, 0.5)
    if cutoff is None:
        return None
    members, scores = predictions.truth == cutoff.positive, predictions.values[:, cutoff.positive]
    if members.all() or not members.any():
        return None
    line, marks, favoured = predictions.line, None, ""
    thresholds: Floats
    if line is None or np.isinf(line.pass_mark):
        thresholds = np.union1d(np.linspace(0, 1, _CURVE_POINTS), [cutoff.threshold])
        at = np.searchsorted(thresholds, cutoff.threshold)
    else:
        marks, thresholds = _marks(line, predictions.values, cutoff.positive)
        at, favoured = np.argmax(marks == line.pass_mark), predictions.classes[line.scale.favoured]
    inside, outside = predictions.weights[members], predictions.weights[~members]
    misses = _weight_under(thresholds, scores[members], inside)
    alarms = outside.total - _weight_under(thresholds, scores[~members], outside)
    costs = cutoff.costs
    return CutoffCurve(
        label=predictions.classes[cutoff.positive],
        basis=predictions.basis,
        cutoff=cutoff,
        thresholds=thresholds,
        missed=misses / inside.total,
        false_alarms=alarms / outside.total,
        cost=None
        if costs is None
        else (costs[0] * misses + costs[1] * alarms) / predictions.weights.total,
        at=int(at),
        marks=marks,
        favoured=favoured,
    )


def _marks(line: ScoreLine, chances: Floats, positive: int) -> tuple[Floats, Floats]:
    """Return whole cut-offs, from flagging every row to none, and the probability of each."""
    scores = line.scores(chances)
    spread = np.linspace(scores.min(), scores.max() + 1, _CURVE_POINTS).round()
    marks = np.union1d(spread, [line.pass_mark])
    if positive != line.scale.favoured:
        marks = marks[::-1]
    return marks, line.scale.response(marks[:, None] - 0.5)[:, positive]


def referral(predictions: Predictions) -> Referral:
    room = predictions.referrals.clearances(
        predictions.values, predictions.bounds, predictions.cutoff
    )
    # The rule in force has rounded ends, so its rows are put first.
    order = np.lexsort((room, ~predictions.referred))
    ranked, room = predictions.take(order), np.maximum.accumulate(room[order].round(9))
    weights, total, wrong = ranked.weights, len(ranked), ranked.chosen != ranked.truth
    now, spent = int(ranked.referred.sum()), ranked.costs
    costs = None
    if spent is not None and now < total:
        costs = weights[now:].mean(spent[now:]), weights.mean(spent)
    wanted = np.r_[np.linspace(0, max(total - FEW_ROWS, 0), 100).astype(int), now % total]
    # Rows that are equally unsure are referred together or not at all.
    starts = np.unique(np.searchsorted(room, room[wanted]))
    errors, sizes = np.array([weights[start:].as_binomial(wrong[start:]) for start in starts]).T
    referred = np.append(0, weights.values.cumsum())
    return Referral(
        referred[starts] / referred[-1],
        errors / sizes,
        *wilson(errors, sizes),
        share=float(referred[now] / referred[-1]),
        error_left=weights[now:].mean(wrong[now:]),
        costs=costs,
    )


def _weight_under(thresholds: Floats, scores: Floats, weights: Weights) -> Floats:
    order = np.argsort(scores)
    return np.append(0, weights.values[order].cumsum())[np.searchsorted(scores[order], thresholds)]


def _break_even(costs: tuple[float, float]) -> float:
    return 1 / (1 + costs[0] / costs[1])


def _moved(threshold: float, training: Predictions, positive: int) -> float:
    """Move a cut-off by the log-odds by which the probabilities run high, where that is clear."""
    weights, members = training.weights, training.truth == positive
    stated = training.values[:, positive].clip(1e-12, 1 - 1e-12)
    rate = weights.mean(members)
    is_clear = abs(weights.mean(stated) - rate) >= _CLEAR_DRIFT * weights.error(stated - members)
    if members.all() or not members.any() or not is_clear:
        return threshold
    odds = logit(stated)
    shift = brentq(lambda shift: weights.mean(expit(odds - shift)) - rate, -60, 60)
    return float(expit(logit(threshold) + shift))
