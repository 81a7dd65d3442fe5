"""What the classifier and the regressor share.

Shapes: N rows, C columns, K latents.
"""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.estimators.inputs import (
    as_frame,
    as_input_errors,
    as_special_values,
    has_names,
    match_numbered,
    truncated,
)
from ntk_core.estimators.memory import Fingerprints, synthetic_cells
from ntk_core.estimators.parameters import NeuralTreeParameters
from ntk_core.estimators.reference import Reference
from ntk_core.estimators.step import Action, Step
from ntk_core.features.directions import directions_of
from ntk_core.features.encoder import Encoder
from ntk_core.features.learning import decide_columns, learn_encoder
from ntk_core.features.points import PointsTable
from ntk_core.gp.model import ForestGP
from ntk_core.tables.screening import set_aside
from ntk_core.training.progress import Listener
from ntk_core.training.settings import ModelSettings, resolve_settings
from ntk_core.training.task import FitResult, FitTask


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
    keeps_format_1_: bool
    reference_: Reference | None = None
    history_: tuple[Step, ...] = ()
    origin_: Self | None = None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "gp_")

    @property
    def term_tables(self) -> list[PointsTable]:
        """The points table of each of ``gp_.terms``."""
        return [self.encoder_.table_of(term.features[0]) for term in self.gp_.terms]

    @property
    def background_(self) -> pd.DataFrame:
        """Made-up rows that follow each training column's distribution."""
        return self.encoder_.write(self.background_cells_)

    def seen(self, X: Any) -> NDArray[np.bool_]:
        """Flag the rows of ``X`` that equal a training row. That takes any dropped column too."""
        return self._recognise(self.as_table(X), self.fingerprints_.match)

    def training_rows(self, X: Any) -> NDArray[np.bool_]:
        """Like `seen`, but in the model's own table a held-out copy of a row stays held out."""
        return self._recognise(self.as_table(X), self.fingerprints_.locate)

    def _recognise(
        self, frame: pd.DataFrame, match: Callable[[Floats, pd.DataFrame], NDArray[np.bool_]]
    ) -> NDArray[np.bool_]:
        # The hashes cover the columns that were read in training.
        if self.has_dropped_columns and not self.as_trained.can_read(frame):
            return np.zeros(len(self.encoder_.read(frame)), dtype=bool)
        return match(self.as_trained.encoder_.read(frame), frame)

    @property
    def has_dropped_columns(self) -> bool:
        return len(self.encoder_.columns) < len(self.as_trained.encoder_.columns)

    def can_read(self, frame: pd.DataFrame) -> bool:
        """Say whether a table has every column that the model reads, each of the right kind."""
        try:
            self.encoder_.read(frame)
        except InputError:
            return False
        return True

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

    def latent_mean(self, cells: Floats) -> Floats:
        """Map (N, C) cells to (N, K)."""
        return self._over_rows(self.gp_.mean, cells)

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
        other.reference_ = self.reference_ and Reference(self.reference_.columns)
        return other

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
        if not self.corrections:
            return ""
        has_drops = any(step.action.startswith("drop") for step in self.corrections)
        widened = ", and were widened on average for what was dropped" if has_drops else ""
        return (
            "The intervals of predictions were not fitted again after the corrections. They move "
            f"with the corrected predictions{widened}, but may be too narrow for changed rows."
        )

    def adopt(self, gp: ForestGP, encoder: Encoder, cells: Floats, seed: int = 0) -> None:
        """Become the model ``gp``, as trained on (N, C) cells of just the encoder's columns."""
        self.gp_, self.encoder_, self.seed_ = gp, encoder, seed
        self.found_signal_ = bool(gp.trees or gp.terms)
        self.background_cells_ = synthetic_cells(encoder, cells, np.random.default_rng(seed))
        self.n_rows_, self.n_features_in_ = cells.shape
        self.feature_names_in_ = np.array(encoder.names, dtype=object)
        self.fingerprints_ = Fingerprints.of(cells[:0], pd.DataFrame())
        self.set_aside_, self.reading_, self.merges_ = {}, {}, ()
        self.directions_, self.contradicted_, self.twins_ = {}, (), {}
        self.history_, self.origin_ = (), None
        self.device_, self.keeps_format_1_ = str(self.device), False

    def _over_rows(self, function: Callable[[Floats], Floats], cells: Floats) -> Floats:
        def of_chunk(chunk: Floats) -> Floats:
            return function(self.encoder_.expand(chunk))

        chunks = self.encoder_.in_chunks(cells)
        if len(chunks) == 1 or self.n_jobs in (None, 1):
            return np.concatenate([of_chunk(chunk) for chunk in chunks])
        threads = Parallel(self.n_jobs, backend="threading")
        return np.concatenate(threads(delayed(of_chunk)(chunk) for chunk in chunks))

    def _train(
        self,
        frame: pd.DataFrame,
        target: NDArray[np.floating],
        weights: Floats,
        *,
        named: bool,
        progress: Listener | None,
        centre: float = 0.0,
        unit: float = 1.0,
        target_name: str | None = None,
    ) -> tuple[FitResult, Floats]:
        """Learn from (N, K) targets, and return the cells too. A failure changes nothing."""
        self.check_settings()
        if not weights.all():
            frame, target, weights = frame[weights > 0], target[weights > 0], weights[weights > 0]
        if len(frame) < 2:
            raise InputError(f"There is nothing to learn from {len(frame)} sample. Add more rows.")
        labels = target[:, 0] if target.shape[1] == 1 else target.argmax(1)
        if self.unread_columns:  # A missing or unusable one is refused before training.
            self.splitter(frame, labels)
        unusable = {str(name): why for name, why in set_aside(frame).items()} if named else {}
        ignored = unusable | self.unread_columns
        if len(ignored) == frame.shape[1]:
            reasons = " ".join(f'"{name}": {why}' for name, why in list(ignored.items())[:5])
            raise InputError(
                f"No column is left to learn from. {reasons} "
                "Add a column of numbers, dates or labels that repeat."
            )
        special_values = as_special_values(self.special_values, frame, target_name)
        readings = decide_columns(frame.drop(columns=list(ignored)), special_values)
        encoder, signs = self.directed(learn_encoder(frame, readings), list(frame), target.shape[1])
        settings = resolve_settings(self.get_params(), encoder.width)
        cells = encoder.read(frame)
        with as_input_errors():
            seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        task = FitTask(
            settings=settings,
            encoder=encoder,
            cells=cells,
            target=target,
            centre=centre,
            unit=unit,
            weights=truncated(weights, labels if is_classifier(self) else np.zeros(len(labels))),
            directions=directions_of(encoder, signs),
            classifies=is_classifier(self),
            make_splitter=partial(self.splitter, frame, labels),
            seed=seed,
            n_jobs=self.n_jobs,
            device=self.device,
        )
        fit = _trainer(settings)(task, progress)
        # Where no seed moves the model, none moves its background, and so its reasons.
        self.adopt(fit.gp, fit.encoder, cells, 0 if settings.has_tables else seed)
        self.seed_, self.directions_, self.contradicted_ = seed, signs, fit.contradicted
        self.twins_ = dict(fit.twins)
        ids = {name: why for name, why in unusable.items() if name not in self.protected_columns}
        self.fingerprints_ = Fingerprints.of(cells, _telling_columns(frame, ids))
        self.set_aside_ = ignored
        self.reading_ = {"columns": [reading.to_dict() for reading in readings]}
        self.n_features_in_ = frame.shape[1]
        if named:
            self.feature_names_in_ = np.asarray(frame.columns, dtype=object)
        else:
            del self.feature_names_in_
        return fit, cells


def target_name(y: Any) -> str:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else "target"


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"level is {level}. Choose a share between 0 and 1, such as 0.9.")


def _trainer(settings: ModelSettings) -> Callable[[FitTask, Listener | None], FitResult]:
    """Import a trainer only when it is needed. PyTorch takes seconds, and predicting needs none."""
    if settings.has_tables:
        from ntk_core.training.readable.fitting import fit_readable

        return fit_readable
    from ntk_core.training.dense.fitting import fit_preset

    return fit_preset


def _telling_columns(frame: pd.DataFrame, ignored: dict[str, str]) -> pd.DataFrame:
    """Return the ignored column that best tells rows apart, if any does."""
    variety = {name: frame[name].head(10_000).astype(str).nunique() for name in ignored}
    return frame[sorted((n for n in variety if variety[n] > 1), key=lambda n: -variety[n])[:1]]
