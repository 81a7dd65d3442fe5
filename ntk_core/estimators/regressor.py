"""The regressor."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.special import ndtri
from sklearn.base import RegressorMixin

from ntk_core._typing import Flags, Floats
from ntk_core.errors import InputError
from ntk_core.estimators.base import NeuralTreeModel, check_level
from ntk_core.estimators.inputs import as_frame, as_target, has_names, target_name
from ntk_core.estimators.preparing import Target, prepare
from ntk_core.estimators.reference import Reference
from ntk_core.estimators.spread import Spread
from ntk_core.features.encoder import Encoder
from ntk_core.gp.links import Identity
from ntk_core.gp.model import ForestGP
from ntk_core.metrics.rows import Rows
from ntk_core.metrics.splits import sample_positions
from ntk_core.metrics.weights import Weights
from ntk_core.tables.precision import with_exact_codes
from ntk_core.tables.special_codes import codes_text, looks_like_target_code, target_codes
from ntk_core.training.progress import Listener
from ntk_core.wording import quoted

_SPREAD_ROWS = 20_000


class NeuralTreeRegressor(RegressorMixin, NeuralTreeModel):
    """Soft decision trees with GP curves and approximate intervals, for a quantity.

    It takes the parameters of `NeuralTreeClassifier`, but for ``class_weight``.

    Attributes:
        noise_variance_: The scatter of new observations about the latent, in squared units.
        floor_: The least prediction and bound: 0 where no training target was negative.
        spread_: How the intervals of such a target widen with the prediction.
        stray_targets_: The codes among ``y``, whose rows were left out. To decide them
            yourself, list them in ``special_values`` under the target's name.
    """

    noise_variance_: float
    floor_ = -np.inf
    spread_ = Spread()
    stray_targets_: tuple[float, ...] = ()
    target_range_: tuple[float, float] | None = None

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, progress: Listener | None = None
    ) -> Self:
        """Learn from a frame or array. ``progress`` is called with a `Progress` now and then."""
        frame = as_frame(X)
        name = target_name(y, frame)
        rows = self._rows_to_fit(frame, _as_quantity(as_target(y, len(frame))), name, sample_weight)
        values, declared = rows.y.to_numpy(), self._declared_codes(name)
        strays = target_codes(values) if declared is None else _found_in(values, declared)
        is_real = ~np.isin(values, strays)
        if not is_real.any():
            raise InputError("Every target is one of its special values. Declare fewer.")
        kept, weights = values[is_real], rows.weights[is_real]
        prepared = prepare(self, rows, _target(values, rows.weights, is_real), named=has_names(X))
        self.noise_variance_ = self._train(prepared, progress, named=has_names(X)).noise_variance
        self.stray_targets_, self.target_range_ = strays, (float(kept.min()), float(kept.max()))
        self.floor_, self.spread_ = (0.0 if kept.min() >= 0 else -np.inf), Spread()
        if not self.floor_:
            sample = sample_positions(len(kept), _SPREAD_ROWS)
            predictions = self.response(self.latent_mean(prepared.cells[sample]))[:, 0]
            self.spread_ = Spread.of(predictions, np.abs(kept[sample] - predictions))
        self.reference_ = Reference.of(self, prepared.cells, weights)
        self._warn()
        return self

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², by the weights given or else those in the model's column, less any codes."""
        frame = self.as_table(X)
        targets = _as_quantity(as_target(y, len(frame)))
        is_real = ~np.isin(targets, self.codes_among(targets))
        return super().score(X, targets, self.weights_of(frame, sample_weight).values * is_real)

    def codes_among(self, targets: Floats) -> tuple[float, ...]:
        """Return the targets that are codes, by the rule that training followed."""
        if (codes := self._declared_codes(self.target_name_)) is None:
            # Formats 1 and 2 left large amounts out of training too. Those are scored.
            codes = tuple(filter(looks_like_target_code, self.stray_targets_))
            if self.target_range_ is not None:
                codes += target_codes(targets, self.target_range_)
        return _found_in(targets, codes)

    @property
    def cautions(self) -> list[str]:
        if not self.stray_targets_:
            return super().cautions
        name, codes = quoted(self.target_name_), codes_text(self.stray_targets_, "number")
        sentence = f"Training left out the rows where {name} is {codes}, as a code for no amount."
        if self._declared_codes(self.target_name_) is None:
            sentence += f" If they are real amounts, declare that {name} has no special codes."
        return [sentence, *super().cautions]

    @classmethod
    def from_gp(
        cls, gp: ForestGP, encoder: Encoder, cells: Floats, target: str, noise_variance: float
    ) -> Self:
        """Return a fitted regressor whose trees were trained elsewhere, on (N, C) cells."""
        model = cls()
        model.adopt(gp, encoder, cells)
        model.target_name_, model.noise_variance_ = target, noise_variance
        return model

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Return the prediction, (N,), and if asked a new observation's standard deviation."""
        cells = self.read_cells(X)
        mean = self.response(self.latent_mean(cells))[:, 0]
        return (mean, self._std(mean, self.latent_variance(cells)[:, 0])) if return_std else mean

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """Return a lower and an upper bound on a new observation, (N, 2)."""
        check_level(level)
        cells = self.read_cells(X)
        return self.bounds(self.latent_mean(cells), self.latent_variance(cells), level)

    @property
    def link(self) -> Identity:
        return Identity(self.floor_)

    def bounds(self, mean: Floats, variance: Floats, level: float) -> Floats:
        mean = self.response(mean)
        reach = ndtri((1 + level) / 2) * self._std(mean, variance)
        return self.response(np.hstack([mean - reach, mean + reach]))

    def _target_again(self, rows: Rows) -> Target:
        values = _as_quantity(rows.y.to_numpy())
        return _target(values, rows.weights, ~np.isin(values, self.codes_among(values)))

    def _std(self, predictions: Floats, variance: Floats) -> Floats:
        return np.sqrt(variance + self.noise_variance_) * self.spread_.at(predictions)

    def _declared_codes(self, name: str) -> tuple[float, ...] | None:
        given = self.special_values if isinstance(self.special_values, Mapping) else {}
        return tuple(_as_quantity(np.ravel(given[name])).tolist()) if name in given else None


def _target(values: Floats, weights: Weights, is_real: Flags) -> Target:
    """Standardise the amounts, and leave the codes out."""
    kept, weights = values[is_real], weights[is_real]
    centre = weights.mean(kept)
    unit = float(np.sqrt(weights.mean((kept - centre) ** 2))) or 1.0
    return Target(((values - centre) / unit)[:, None], is_real + 0.0, centre, unit)


def _found_in(values: Floats, codes: tuple[float, ...]) -> tuple[float, ...]:
    """Return the values that are one of the codes, also where single precision has blurred them."""
    return tuple(np.unique(values[np.isin(with_exact_codes(values, codes), codes)]).tolist())


def _as_quantity(target: np.ndarray) -> Floats:
    if target.dtype.kind == "m":  # Durations count in hours, as they do among the inputs.
        return target / np.timedelta64(1, "h")
    try:
        values = target.astype(np.float64)
    except (TypeError, ValueError):
        raise InputError(
            "The target holds something other than numbers. "
            "Mend those cells, or use NeuralTreeClassifier for labels."
        ) from None
    if not (np.abs(values) < 1e150).all():
        raise InputError("The target holds an infinite or enormous number. Drop or rescale it.")
    return values
