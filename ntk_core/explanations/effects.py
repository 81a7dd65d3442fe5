"""The whole model: how much each column matters, and what it does across its range.

Shapes: N sampled rows, C columns, P outputs (classes, or one), V values of one column.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtri

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.explanations.delta_method import weighted_sums
from ntk_core.explanations.scale import Scale
from ntk_core.explanations.shapley.values import attribute, rough_work
from ntk_core.features.columns import Column, LevelColumn
from ntk_core.metrics.weights import Weights
from ntk_core.wording import quoted

BAND = 0.9

_MOST_ROWS, _FEWEST_ROWS = 200, 30
# A large model gets as many rows as this many node evaluations allow.
_WORK = 500_000_000
_CURVE_ROWS = 100
_CURVE_VALUES = 80
_MOST_LEVELS = 20


@dataclass(frozen=True, eq=False)
class Influence:
    """Shapley values for a sample of rows.

    Attributes:
        rows: The sample's index labels.
        cells: (N, C).
        values: (N, C, P).
        out_of: The number of rows that the sample was drawn from.
    """

    columns: tuple[Column, ...]
    rows: list[Any]
    cells: Floats
    values: Floats
    out_of: int

    @property
    def importance(self) -> Floats:
        """How far each column moves a prediction on average, (C,).

        For classes, this is the probability that it shifts from some classes to others.
        """
        sizes = np.abs(self.values).sum(2).mean(0)
        return sizes if self.values.shape[2] == 1 else sizes / 2

    @property
    def ranking(self) -> list[int]:
        """The columns that have any effect, the most important first."""
        importance = self.importance
        return [int(i) for i in np.argsort(-importance, kind="stable") if importance[i] > 0]

    @property
    def basis(self) -> str:
        count = len(self.rows)
        return (
            f"{count:,} rows"
            if count == self.out_of
            else f"a random {count} of {self.out_of:,} rows"
        )


@dataclass(frozen=True, eq=False)
class Effect:
    """The mean prediction when every sampled row is given the same value in one column.

    Attributes:
        cells: (V,). Ascending numbers or the commonest levels, then a gap if training had any.
        mean, low, high: (V,). The band holds `BAND` of the posterior.
        observed: The column's cells in the sample.
    """

    column: Column
    scale: Scale
    cells: Floats
    mean: Floats
    low: Floats
    high: Floats
    observed: Floats


def measure_influence(
    model: Model, X: Any, most: int = _MOST_ROWS, weights: Weights | None = None
) -> Influence:
    """Explain up to ``most`` rows of ``X``, always the same ones, drawn by their weights."""
    frame = model.as_table(X)
    if not len(frame):
        raise InputError("There are no rows to explain. Give a table with at least one.")
    most = min(most, max(_FEWEST_ROWS, _WORK // max(rough_work(model), 1)))
    random = np.random.default_rng(0)
    if weights is None or weights.are_equal:
        sample = frame.iloc[random.permutation(len(frame))[:most]]
    else:
        sample = frame.iloc[
            random.choice(len(frame), min(most, weights.cases), p=weights.values / weights.total)
        ]
    cells = model.encoder_.per_unit(model.read_cells(sample))
    values = attribute(model, cells, rough=True).values
    return Influence(
        model.encoder_.columns,
        list(sample.index),
        cells,
        values,
        weights.cases if weights else len(frame),
    )


def measure_effect(model: Model, influence: Influence, name: str, scale: Scale) -> Effect:
    """Return one column's partial dependence over the rows of ``influence``."""
    if name not in model.encoder_.names:
        raise InputError(f"The model has no column {quoted(name)}. Check the spelling.")
    at = model.encoder_.names.index(name)
    column, observed = model.encoder_.columns[at], influence.cells[:, at]
    cells = _values_to_try(column, np.concatenate([observed, model.background_cells_[:, at]]))
    rows = np.repeat(influence.cells[None, :_CURVE_ROWS], len(cells), axis=0)
    rows[:, :, at] = cells[:, None]
    weights = np.full(rows.shape[1], 1 / rows.shape[1])
    mean, deviation = weighted_sums(model, rows, weights, np.full(len(cells), scale.output))
    reach = ndtri((1 + BAND) / 2) * deviation * np.array([[-1], [1]])
    if scale.is_probability:
        # On the log-odds scale the band cannot leave the range of a probability.
        inside = mean.clip(1e-12, 1 - 1e-12)
        low, high = expit(logit(inside) + reach / (inside * (1 - inside)))
    else:
        low, high = mean + reach
    return Effect(column, scale, cells, mean, low, high, observed)


def _values_to_try(column: Column, typical: Floats) -> Floats:
    if isinstance(column, LevelColumn):
        cells = np.arange(min(len(column.shares), _MOST_LEVELS), dtype=np.float64)
    else:
        amounts = column.amounts(typical)
        known = np.append(amounts[~np.isnan(amounts)], column.median)
        shares = np.linspace(0, 1, _CURVE_VALUES // 2)
        low, high = np.quantile(known, [0.005, 0.995], method="nearest")
        # Even steps draw the tails, and quantiles the steps where most rows are.
        cells = np.append(low + shares * (high - low), np.quantile(known.clip(low, high), shares))
        cells = np.unique(cells.round() if column.is_whole else cells)
        cells = np.append(cells[~column.is_code(cells)], column.codes[: len(column.code_shares)])
    return np.append(cells, np.nan) if column.gap_share else cells
