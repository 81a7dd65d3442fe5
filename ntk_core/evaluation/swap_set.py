"""The rows that a model and an incumbent score decide differently, and what became of them.

Shapes: N rows.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ntk_core._typing import Flags, Floats
from ntk_core.evaluation.predictions import Predictions
from ntk_core.evaluation.sides import Sides, json_ready, rate_text
from ntk_core.metrics.bootstrap import INTERVAL, wilson
from ntk_core.metrics.rows import Split
from ntk_core.metrics.weights import Weights
from ntk_core.wording import counted, quoted

_NAMES = {
    "both": "Both",
    "swapped_in": "Only this model (swapped in)",
    "swapped_out": "Only the incumbent (swapped out)",
    "neither": "Neither",
    "ours": "This model, in all",
    "incumbent": "The incumbent, in all",
}


@dataclass(frozen=True)
class SwapGroup:
    """Some rows or cases, their share of all, and their bad rate from ``low`` to ``high``."""

    rows: int
    share: float
    bad_rate: float
    low: float
    high: float

    @classmethod
    def of(cls, members: Flags, is_bad: Flags, weights: Weights) -> SwapGroup:
        own = weights[members]
        low, high = wilson(*own.as_binomial(is_bad[members]))
        rate = own.mean(is_bad[members])
        return cls(own.cases, weights.mean(members), rate, float(low), float(high))

    @property
    def rate_with_interval(self) -> str:
        if not self.rows:
            return "–"
        return f"{rate_text(self.bad_rate)} ({self.low:.1%} to {self.high:.1%})"


@dataclass(frozen=True, eq=False)
class SwapSet:
    """Who passes whom. To pass a row is to give it the good class, or to lean to that.

    Attributes:
        groups: By who passes them: "both", "swapped_in" (the model alone), "swapped_out" (the
            incumbent alone), "neither", and all of "ours" and the "incumbent".
        rows: The swapped rows, with their index and every column of the table.
        referred: How many of those the model refers to a person.
    """

    groups: dict[str, SwapGroup]
    rows: pd.DataFrame
    referred: int
    sides: Sides
    noun: str

    @property
    def sentence(self) -> str:
        gained, lost = self.groups["swapped_in"], self.groups["swapped_out"]
        if not (gained.rows or lost.rows):
            return "The two decide every row alike."
        total = counted(gained.rows + lost.rows, self.noun)
        return (
            f"The two decide {total} differently ({rate_text(gained.share + lost.share)}). Only "
            f"this model passes {self._counted(gained)}, and only the incumbent "
            f"{self._counted(lost)}."
        )

    @property
    def legend(self) -> str:
        """How to read `frame`."""
        text = f"To pass a row is to call it {quoted(self.sides.good)}."
        if self.referred:
            text += (
                f" A referred row counts as the model leans: {self.referred:,} of the swapped "
                f"{self.noun}s would go to a person."
            )
        return f"{text} Brackets hold {INTERVAL}s."

    def frame(self) -> pd.DataFrame:
        """Return a row for each group, as text for display."""
        rows = [
            (_NAMES[key], f"{group.rows:,}", rate_text(group.share), group.rate_with_interval)
            for key, group in self.groups.items()
        ]
        return pd.DataFrame(rows, columns=["Passed by", "Rows", "Share", self.sides.bad_rate])

    def numbered_rows(self) -> pd.DataFrame:
        """Return `rows` for a file, after their numbers in a table whose index counts from 0."""
        numbers = pd.Series(self.rows.index + 1, self.rows.index, name="row")
        return pd.concat([numbers, self.rows], axis=1)

    def to_dict(self) -> dict[str, Any]:
        groups = {key: json_ready(vars(group)) for key, group in self.groups.items()}
        return {**groups, "referred": self.referred}

    def _counted(self, group: SwapGroup) -> str:
        if not group.rows:
            return "none"
        return f"{group.rows:,}, of which {rate_text(group.bad_rate)} are {quoted(self.sides.bad)}"


def swap_set(ours: Predictions, theirs: Flags, sides: Sides, split: Split) -> SwapSet:
    """Set our decisions against the (N,) rows that the incumbent passes."""
    mine, is_bad = ours.chosen != sides.position, ours.truth == sides.position
    members = (mine & theirs, mine & ~theirs, ~mine & theirs, ~mine & ~theirs, mine, theirs)
    groups = {
        key: SwapGroup.of(own, is_bad, ours.weights)
        for key, own in zip(_NAMES, members, strict=True)
    }
    swapped = ours.take(np.flatnonzero(mine != theirs))
    referred = swapped.weights[swapped.referred].cases
    noun = "case" if ours.weights.are_counts else "row"
    return SwapSet(groups, _listing(swapped, sides, split), referred, sides, noun)


def matching_cutoff(merits: Floats, weights: Weights, share: float) -> float:
    """Return the least of (N,) merits to pass, so that the nearest to ``share`` of the rows do.

    Equal merits go together. It is infinite where passing none comes nearest.
    """
    steps, places = np.unique(merits, return_inverse=True)
    passed = np.bincount(places, weights.values)[::-1].cumsum()[::-1] / weights.total
    nearest = np.abs(np.append(passed, 0) - share).argmin()
    return float(np.append(steps, np.inf)[nearest])


def _listing(swapped: Predictions, sides: Sides, split: Split) -> pd.DataFrame:
    given = split.X.iloc[swapped.rows]
    added: dict[str, Any] = {
        "swap": np.where(swapped.chosen == sides.position, "out", "in"),
        "referred": swapped.referred,
        f"probability_{sides.bad}": swapped.values[:, sides.position],
    }
    if swapped.line is not None:
        added["model_score"] = swapped.line.scores(swapped.values).astype(np.int64)
    if not swapped.weights.are_equal:
        added["scored_cases" if swapped.weights.are_counts else "weight"] = swapped.weights.values
    outcomes = split.y.iloc[swapped.rows]
    return pd.concat([pd.DataFrame(added, given.index), outcomes, given], axis=1)
