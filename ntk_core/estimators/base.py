"""What the classifier and the regressor share.

Shapes: N rows, C columns, K latents.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from itertools import takewhile
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from ntk_core._typing import Floats
from ntk_core.chunks.base import Chunks
from ntk_core.chunks.local import InMemory
from ntk_core.errors import InputError, InputWarning
from ntk_core.estimators.background import synthetic_cells
from ntk_core.estimators.fingerprints import Fingerprints
from ntk_core.estimators.inputs import (
    as_frame,
    as_target,
    has_names,
    is_dask_frame,
    match_numbered,
    target_name,
)
from ntk_core.estimators.long.dask_frames import from_dask
from ntk_core.estimators.long.preparing import prepare_long
from ntk_core.estimators.long.rows import LongRows
from ntk_core.estimators.outcomes import Outcomes
from ntk_core.estimators.parameters import NeuralTreeParameters
from ntk_core.estimators.preparing import Prepared, prepare, sample_again
from ntk_core.estimators.reference import Reference
from ntk_core.estimators.step import Action, Step
from ntk_core.features.encoder import Encoder
from ntk_core.gp.families import Family
from ntk_core.gp.inputs import Inputs
from ntk_core.gp.links import Link
from ntk_core.gp.model import ForestGP
from ntk_core.metrics.rows import Rows
from ntk_core.metrics.weights import Weights
from ntk_core.tables.cautions import leak_sentence
from ntk_core.tables.conform import require_columns
from ntk_core.training.progress import Listener
from ntk_core.training.settings import ModelSettings
from ntk_core.training.task import FitResult, FitTask, TrainingRows
from ntk_core.wording import counted

FORMAT = 3
"""Of the model file. A model from an older one stays in it, for as long as that can hold it."""


class NeuralTreeModel(NeuralTreeParameters):
    """An estimator that fits, holds and evaluates a `ForestGP`."""

    gp_: ForestGP
    encoder_: Encoder
    fingerprints_: Fingerprints
    background_cells_: Floats
    set_aside_: dict[str, str]
    reading_: dict[str, Any]
    merges_: tuple[dict[str, Any], ...]
    target_name_: str
    found_signal_: bool
    directions_: dict[str, int]
    contradicted_: tuple[str, ...]
    twins_: dict[str, str]
    seed_: int
    n_rows_: int
    device_: str
    format_: int
    is_weighted_: bool
    leaks_: tuple[str, ...]
    weight_cautions_: tuple[str, ...]
    sampled_rows_: int | None = None
    reference_: Reference | None = None
    history_: tuple[Step, ...] = ()
    origin_: Self | None = None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "gp_")

    @property
    def link(self) -> Link:
        raise NotImplementedError

    @property
    def family(self) -> Family | None:
        """The loss, where effects multiply."""
        return link if isinstance(link := self.link, Family) else None

    @property
    def background_(self) -> pd.DataFrame:
        """Made-up rows that follow each training column's distribution."""
        return self.encoder_.write(self.background_cells_)

    def shuffled_background(self, times: int) -> Floats:
        """Return more made-up cells: the background's columns, shuffled apart so many times."""
        rng = np.random.default_rng(0)
        return np.vstack([rng.permuted(self.background_cells_, axis=0) for _ in range(times)])

    def seen(self, X: Any) -> NDArray[np.bool_]:
        """Flag the rows of ``X`` that equal a training row. Of very many, only some are known."""
        frame = self.as_table(X)
        if not self.can_recognise(frame):
            return np.zeros(len(self.encoder_.read(frame)), dtype=bool)
        return self.fingerprints_.equal(self.hashed_cells(frame, self.weights_of(frame)), frame)

    def can_recognise(self, frame: pd.DataFrame) -> bool:
        """Say whether a table has what the hashes cover. It may lack a column that was dropped."""
        if self.count_column is not None and self.weighted_by not in frame:
            return False
        return not self.has_dropped_columns or self._hashed_encoder().can_read(frame)

    def hashed_cells(
        self, frame: pd.DataFrame, weights: Weights, names: Sequence[str] = ()
    ) -> Floats:
        """Return the cells that tell one row from another. A row's count is one of them."""
        cells = self._hashed_encoder(names).read(frame)
        return cells if self.count_column is None else np.column_stack([cells, weights.values])

    def _hashed_encoder(self, names: Sequence[str] = ()) -> Encoder:
        trained = self.as_trained.encoder_
        wanted = set(names or self.fingerprints_.columns or trained.names)
        return Encoder(tuple(column for column in trained.columns if column.name in wanted))

    def weights_of(self, frame: pd.DataFrame, sample_weight: Any = None) -> Weights:
        weights = super().weights_of(frame, sample_weight)
        if sample_weight is None and weights.are_equal and getattr(self, "is_weighted_", False):
            return replace(weights, kind="missing")
        return weights

    @property
    def cautions(self) -> list[str]:
        """What training found in its rows that may mislead."""
        leaks = [name for name in self.leaks_ if name in self.encoder_.names]
        found = [leak_sentence(leaks, self.target_name_)] if leaks else []
        return [*found, *self.weight_cautions_]

    @property
    def rows_learned(self) -> str:
        """Such as "800 rows", with the size of any sample that training took."""
        rows = counted(self.n_rows_, "row")
        return (
            rows if self.sampled_rows_ is None else f"a sample of {self.sampled_rows_:,} of {rows}"
        )

    @property
    def has_dropped_columns(self) -> bool:
        return len(self.encoder_.columns) < len(self.as_trained.encoder_.columns)

    def as_table(self, X: Any) -> pd.DataFrame:
        """Return any accepted table as a frame with the column names that the model knows."""
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", None)
        X = match_numbered(X, names, self.n_features_in_)
        frame = as_frame(X, None if names is None else list(names))
        if not has_names(X) and frame.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {frame.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. Pass the columns it was fitted on."
            )
        if names is None and frame.shape[1] == self.n_features_in_:
            return frame.set_axis([f"x{i}" for i in range(frame.shape[1])], axis=1)
        return frame

    def read_cells(self, X: Any) -> Floats:
        """Map any accepted table to (N, C) cells."""
        frame = self.as_table(X)
        return self.encoder_.read(frame)

    def inputs(self, cells: Floats) -> Inputs:
        return Inputs(cells, self.encoder_)

    def response(self, latent: Floats) -> Floats:
        """Map (..., K) latents to (..., classes) probabilities, or to (..., 1) values."""
        return self.link.response(latent)

    def latent_mean(self, cells: Floats) -> Floats:
        """Map (N, C) cells to (N, K). They count any exposure, which `ForestGP.mean` does not."""
        latent = self._over_rows(self.gp_.mean, cells)
        return latent + np.log(cells[:, -1:]) if self.encoder_.has_exposure else latent

    def latent_variance(self, cells: Floats) -> Floats:
        """Map (N, C) cells to (N, K)."""
        return self._over_rows(self.gp_.variance, cells)

    def with_gp(self, gp: ForestGP) -> Self:
        """Return a copy of this model that has other trees."""
        other = copy(self)
        other.gp_ = gp
        return other

    def after(self, step: Step, gp: ForestGP) -> Self:
        """Like `with_gp`, with the step on record. Saved predictions and scores no longer hold."""
        other = self.with_gp(gp)
        other.origin_, other.history_ = self.origin_ or copy(self), (*self.history_, step)
        other.reference_ = self.reference_ and Reference(
            self.reference_.columns, tilts=self.reference_.tilts
        )
        return other

    def follow_changes(self) -> None:
        """Bring the policy up to date, once a copy has been changed. Only a classifier has one."""

    @property
    def is_scorecard(self) -> bool:
        return False

    @property
    def as_trained(self) -> Self:
        """The model before the first step of ``history_``."""
        return self.origin_ or self

    @property
    def corrections(self) -> list[Step]:
        return [step for step in self.history_ if step.action != "merge"]

    def typed_numbers(self, action: Action) -> list[float]:
        return [s.number for s in self.history_ if s.action == action and s.number is not None]

    @property
    def interval_caution(self) -> str:
        """A sentence where corrections have left the intervals out of date, else empty."""
        stale = list(takewhile(lambda step: step.action != "refit", self.corrections[::-1]))
        if not stale:
            return ""
        has_drops = any(step.action.startswith("drop") for step in stale)
        widened = ", and were widened on average for what was dropped" if has_drops else ""
        return (
            "The intervals of predictions were not fitted again after the corrections. They move "
            f"with the corrected predictions{widened}, but may be too narrow for changed rows."
        )

    def adopt(self, gp: ForestGP, encoder: Encoder, cells: Floats) -> None:
        """Become the model ``gp``, as trained on (N, C) cells of just the encoder's columns."""
        self._become(gp, encoder, synthetic_cells(encoder, cells, Weights.equal(len(cells)), 0))
        self.n_rows_, self.seed_ = len(cells), 0

    def _become(self, gp: ForestGP, encoder: Encoder, background: Floats) -> None:
        self.gp_, self.encoder_, self.found_signal_ = gp, encoder, bool(gp.trees or gp.terms)
        self.background_cells_, self.n_features_in_ = (
            encoder.per_unit(background),
            len(encoder.names),
        )
        self.feature_names_in_ = np.array(encoder.names, dtype=object)
        self.fingerprints_ = Fingerprints({"cells": np.zeros(0, np.uint64)}, rows=0)
        self.set_aside_, self.reading_, self.merges_ = {}, {}, ()
        self.directions_, self.contradicted_, self.twins_ = {}, (), {}
        self.history_, self.origin_ = (), None
        self.is_weighted_, self.leaks_, self.weight_cautions_ = False, (), ()
        self.device_, self.format_ = str(self.device), FORMAT

    def _over_rows(self, function: Callable[[Inputs], Floats], cells: Floats) -> Floats:
        def of_chunk(chunk: Floats) -> Floats:
            return function(self.inputs(chunk))

        chunks = self.encoder_.in_chunks(cells)
        if len(chunks) == 1 or self.n_jobs in (None, 1):
            return np.concatenate([of_chunk(chunk) for chunk in chunks])
        threads = Parallel(self.n_jobs, backend="threading")
        return np.concatenate(threads(delayed(of_chunk)(chunk) for chunk in chunks))

    def training_sample(self, X: Any, y: Any, sample_weight: Any = None) -> TrainingRows:
        """Return this fitted model's own training rows as a trainer takes them."""
        frame = self.as_table(X)
        if self.weights_of(frame, sample_weight).kind == "missing":
            raise InputError("The model was trained with weights. Pass them as sample_weight.")
        given = self._given_rows(frame, y, self.target_name_, sample_weight)
        outcomes, rows = self._outcomes_again(given), given.weighted
        # A row's hash covers its count, of which some cases may have been held out.
        can_tell = self.count_column is None and self.can_recognise(rows.X)
        if np.count_nonzero(outcomes.target(rows).emphasis) != self.n_rows_ or (
            can_tell
            and not self.fingerprints_.has_all(self.hashed_cells(rows.X, rows.weights), rows.X)
        ):
            raise InputError(
                f"These are not the {self.n_rows_:,} rows that the model was trained on. Pass just "
                "those, or train a new model."
            )
        return sample_again(self, self.encoder_, self.directions_, rows, outcomes)

    def _outcomes(self, rows: Chunks[Rows], name: str) -> Outcomes:
        raise NotImplementedError

    def _outcomes_again(self, rows: Rows) -> Outcomes:
        raise NotImplementedError

    def _keep_outcomes(self, outcomes: Outcomes, fit: FitResult) -> None:
        raise NotImplementedError

    def _given_rows(self, frame: pd.DataFrame, y: Any, name: str, sample_weight: Any) -> Rows:
        """Accept the arguments of ``fit``."""
        target = pd.Series(self.as_outcomes(as_target(y, len(frame))), frame.index, name=name)
        self.check_settings()
        given = [] if sample_weight is None else [self.weighted_by]
        require_columns(frame, [name for name in self.unread_columns if name not in given])
        return Rows(frame, target, super().weights_of(frame, sample_weight))

    def _fit(self, X: Any, y: Any, sample_weight: Any, progress: Listener | None) -> Self:
        """A failure changes nothing."""
        if is_dask_frame(X) and self.is_card:
            self.check_settings()
            X = from_dask(self, X, y, sample_weight)
        if isinstance(X, LongRows):
            outcomes = self._outcomes(X.chunks, X.target_name)
            prepared = prepare_long(self, X, outcomes)
        else:
            frame = as_frame(X)
            rows = self._given_rows(frame, y, target_name(y, frame), sample_weight)
            outcomes = self._outcomes(InMemory([rows]), str(rows.y.name))
            prepared = prepare(self, rows.weighted, outcomes, named=has_names(X))
        fit = _trainer(prepared.task.settings)(prepared.task, progress)
        self._keep(prepared, fit)
        self._keep_outcomes(outcomes, fit)
        self.reference_ = replace(prepared.describe(self), tilts=outcomes.tilts)
        for caution in self.cautions:
            warnings.warn(caution, InputWarning, stacklevel=3)
        return self

    def _keep(self, prepared: Prepared, fit: FitResult) -> None:
        columns = prepared.columns
        self._become(fit.gp, fit.encoder, prepared.background)
        self.n_rows_, self.seed_ = prepared.rows, prepared.task.seed
        self.target_name_, self.is_weighted_ = columns.target, prepared.is_weighted
        self.directions_, self.contradicted_ = columns.signs, fit.contradicted
        self.twins_ = dict(fit.twins)
        is_sampled = fit.sampled_rows is not None and fit.sampled_rows < prepared.rows
        self.sampled_rows_ = fit.sampled_rows if is_sampled else None
        self.fingerprints_, self.set_aside_ = prepared.fingerprints, columns.set_aside
        self.leaks_, self.weight_cautions_ = columns.leaks, prepared.weight_cautions
        self.reading_ = {"columns": [reading.to_dict() for reading in columns.readings]}
        self.n_features_in_ = len(columns.given)
        if columns.are_named:
            self.feature_names_in_ = np.asarray(columns.given, dtype=object)
        else:
            del self.feature_names_in_


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"level is {level}. Choose a share between 0 and 1, such as 0.9.")


def _trainer(settings: ModelSettings) -> Callable[[FitTask, Listener | None], FitResult]:
    """Import a trainer only when it is needed. PyTorch takes seconds, and predicting needs none."""
    if settings.is_readable:
        from ntk_core.training.readable.fitting import fit_readable

        return fit_readable
    from ntk_core.training.dense.fitting import fit_preset

    return fit_preset
