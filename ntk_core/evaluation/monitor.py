"""Compare a later table with what a model remembers of its training, in bounded memory.

Shapes: N rows, C columns.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.decisions.verdicts import class_sizes, positive_class, real_classes
from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model, require_model
from ntk_core.estimators.reference import HeldOutScores, Reference, predicted
from ntk_core.estimators.validation import recognise
from ntk_core.evaluation import column_effects
from ntk_core.evaluation.drift import (
    FALSE_ALARMS,
    ColumnTally,
    Drift,
    compare_histograms,
    range_labels,
)
from ntk_core.evaluation.harm import find_harm, lasting_score
from ntk_core.evaluation.later_table import LaterTable, Reservoir, part_size
from ntk_core.evaluation.model_report import CANNOT_TELL, ModelReport
from ntk_core.evaluation.monitoring import Monitoring
from ntk_core.evaluation.performance import Performance, measure_performance
from ntk_core.explanations.scale import Scale
from ntk_core.metrics.rows import LATER, UNTOLD, Rows
from ntk_core.tables.options import ReadOptions
from ntk_core.wording import counted

# A model is surer of its training rows than of new ones, which alone changes the spread a little.
_LEAST_INDEX_OF_SPREAD = 0.1

_FEW_ROWS = 100
_SET_BY_CUTOFF = ("accuracy", "balanced_accuracy", "cost")


def monitor(
    model: Model,
    X: Any,
    y: Any = None,
    options: ReadOptions | None = None,
    *,
    sample_weight: Any = None,
    held_out: bool | None = None,
) -> Monitoring:
    """Measure the drift of each column and of the predictions, and score any known outcomes.

    Args:
        X: A table, or a file of any length, which is read a part at a time.
        y: The outcomes, with gaps where they are not yet known, or the name of their column.
            None takes the column that is named as the model's target, if there is one.
        options: How to read a file.
        sample_weight: The rows' weights. By default, those in the model's weight or count column.
        held_out: True states that training saw none of these rows, and False that it saw all.
    """
    require_model(model)
    reference = model.reference_ or Reference.from_format_1(model)
    columns, notes = model.encoder_.columns, list(_missing(model, reference))
    size = part_size(model)
    tallies = [ColumnTally(*pair) for pair in zip(columns, reference.columns, strict=True)]
    counts: list[Floats] = [np.zeros(len(saved.counts)) for saved in reference.predictions]
    later, labelled = Reservoir(min(size, column_effects.MOST_ROWS)), Reservoir(size)
    table = LaterTable(model, X, y, sample_weight, options, size)
    total, mass, squares = np.zeros(1), 0.0, 0.0
    for part in table:
        cells, weights = model.read_cells(part.X), part.weights
        for tally, values in zip(tallies, cells.T, strict=True):
            tally.add(values, part.X[tally.column.name], weights.values)
        outputs = predicted(model, cells)
        total = total + weights.values @ outputs
        mass, squares = mass + weights.total, squares + weights.squares.sum()
        for output, saved in enumerate(reference.predictions):
            counts[output] += saved.count(outputs[:, output], weights.values)
        later.add(replace(part, X=pd.DataFrame(cells, part.X.index)))
        labelled.add(part.take(part.y.notna().to_numpy()))
    if later.rows is None:
        raise InputError("There are no rows to compare. Give a table with at least one.")
    rows, worth = later.seen, mass**2 / squares
    notes += [*table.reading, *table.notes, *filter(None, [later.rows.weights.sentence])]
    if worth < _FEW_ROWS:
        notes.append(f"With only {counted(rows, 'row')}, all but the largest changes go unflagged.")

    significance = FALSE_ALARMS / (len(columns) + 1)
    is_current = reference.describes(model)
    counts = [found * worth / mass for found in counts] if is_current else []
    scale, predictions = _predictions(model, reference, counts, significance)
    drifts = [tally.drift(worth, significance) for tally in tallies]
    if (name := model.exposure_column) is not None:
        scale = replace(scale, target=f"{scale.target} per unit of {name}")
    sample = later.rows.X.to_numpy(), later.rows.weights
    performance = _performance(model, labelled, rows, held_out, notes)
    saved_scores = _held_out(model, reference, notes) if performance and is_current else None
    return Monitoring(
        rows=rows,
        target=model.target_name_,
        scale=scale,
        columns=column_effects.with_effects(model, reference, drifts, *sample, scale),
        predictions=predictions,
        mean_before=reference.means[scale.output] if is_current else None,
        mean=float(total[scale.output] / mass),
        performance=performance,
        followed=lasting_score(model, performance.scores.ours) if performance else None,
        held_out=saved_scores,
        harm=find_harm(model, reference, performance, saved_scores) if performance else (),
        notes=tuple(dict.fromkeys(notes)),
        reading=tuple(table.reading),
    )


def _missing(model: Model, reference: Reference) -> Iterator[str]:
    if model.reference_ is None:
        yield (
            "This model's file has format 1, which lacks the distribution of the predictions and "
            "the held-out scores, so neither is compared. Numbers are compared with 100 saved "
            "quantiles. Train the model again to get all of it."
        )
    elif not reference.describes(model):
        yield (
            "The model was edited after its predictions and held-out scores were saved, so "
            "neither is compared. The dashboard and ntk correct bring both up to date."
        )


def _predictions(
    model: Model, reference: Reference, counts: list[Floats], significance: float
) -> tuple[Scale, Drift | None]:
    """Return the output to report on: the usual one, unless another class's drifted more."""
    usual = positive_class(model) if isinstance(model, NeuralTreeClassifier) else 0
    outputs = [usual] if counts else []
    if len(counts) > 2:
        outputs = real_classes(class_sizes(model)).tolist()
    found = {}
    for output in outputs:
        scale, saved = Scale.of(model, output), reference.predictions[output]
        ends = "{:.2%}".format if scale.is_probability else scale.value
        found[output] = compare_histograms(
            scale.title,
            saved,
            counts[output],
            [*range_labels(saved.edges, ends, whole=False), "missing"],
            ordered=True,
            significance=significance / len(outputs),
            least_index_without_trend=_LEAST_INDEX_OF_SPREAD,
        )
    flagged = [output for output in found if found[output].drifted]
    chosen = max(flagged, key=lambda output: found[output].psi, default=usual)
    return Scale.of(model, chosen), found.get(chosen)


