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
from ntk_core.errors import InputError, InputWarning
from ntk_core.estimators.background import synthetic_cells
from ntk_core.estimators.fingerprints import Fingerprints
from ntk_core.estimators.inputs import as_frame, as_target, has_names, match_numbered
from ntk_core.estimators.parameters import NeuralTreeParameters
from ntk_core.estimators.preparing import Prepared, Target, sample_again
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
        """Flag the rows of ``X`` that equal a training row."""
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

    def adopt(
        self,
        gp: ForestGP,
        encoder: Encoder,
        cells: Floats,
        seed: int = 0,
        weights: Weights | None = None,
    ) -> None:
        """Become the model ``gp``, as trained on (N, C) cells of just the encoder's columns."""
        weights = weights or Weights.equal(len(cells))
        self.gp_, self.encoder_, self.seed_ = gp, encoder, seed
        self.found_signal_ = bool(gp.trees or gp.terms)
        background = synthetic_cells(encoder, cells, weights, np.random.default_rng(seed))
        self.background_cells_ = encoder.per_unit(background)
        self.n_rows_, self.n_features_in_ = cells.shape
        self.feature_names_in_ = np.array(encoder.names, dtype=object)
        self.fingerprints_ = Fingerprints({"cells": np.zeros(0, np.uint64)}, rows=0)
        self.set_aside_, self.reading_, self.merges_ = {}, {}, ()
        self.directions_, self.contradicted_, self.twins_ = {}, (), {}
        self.history_, self.origin_ = (), None
        self.is_weighted_, self.leaks_, self.weight_cautions_ = weights.kind == "sampling", (), ()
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
        rows = self._rows_to_fit(frame, as_target(y, len(frame)), self.target_name_, sample_weight)
        target = self._target_again(rows)
        # A row's hash covers its count, of which some cases may have been held out.
        can_tell = self.count_column is None and self.can_recognise(rows.X)
        if np.count_nonzero(target.emphasis) != self.n_rows_ or (
            can_tell and not self.seen(rows.X).all()
        ):
            raise InputError(
                f"These are not the {self.n_rows_:,} rows that the model was trained on. Pass just "
                "those, or train a new model."
            )
        return sample_again(self, self.encoder_, self.directions_, rows, target)

    def _target_again(self, rows: Rows) -> Target:
        raise NotImplementedError

    def _rows_to_fit(
        self, frame: pd.DataFrame, y: np.ndarray, name: str, sample_weight: Any
    ) -> Rows:
        """Accept the arguments of ``fit``. A row of no weight is as good as absent."""
        self.check_settings()
        given = [] if sample_weight is None else [self.weighted_by]
        require_columns(frame, [name for name in self.unread_columns if name not in given])
        target = pd.Series(y, frame.index, name=name)
        rows = Rows(frame, target, super().weights_of(frame, sample_weight))
        return rows if rows.weights.values.all() else rows.take(rows.weights.values > 0)

    def _train(self, prepared: Prepared, progress: Listener | None, *, named: bool) -> FitResult:
        """Learn from prepared rows. A failure changes nothing."""
        task, rows, cells = prepared.task, prepared.rows, prepared.cells
        fit = _trainer(task.settings)(task, progress)
        # Where no seed moves the model, none moves its background, and so its reasons.
        self.adopt(
            fit.gp, fit.encoder, cells, 0 if task.settings.is_readable else task.seed, rows.weights
        )
        self.seed_, self.target_name_ = task.seed, str(rows.y.name)
        self.directions_, self.contradicted_ = prepared.signs, fit.contradicted
        self.twins_ = dict(fit.twins)
        is_sampled = fit.sampled_rows is not None and fit.sampled_rows < len(cells)
        self.sampled_rows_ = fit.sampled_rows if is_sampled else None
        self.fingerprints_, self.set_aside_ = prepared.fingerprints, prepared.set_aside
        self.leaks_, self.weight_cautions_ = prepared.leaks, prepared.weight_cautions
        self.reading_ = {"columns": [reading.to_dict() for reading in prepared.readings]}
        self.n_features_in_ = rows.X.shape[1]
        if named:
            self.feature_names_in_ = np.asarray(rows.X.columns, dtype=object)
        else:
            del self.feature_names_in_
        return fit

    def _warn(self) -> None:
        for caution in self.cautions:
            warnings.warn(caution, InputWarning, stacklevel=3)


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
