"""How much each row counts.

Sampling weights undo a sample: a row stands for more of the population, but is still one
observation. Counts are so many observations. Both give the same means, and differ in how sure
those are.

Shapes: N rows, B resamples, G groups.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from ntk_core._typing import Flags, Floats, Positions
from ntk_core.metrics.bootstrap import resample_counts, resample_weights
from ntk_core.metrics.splits import sample_positions
from ntk_core.wording import quoted

MOST_CASES = 1e12

Kind = Literal["equal", "sampling", "counts", "missing"]
"""Weights are "missing" where the model was trained with some, and these rows came without."""


@dataclass(frozen=True, eq=False)
class Weights:
    """The (N,) ``values``, and the ``column`` that they came from, if any."""

    values: Floats
    kind: Kind = "equal"
    column: str | None = None

    @classmethod
    def equal(cls, rows: int) -> Self:
        return cls(np.ones(rows))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Positions | Flags | slice) -> Self:
        return replace(self, values=self.values[rows])

    @property
    def are_counts(self) -> bool:
        return self.kind == "counts"

    @property
    def are_equal(self) -> bool:
        return self.kind in ("equal", "missing")

    @property
    def total(self) -> float:
        return float(self.values.sum())

    @property
    def cases(self) -> int:
        """The observations behind these rows."""
        return round(self.total) if self.are_counts else len(self)

    @property
    def size(self) -> float:
        """The number of equal rows that would be as sure of a mean, by Kish."""
        return self.total**2 / self.squares.sum() if self.total else 0.0

    @property
    def noun(self) -> str:
        """What a sum of these weights is a number of."""
        return {"counts": "case", "sampling": "weighted row"}.get(self.kind, "row")

    @property
    def sentence(self) -> str:
        """How the rows were counted. Empty where the question does not arise."""
        source = f"the column {quoted(self.column)}" if self.column else "the weights given"
        return {
            "equal": "",
            "sampling": f"Rows are weighted by {source}, to undo their sampling.",
            "counts": f"Each row stands for a number of cases, from {source}.",
            "missing": "The model was trained with weights, and these rows have none. That is "
            "right for a whole population. If they are a sample, give their weights.",
        }[self.kind]

    def as_rows(self) -> Self:
        """Sums are printed as numbers of rows, so weights in any other unit get a mean of 1."""
        if self.kind != "sampling" or 1 <= self.values.mean() <= MOST_CASES:
            return self
        values = self.values / self.values.max()
        return replace(self, values=values / values.mean())

    def mean(self, values: np.ndarray) -> float:
        """Return the mean of (N,) values, or NaN where there are none."""
        return float(self.values @ values / self.total) if self.total else np.nan

    def error(self, values: np.ndarray) -> float:
        """Return the standard error of that mean."""
        if not self.total:
            return np.nan
        return float(np.sqrt(self.squares @ (values - self.mean(values)) ** 2) / self.total)

    def as_binomial(self, flags: Flags) -> tuple[float, float]:
        """Return the hits and the equal rows that give the flags' share, and as surely.

        This is Korn and Graubard's effective sample size. Kish's is far too small where the
        weights follow the flags, as they do after sampling by outcome.
        """
        if self.kind != "sampling" or flags.all() or not flags.any():
            scale = self.size / self.total if self.kind == "sampling" and self.total else 1.0
            return scale * float(self.values[flags].sum()), scale * self.total
        share = self.mean(flags)
        rows = share * (1 - share) / self.error(flags) ** 2
        return share * rows, rows

    def by_group(self, flags: Flags, groups: Positions, count: int) -> tuple[Floats, Floats]:
        """Return `as_binomial` within each of ``count`` groups, as (G,) hits and (G,) rows."""
        members = (groups == group for group in range(count))
        hits, rows = np.array([self[own].as_binomial(flags[own]) for own in members]).T
        return hits, rows

    def quantile(self, values: Floats, levels: Floats | Sequence[float]) -> Any:
        if self.are_equal:
            return np.quantile(values, levels)
        return np.quantile(values, levels, weights=self.values, method="inverted_cdf")

    def resampled(self) -> Floats:
        """Return (N, 1 + B) weights: these, and then those of bootstrap resamples."""
        if self.are_counts:
            return resample_counts(self.values)
        draws = resample_weights(len(self))
        return draws if self.are_equal else draws * self.values[:, None]

    def divided(self, shares: Sequence[float], seed: int) -> list[Self]:
        """Deal each row's cases at random into parts with these shares."""
        parts = np.random.default_rng(seed).multinomial(self.values.astype(np.int64), shares)
        return [replace(self, values=part.astype(np.float64)) for part in parts.T]

    def typical(self, most: int) -> Positions:
        """Return at most ``most`` observations, by position. A row comes once for each case."""
        if not self.are_counts:
            return sample_positions(len(self), most)
        counts = self.values.astype(np.int64)
        if self.total > most:
            counts = np.random.default_rng(0).multinomial(most, self.values / self.total)
        return np.repeat(np.arange(len(self)), counts)

    @property
    def squares(self) -> Floats:
        """What each row adds to the variance of a sum."""
        return self.values if self.are_counts else np.square(self.values)