def _performance(
    model: Model, labelled: Reservoir, rows: int, held_out: bool | None, notes: list[str]
) -> Performance | None:
    if (sample := labelled.rows) is None:
        return None
    if labelled.seen < rows:
        notes.append(
            f"The scores leave out {counted(rows - labelled.seen, 'row')} with no outcome."
        )
    if len(sample) < labelled.seen:
        notes.append(f"The scores rest on a random {len(sample):,} of {labelled.seen:,} rows.")
    sample = Rows(sample.X, sample.y.infer_objects(), sample.weights.as_rows())
    report = ModelReport.of_split(model, recognise(model, sample, held_out, presumed_new=True))
    found = report.predictions
    if report.split.kind == UNTOLD:
        notes.append(CANNOT_TELL)
    elif report.held_out:
        found = replace(found, kind=LATER)
        if seen := len(report.training):
            notes.append(f"The scores leave out {counted(seen, 'row')} that training saw.")
    performance = measure_performance(found)
    notes += performance.scores.notes
    return performance


def _held_out(model: Model, reference: Reference, notes: list[str]) -> HeldOutScores | None:
    if (saved := reference.held_out) is None:
        notes.append(
            "The model has no held-out scores to compare with. The dashboard and ntk fit save them."
        )
    elif isinstance(model, NeuralTreeClassifier) and saved.cutoff != model.cutoff_:
        notes.append("The held-out scores that depend on the cut-off are left out: it has changed.")
        kept = {key: score for key, score in saved.scores.items() if key not in _SET_BY_CUTOFF}
        return replace(saved, scores=kept)
    return saved
