"""Rates and errors in each group of rows, and whether the gaps are more than chance.

Every rate is a mean over some of a group's rows. Shares take Wilson's interval, since a
bootstrap gives a small group with no error an interval of no width.

Shapes: N rows, G groups.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import hypergeom, ttest_ind_from_stats

from ntk_core._typing import Floats, Positions
from ntk_core.evaluation.grouping import groups_among
from ntk_core.evaluation.predictions import Predictions
from ntk_core.metrics.bootstrap import (
    CONFIDENCE,
    FEW_ROWS,
    estimate_dict,
    percentile_interval,
    wilson,
)
from ntk_core.metrics.scores import LEVEL
from ntk_core.metrics.weights import Weights
from ntk_core.wording import brief_number, listed, quoted


@dataclass(frozen=True, eq=False)
class Rate:
    """One rate in every group.

    Attributes:
        values, low, high, rows: (G,). ``rows`` is what each value is a mean over; with none,
            the value is NaN.
        extremes: The lower and the higher group of the widest clear gap, or else of the widest
            gap. Groups with few rows take no part.
        is_clear: Those two differ by more than chance, allowing for the number of pairs.
    """

    key: str
    name: str
    meaning: str
    is_share: bool
    groups: tuple[str, ...]
    values: Floats
    low: Floats
    high: Floats
    rows: Positions
    overall: float
    extremes: tuple[int, int] | None
    is_clear: bool

    @property
    def legend(self) -> str:
        return f"{self.name}: {self.meaning}."

    def show(self, value: float) -> str:
        if not self.is_share:
            return brief_number(value)
        # A rare outcome would otherwise read as 0% in every group.
        return f"{value:.0%}" if self.overall == 0 or self.overall >= 0.05 else f"{value:.2%}"

    def cell(self, group: int) -> str:
        """Such as "31% (22% to 42%)"."""
        if not self.rows[group]:
            return "–"
        value, low, high = (self.show(part[group]) for part in (self.values, self.low, self.high))
        return value if np.isnan(self.low[group]) else f"{value} ({low} to {high})"

    @property
    def spread(self) -> str:
        """The end of a sentence that opens with the rate's name."""
        if self.extremes is None:
            return "too few rows to compare the groups."
        lowest, highest = (
            f"{self.show(self.values[g])} for {quoted(self.groups[g])}" for g in self.extremes
        )
        reading = "too wide a gap for chance" if self.is_clear else "which chance could explain"
        if self.values[self.extremes[0]] == self.values[self.extremes[1]]:
            return f"{self.show(self.values[self.extremes[0]])} in every group with enough rows."
        return f"{highest} against {lowest}, {reading}."


@dataclass(frozen=True, eq=False)
class GroupRates:
    """All rates by one column. ``sizes`` holds each group's rows, (G,)."""

    column: str
    basis: str
    groups: tuple[str, ...]
    sizes: Positions
    rates: tuple[Rate, ...]

    def __getitem__(self, key: str) -> Rate:
        return {rate.key: rate for rate in self.rates}[key]

    @property
    def classifies(self) -> bool:
        return self["actual"].is_share

    @property
    def sentences(self) -> tuple[str, ...]:
        """The clear gaps, or that there is none; then the groups that are too small to judge."""
        found = [f"{rate.name}: {rate.spread}" for rate in self.rates if rate.is_clear]
        if len(self.groups) == 1:
            return (f"All these rows have the same {quoted(self.column)}: nothing to compare.",)
        if not found and any(rate.extremes for rate in self.rates):
            found = [
                f"On {self.basis}, no rate differs by {quoted(self.column)} more than chance "
                "could make it. That does not prove equal treatment: read the intervals too."
            ]
        if small := [g for g, size in zip(self.groups, self.sizes, strict=True) if size < FEW_ROWS]:
            found.append(f"Too small to judge, with under {FEW_ROWS} rows: {listed(small)}.")
        return tuple(found)

    def frame(self) -> pd.DataFrame:
        """Return a row per group, as text with intervals in brackets."""
        table = {"Group": self.groups, "Rows": [f"{size:,}" for size in self.sizes]}
        cells = {rate.name: list(map(rate.cell, range(len(self.groups)))) for rate in self.rates}
        return pd.DataFrame(table | cells)

    def to_dict(self) -> list[dict[str, Any]]:
        """Return an entry per group, for JSON."""
        return [
            {"group": name, "rows": int(self.sizes[g])}
            | {r.key: estimate_dict(r.values[g], r.low[g], r.high[g]) for r in self.rates}
            for g, name in enumerate(self.groups)
        ]


def group_rates(
    predictions: Predictions, column: pd.Series, positive: int | None = None
) -> GroupRates:
    """Split the scored rows by a column, which the model need not know.

    Args:
        column: One value for each row of the table that ``predictions`` was made from.
        positive: The class that "flagged" refers to, if not the model's usual one.
    """
    groups, names = groups_among(column, predictions.rows)
    if predictions.classes:
        parts = _of_classes(predictions, predictions.positive if positive is None else positive)
    else:
        parts = _of_quantities(predictions)
    weights = predictions.weights
    rates = tuple(_rate(part, weights, groups, names) for part in parts)
    sizes = np.array([weights[groups == g].cases for g in range(len(names))])
    return GroupRates(str(column.name), predictions.basis, names, sizes, rates)


