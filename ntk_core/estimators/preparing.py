"""From the rows that ``fit`` was given to what a trainer takes, and what was found on the way.

Shapes: N rows, C columns, K latents.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from ntk_core._typing import Floats, Positions
from ntk_core.chunks.lots import lots
from ntk_core.errors import InputError
from ntk_core.estimators.background import synthetic_cells
from ntk_core.estimators.choosing import Choice, Columns
from ntk_core.estimators.fingerprints import Fingerprints
from ntk_core.estimators.hashing import hash_cells
from ntk_core.estimators.inputs import as_input_errors
from ntk_core.estimators.outcomes import Outcomes, Target
from ntk_core.estimators.parameters import NeuralTreeParameters
from ntk_core.estimators.reference import Reference
from ntk_core.estimators.shaping import shaping_of
from ntk_core.estimators.weighting import capped, look_like_counts
from ntk_core.features.directions import directions_of
from ntk_core.features.encoder import Encoder
from ntk_core.gp.links import link_of_classes
from ntk_core.metrics.copies import number_copies
from ntk_core.metrics.rows import Rows
from ntk_core.metrics.splits import Splitter
from ntk_core.metrics.weights import Weights
from ntk_core.training.settings import ModelSettings, resolve_settings
from ntk_core.training.task import Batch, FitTask, TrainingRows

# Design effects are measured on all the rows of at most about so many clusters.
_MOST_CLUSTERS = 50_000
_MOST_SINGLE_CASES = 50_000

_CAPPED = (
    "The weights are so uneven that a few rows would decide the fit, so the heaviest were capped. "
    "To follow just those rows, pass them alone."
)
_LIKE_COUNTS = (
    "The weights look like counts of cases, but a weight leaves its row one observation, so the "
    "model learns little from these few. If they are counts, name their column as the count column."
)


@dataclass(frozen=True, eq=False)
class Prepared:
    """A trainer's ``task``, and what the model keeps of the ``rows`` that it learns from.

    Attributes:
        describe: Gives their distributions, and those of a model's predictions for them.
    """

    task: FitTask
    columns: Columns
    rows: int
    is_weighted: bool
    background: Floats
    fingerprints: Fingerprints
    weight_cautions: tuple[str, ...]
    describe: Callable[[Any], Reference]


def prepare(
    model: NeuralTreeParameters, given: Rows, outcomes: Outcomes, *, named: bool
) -> Prepared:
    """Settle the columns and weights of rows in memory."""
    target = outcomes.target(given)
    used = target.emphasis > 0
    rows, target = _used(given, target)
    frame, labels = rows.X, target.labels
    choice = Choice.of(model, rows, named=named)
    columns = Columns.of(model, rows, choice, choice.survey(rows), outcomes.latents)
    encoder = columns.encoder
    all_cells = encoder.read(given.X)
    cells = all_cells if used.all() else all_cells[used]

    batch, trained, is_capped = _batch(model, rows, cells, target)
    training = _training_rows(model, encoder, columns.signs, rows, batch, outcomes)
    splitter = partial(model.splitter, frame.iloc[trained], labels[trained])
    task = fit_task(model, training, columns, outcomes, splitter)
    # Where no seed moves the model, none moves its background, and so its reasons.
    background = synthetic_cells(encoder, cells, rows.weights, 0 if model.is_card else task.seed)

    if given.weights.are_counts:
        all_cells = np.column_stack([all_cells, given.weights.values])
    unread = given.X.drop(columns=encoder.names)
    fingerprints = Fingerprints.of(all_cells, unread, given.y, columns.ids)
    cautions = [_CAPPED] if is_capped else []
    is_coarse = training.classifies and fingerprints.is_coarse
    if is_coarse and look_like_counts(rows.weights, rows.y.nunique()):
        cautions.append(_LIKE_COUNTS)
    return Prepared(
        task=task,
        columns=columns,
        rows=len(rows),
        is_weighted=rows.weights.kind == "sampling",
        background=background,
        fingerprints=fingerprints,
        weight_cautions=tuple(cautions),
        describe=partial(Reference.of, cells=cells, weights=rows.weights),
    )


def fit_task(
    model: NeuralTreeParameters,
    rows: TrainingRows,
    columns: Columns,
    outcomes: Outcomes,
    make_splitter: Callable[[], Splitter] | None = None,
) -> FitTask:
    settings = resolve_settings(model.get_params(), rows.encoder.width)
    return FitTask(
        **vars(rows),
        settings=settings,
        shaping=shaping_of(model.get_params(), rows.encoder, list(columns.given)),
        links=outcomes.links or (link_of_classes(outcomes.latents),),
        make_splitter=make_splitter,
        seed=_seed(model, settings),
        n_jobs=model.n_jobs,
        device=model.device,
    )


def sample_again(
    model: NeuralTreeParameters,
    encoder: Encoder,
    signs: dict[str, int],
    given: Rows,
    outcomes: Outcomes,
) -> TrainingRows:
    """Return rows as a trainer takes them, for a fitted model's columns and directions."""
    rows, target = _used(given, outcomes.target(given))
    batch = _batch(model, rows, encoder.read(rows.X), target)[0]
    return _training_rows(model, encoder, signs, rows, batch, outcomes)


