"""Rates and errors in each group of rows, and whether the gaps are more than chance.

Every rate is a mean over some of a group's rows. Shares take Wilson's interval, since a
bootstrap gives a small group with no error an interval of no width.

Shapes: N rows, G groups.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import hypergeom, ttest_ind_from_stats

from ntk_core._typing import Floats, Positions
from ntk_core.evaluation.grouping import in_groups
from ntk_core.evaluation.predictions import Predictions
from ntk_core.metrics.bootstrap import (
    CONFIDENCE,
    FEW_ROWS,
    estimate_dict,
    percentile_interval,
    resample_weights,
    wilson,
)
from ntk_core.metrics.scores import LEVEL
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
    groups, names = in_groups(column.iloc[predictions.rows])
    if predictions.classes:
        parts = _of_classes(predictions, predictions.positive if positive is None else positive)
    else:
        parts = _of_quantities(predictions)
    rates = tuple(_rate(part, groups, names) for part in parts)
    return GroupRates(str(column.name), predictions.basis, names, np.bincount(groups), rates)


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
    if predictions.bounds is not None:
        unsure = predictions.margins < predictions.referrals.margin
        yield _Measure("referred", "Referred", "the share of rows that go to a person", unsure)


def _of_quantities(predictions: Predictions) -> Iterator[_Measure]:
    truth, values = predictions.truth, predictions.values
    yield _Measure("actual", "True mean", "the mean of the true values", truth)
    yield _Measure("predicted", "Predicted mean", "the mean of the predictions", values)
    yield _Measure("bias", "Bias", "predicted less true, so above 0 is too high", values - truth)
    yield _Measure("mae", "Mean error", "the mean size of a miss", np.abs(values - truth))
    if predictions.bounds is not None:
        yield _Measure(
            "coverage",
            "Coverage",
            f"the share of true values inside their {LEVEL:.0%} interval",
            (predictions.bounds[:, 0] <= truth) & (truth <= predictions.bounds[:, 1]),
        )


def _rate(measure: _Measure, groups: Positions, names: tuple[str, ...]) -> Rate:
    among = slice(None) if measure.among is None else measure.among
    values, groups = measure.values[among], groups[among]
    is_share = values.dtype == bool
    samples = [values[groups == g] for g in range(len(names))]
    rows = np.array([len(sample) for sample in samples])
    means = np.array([sample.mean() if len(sample) else np.nan for sample in samples])
    if is_share:
        low, high = wilson(np.bincount(groups, values, len(names)), rows)
    else:
        # Every quantity is over all rows, so the scores' own resamples serve.
        weights = resample_weights(len(values))[:, 1:]
        low, high = np.array(
            [_mean_interval(values, groups == g, weights) for g in range(len(names))]
        ).T
    extremes, is_clear = _widest_gap(samples, means, rows)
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
        overall=float(values.mean()) if len(values) else np.nan,
        extremes=extremes,
        is_clear=is_clear,
    )


def _mean_interval(values: Floats, members: np.ndarray, weights: Floats) -> tuple[float, float]:
    if members.sum() < FEW_ROWS:
        return np.nan, np.nan
    drawn = weights[members]
    with np.errstate(invalid="ignore"):
        return percentile_interval(values[members] @ drawn / drawn.sum(0))


def _widest_gap(
    samples: list[np.ndarray], means: Floats, rows: Positions
) -> tuple[tuple[int, int] | None, bool]:
    """Try every pair, since a small, noisy group at an extreme must not hide a clear gap."""
    ranked = [g for g in np.argsort(means, kind="stable") if rows[g] >= FEW_ROWS]
    if len(ranked) < 2:
        return None, False
    low, high = np.array(list(combinations(ranked, 2))).T
    if samples[0].dtype == bool:
        # Fisher's exact test.
        hits = np.array([sample.sum() for sample in samples])
        tail = hypergeom.cdf(hits[low], rows[low] + rows[high], hits[low] + hits[high], rows[low])
    else:
        spread = np.array([sample.std(ddof=1) if len(sample) > 1 else 0 for sample in samples])
        sides = (part[side] for side in (low, high) for part in (means, spread, rows))
        with np.errstate(divide="ignore", invalid="ignore"):
            tail = ttest_ind_from_stats(*sides, equal_var=False, alternative="less").pvalue
    clear = 2 * tail * len(low) < 1 - CONFIDENCE
    best = np.lexsort((means[high] - means[low], clear))[-1]
    return (int(low[best]), int(high[best])), bool(clear[best])
