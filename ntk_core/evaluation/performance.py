"""The scores, curves and findings of some predictions, beside the baselines'."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ntk_core.evaluation.calibration import Calibration, calibration
from ntk_core.evaluation.curves import Confusion, Tradeoff, confusion, tradeoff
from ntk_core.evaluation.cutoffs import Referral, referral
from ntk_core.evaluation.predictions import Predictions
from ntk_core.evaluation.residuals import (
    Coverage,
    Residuals,
    coverage_by_level,
    coverage_by_prediction,
    residuals,
)
from ntk_core.evaluation.scores import OURS, ScoreTable, score_against


@dataclass(frozen=True, eq=False)
class _Scored:
    """What is measured for either kind of model."""

    predictions: Predictions
    scores: ScoreTable


@dataclass(frozen=True, eq=False)
class ClassPerformance(_Scored):
    """A classifier's results. The curves are about one class against the rest.

    Attributes:
        tradeoffs: By model, ours first. Empty where the rows hold that class alone, or lack it.
    """

    tradeoffs: dict[str, Tradeoff]
    confusion: Confusion
    calibration: Calibration
    referral: Referral

    @property
    def findings(self) -> tuple[str, ...]:
        return self.confusion.sentence, self.calibration.sentence, self.referral.sentence


@dataclass(frozen=True, eq=False)
class QuantityPerformance(_Scored):
    """A regressor's results."""

    residuals: Residuals
    by_level: Coverage
    by_prediction: Coverage

    @property
    def findings(self) -> tuple[str, ...]:
        misses = self.residuals
        return (
            misses.sentence,
            misses.bias_sentence,
            self.by_level.sentence,
            self.by_prediction.sentence,
        )


Performance = ClassPerformance | QuantityPerformance


def measure_performance(
    predictions: Predictions,
    baselines: Mapping[str, Predictions] | None = None,
    positive: int | None = None,
) -> Performance:
    """Judge predictions, beside any baselines' for the same rows.

    Args:
        positive: The class that the curves are about, if not the model's usual one.
    """
    scores = score_against(predictions, baselines or {})
    if not predictions.classes:
        return QuantityPerformance(
            predictions,
            scores,
            residuals(predictions),
            coverage_by_level(predictions),
            coverage_by_prediction(predictions),
        )
    positive = predictions.positive if positive is None else positive
    models = {OURS: predictions, **(baselines or {})}
    curves = {name: tradeoff(found, positive) for name, found in models.items()}
    return ClassPerformance(
        predictions,
        scores,
        {name: curve for name, curve in curves.items() if curve},
        confusion(predictions),
        calibration(predictions, positive),
        referral(predictions),
    )