def _used(given: Rows, target: Target) -> tuple[Rows, Target]:
    used = target.emphasis > 0
    require_two_rows(int(used.sum()))
    return (given, target) if used.all() else (given.take(used), target.take(used))


def require_two_rows(rows: int) -> None:
    if rows < 2:
        raise InputError(f"There is nothing to learn from {rows} sample. Add more rows.")


def _training_rows(
    model: NeuralTreeParameters,
    encoder: Encoder,
    signs: dict[str, int],
    rows: Rows,
    batch: Batch,
    outcomes: Outcomes,
) -> TrainingRows:
    return TrainingRows(
        encoder=encoder,
        batches=batch.in_chunks(effective_n_jobs(model.n_jobs)),
        centre=outcomes.centre,
        unit=outcomes.unit,
        cases=rows.weights.cases if rows.weights.are_counts else None,
        directions=directions_of(encoder, signs),
        classifies=is_classifier(model),
    )


def _batch(
    model: NeuralTreeParameters, rows: Rows, cells: Floats, target: Target
) -> tuple[Batch, slice | Positions, bool]:
    """Also return which of the rows it holds, and whether any weight was capped."""
    trained, given = _repeated(rows.weights, model.is_card)
    cells, target = np.asfortranarray(cells[trained]), target.take(trained)
    given = given * target.emphasis
    weights: Floats = given
    if not rows.weights.are_counts:
        weights = capped(given, target.labels if is_classifier(model) else np.zeros(len(given)))
    clusters = _clusters(model, rows.X.iloc[trained], cells, target.labels)
    batch = Batch(cells, target.values, weights, target.amounts, clusters)
    if clusters is not None:
        batch = replace(batch, drawn=drawn(clusters, np.bincount(clusters)[clusters] / len(batch)))
    return batch, trained, not np.array_equal(weights, given)


def _clusters(
    model: NeuralTreeParameters, frame: pd.DataFrame, cells: Floats, labels: np.ndarray
) -> Positions | None:
    """For a card, number the rows of each declared group, or else any copies of each row."""
    if not model.is_card:
        return None
    if model.validation.group is not None:
        return model.validation.groups(frame)
    if model.count_column is not None or len(pd.unique(hash_cells(cells))) == len(cells):
        return None
    return number_copies(pd.DataFrame(cells), labels, is_classifier(model))


def drawn(clusters: np.ndarray, shares: Floats) -> Floats:
    """Draw clusters by their (N,) shares of the rows, as `Batch.drawn` records it."""
    chances = np.minimum(_MOST_CLUSTERS * shares, 1)
    return chances * (lots(clusters, -1) < chances)


def _repeated(weights: Weights, is_card: bool) -> tuple[slice | Positions, Floats]:
    """Return the rows that a trainer gets, and their weights.

    Trainers judge by rows how much they may learn, so a counted row comes many times over.
    """
    if not weights.are_counts:
        return slice(None), weights.values
    if not is_card:  # The others check themselves on folds, which need single cases.
        cases = weights.typical(max(_MOST_SINGLE_CASES, len(weights)))
        return cases, np.ones(len(cases))
    room = max(_MOST_SINGLE_CASES - len(weights), 0) / weights.total
    copies = np.ceil(weights.values * min(room, 1)).clip(1).astype(np.intp)
    return np.repeat(np.arange(len(weights)), copies), np.repeat(weights.values / copies, copies)


def _seed(model: NeuralTreeParameters, settings: ModelSettings) -> int:
    """Where no seed moves the model, none is drawn: two such fits give the same file."""
    state = model.random_state
    if settings.is_readable and (state is None or isinstance(state, np.random.RandomState)):
        state = 0
    with as_input_errors():
        return int(check_random_state(state).randint(2**31 - 1))
