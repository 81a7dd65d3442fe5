"""Actual over expected, and the Lorenz curve: how a model of rates is judged in its own field.

Shapes: N rows, G groups.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ntk_core._typing import Floats
from ntk_core.evaluation.grouping import Grouping, groups_among, in_bands
from ntk_core.evaluation.predictions import Predictions
from ntk_core.metrics.rates import lorenz_steps
from ntk_core.wording import brief_number, percent

_BANDS, _MOST_GROUPS = 5, 9
_ERRORS = 1.96
_MOST_STEPS = 200
_RISKIEST = 0.2


@dataclass(frozen=True, eq=False)
class Experience:
    """Each group's actual total over its expected one, (G,), and its share of the exposure.

    Attributes:
        reach: How far chance could take the ratio from 1, if the model were right.
    """

    by: str
    labels: tuple[str, ...]
    ratios: Floats
    reach: Floats
    shares: Floats

    @property
    def sentence(self) -> str:
        excess = np.abs(self.ratios - 1) / np.maximum(self.reach, 1e-12)
        # Of many groups, one would stray beyond its own reach by chance.
        if excess.max() <= ndtri(1 - 0.025 / len(excess)) / _ERRORS:
            return f"By {self.by}, no group is further from the expected than chance allows."
        worst = int(excess.argmax())
        return (
            f"Where {self.by} is {self.labels[worst]}, the actual total is "
            f"{self.ratios[worst]:.2f} times the expected one, which is beyond the usual chance."
        )


@dataclass(frozen=True, eq=False)
class Lorenz:
    """Running shares of the exposure and of the actual total, from the lowest predicted rate."""

    target: str
    exposure: Floats
    actual: Floats

    @property
    def sentence(self) -> str:
        held = 1 - float(np.interp(1 - _RISKIEST, self.exposure, self.actual))
        return f"The fifth with the highest predictions holds {percent(held)} of {self.target}."


def by_prediction(found: Predictions) -> Experience:
    """Cut the predicted rates into bands of about equal exposure."""
    rates, exposure = found.values / found.exposures, found.exposures * found.weights.values
    edges = np.quantile(
        rates, np.arange(1, _BANDS) / _BANDS, weights=exposure, method="inverted_cdf"
    )
    groups = np.unique(edges.searchsorted(rates), return_inverse=True)[1]
    ends = ((rates[groups == g].min(), rates[groups == g].max()) for g in range(groups.max() + 1))
    labels = tuple(" to ".join(dict.fromkeys(map(brief_number, own))) for own in ends)
    return _experience(found, "the predicted rate", (groups, labels))


def by_column(found: Predictions, column: pd.Series) -> Experience:
    """``column`` covers the whole table whose rows were predicted."""
    groups, labels = groups_among(column, found.rows)
    if len(labels) > _MOST_GROUPS and column.dtype.kind in "iu":  # Such as bonus levels.
        groups, labels = in_bands(column.iloc[found.rows].to_numpy(float))
    return _experience(found, str(column.name), (groups, labels))


def lorenz(found: Predictions) -> Lorenz:
    rates, weights = found.values / found.exposures, found.weights.values[:, None]
    steps = lorenz_steps(found.truth, rates, found.exposures, weights)
    exposure, actual = (np.append(0, own.cumsum()) for own in steps)
    kept = np.unique(np.linspace(0, len(actual) - 1, _MOST_STEPS).round().astype(int))
    return Lorenz(found.target, exposure[kept], np.nan_to_num(actual[kept]))


def _experience(found: Predictions, by: str, grouping: Grouping) -> Experience:
    assert found.family is not None
    (groups, labels), weights = grouping, found.weights.values
    shape = found.exposures * found.family.variance(found.values / found.exposures)
    dispersion = found.weights.mean(np.square(found.truth - found.values) / shape)
    # Counts add up their cases' variances, where a sampling weight magnifies one row's.
    scatter = dispersion * shape * (1 if found.weights.are_counts else weights)
    actual, expected, variance, exposure = (
        np.bincount(groups, own * weights, len(labels))
        for own in (found.truth, found.values, scatter, found.exposures)
    )
    reach = _ERRORS * np.sqrt(variance) / expected
    return Experience(by, labels, actual / expected, reach, exposure / exposure.sum())