@dataclass(frozen=True, eq=False)
class _Measure:
    """(N,) values to average over the rows ``among``. Booleans make a share."""

    key: str
    name: str
    meaning: str
    values: np.ndarray
    among: np.ndarray | None = None


def _of_classes(predictions: Predictions, positive: int) -> Iterator[_Measure]:
    label = quoted(predictions.classes[positive])
    actual, flagged = predictions.truth == positive, predictions.chosen == positive
    yield _Measure("actual", f"Really {label}", f"the share of rows that are {label}", actual)
    yield _Measure(
        "flagged", f"Called {label}", f"the share of rows that the model calls {label}", flagged
    )
    yield _Measure(
        "missed", "Missed", f"the share of {label} rows that are not called so", ~flagged, actual
    )
    yield _Measure(
        "false_alarms",
        "False alarms",
        f"the share of the other rows that are called {label}",
        flagged,
        ~actual,
    )
    wrong = predictions.chosen != predictions.truth
    yield _Measure("wrong", "Wrong", "the share of rows that get the wrong class", wrong)
    if predictions.referrals.refers_any:
        meaning = "the share of rows that go to a person"
        yield _Measure("referred", "Referred", meaning, predictions.referred)


def _of_quantities(predictions: Predictions) -> Iterator[_Measure]:
    truth, values = predictions.truth, predictions.values
    each = ", each for its row's own exposure" * bool(np.any(predictions.exposures != 1))
    yield _Measure("actual", "True mean", f"the mean of the true values{each}", truth)
    yield _Measure("predicted", "Predicted mean", f"the mean of the predictions{each}", values)
    yield _Measure("bias", "Bias", "predicted less true, so above 0 is too high", values - truth)
    yield _Measure("mae", "Mean error", "the mean size of a miss", np.abs(values - truth))
    if predictions.bounds is not None:
        yield _Measure(
            "coverage",
            "Coverage",
            f"the share of true values inside their {LEVEL:.0%} interval",
            (predictions.bounds[:, 0] <= truth) & (truth <= predictions.bounds[:, 1]),
        )


def _rate(measure: _Measure, weights: Weights, groups: Positions, names: tuple[str, ...]) -> Rate:
    among = slice(None) if measure.among is None else measure.among
    values, weights, groups = measure.values[among], weights[among], groups[among]
    is_share = values.dtype == bool
    members = [groups == g for g in range(len(names))]
    rows = np.array([weights[own].cases for own in members])
    means = np.array([weights[own].mean(values[own]) for own in members])
    if is_share:
        hits, sizes = weights.by_group(values, groups, len(names))
        low, high = wilson(hits, sizes)
        test = partial(_fisher, hits.round(), sizes.round())
    else:
        # Every quantity is over all rows, so the scores' own resamples serve.
        draws = weights.resampled()[:, 1:]
        intervals = np.array([_mean_interval(values[own], draws[own]) for own in members])
        low, high = np.where(rows < FEW_ROWS, np.nan, intervals.T)
        errors = np.array([weights[own].error(values[own]) for own in members])
        test = partial(_welch, means, errors, np.array([weights[own].size for own in members]))
    extremes, is_clear = _widest_gap(means, rows, test)
    return Rate(
        measure.key,
        measure.name,
        measure.meaning,
        is_share,
        groups=names,
        values=means,
        low=low,
        high=high,
        rows=rows,
        overall=weights.mean(values),
        extremes=extremes,
        is_clear=is_clear,
    )


def _mean_interval(values: Floats, draws: Floats) -> tuple[float, float]:
    with np.errstate(invalid="ignore"):
        return percentile_interval(values @ draws / draws.sum(0))


def _fisher(hits: Floats, rows: Floats, low: Positions, high: Positions) -> Floats:
    return hypergeom.cdf(hits[low], rows[low] + rows[high], hits[low] + hits[high], rows[low])


def _welch(means: Floats, errors: Floats, rows: Floats, low: Positions, high: Positions) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = errors * rows / np.sqrt(rows - 1)
        sides = (part[side] for side in (low, high) for part in (means, spread, rows))
        return ttest_ind_from_stats(*sides, equal_var=False, alternative="less").pvalue


def _widest_gap(
    means: Floats, rows: Positions, test: Callable[[Positions, Positions], Floats]
) -> tuple[tuple[int, int] | None, bool]:
    """Try every pair, since a small, noisy group at an extreme must not hide a clear gap."""
    ranked = [g for g in np.argsort(means, kind="stable") if rows[g] >= FEW_ROWS]
    if len(ranked) < 2:
        return None, False
    low, high = np.array(list(combinations(ranked, 2))).T
    clear = 2 * test(low, high) * len(low) < 1 - CONFIDENCE
    best = np.lexsort((means[high] - means[low], clear))[-1]
    return (int(low[best]), int(high[best])), bool(clear[best])
