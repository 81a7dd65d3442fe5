"""Labelled rows, and which of them were kept from training.

Shapes: N rows.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ntk_core._typing import Flags, Floats, Positions
from ntk_core.metrics.weights import Weights

TRAINING, HELD_OUT, LATER = "training", "held-out", "later"
UNTOLD = "untold"
"""The kind of rows of which the model cannot tell whether it was trained on them."""


def rows_text(kind: str, noun: str = "rows") -> str:
    """Such as "held-out rows"."""
    return f"{noun} that may include training rows" if kind == UNTOLD else f"{kind} {noun}"


@dataclass(frozen=True, eq=False)
class Rows:
    """Some labelled rows, indexed as in their table."""

    X: pd.DataFrame
    y: pd.Series
    weights: Weights

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Positions | Flags | slice) -> Rows:
        return Rows(self.X.iloc[rows], self.y.iloc[rows], self.weights[rows])

    @property
    def weighted(self) -> Rows:
        """These rows, less any of no weight, which are as good as absent."""
        return self if self.weights.values.all() else self.take(self.weights.values > 0)

    def followed_by(self, more: Rows) -> Rows:
        weights = replace(self.weights, values=np.append(self.weights.values, more.weights.values))
        return Rows(pd.concat([self.X, more.X]), pd.concat([self.y, more.y]), weights)

    def with_cases(self, cases: Floats) -> Rows:
        """Return the rows that keep any of their cases, given (N,) numbers of those."""
        X, column = self.X, self.weights.column
        if column in X:
            X = X.assign(**{str(column): cases})
        return Rows(X, self.y, replace(self.weights, values=cases)).take(cases > 0)


@dataclass(frozen=True, eq=False)
class Split(Rows):
    """Labelled rows, of which those marked in ``held``, (N,), were kept from training.

    Attributes:
        held_cases: (N,), where rows stand for many cases and only some of those were kept.
            Such a row is on both sides.
        kind: What the marked rows are to the model: `HELD_OUT` or `UNTOLD`.
    """

    held: Flags
    held_cases: Floats | None = None
    kind: str = HELD_OUT

    @classmethod
    def of(cls, rows: Rows, held: np.ndarray, kind: str = HELD_OUT) -> Split:
        """``held`` is (N,) flags, or numbers of cases. A row of no weight cannot be scored."""
        cases = None if held.dtype == bool else held
        return cls(
            rows.X, rows.y, rows.weights, (held > 0) & (rows.weights.values > 0), cases, kind
        )

    @property
    def trained(self) -> Flags:
        return ~self.held if self.held_cases is None else self.held_cases < self.weights.values

    @cached_property
    def training(self) -> Rows:
        if self.held_cases is None:
            return self.take(~self.held)
        return self.with_cases(self.weights.values - self.held_cases)

    @cached_property
    def held_out(self) -> Rows:
        if self.held_cases is not None:
            return self.with_cases(self.held_cases)
        rows = self.take(self.held)
        # A test file may come without weights, beside a table that has them.
        if rows and rows.weights.kind == "sampling" and not np.ptp(rows.weights.values):
            return replace(rows, weights=Weights.equal(len(rows)))
        return rows

    @property
    def held_weights(self) -> Floats:
        """The part of each row's weight that was kept from training, (N,)."""
        return self.weights.values * self.held if self.held_cases is None else self.held_cases
