"""Bring up to date what a model remembers of its training and held-out rows."""

from copy import copy
from dataclasses import replace

import numpy as np

from ntk_core.errors import InputError
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.reference import HeldOutScores, rounded
from ntk_core.estimators.validation import remembering
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.evaluation.predictions import MOST_ROWS
from ntk_core.evaluation.scores import Scores
from ntk_core.metrics.scores import BESIDE_AUC
from ntk_core.metrics.splits import sample_positions


def with_reference(report: ModelReport) -> Model:
    """Return the report's model, remembering its predictions in training and its held-out scores.

    The rows must be those that it was trained and tested on. A format 1 model stays as it is.
    """
    model, reference = copy(report.model), report.model.reference_
    lacks_weights = report.training.weights.kind == "missing"
    if reference is None or lacks_weights or not (report.has_training_table and report.held_out):
        return report.model
    is_whole = (
        len(report.training) == model.fingerprints_.rows or report.split.held_cases is not None
    )
    if model.has_dropped_columns and model.format_ >= 3 and is_whole:
        model = remembering(model, report.split)  # So that it knows these rows without them.
    if not reference.describes(model):
        rows = report.training.take(sample_positions(len(report.training), MOST_ROWS))
        reference = reference.with_predictions(model, model.read_cells(rows.X), rows.weights)
    try:
        measured = report.scores
    except InputError:  # The latest rows may all be of a class that training never saw.
        return report.model
    model.reference_ = replace(
        reference, held_out=held_out_scores(model, measured, report.predictions.cutoff)
    )
    return model


def held_out_scores(model: Model, measured: Scores, cutoff: Cutoff | None) -> HeldOutScores:
    # A model of format 2 must keep the file, and so the hash, that it was signed with.
    unsaved = BESIDE_AUC if model.format_ < 3 else ()
    scores = {
        score.metric.key: tuple(
            rounded([score.value, score.low, score.high][: 3 if score.interval else 1]).tolist()
        )
        for score in measured
        if np.isfinite(score.value) and score.metric.key not in unsaved
    }
    return HeldOutScores(measured.basis, scores, cutoff)
