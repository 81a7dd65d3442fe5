"""Judge a model in one call."""

from dataclasses import replace
from typing import Any

import numpy as np

from ntk_core.estimators.fitted import Model
from ntk_core.evaluation.baselines import fit_baselines
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.evaluation.performance import Performance


def assess_model(
    model: Model, X: Any, y: Any, training: tuple[Any, Any] | None = None
) -> Performance:
    """Return `ModelReport.performance`, with baselines from any ``training`` rows, (X, y)."""
    report = ModelReport(model, X, y)
    is_coarse = len(model.fingerprints_.of_cells) < model.n_rows_ / 2
    if is_coarse and len(report.training) not in (0, model.n_rows_):
        rows = report.split
        report = report.of_split(model, replace(rows, held=np.ones_like(rows.held)))
        report.notes = (
            "The training rows repeat so often that the model cannot tell them from new ones. "
            "These rows are taken to be new.",
        )
    if training:
        report.baselines = fit_baselines(model, *training)
    return report.performance()
