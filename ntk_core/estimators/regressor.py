"""The regressor."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.base import RegressorMixin

from ntk_core._typing import Floats
from ntk_core.chunks.base import Chunks
from ntk_core.chunks.local import InMemory
from ntk_core.errors import InputError
from ntk_core.estimators.base import NeuralTreeModel, check_level
from ntk_core.estimators.inputs import as_target
from ntk_core.estimators.losses import ADDING, Totals, check_loss, loss_sentence, losses_to_try
from ntk_core.estimators.outcomes import Amounts, Outcomes, weighted_targets
from ntk_core.estimators.spread import Spread
from ntk_core.features.encoder import Encoder
from ntk_core.gp.families import FAMILIES
from ntk_core.gp.links import Identity, Link
from ntk_core.gp.model import ForestGP
from ntk_core.metrics.rows import Rows
from ntk_core.tables.precision import with_exact_codes
from ntk_core.tables.special_codes import (
    codes_text,
    looks_like_target_code,
    outermost,
    target_codes,
)
from ntk_core.training.progress import Listener
from ntk_core.training.task import FitResult
from ntk_core.wording import quoted


class NeuralTreeRegressor(RegressorMixin, NeuralTreeModel):
    """Soft decision trees with GP curves and approximate intervals, for a quantity.

    It takes the parameters of `NeuralTreeClassifier`, but for ``class_weight``.

    Args:
        loss: "squared_error" adds effects up. Under "poisson", "gamma" and "tweedie" they
            multiply. "auto" chooses from the target and the training rows.
        exposure: A column, such as years on risk, to which the prediction is in proportion. It
            is no input. ``y`` and `predict` are each row's total.

    Attributes:
        loss_: The loss that was used.
        noise_variance_: The scatter of new observations about the latent, in squared units.
            Where effects multiply, it is the family's dispersion.
        floor_: The least prediction and bound of a model that adds: 0 for "accurate" and "paper"
            where no training target was negative, and so for any model of format 2.
        stray_targets_: The codes among ``y``, whose rows were left out. To decide them
            yourself, list them in ``special_values`` under the target's name.
    """

    noise_variance_: float
    loss_ = ADDING
    floor_ = -np.inf
    spread_ = Spread()
    stray_targets_: tuple[float, ...] = ()
    target_range_: tuple[float, float] | None = None

    def __init__(
        self,
        preset: str = "readable",
        *,
        loss: str = "auto",
        exposure: str | None = None,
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
        super().__init__(
            preset,
            n_trees=n_trees,
            depth=depth,
            feature_rate=feature_rate,
            hidden=hidden,
            base_kernel=base_kernel,
            max_terms=max_terms,
            min_rows=min_rows,
            bands=bands,
            monotonic_cst=monotonic_cst,
            level_order=level_order,
            special_values=special_values,
            protected=protected,
            split_by_time=split_by_time,
            split_by_group=split_by_group,
            weight_column=weight_column,
            count_column=count_column,
            random_state=random_state,
            n_jobs=n_jobs,
            device=device,
        )
        self.loss = loss
        self.exposure = exposure

    def check_settings(self, features: int = 1) -> None:
        super().check_settings(features)
        check_loss(self.loss, self.exposure_column, self.is_card)
        if self.exposure_column is not None and self.exposure_column == self.weighted_by:
            raise InputError(
                f"{quoted(self.exposure)} cannot be both the exposure and a weight. The fit and "
                "the scores already weigh each row by its exposure, so leave the weight out."
            )

    @property
    def exposure_column(self) -> str | None:
        return None if self.exposure is None else str(self.exposure)

    def real_targets(self, y: pd.Series) -> Floats:
        """Return the targets that training would learn from, which are all but any codes."""
        values = y.to_numpy()
        return values[~np.isin(values, self._codes_in(InMemory([values]), str(y.name)))]

    def losses_for(self, totals: Totals, target: str) -> tuple[str, ...]:
        """Return the losses that training chooses from. One that cannot hold them is refused."""
        if not (self.is_card and totals.low <= totals.high):
            return (ADDING,)
        return losses_to_try(self.loss, totals, self.exposure is not None, target)

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, progress: Listener | None = None
    ) -> Self:
        """Learn from a frame or array. ``progress`` is called with a `Progress` now and then.

        For "readable" and "scorecard", the rows of a Dask frame stay on its workers.
        """
        return self._fit(X, y, sample_weight, progress)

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
        return (mean, np.sqrt(self._variance(mean, cells))) if return_std else mean

    def predict_interval(self, X: Any, level: float = 0.9) -> Floats:
        """Return a lower and an upper bound on a new observation, (N, 2)."""
        check_level(level)
        cells = self.read_cells(X)
        return self.bounds(self.response(self.latent_mean(cells))[:, 0], cells, level)

    @property
    def link(self) -> Link:
        return FAMILIES.get(self.loss_, Identity(self.floor_))

    @property
    def typical_error(self) -> float:
        """The size of a miss, or of a prediction where that is less. It sets the digits shown."""
        if self.family is None:
            return self.noise_variance_**0.5
        usual = np.exp(self.as_trained.gp_.intercept)
        return float(min(usual, np.sqrt(self.noise_variance_ * self.family.variance(usual)))[0])

    @property
    def loss_sentence(self) -> str:
        return loss_sentence(
            self.loss_, self.loss != "auto", self.target_name_, self.exposure_column
        )

    def bounds(self, predictions: Floats, cells: Floats, level: float) -> Floats:
        """Return (N, 2) bounds on new observations, given the (N,) predictions for (N, C) cells."""
        shares = np.array([1 - level, 1 + level]) / 2
        mean, variance = predictions[:, None], self._variance(predictions, cells)[:, None]
        if self.family:
            return self.family.quantiles(mean, variance, shares)
        reach = ndtri(shares[1]) * np.sqrt(variance)
        return self.response(np.hstack([mean - reach, mean + reach]))

    def as_outcomes(self, y: np.ndarray) -> Floats:
        return _as_quantity(y)

    def _outcomes(self, rows: Chunks[Rows], name: str) -> Amounts:
        strays = self._codes_in(rows.view(weighted_targets), name)
        amounts = Amounts.of(rows, strays)
        losses = self.losses_for(amounts.totals, name)
        return replace(amounts, links=tuple(FAMILIES.get(loss, Identity()) for loss in losses))

    def _outcomes_again(self, rows: Rows) -> Amounts:
        return Amounts.of(InMemory([rows]), self.codes_among(rows.y.to_numpy()))

    def _keep_outcomes(self, outcomes: Outcomes, fit: FitResult) -> None:
        assert isinstance(outcomes, Amounts)
        totals = outcomes.totals
        self.noise_variance_ = fit.noise_variance
        self.loss_ = fit.family.name if fit.family else ADDING
        self.stray_targets_, self.target_range_ = outcomes.strays, (totals.low, totals.high)
        self.floor_ = 0.0 if totals.low >= 0 and not self.is_card else -np.inf
        self.spread_ = Spread()

    def _variance(self, predictions: Floats, cells: Floats) -> Floats:
        """Return that of a new observation, (N,): the doubt about its mean, and its scatter."""
        doubt = self.latent_variance(cells)[:, 0]
        if self.family is None:
            return (doubt + self.noise_variance_) * self.spread_.at(predictions) ** 2
        exposures = self.encoder_.exposures(cells)
        scatter = self.noise_variance_ * exposures * self.family.variance(predictions / exposures)
        return scatter + predictions**2 * np.expm1(doubt)

    def _codes_in(self, targets: Chunks[Floats], name: str) -> tuple[float, ...]:
        if (declared := self._declared_codes(name)) is None:
            return target_codes(np.concatenate([[], *targets.each(outermost)]))
        return tuple(sorted(set().union(*targets.each(partial(_found_in, codes=declared)))))

    def _declared_codes(self, name: str) -> tuple[float, ...] | None:
        given = self.special_values if isinstance(self.special_values, Mapping) else {}
        return tuple(_as_quantity(np.ravel(given[name])).tolist()) if name in given else None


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
