"""The parts of a model's policy that an export cannot carry."""

from __future__ import annotations

from typing import Literal

from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.referrals import ByInterval

Format = Literal["sql", "python", "pmml", "table"]


def refers_by_interval(model: NeuralTreeClassifier) -> bool:
    """Whether its verdict needs the posterior, which no export has."""
    return isinstance(model.referrals_, ByInterval) and model.referrals_.refers_any


def omissions(model: Model, form: Format) -> list[str]:
    """Name each part in a sentence, for the export's header, the command line and the app."""
    if not isinstance(model, NeuralTreeClassifier):
        return []
    parts = []
    if form == "pmml":
        parts.append(
            "the verdict, with its cut-off and referrals. Apply them to the score, as the header "
            "states them."
        )
    elif refers_by_interval(model):
        parts.append(
            "the verdict, since this model refers rows by their intervals. Use ntk predict, or set "
            "a share to refer again."
        )
    if model.adverse_ is not None and not model.is_scorecard:
        parts.append(
            "the adverse reasons and their codes, which on this model are SHAP values. Use ntk "
            "predict, or train a new scorecard."
        )
    elif model.adverse_ is not None and form != "table":
        parts.append("the wordings of the adverse codes. The card as a table lists them.")
    return [f"Left out: {part}" for part in parts]
