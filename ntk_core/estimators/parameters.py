"""The parameters that both estimators take, and what follows from them before any fit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags

from ntk_core.errors import InputError
from ntk_core.estimators.shaping import check_shaping
from ntk_core.estimators.weighting import as_weights, column_weights
from ntk_core.features.directions import directions_of, named_signs, with_declared_levels
from ntk_core.features.encoder import Encoder
from ntk_core.metrics.splits import Splitter, Validation
from ntk_core.metrics.weights import Weights
from ntk_core.tables.conform import reading_of, with_codes
from ntk_core.tables.exposure import EXPOSURE
from ntk_core.tables.schema import carrying
from ntk_core.tables.screening import PROTECTED, WEIGHTS
from ntk_core.training.settings import ModelSettings, resolve_settings
from ntk_core.wording import quoted


class NeuralTreeParameters(BaseEstimator):
    """See `NeuralTreeClassifier` for what each means."""

    def __init__(
        self,
        preset: str = "readable",
        *,
        n_trees: int | None = None,
        depth: int | None = None,
        feature_rate: float | None = None,
        hidden: Sequence[int] = (),
        base_kernel: str = "rbf",
        max_terms: int | None = None,
        min_rows: int | None = None,
        bands: Mapping[Any, Sequence[Any]] | None = None,
        monotonic_cst: Mapping[Any, int] | Sequence[int] | None = None,
        level_order: Mapping[Any, Sequence[Any]] | None = None,
        special_values: Mapping[Any, Sequence[Any]] | None = None,
        protected: Sequence[str] = (),
        split_by_time: str | None = None,
        split_by_group: str | None = None,
        weight_column: str | None = None,
        count_column: str | None = None,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        device: str = "cpu",
    ) -> None:
        self.preset = preset
        self.n_trees = n_trees
        self.depth = depth
        self.feature_rate = feature_rate
        self.hidden = hidden
        self.base_kernel = base_kernel
        self.max_terms = max_terms
        self.min_rows = min_rows
        self.bands = bands
        self.monotonic_cst = monotonic_cst
        self.level_order = level_order
        self.special_values = special_values
        self.protected = protected
        self.split_by_time = split_by_time
        self.split_by_group = split_by_group
        self.weight_column = weight_column
        self.count_column = count_column
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def check_settings(self, features: int = 1) -> None:
        """Raise `InputError` for settings that are invalid or too large for memory."""
        resolve_settings(self.get_params(), features)
        check_shaping(self.get_params())
        if self.weight_column is not None and self.count_column is not None:
            raise InputError(
                f"The rows cannot have both weights ({quoted(self.weight_column)}) and counts "
                f"({quoted(self.count_column)}). Choose one."
            )
        if self.device not in ("cpu", "auto"):
            from ntk_core.training.dense.fitting import choose_device

            choose_device(self.device)

    def directed(
        self, encoder: Encoder, names: Sequence[Any], latents: int
    ) -> tuple[Encoder, dict[str, int]]:
        """Return the encoder with its levels in order, and the signs by column name.

        Directions that cannot hold for a table with these column ``names`` are refused.
        """
        signs = named_signs(self.monotonic_cst, names)
        if signs:
            _require_room_for_directions(resolve_settings(self.get_params()), latents)
        encoder = with_declared_levels(encoder, signs, self.level_order, names)
        directions_of(encoder, signs)
        return encoder, signs

    @property
    def is_card(self) -> bool:
        return resolve_settings(self.get_params()).is_readable

    @property
    def validation(self) -> Validation:
        names = (self.split_by_time, self.split_by_group)
        return Validation(*(None if name is None else str(name) for name in names))

    @property
    def protected_columns(self) -> tuple[str, ...]:
        given = () if self.protected is None else self.protected
        return (given,) if isinstance(given, str) else tuple(dict.fromkeys(map(str, given)))

    @property
    def weighted_by(self) -> str | None:
        """The column of weights or of counts."""
        name = self.weight_column if self.count_column is None else self.count_column
        return None if name is None else str(name)

    @property
    def exposure_column(self) -> str | None:
        """Only a regressor has one."""
        return None

    @property
    def divides_cases(self) -> bool:
        """Whether a split parts the cases of one row. By time or by group, it parts whole rows."""
        return self.count_column is not None and self.validation.column is None

    @property
    def unread_columns(self) -> dict[str, str]:
        """The columns that the parameters keep from the model, each with the reason."""
        reasons = dict.fromkeys(self.protected_columns, PROTECTED)
        if (name := self.validation.column) is not None:
            reasons.setdefault(name, "The rows are split by it.")
        if (name := self.weighted_by) is not None:
            reasons.setdefault(name, WEIGHTS["sampling" if self.count_column is None else "counts"])
        if (name := self.exposure_column) is not None:
            reasons[name] = EXPOSURE
        return reasons

    def as_outcomes(self, y: np.ndarray) -> np.ndarray:
        """Return targets as training takes them."""
        return y

    def weights_of(self, frame: pd.DataFrame, sample_weight: Any = None) -> Weights:
        """Return the weights given, or else those in the column that the parameters name."""
        are_counts = self.count_column is not None
        if isinstance(sample_weight, Weights):
            return sample_weight
        if sample_weight is not None:
            return as_weights(sample_weight, len(frame), are_counts)
        if (name := self.weighted_by) is not None and name in frame:
            return column_weights(frame, name, are_counts)
        return Weights.equal(len(frame))

    def splitter(self, frame: pd.DataFrame, y: ArrayLike) -> Splitter:
        """Return the rows' splitter. Those that differ only in an unread column are copies."""
        hidden = [name for name in self.unread_columns if name != self.validation.column]
        if self.divides_cases:  # Its rows are single cases here, and equal ones are no copies.
            hidden = list(frame.columns)
        shown = frame.drop(columns=hidden, errors="ignore")
        if (time := self.validation.time) in shown and isinstance(self.special_values, Mapping):
            declared = self.special_values.get(time)
            shown = carrying(shown, [with_codes(reading_of(shown[time]), shown[time], declared)])
        return Splitter.of(shown, y, is_classifier(self), self.validation)


def _require_room_for_directions(settings: ModelSettings, latents: int) -> None:
    if not settings.is_readable:
        raise InputError(
            'Only the presets "readable" and "scorecard", with linear nodes, can keep to a '
            "direction. Choose one of those, or remove the directions."
        )
    if latents > 1:
        raise InputError(
            f"A direction needs two classes or a number, and this target has {latents} classes. "
            "Group them into two, or remove the directions."
        )
