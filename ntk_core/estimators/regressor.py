"""The regressor."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.special import ndtri
from sklearn.base import RegressorMixin

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.estimators.base import NeuralTreeModel, check_level, target_name
from ntk_core.estimators.inputs import as_frame, as_target, as_weights, has_names
from ntk_core.estimators.reference import Reference
from ntk_core.estimators.spread import Spread
from ntk_core.features.encoder import Encoder
from ntk_core.gp.model import ForestGP
from ntk_core.metrics.splits import sample_positions
from ntk_core.tables.special_codes import stray_targets
from ntk_core.training.progress import Listener

_SPREAD_ROWS = 20_000


class NeuralTreeRegressor(RegressorMixin, NeuralTreeModel):
    """Soft decision trees with GP curves and approximate intervals, for a quantity.

    It takes the parameters of `NeuralTreeClassifier`, but for ``class_weight``.

    Attributes:
        noise_variance_: The scatter of new observations about the latent, in squared units.
        floor_: The least prediction and bound: 0 where no training target was negative.
        spread_: How the intervals of such a target widen with the prediction.
        stray_targets_: Codes and absurd values of ``y``, whose rows were left out. To decide
            them yourself, list them in ``special_values`` under the target's name.
    """

    noise_variance_: float
    floor_ = -np.inf
    spread_ = Spread()
    stray_targets_: tuple[float, ...] = ()

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, progress: Listener | None = None
    ) -> Self:
        """Learn from a frame or array. ``progress`` is called with a `Progress` now and then."""
        frame = as_frame(X)
        values = _as_quantity(as_target(y, len(frame)))
        weights = as_weights(sample_weight, len(frame))
        strays = self._strays(values[weights > 0], target_name(y))
        weights[np.isin(values, strays)] = 0
        if not weights.any():
            raise InputError("Every target is one of its special values. Declare fewer.")
        kept = values[weights > 0]
        centre = float(np.average(values, weights=weights))
        unit = float(np.sqrt(np.average((values - centre) ** 2, weights=weights))) or 1.0
        target = ((values - centre) / unit)[:, None]
        fit, cells = self._train(
            frame,
            target,
            weights,
            named=has_names(X),
            progress=progress,
            centre=centre,
            unit=unit,
            target_name=target_name(y),
        )
        self.noise_variance_ = fit.noise_variance
        self.target_name_, self.stray_targets_ = target_name(y), strays
        self.floor_, self.spread_ = (0.0 if kept.min() >= 0 else -np.inf), Spread()
        if not self.floor_:
            rows = sample_positions(len(kept), _SPREAD_ROWS)
            predictions = self.response(self.latent_mean(cells[rows]))[:, 0]
            self.spread_ = Spread.of(predictions, np.abs(kept[rows] - predictions))
        self.reference_ = Reference.of(self, cells)
        return self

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

    def response(self, latent: Floats) -> Floats:
        """Map (..., 1) latents to (..., 1) predictions: the same numbers, down to `floor_`."""
        return np.maximum(latent, self.floor_)

    def bounds(self, mean: Floats, variance: Floats, level: float) -> Floats:
        mean = self.response(mean)
        reach = ndtri((1 + level) / 2) * self._std(mean, variance)
        return self.response(np.hstack([mean - reach, mean + reach]))

    def _std(self, predictions: Floats, variance: Floats) -> Floats:
        return np.sqrt(variance + self.noise_variance_) * self.spread_.at(predictions)

    def _strays(self, values: Floats, name: str) -> tuple[float, ...]:
        given = self.special_values if isinstance(self.special_values, Mapping) else {}
        if name not in given:
            return stray_targets(values)
        declared = _as_quantity(np.ravel(given[name]))
        return tuple(np.intersect1d(declared, values).tolist())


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
