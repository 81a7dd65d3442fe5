"""What bands and whole points cost, against the same scorecard without them."""

from __future__ import annotations

from ntk_core.evaluation.model_report import ModelReport
from ntk_core.evaluation.predictions import predict_rows
from ntk_core.evaluation.refits import refit, rows_to_refit
from ntk_core.evaluation.scores import Difference, score_predictions


def banding_cost(report: ModelReport) -> str:
    """Train that scorecard, and compare the two. Empty without a scale, or the rows for both."""
    model = report.model
    has_rows = report.held_out and report.has_training_table
    if model.gp_.scale is None or not has_rows or report.training.weights.kind == "missing":
        return ""
    plain = refit(model, rows_to_refit(model, report.training)[0], 0, scaling=None, bands=None)
    ours, theirs = (
        score_predictions(predict_rows(own, report.held_out, report.split.kind))
        for own in (model, plain)
    )
    key = ours.headline.metric.key
    gap = Difference.between(ours[key], theirs[key])
    verdict = {"better": "gain something", "worse": "cost something"}.get(
        gap.outcome, "cost nothing that these rows can show"
    )
    changes = (
        "Bands, whole points and the corrections" if model.history_ else "Bands and whole points"
    )
    return (
        f"{changes} {verdict}, against the same scorecard without them ({gap.text}, on "
        f"{ours.basis})."
    )
