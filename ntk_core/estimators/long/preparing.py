"""From long rows to what a trainer takes. Whatever needs the sample runs where that is held.

Shapes: N rows, C columns, G classes.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.base import clone, is_classifier

from ntk_core._typing import Floats
from ntk_core.chunks.lots import lots
from ntk_core.errors import InputError
from ntk_core.estimators.background import synthetic_cells
from ntk_core.estimators.choosing import Choice, Columns
from ntk_core.estimators.hashing import hash_cells
from ntk_core.estimators.long.kinship import Kinship
from ntk_core.estimators.long.remembering import fingerprints_of, reference_of
from ntk_core.estimators.long.rows import LongRows
from ntk_core.estimators.outcomes import Outcomes
from ntk_core.estimators.parameters import NeuralTreeParameters
from ntk_core.estimators.preparing import MOST_CLUSTERS, Prepared, fit_task, require_two_rows
from ntk_core.estimators.weighting import are_too_uneven
from ntk_core.features.directions import directions_of
from ntk_core.features.survey import Survey
from ntk_core.metrics.rows import Rows
from ntk_core.training.task import Batch, TrainingRows

_POSITIVE = 2**63 - 1


@dataclass(frozen=True, eq=False)
class _Plan:
    """``drawn`` is the share of the clusters that get a number."""

    columns: Columns
    kinship: Kinship
    drawn: float
    background: Floats
    kind: str


def prepare_long(model: NeuralTreeParameters, given: LongRows, outcomes: Outcomes) -> Prepared:
    blank, used = clone(model), partial(_used, outcomes)
    chunks, sample = given.chunks.view(used), given.sample.view(used)
    choice = sample.one(partial(Choice.of, blank, named=given.are_named, share=given.share))
    surveys = chunks.total(choice.survey)
    plan = sample.one(partial(_plan, blank, choice, surveys, outcomes.latents, given.share))
    encoder, batches = plan.columns.encoder, chunks.map(partial(_batch, plan, outcomes))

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
    share: float,
    sample: Rows,
) -> _Plan:
    columns = Columns.of(model, sample, choice, surveys, latents)
    encoder = columns.encoder
    kinship = Kinship.of(model, sample, encoder)
    sizes = np.unique_counts(kinship.keys(sample)).counts
    # A key that the sample has once stands for those that it missed.
    clusters = np.sum(sizes > 1) + np.sum(sizes == 1) / share
    background = synthetic_cells(encoder, encoder.read(sample.X), sample.weights, 0)
    return _Plan(columns, kinship, MOST_CLUSTERS / clusters, background, sample.weights.kind)


def _batch(plan: _Plan, outcomes: Outcomes, rows: Rows) -> Batch:
    cells, target = plan.columns.encoder.read(rows.X), outcomes.target(rows)
    keys = plan.kinship.keys(rows, hash_cells(cells))
    # Other lots than those that hold rows out.
    clusters = np.where(lots(keys, -1) < plan.drawn, keys.astype(np.intp) & _POSITIVE, -1)
    return Batch(
        cells, target.values, rows.weights.values * target.emphasis, target.amounts, clusters
    )


def _cases(rows: Rows) -> int:
    return rows.weights.cases
