"""From long rows to what a trainer takes. Whatever needs the sample runs where that is held.

Shapes: N rows, C columns, G classes.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.estimators.background import synthetic_cells
from ntk_core.estimators.choosing import Choice, Columns
from ntk_core.estimators.hashing import hash_cells
from ntk_core.estimators.long.kinship import Kinship
from ntk_core.estimators.long.remembering import fingerprints_of, reference_of
from ntk_core.estimators.long.rows import LongRows
from ntk_core.estimators.outcomes import Outcomes
from ntk_core.estimators.parameters import NeuralTreeParameters
from ntk_core.estimators.preparing import Prepared, drawn, fit_task, require_two_rows
from ntk_core.estimators.weighting import are_too_uneven
from ntk_core.features.directions import directions_of
from ntk_core.features.survey import Survey
from ntk_core.metrics.rows import Rows
from ntk_core.training.task import Batch, TrainingRows


@dataclass(frozen=True, eq=False)
class _Plan:
    """``shares`` has the share of the rows in each cluster that the sample meets twice, by key."""

    columns: Columns
    kinship: Kinship
    shares: pd.Series
    background: Floats
    kind: str


def prepare_long(model: NeuralTreeParameters, given: LongRows, outcomes: Outcomes) -> Prepared:
    blank, used = clone(model), partial(_used, outcomes)
    chunks, sample = given.chunks.view(used), given.sample.view(used)
    choice = sample.one(partial(Choice.of, blank, named=given.are_named, share=given.share))
    surveys = chunks.total(choice.survey)
    plan = sample.one(partial(_plan, blank, choice, surveys, outcomes.latents))
    encoder, batches = plan.columns.encoder, chunks.map(partial(_batch, plan, outcomes, given.rows))

    rows, weights, squares = batches.total(Batch.weights_by_class)
    require_two_rows(int(rows.sum()))
    if plan.kind == "sampling" and any(map(are_too_uneven, rows, weights, squares)):
        raise InputError(
            "The weights are so uneven that a few rows would decide the fit. Cap the heaviest, or "
            "to follow just those rows, pass them alone."
        )
    training = TrainingRows(
        encoder=encoder,
        batches=batches,
        centre=outcomes.centre,
        unit=outcomes.unit,
        cases=chunks.total(_cases) if plan.kind == "counts" else None,
        directions=directions_of(encoder, plan.columns.signs),
        classifies=is_classifier(model),
    )
    return Prepared(
        task=fit_task(model, training, plan.columns, outcomes),
        columns=plan.columns,
        rows=int(rows.sum()),
        is_weighted=plan.kind == "sampling",
        background=plan.background,
        fingerprints=fingerprints_of(given, plan.columns),
        weight_cautions=(),
        describe=partial(reference_of, chunks=chunks, sample=sample),
    )


def _used(outcomes: Outcomes, given: Rows) -> Rows | None:
    is_used = (outcomes.target(given).emphasis > 0) & (given.weights.values > 0)
    if not is_used.any():
        return None
    return given if is_used.all() else given.take(is_used)


def _plan(
    model: NeuralTreeParameters,
    choice: Choice,
    surveys: Sequence[Survey],
    latents: int,
    sample: Rows,
) -> _Plan:
    columns = Columns.of(model, sample, choice, surveys, latents)
    encoder = columns.encoder
    kinship = Kinship.of(model, sample, encoder)
    shares = pd.Series(kinship.keys(sample)).value_counts(normalize=True)
    background = synthetic_cells(encoder, encoder.read(sample.X), sample.weights, 0)
    return _Plan(
        columns, kinship, shares[shares > 1.5 / len(sample)], background, sample.weights.kind
    )


def _batch(plan: _Plan, outcomes: Outcomes, all_rows: int, rows: Rows) -> Batch:
    cells, target = plan.columns.encoder.read(rows.X), outcomes.target(rows)
    keys = plan.kinship.keys(rows, hash_cells(cells))
    shares = plan.shares.reindex(keys, fill_value=1 / all_rows).to_numpy()
    weights = rows.weights.values * target.emphasis
    return Batch(
        cells, target.values, weights, target.amounts, keys.astype(np.intp), drawn(keys, shares)
    )


def _cases(rows: Rows) -> int:
    return rows.weights.cases
