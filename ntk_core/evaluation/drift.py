"""How a column, or the predictions, differ between the training rows and a later table.

Shapes: N rows, B bins.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.estimators.reference import Histogram
from ntk_core.explanations.cell_text import cell_text
from ntk_core.features.columns import UNSEEN, Column, LevelColumn, NumberColumn
from ntk_core.metrics.shift import homogeneity_p, rise_p, stability_index, trend_p
from ntk_core.tables.levels import FEWEST_ROWS_OF_A_TEXT
from ntk_core.wording import brief_number, listed, percent

FALSE_ALARMS = 0.005
"""The chance of any flag, over all columns, on a fresh sample of the training population."""

LEAST_INDEX = 0.02
"""With enough rows any difference is beyond chance. Below this index it is too small to flag."""

_LEAST_RISE = 0.02
_MOST_NEW_LEVELS = 1000
_NEW_LEVEL = "a new level"


@dataclass(frozen=True, eq=False)
class Drift:
    """One distribution, in training and later.

    Attributes:
        labels, before, after: (B,) bins in words, and their shares of the rows.
        psi: The population stability index.
        p_value: Of the hypothesis that both are samples of one population.
        changes: What was flagged, each a phrase. Empty where nothing drifted.
    """

    name: str
    labels: tuple[str, ...]
    before: Floats
    after: Floats
    psi: float
    p_value: float
    changes: tuple[str, ...]

    @property
    def drifted(self) -> bool:
        return bool(self.changes)

    def to_dict(self) -> dict[str, Any]:
        bins = zip(self.labels, self.before.tolist(), self.after.tolist(), strict=True)
        return {
            "psi": self.psi,
            "p_value": self.p_value,
            "drifted": self.drifted,
            "changes": list(self.changes),
            "bins": [{"bin": label, "training": old, "later": new} for label, old, new in bins],
        }


@dataclass(frozen=True, eq=False)
class ColumnDrift(Drift):
    """A column's drift.

    Attributes:
        gaps, unseen, out_of_range: Shares of the later rows.
        new_levels: The levels that the model does not know, commonest first. One that only a
            few rows have is not named.
        effect: How far this column's shift moved the mean prediction, where it was measured.
    """

    gaps_before: float
    gaps: float
    unseen: float
    out_of_range: float
    new_levels: tuple[str, ...]
    effect: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "training_gap_share": self.gaps_before,
            "gap_share": self.gaps,
            "new_level_share": self.unseen,
            "new_levels": list(self.new_levels),
            "out_of_range_share": self.out_of_range,
            "effect": self.effect,
        }


def compare_histograms(
    name: str,
    saved: Histogram,
    counts: Floats,
    labels: list[str],
    *,
    ordered: bool,
    significance: float,
    least_index_without_trend: float = LEAST_INDEX,
) -> Drift:
    """Compare (B,) later counts with the saved ones. ``ordered`` bins are ranges of a number."""
    old, ranges = np.array(saved.counts, dtype=float), slice(len(saved.edges) + 1)
    any_change = homogeneity_p(old, counts)
    trend = trend_p(old[ranges], counts[ranges]) if ordered else 1.0
    p_value = min(1.0, 2 * min(any_change, trend)) if ordered else any_change
    before, after, psi = old / old.sum(), counts / counts.sum(), stability_index(old, counts)
    changes = []
    has_trend = 2 * trend < significance
    if p_value < significance and psi >= (LEAST_INDEX if has_trend else least_index_without_trend):
        at = int(np.abs(after - before).argmax())
        changes = [f"{labels[at]} went from {percent(before[at])} to {percent(after[at])} of rows"]
        if has_trend:
            places = np.arange(ranges.stop)
            then, now = (np.average(places, weights=side[ranges]) for side in (old, counts))
            changes = [f"values {'rose' if now > then else 'fell'}: {changes[0]}"]
    # The ranges are a scale, and keep their empty steps. Any other empty bin is clutter.
    kept = old + counts > 0
    kept[ranges] |= ordered
    shown = tuple(label for label, keep in zip(labels, kept, strict=True) if keep)
    return Drift(name, shown, before[kept], after[kept], psi, p_value, tuple(changes))


def range_labels(edges: tuple[float, ...], text: Callable[[float], str], whole: bool) -> list[str]:
    """Name the bins of a number. Each holds its upper end, and not its lower."""
    if not edges:
        return ["any value"]
    inner = [
        text(high) if whole and high == low + 1 else f"{text(low + whole)} to {text(high)}"
        for low, high in pairwise(edges)
    ]
    return [f"up to {text(edges[0])}", *inner, f"over {text(edges[-1])}"]


class ColumnTally:
    """Count one column of a later table, a chunk at a time."""

    def __init__(self, column: Column, saved: Histogram) -> None:
        self.column, self.saved = column, saved
        self.counts = np.zeros(len(saved.counts))
        self.unfamiliar = 0.0
        self.before = saved.level_counts(column) if isinstance(column, LevelColumn) else np.zeros(0)
        self.levels = np.zeros(len(self.before))
        self.new_levels: Counter[str] = Counter()

    def add(self, cells: Floats, given: pd.Series, weights: Floats) -> None:
        """Count (N,) cells. ``given`` is the same column as the table spells it."""
        column = self.column
        if isinstance(column, LevelColumn):
            unfamiliar = cells == UNSEEN
            self.new_levels.update(given[unfamiliar].astype(str).value_counts().to_dict())
            self.new_levels = Counter(dict(self.new_levels.most_common(_MOST_NEW_LEVELS)))
            is_known = (cells >= 0) & (cells < len(self.levels))
            self.levels += np.bincount(
                cells[is_known].astype(np.intp), weights[is_known], len(self.levels)
            )
            cells = np.where(unfamiliar, np.inf, cells)
        else:
            slack = 1e-12 * max(abs(column.low), abs(column.high))
            outside = (cells < column.low - slack) | (cells > column.high + slack)
            unfamiliar = outside & ~column.is_code(cells)
        self.unfamiliar += weights[unfamiliar].sum()
        self.counts += self.saved.count(cells, weights)

    def drift(self, rows: float, significance: float) -> ColumnDrift:
        """Compare with training. The weights added say as much as so many equal ``rows``."""
        column, saved, worth = self.column, self.saved, rows / self.counts.sum()
        counts, unfamiliar, training_rows = (
            worth * self.counts,
            worth * self.unfamiliar,
            sum(saved.counts),
        )
        is_number = isinstance(column, NumberColumn)
        found = compare_histograms(
            column.name,
            saved,
            counts,
            self._labels(),
            ordered=is_number,
            significance=significance,
        )

        def rose(before: float, after: float, among: int = 1) -> bool:
            old, new = before / training_rows, after / rows
            is_large = new >= old + max(_LEAST_RISE, min(old, 0.1))
            chance = rise_p(before, training_rows, round(after), rows) if is_large else 1
            return chance < significance / among

        changes, share, gaps = list(found.changes), unfamiliar / rows, counts[-1] / rows
        gaps_before, common = saved.counts[-1] / training_rows, self.new_levels.most_common(20)
        names = tuple(name for name, count in common if count >= FEWEST_ROWS_OF_A_TEXT)
        if rose(saved.counts[-1], counts[-1]):
            changes.append(f"missing went from {percent(gaps_before)} to {percent(gaps)} of rows")
        # The levels that share a bin can trade rows unseen.
        pooled, later = range(len(saved.edges), len(self.before)), worth * self.levels
        for level in (x for x in pooled if rose(self.before[x], later[x], len(pooled))):
            changes.append(
                f"{cell_text(column, level, quote=True)} went from "
                f"{percent(self.before[level] / training_rows)} to "
                f"{percent(later[level] / rows)} of rows"
            )
        # Of n + 1 values in no order, the last is the highest or the lowest 2 times in n + 1.
        if is_number and rose(2, unfamiliar):
            changes.append(f"{percent(share)} of rows lie outside the training range")
        if not is_number and rose(saved.singletons + 1, unfamiliar):
            changes = [change for change in changes if not change.startswith(_NEW_LEVEL)]
            which = f" ({listed(names, 3)})" if names else ""
            changes.append(f"{percent(share)} of rows have a new level{which}")
        return ColumnDrift(
            **vars(replace(found, changes=tuple(dict.fromkeys(changes)))),
            gaps_before=float(gaps_before),
            gaps=float(gaps),
            unseen=0.0 if is_number else float(share),
            out_of_range=float(share) if is_number else 0.0,
            new_levels=names,
        )

    def _labels(self) -> list[str]:
        column, saved = self.column, self.saved
        if isinstance(column, LevelColumn):
            own = len(saved.edges)
            rest = _NEW_LEVEL if not saved.counts[own] else "a rare or new level"
            return [*(cell_text(column, rank, quote=True) for rank in range(own)), rest, "missing"]
        text: Callable[[float], str] = partial(cell_text, column)
        codes = [text(code) for code in saved.codes]
        is_distinct = len(set(map(brief_number, saved.edges))) == len(saved.edges)
        if column.kind == "number" and not (column.is_whole or column.unit) and is_distinct:
            text = brief_number
        return [*range_labels(saved.edges, text, column.is_whole), *codes, "missing"]
