"""Compare a later table with what a model remembers of its training, in bounded memory.

Shapes: N rows, C columns.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.decisions.verdicts import positive_class
from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model, require_model
from ntk_core.estimators.reference import HeldOutScores, Reference, predicted, rounded
from ntk_core.evaluation.drift import (
    FALSE_ALARMS,
    ColumnDrift,
    ColumnTally,
    Drift,
    compare_histograms,
    range_labels,
)
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.evaluation.monitoring import Monitoring
from ntk_core.evaluation.performance import Performance, measure_performance
from ntk_core.evaluation.predictions import MOST_ROWS
from ntk_core.explanations.scale import Scale
from ntk_core.metrics.splits import sample_positions
from ntk_core.tables.conform import require_columns
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.streaming import read_chunks
from ntk_core.wording import counted, quoted

# A model is surer of its training rows than of new ones, which alone changes the spread a little.
_LEAST_INDEX_OF_SPREAD = 0.1

_FEW_ROWS = 100
_CHUNK_CELLS = 2_000_000
_EFFECT_ROWS, _EFFECT_COLUMNS = 5000, 30
_SET_BY_CUTOFF = ("accuracy", "balanced_accuracy", "cost")

Chunk = tuple[pd.DataFrame, pd.Series | None]
"""Consecutive rows, and their outcomes where the table has any."""


def monitor(model: Model, X: Any, y: Any = None, options: ReadOptions | None = None) -> Monitoring:
    """Measure the drift of each column and of the predictions, and score any known outcomes.

    Args:
        X: A table, or a file of any length, which is read a part at a time.
        y: The outcomes, with gaps where they are not yet known, or the name of their column.
            None takes the column that is named as the model's target, if there is one.
        options: How to read a file.
    """
    require_model(model)
    reference = model.reference_ or Reference.from_format_1(model)
    columns, notes = model.encoder_.columns, list(_missing(model, reference))
    size = int(np.clip(_CHUNK_CELLS // len(columns), 1000, MOST_ROWS))
    tallies = [ColumnTally(*pair) for pair in zip(columns, reference.columns, strict=True)]
    counts: list[Floats] = [np.zeros(len(saved.counts)) for saved in reference.predictions]
    later, labelled = _Reservoir(min(size, _EFFECT_ROWS)), _Reservoir(size)
    total = np.zeros(1)
    for frame, outcomes in _chunks(model, X, y, options, size, notes):
        cells = model.read_cells(frame)
        for tally, values in zip(tallies, cells.T, strict=True):
            tally.add(values, frame[tally.column.name])
        outputs = predicted(model, cells)
        total = total + outputs.sum(0)
        for output, saved in enumerate(reference.predictions):
            counts[output] += saved.count(outputs[:, output])
        later.add(pd.DataFrame(cells))
        if outcomes is not None:
            known = outcomes.notna().to_numpy()
            labelled.add(frame[known].assign(**{model.target_name_: outcomes[known].array}))
    if not (rows := later.seen):
        raise InputError("There are no rows to compare. Give a table with at least one.")
    if rows < _FEW_ROWS:
        notes.append(f"With only {counted(rows, 'row')}, all but the largest changes go unflagged.")

    significance = FALSE_ALARMS / (len(columns) + 1)
    is_current = reference.describes(model)
    scale, predictions = _predictions(model, reference, counts if is_current else [], significance)
    drifts = [tally.drift(model.n_rows_, significance) for tally in tallies]
    performance = _performance(model, labelled, rows, notes)
    return Monitoring(
        rows=rows,
        scale=scale,
        columns=_with_effects(model, drifts, later.rows.to_numpy(), scale.output),
        predictions=predictions,
        mean_before=reference.means[scale.output] if is_current else None,
        mean=float(total[scale.output] / rows),
        performance=performance,
        held_out=_held_out(model, reference, notes) if performance and is_current else None,
        notes=tuple(dict.fromkeys(notes)),
    )


def with_reference(report: ModelReport) -> Model:
    """Return the report's model, remembering its predictions in training and its held-out scores.

    The rows must be those that it was trained and tested on. A format 1 model stays as it is.
    """
    model, reference = copy(report.model), report.model.reference_
    if reference is None or not (report.has_training_table and report.held_out):
        return report.model
    if not reference.describes(model):
        X = report.training.X
        cells = model.read_cells(X.iloc[sample_positions(len(X), MOST_ROWS)])
        reference = reference.with_predictions(model, cells)
    try:
        measured = report.scores
    except InputError:  # The latest rows may all be of a class that training never saw.
        return report.model
    scores = {
        score.metric.key: tuple(
            rounded([score.value, score.low, score.high][: 3 if score.interval else 1]).tolist()
        )
        for score in measured
        if np.isfinite(score.value)
    }
    held_out = HeldOutScores(measured.basis, scores, report.predictions.cutoff)
    model.reference_ = replace(reference, held_out=held_out)
    return model


class _Reservoir:
    """A random sample of all the rows added: those that drew the smallest numbers."""

    def __init__(self, size: int) -> None:
        self.seen, self.rows = 0, pd.DataFrame()
        self._size, self._draws, self._rng = size, np.zeros(0), np.random.default_rng(0)

    def add(self, rows: pd.DataFrame) -> None:
        draws = np.append(self._draws, self._rng.random(len(rows)))
        kept = np.sort(np.argsort(draws)[: self._size])
        both = pd.concat([self.rows, rows], ignore_index=True) if self.seen else rows
        self.seen, self.rows, self._draws = self.seen + len(rows), both.iloc[kept], draws[kept]


def _chunks(
    model: Model, X: Any, y: Any, options: ReadOptions | None, size: int, notes: list[str]
) -> Iterator[Chunk]:
    target = y if isinstance(y, str) else model.target_name_
    is_named = y is None or isinstance(y, str)
    if isinstance(X, str | bytes | os.PathLike) or hasattr(X, "read"):
        if not is_named:
            raise InputError("A file's outcomes must be in that file. Pass their column's name.")
        frames = _read(model, X, options, target, size, notes)
    else:
        table = model.as_table(X)
        if not is_named:
            if np.size(y) != len(table):
                raise InputError(
                    f"There are {counted(len(table), 'row')} and {counted(np.size(y), 'outcome')}. "
                    "Pass one outcome for each row, with a gap where it is not known."
                )
            target = "\0outcome"
            table = table.assign(**{target: pd.Series(y if np.ndim(y) == 1 else np.ravel(y)).array})
        frames = (table.iloc[start : start + size] for start in range(0, len(table), size))
    for frame in frames:
        require_columns(frame, [y] if isinstance(y, str) else [])
        is_outcome = target in frame and target not in model.encoder_.names
        yield (frame.drop(columns=target), frame[target]) if is_outcome else (frame, None)


def _read(
    model: Model, source: Any, options: ReadOptions | None, target: str, size: int, notes: list[str]
) -> Iterator[pd.DataFrame]:
    unread = 0
    for chunk in read_chunks(source, options, like=model, rows=size, target=target):
        notes += chunk.notes
        unread += int((chunk.warnings != "").sum())
        # The ids tell a new row from a training row that has the same values.
        ids = [name for name in model.fingerprints_.id_columns if name in chunk.text]
        yield chunk.frame.assign(**{name: chunk.text[name] for name in ids})
    if unread:
        notes.append(f"Counted as gaps: {counted(unread, 'row')} with unreadable cells, or empty.")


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
    outputs = range(len(counts)) if len(counts) != 2 else [usual]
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


def _with_effects(
    model: Model, drifts: list[ColumnDrift], cells: Floats, output: int
) -> tuple[ColumnDrift, ...]:
    """Put one column at a time back to its training distribution, keeping the rows' ranks."""
    order = sorted(range(len(drifts)), key=lambda at: (not drifts[at].drifted, -drifts[at].psi))
    quantiles = np.sort(model.background_cells_, axis=0)
    # Repeating few rows lets them take every quantile, and shuffling breaks ties at random.
    cells = np.repeat(cells, -(-10 * len(quantiles) // len(cells)), axis=0)
    cells = np.random.default_rng(0).permutation(cells)
    places = ((np.arange(len(cells)) + 0.5) * len(quantiles) / len(cells)).astype(int)
    mean = predicted(model, cells)[:, output].mean()
    for at in order[:_EFFECT_COLUMNS]:
        restored = cells.copy()
        restored[np.argsort(cells[:, at], kind="stable"), at] = quantiles[places, at]
        effect = mean - predicted(model, restored)[:, output].mean()
        drifts[at] = replace(drifts[at], effect=float(effect))
    return tuple(drifts[at] for at in order)


def _performance(
    model: Model, labelled: _Reservoir, rows: int, notes: list[str]
) -> Performance | None:
    target, sample = model.target_name_, labelled.rows
    if not labelled.seen:
        notes.append(f"No row has a known {quoted(target)}, so there are no scores.")
        return None
    if labelled.seen < rows:
        notes.append(
            f"The scores leave out {counted(rows - labelled.seen, 'row')} with no outcome."
        )
    if len(sample) < labelled.seen:
        notes.append(f"The scores rest on a random {len(sample):,} of {labelled.seen:,} rows.")
    report = ModelReport(model, sample.drop(columns=target), sample[target])
    found = report.predictions
    if report.held_out:
        found = replace(found, kind="later")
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
