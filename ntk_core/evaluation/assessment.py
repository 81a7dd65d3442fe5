"""Judge a model in one call."""

from typing import Any

from ntk_core.estimators.fitted import Model
from ntk_core.evaluation.baselines import fit_baselines
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.evaluation.performance import Performance


def assess_model(
    model: Model, X: Any, y: Any, training: tuple[Any, Any] | None = None
) -> Performance:
    """Return `ModelReport.performance`, with baselines from any ``training`` rows, (X, y)."""
    report = ModelReport(model, X, y)
    if training:
        report.baselines = fit_baselines(model, *training)
    return report.performance()
