"""Judge a model in one call."""

from typing import Any

from ntk_core.estimators.fitted import Model, require_model
from ntk_core.estimators.validation import labelled_rows, recognise
from ntk_core.evaluation.baselines import fit_baselines
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.evaluation.performance import Performance


def assess_model(
    model: Model,
    X: Any,
    y: Any,
    training: tuple[Any, ...] | None = None,
    sample_weight: Any = None,
    *,
    held_out: Any = None,
) -> Performance:
    """Return `ModelReport.performance`, with baselines from any ``training`` rows.

    Args:
        training: (X, y), or (X, y, sample_weight). Giving these apart says that the others are
            new, unless they show otherwise.
    """
    require_model(model)
    rows = labelled_rows(model, X, y, sample_weight)
    report = ModelReport.of_table(model, recognise(model, rows, held_out, bool(training)))
    if training:
        report.baselines = fit_baselines(model, labelled_rows(model, *training))
    return report.performance()
