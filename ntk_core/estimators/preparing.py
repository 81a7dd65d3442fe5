"""From the rows that ``fit`` was given to what a trainer takes, and what was found on the way.

Shapes: N rows, C columns, K latents.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.utils import check_random_state

from ntk_core._typing import Floats, Positions
from ntk_core.chunks.base import Chunks
from ntk_core.chunks.local import InMemory
from ntk_core.errors import InputError
from ntk_core.estimators.fingerprints import Fingerprints
from ntk_core.estimators.hashing import hash_cells
from ntk_core.estimators.inputs import as_input_errors, as_special_values
from ntk_core.estimators.parameters import NeuralTreeParameters
from ntk_core.estimators.shaping import shaping_of
from ntk_core.estimators.weighting import capped, look_like_counts
from ntk_core.features.directions import directions_of
from ntk_core.features.encoder import Encoder
from ntk_core.features.learning import decide_columns, exposure_column, learn_encoder
from ntk_core.gp.links import Link, link_of_classes
from ntk_core.metrics.copies import number_copies
from ntk_core.metrics.rows import Rows
from ntk_core.metrics.weights import Weights
from ntk_core.tables.cautions import giveaways
from ntk_core.tables.schema import ColumnReading
from ntk_core.tables.screening import set_aside
from ntk_core.tables.target import Labelled
from ntk_core.training.settings import ModelSettings, resolve_settings
from ntk_core.training.task import Batch, FitTask, TrainingRows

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
    """A trainer's ``task``, and the ``rows`` that it learns from with their (N, C) ``cells``.

    Attributes:
        signs: The directions, by column name.
        leaks: The columns that may give the target away.
    """

    task: FitTask
    rows: Rows
    cells: Floats
    readings: list[ColumnReading]
    set_aside: dict[str, str]
    signs: dict[str, int]
    fingerprints: Fingerprints
    leaks: tuple[str, ...]
    weight_cautions: tuple[str, ...]


class Target(NamedTuple):
    """(N, K) outcomes for a trainer. `TrainingRows` and `Batch` explain the other fields.

    Attributes:
        emphasis: (N,) factors on the weights that only the fit follows. Zero leaves a row out.
        links: For a number, those to choose from. For two classes, any scale.
    """

    values: NDArray[np.floating]
    emphasis: Floats
    centre: float = 0.0
    unit: float = 1.0
    amounts: Floats | None = None
    links: tuple[Link, ...] = ()

    @property
    def labels(self) -> np.ndarray:
        return self.values[:, 0] if self.values.shape[1] == 1 else self.values.argmax(1)


def prepare(model: NeuralTreeParameters, given: Rows, target: Target, *, named: bool) -> Prepared:
    """Settle the columns and weights.

    Args:
        named: The columns have the user's names, so ids and free text can be set aside.
    """
    used, classifies = target.emphasis > 0, is_classifier(model)
    rows, target = _used(given, target)
    frame, labels = rows.X, target.labels
    if model.validation.column is not None:  # An unusable one is refused before training.
        model.splitter(frame, labels)
    unusable = {str(name): why for name, why in set_aside(frame).items()} if named else {}
    ignored = unusable | {name: why for name, why in model.unread_columns.items() if name in frame}
    _require_a_column(frame, ignored)

    special_values = as_special_values(model.special_values, frame, str(rows.y.name))
    readings = decide_columns(frame.drop(columns=list(ignored)), special_values)
    encoder = learn_encoder(
        frame, readings, rows.weights.values if rows.weights.are_counts else None
    )
    encoder, signs = model.directed(encoder, list(frame), target.values.shape[1])
    if (name := model.exposure_column) is not None:
        encoder = Encoder((*encoder.columns, exposure_column(frame, name, special_values)))
    settings = resolve_settings(model.get_params(), encoder.width)
    all_cells = encoder.read(given.X)
    cells = all_cells if used.all() else all_cells[used]

    sample, trained, is_capped = _sample(model, settings, rows, encoder, cells, target, signs)
    cautions = [_CAPPED] if is_capped else []
    task = FitTask(
        **vars(sample),
        settings=settings,
        shaping=shaping_of(model.get_params(), encoder, list(frame)),
        links=target.links or (link_of_classes(target.values.shape[1]),),
        make_splitter=partial(model.splitter, frame.iloc[trained], labels[trained]),
        seed=_seed(model, settings),
        n_jobs=model.n_jobs,
        device=model.device,
    )

    ids = _telling_column(frame, [name for name in unusable if name not in model.unread_columns])
    if given.weights.are_counts:
        all_cells = np.column_stack([all_cells, given.weights.values])
    fingerprints = Fingerprints.of(all_cells, given.X.drop(columns=encoder.names), given.y, ids)
    if classifies and fingerprints.is_coarse and look_like_counts(rows.weights, rows.y.nunique()):
        cautions.append(_LIKE_COUNTS)
    labelled = Labelled(frame, rows.y, "classification" if classifies else "regression", ())
    leaks = giveaways(labelled, [column.name for column in encoder.inputs])
    return Prepared(
        task, rows, cells, readings, ignored, signs, fingerprints, tuple(leaks), tuple(cautions)
    )


def sample_again(
    model: NeuralTreeParameters,
    encoder: Encoder,
    signs: dict[str, int],
    given: Rows,
    target: Target,
) -> TrainingRows:
    """Return rows as a trainer takes them, for a fitted model's columns and directions."""
    rows, target = _used(given, target)
    settings = resolve_settings(model.get_params(), encoder.width)
    return _sample(model, settings, rows, encoder, encoder.read(rows.X), target, signs)[0]


