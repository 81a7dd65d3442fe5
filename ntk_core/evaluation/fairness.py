"""Whether groups get a decision equally often, and which columns could tell the groups apart.

Shapes: N rows, G groups.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ntk_core._typing import Flags, Positions
from ntk_core.decisions.sensitive import sensitive_columns, used_columns
from ntk_core.estimators.fitted import Model
from ntk_core.evaluation.grouping import Grouping, groups_among, in_groups
from ntk_core.evaluation.predictions import MOST_ROWS, Predictions
from ntk_core.metrics.bootstrap import FEW_ROWS, INTERVAL, estimate_dict, ratio_interval
from ntk_core.metrics.rows import Rows
from ntk_core.metrics.weights import Weights
from ntk_core.wording import joined, quoted

FOUR_FIFTHS = 0.8
"""The ratio of selection rates under which the usual rule of thumb calls for a closer look."""

_WEAKEST_PROXY = 0.1
_MOST_PROXIES = 3


@dataclass(frozen=True)
class SelectionRatio:
    """How often one group gets a decision, over a group that gets it more often."""

    decision: str
    groups: tuple[str, str]
    rates: tuple[float, float]
    low: float
    high: float

    @property
    def value(self) -> float:
        return self.rates[0] / self.rates[1]

    @property
    def is_breach(self) -> bool:
        return self.high < FOUR_FIFTHS

    @property
    def text(self) -> str:
        least, most = (
            f"{r:.0%} for {quoted(g)}" for r, g in zip(self.rates, self.groups, strict=True)
        )
        return (
            f"The ratio of the rates of {self.decision} is {self.value:.2f} ({INTERVAL} "
            f"{self.low:.2f} to {self.high:.2f}): {least} against {most}."
        )

    @property
    def reading(self) -> str:
        if self.is_breach:
            return "clearly under"
        return "clearly over" if self.low > FOUR_FIFTHS else "not clearly over or under"


@dataclass(frozen=True)
class Fairness:
    """What a column's groups get, and what stands in for the column.

    Attributes:
        ratios: For each decision that may be the favourable one: every group that clearly falls
            short, or else the lowest. Empty for regression, or without two groups to compare.
        proxies: Cramér's V of the columns in use that go most with it, the strongest first.
    """

    column: str
    ratios: tuple[SelectionRatio, ...]
    proxies: dict[str, float]

    @property
    def sentences(self) -> tuple[str, ...]:
        name = quoted(self.column)
        found = joined(f"{quoted(proxy)} ({v:.2f})" for proxy, v in self.proxies.items())
        proxies = (
            f"Of the columns in use, {name} is best told from {found}, where 0 is unrelated and 1 "
            "gives it away."
            if found
            else f"No other column in use says much about {name}, though several together may."
        )
        return *self._ratio_sentences(), proxies

    def _ratio_sentences(self) -> Iterator[str]:
        mark = f"{FOUR_FIFTHS}, the usual mark"
        if len({ratio.decision for ratio in self.ratios}) < 2:
            yield from (
                f"{ratio.text} That is {ratio.reading} {mark} for a favourable decision."
                for ratio in self.ratios
            )
            return
        for ratio in self.ratios:
            if ratio.is_breach:
                yield f"{ratio.text} If that decision is favourable, it is clearly under {mark}."
            else:
                yield ratio.text
        yield f"The mark of {FOUR_FIFTHS} is for the favourable decision, which is not named."

    def to_dict(self) -> dict[str, Any]:
        ratios = [
            {"decision": r.decision, "groups": r.groups, **estimate_dict(r.value, r.low, r.high)}
            for r in self.ratios
        ]
        return {"selection_ratios": ratios, "proxies": self.proxies}


def measure_fairness(
    model: Model, predictions: Predictions, rows: Rows, column: str, positive: int
) -> Fairness:
    """Compare the groups of a column of ``rows``, the table that ``predictions`` was made from."""
    ratios: list[SelectionRatio] = []
    if predictions.classes:
        grouping = groups_among(rows.X[column], predictions.rows)
        decisions = _decisions(model, predictions, positive)
        for name, given in decisions.items():
            ratios += _ratios(name, given, predictions.weights, grouping)
    return Fairness(column, tuple(ratios), stand_ins(model, rows, column))


def suggested_columns(model: Model, names: Iterable[str]) -> list[str]:
    """Order columns for grouping: protected, sensitive and in use, other sensitive, ids last."""
    names = list(names)
    sensitive, used = sensitive_columns(names), set(used_columns(model))

    def rank(name: str) -> tuple[bool, ...]:
        is_other = name not in sensitive
        return (
            name not in model.protected_columns,
            is_other,
            name in model.set_aside_,
            not (is_other or name in used),
        )

    return sorted(names, key=rank)


def _decisions(model: Model, predictions: Predictions, positive: int) -> dict[str, Flags]:
    """Return the favourable decision or, until an adverse class says which that is, both."""
    k = positive if model.adverse_ is None else model.adverse_.position
    labels, called = list(map(quoted, predictions.classes)), predictions.chosen == k
    other = labels[1 - k] if len(labels) == 2 else f"anything but {labels[k]}"
    return {other: ~called} | ({labels[k]: called} if model.adverse_ is None else {})


def _ratios(
    decision: str, given: Flags, weights: Weights, grouping: Grouping
) -> list[SelectionRatio]:
    """Hold each group against the highest. A small group at either end must hide no breach."""
    groups, names = grouping
    hits, rows = weights.by_group(given, groups, len(names))
    large = [g for g in range(len(names)) if weights[groups == g].cases >= FEW_ROWS]
    ranked = sorted(large, key=lambda g: hits[g] / rows[g])

    def ratio(low: int, high: int) -> SelectionRatio:
        rates = float(hits[low] / rows[low]), float(hits[high] / rows[high])
        interval = ratio_interval(hits[[low, high]], rows[[low, high]])
        return SelectionRatio(decision, (names[low], names[high]), rates, *interval)

    if len(ranked) < 2 or not hits[ranked[-1]]:
        return []
    breaches = []
    for place, low in enumerate(ranked):
        against = (ratio(low, high) for high in reversed(ranked[place + 1 :]) if hits[high])
        breaches += [found for found in against if found.is_breach][:1]
    return breaches or [ratio(ranked[0], ranked[-1])]


def stand_ins(model: Model, given: Rows, column: str) -> dict[str, float]:
    """Return Cramér's V of the columns in use that go most with this one, the strongest first.

    Numbers go in tenths. Levels are not pooled, or a postcode would hide what it gives away.
    """
    rows = given.X.iloc[given.weights.typical(MOST_ROWS)]
    groups, used, found = in_groups(rows[column])[0], set(used_columns(model)) - {column}, {}
    for other, cells in zip(model.encoder_.columns, model.read_cells(rows).T, strict=True):
        if other.name in used:
            tenths = np.ceil(10 * pd.Series(cells).rank(pct=True).to_numpy())
            codes = np.unique(cells if other.kind == "level" else tenths, return_inverse=True)[1]
            found[other.name] = _cramers_v(groups, codes)
    ranked = sorted(found, key=found.__getitem__, reverse=True)[:_MOST_PROXIES]
    return {name: found[name] for name in ranked if found[name] >= _WEAKEST_PROXY}


def _cramers_v(first: Positions, second: Positions) -> float:
    """With Bergsma's correction, without which a column of many levels goes with everything."""
    counts = pd.crosstab(first, second).to_numpy()
    total, free = len(first), np.array(counts.shape) - 1
    if not free.all() or free.max() >= total - 1:
        return 0.0
    phi_squared = (counts**2 / np.outer(counts.sum(1), counts.sum(0))).sum() - 1
    surplus = max(phi_squared - free.prod() / (total - 1), 0)
    return float(min(np.sqrt(surplus / (free - free**2 / (total - 1)).min()), 1))
