"""What has clearly gone wrong on later rows whose outcomes are known.

A finding must be beyond chance, in the later rows and in the training rows alike, and large
enough to matter.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import logit

from ntk_core.decisions.verdicts import class_sizes, real_classes
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.reference import HeldOutScores, Reference
from ntk_core.evaluation.calibration import calibration
from ntk_core.evaluation.performance import Performance
from ntk_core.evaluation.predictions import Predictions
from ntk_core.evaluation.scores import Scores
from ntk_core.metrics.bootstrap import Score
from ntk_core.metrics.scores import LEVEL
from ntk_core.wording import brief_number, percent_text, quoted

_CLEAR = 3.0
"""In standard errors."""
# The gap that chance gives 1 time in 20, stretched to one that it gives about 1 time in 300.
_CLEAR_GAP = 1.35
# In log-odds; as a share of the rarer side's rate; in typical errors; in shares of the rows.
_LEAST_SHIFT, _LEAST_GAP, _LEAST_BIAS, _LEAST_UNCOVERED = 0.15, 0.15, 0.15, 0.05


def has_worsened(now: Score, saved: HeldOutScores | None) -> bool:
    """Say whether a score is worse than the held-out one by more than both intervals allow."""
    if saved is None or len(before := saved.scores.get(now.metric.key, ())) < 3:
        return False
    value, low, high = before
    reach = np.hypot(high - low, np.nan_to_num(now.high - now.low, nan=high - low)) / 2
    return bool(now.metric.better * (value - now.value) > reach)


def lasting_score(model: Model, scores: Scores) -> Score:
    """Return the score to follow over time. Deviance explained falls with the rows' exposure."""
    return scores["gini"] if model.encoder_.has_exposure else scores.headline


def find_harm(
    model: Model, reference: Reference, found: Performance, saved: HeldOutScores | None
) -> tuple[str, ...]:
    """Return a sentence for each."""
    scores, training_rows = found.scores.ours, sum(reference.columns[0].counts)
    if not isinstance(model, NeuralTreeClassifier):
        sentences = list(_of_amounts(model, found.predictions, scores, training_rows, saved))
    elif model.class_weight is None or reference.tilts:
        plain = _untilted(found.predictions, reference.tilts)
        sentences = list(_of_classes(model, plain, scores, training_rows, saved))
    else:  # Its probabilities were shifted on purpose, and its file does not say how far.
        sentences = []
    for score in (
        lasting_score(model, scores),
        *(score for score in scores if score.metric.key == "cost"),
    ):
        if saved is not None and has_worsened(score, saved):
            move = "fell" if score.metric.better > 0 else "rose"
            before = score.metric.show(saved.scores[score.metric.key][0])
            sentences.append(f"{score.metric.name} {move} from {before} to {score.text}.")
    return tuple(sentences)


def _untilted(found: Predictions, tilts: tuple[float, ...]) -> Predictions:
    """Undo the shift that class weights give the probabilities."""
    if not tilts:
        return found
    odds = found.values / np.maximum(tilts, 1e-12)
    return replace(found, values=odds / odds.sum(1, keepdims=True))


def _of_classes(
    model: Model,
    found: Predictions,
    scores: Scores,
    training_rows: float,
    saved: HeldOutScores | None,
) -> Iterator[str]:
    watched = [found.positive] if len(found.classes) == 2 else real_classes(class_sizes(model))
    rates = [sentence for k in watched if (sentence := _wrong_rate(found, k, training_rows))]
    yield from rates
    # Probabilities that were no better on the held-out rows have not worsened.
    if rates or (saved and scores["log_loss"].value <= saved.scores["log_loss"][0]):
        return
    allowance = _CLEAR_GAP * np.sqrt(1 + found.weights.size / training_rows)
    for k in watched:
        stated, rate = calibration(found, k), found.weights.mean(found.truth == k)
        if stated.gap > max(allowance * stated.chance_gap, _LEAST_GAP * min(rate, 1 - rate)):
            yield f"The chances of {quoted(stated.label)} do not hold. {stated.worst_sentence}"
            return


def _wrong_rate(found: Predictions, k: int, training_rows: float) -> str:
    weights, members, stated = found.weights, found.truth == k, found.values[:, k]
    actual, expected = weights.mean(members), weights.mean(stated)
    variance = weights.mean(stated * (1 - stated))
    later = weights.error(members - stated)
    if weights.kind != "sampling":  # Rows with no event at all show no scatter of their own.
        later = max(later, np.sqrt(variance / weights.size))
    is_clear = abs(actual - expected) > _CLEAR * np.hypot(later, np.sqrt(variance / training_rows))
    if not is_clear or abs(logit(actual) - logit(expected)) < _LEAST_SHIFT:
        return ""
    return (
        f"The actual rate of {quoted(found.classes[k])} is {percent_text(actual)}, where the "
        f"model expects {percent_text(expected)}."
    )


def _of_amounts(
    model: Model,
    found: Predictions,
    scores: Scores,
    training_rows: float,
    saved: HeldOutScores | None,
) -> Iterator[str]:
    weights, typical = found.weights, scores["rmse"].value
    actual, expected = weights.mean(found.truth), weights.mean(found.values)
    both = np.sqrt(1 / weights.size + 1 / training_rows)
    # Rare claims scatter far more than their mean, and it is the mean that is paid.
    scale = min(typical, expected) if model.family or model.floor_ == 0 else typical
    if abs(actual - expected) > max(_CLEAR * both * typical, _LEAST_BIAS * scale):
        yield (
            f"The actual mean of {quoted(found.target)} is {brief_number(actual)}, where the model "
            f"expects {brief_number(expected)}."
        )
    promised = min(LEVEL, saved.scores["coverage"][0]) if saved else LEVEL
    chance = _CLEAR * both * np.sqrt(LEVEL * (1 - LEVEL))
    if promised - scores["coverage"].value > max(chance, _LEAST_UNCOVERED):
        yield f"The {LEVEL:.0%} intervals hold only {scores['coverage'].text} of the true values."