def _used(given: Rows, target: Target) -> tuple[Rows, Target]:
    used = target.emphasis > 0
    if used.sum() < 2:
        raise InputError(f"There is nothing to learn from {used.sum()} sample. Add more rows.")
    rows = given if used.all() else given.take(used)
    amounts = None if target.amounts is None else target.amounts[used]
    return rows, target._replace(
        values=target.values[used], emphasis=target.emphasis[used], amounts=amounts
    )


def _sample(
    model: NeuralTreeParameters,
    settings: ModelSettings,
    rows: Rows,
    encoder: Encoder,
    cells: Floats,
    target: Target,
    signs: dict[str, int],
) -> tuple[TrainingRows, slice | Positions, bool]:
    """Also return which of the rows it holds, and whether any weight was capped."""
    classifies, labels, are_counts = is_classifier(model), target.labels, rows.weights.are_counts
    trained, given = _training_rows(rows.weights, settings)
    given = given * target.emphasis[trained]
    weights: Floats = given
    if not are_counts:
        weights = capped(given, labels if classifies else np.zeros(len(labels)))
    amounts = None if target.amounts is None else target.amounts[trained]
    batch = Batch(np.asfortranarray(cells[trained]), target.values[trained], weights, amounts)
    sample = TrainingRows(
        encoder=encoder,
        batches=batch.in_chunks(effective_n_jobs(model.n_jobs)),
        centre=target.centre,
        unit=target.unit,
        cases=rows.weights.cases if are_counts else None,
        directions=directions_of(encoder, signs),
        classifies=classifies,
        make_sample=partial(_clustered, model, rows.X.iloc[trained], batch, labels[trained]),
    )
    return sample, trained, not np.array_equal(weights, given)


def _clustered(
    model: NeuralTreeParameters, frame: pd.DataFrame, batch: Batch, labels: np.ndarray
) -> Chunks[Batch]:
    """Number the rows of each declared group, or else any copies of each row."""
    clusters = None
    if model.validation.group is not None:
        clusters = model.validation.groups(frame)
    elif model.count_column is None and len(pd.unique(hash_cells(batch.cells))) < len(batch):
        clusters = number_copies(pd.DataFrame(batch.cells), labels, is_classifier(model))
    return InMemory([replace(batch, clusters=clusters)])


def _training_rows(weights: Weights, settings: ModelSettings) -> tuple[slice | Positions, Floats]:
    """Return the rows that a trainer gets, and their weights.

    Trainers judge by rows how much they may learn, so a counted row comes many times over.
    """
    if not weights.are_counts:
        return slice(None), weights.values
    if not settings.is_readable:  # The others check themselves on folds, which need single cases.
        cases = weights.typical(max(_MOST_SINGLE_CASES, len(weights)))
        return cases, np.ones(len(cases))
    room = max(_MOST_SINGLE_CASES - len(weights), 0) / weights.total
    copies = np.ceil(weights.values * min(room, 1)).clip(1).astype(np.intp)
    return np.repeat(np.arange(len(weights)), copies), np.repeat(weights.values / copies, copies)


def _require_a_column(frame: pd.DataFrame, ignored: dict[str, str]) -> None:
    if len(ignored) == frame.shape[1]:
        reasons = " ".join(f'"{name}": {why}' for name, why in list(ignored.items())[:5])
        raise InputError(
            f"No column is left to learn from. {reasons} "
            "Add a column of numbers, dates or labels that repeat."
        )


def _seed(model: NeuralTreeParameters, settings: ModelSettings) -> int:
    """Where no seed moves the model, none is drawn: two such fits give the same file."""
    state = model.random_state
    if settings.is_readable and (state is None or isinstance(state, np.random.RandomState)):
        state = 0
    with as_input_errors():
        return int(check_random_state(state).randint(2**31 - 1))


def _telling_column(frame: pd.DataFrame, ignored: list[str]) -> tuple[str, ...]:
    """Return the ignored column that best tells rows apart, if any does."""
    variety = {name: frame[name].head(10_000).astype(str).nunique() for name in ignored}
    return tuple(sorted((n for n in variety if variety[n] > 1), key=lambda n: -variety[n])[:1])
