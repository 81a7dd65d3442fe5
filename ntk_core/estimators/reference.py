"""What a model keeps so that a later table can be compared with its training rows: counts only.

Shapes: N rows, C columns, P outputs (classes, or one), B bins.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from ntk_core._typing import Floats, Positions
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.features.columns import UNSEEN, Column, LevelColumn, NumberColumn
from ntk_core.metrics.weights import Weights
from ntk_core.tables.levels import FEWEST_ROWS_OF_A_TEXT

if TYPE_CHECKING:
    from ntk_core.estimators.base import NeuralTreeModel

_RANGES = 10
_MOST_LEVELS = 15
# Among many rare levels the commonest owe their lead to luck, and would later seem to fall.
_LEAST_LEVEL_SHARE, _LEAST_LEVEL_ROWS = 0.02, 20
_LEAST_RANGE_ROWS = 20
_MOST_ROWS = 20_000

QUANTILE_ROWS = 2000
"""The rounding in the background's 100 quantiles is like the noise of this many rows."""


@dataclass(frozen=True)
class Histogram:
    """Counts in B bins: one up to each edge, one beyond the last, one for each code, and gaps.

    A level's cell is its rank by frequency, so the edges 0, 1, 2 give the three commonest
    levels a bin each. Rarer and unseen levels share the bin beyond.

    Attributes:
        counts: With weights, they add up to the number of equal rows that would say as much.
        singletons: The rows of the rarest levels. By Good and Turing, levels that the model
            does not know should be about as common later.
        levels: The count of every level, where some share a bin.
    """

    edges: tuple[float, ...]
    codes: tuple[float, ...]
    counts: tuple[float, ...]
    singletons: float = 0
    levels: tuple[float, ...] = ()

    @classmethod
    def of_column(cls, column: Column, cells: Floats, weights: Weights) -> Self:
        if isinstance(column, NumberColumn):
            return cls.of_numbers(cells, weights, column.codes)
        return cls((), (), ()).with_counts(column, _by_level(column, cells, _effective(weights)))

    def recount(self, column: Column, cells: Floats, weights: Floats) -> Floats:
        """Sum (N,) weights as `with_counts` takes them. Those of some chunks add up."""
        if isinstance(column, NumberColumn):
            return self.count(cells, weights)
        return _by_level(column, cells, weights)

    def with_counts(self, column: Column, counts: Floats) -> Self:
        if isinstance(column, NumberColumn):
            return replace(self, counts=_plain(counts))
        return self.of_levels(np.trim_zeros(counts[:-2], "b"), *counts[-2:])

    @classmethod
    def of_numbers(cls, values: Floats, weights: Weights, codes: tuple[float, ...] = ()) -> Self:
        """Bin (N,) values at their deciles, or one by one where they are few."""
        known = _sample(np.flatnonzero(np.isfinite(values) & ~np.isin(values, codes)))
        edges = np.unique(values[known])
        if len(edges) > _RANGES:
            edges = _quantiles(values[known], weights.values[known], _RANGES)
            # Where one value fills several tenths, as zero may, the rest get the bins to spare.
            rest = known[~np.isin(values[known], edges)]
            spare = min(_RANGES - len(edges), len(rest) // _LEAST_RANGE_ROWS)
            if spare and len(edges) <= _RANGES / 2:
                edges = np.union1d(edges, _quantiles(values[rest], weights.values[rest], spare))
        bins = cls(tuple(edges[:-1].tolist()), codes, ())
        return replace(bins, counts=_plain(bins.count(values, _effective(weights))))

    @classmethod
    def of_levels(cls, rows: Floats, unknown: float, gaps: float) -> Self:
        """Bin levels with these numbers of rows, commonest first, and the rows of no known one."""
        own = len(rows)
        if own > _MOST_LEVELS:
            least = max(_LEAST_LEVEL_ROWS, _LEAST_LEVEL_SHARE * rows.sum())
            own = int((rows[:_MOST_LEVELS] >= least).sum())
        counts = _plain([*rows[:own], rows[own:].sum() + unknown, gaps])
        barely_kept = rows[rows <= FEWEST_ROWS_OF_A_TEXT].sum() if unknown else 0
        (rarest,) = _plain([unknown + barely_kept])
        return cls(tuple(range(own)), (), counts, rarest, _plain(rows) if own < len(rows) else ())

    def level_counts(self, column: LevelColumn) -> Floats:
        """Return the count of each of the commonest levels, which is all of them from format 3."""
        own = self.counts[: len(self.edges)]
        if self.levels or len(own) >= len(column.shares):
            return np.array(self.levels or own, dtype=float)
        return np.array(column.shares) * sum(self.counts)

    def count(self, values: Floats, weights: Floats) -> Floats:
        """Return the (B,) totals of (N,) weights, by the bins of their values."""
        edges = np.array(self.edges, dtype=float)
        # A number that has been through text may differ from itself in its last bits.
        bins = (
            (values > (edges + 1e-12 * np.abs(edges))[:, None])
            .sum(0, dtype=np.uint8)
            .astype(np.intp)
        )
        for place, code in enumerate(self.codes, start=len(edges) + 1):
            bins[values == code] = place
        bins[np.isnan(values)] = gaps = len(edges) + len(self.codes) + 1
        return np.bincount(bins, weights, gaps + 1).astype(np.float64)


@dataclass(frozen=True)
class HeldOutScores:
    """Each defined score's value, and the ends of its interval where it has one.

    Attributes:
        basis: The rows in words, such as "200 held-out rows".
        cutoff: The cut-off that was in force.
    """

    basis: str
    scores: dict[str, tuple[float, ...]]
    cutoff: Cutoff | None


@dataclass(frozen=True)
class Reference:
    """The distributions in training, and the held-out scores where any were measured.

    Attributes:
        columns: (C,), in the encoder's order.
        predictions: (P,). Empty where the model's file did not keep them.
        means: (P,) mean predictions.
        probe: Predictions for the model's background rows. They tell whether the model has
            been edited since ``predictions``, ``means`` and ``held_out`` were measured.
        tilts: (P,) class weights, by which the probabilities were shifted on purpose.
    """

    columns: tuple[Histogram, ...]
    predictions: tuple[Histogram, ...] = ()
    means: tuple[float, ...] = ()
    probe: tuple[float, ...] = ()
    held_out: HeldOutScores | None = None
    tilts: tuple[float, ...] = ()

    @classmethod
    def of(cls, model: NeuralTreeModel, cells: Floats, weights: Weights) -> Self:
        """Describe a model's (N, C) training cells."""
        pairs = zip(model.encoder_.columns, cells.T, strict=True)
        columns = tuple(Histogram.of_column(column, values, weights) for column, values in pairs)
        return cls(columns).with_predictions(model, cells, weights)

    @classmethod
    def from_format_1(cls, model: NeuralTreeModel) -> Self:
        """Rebuild the columns' histograms from the encoder and the background's quantiles."""
        columns = zip(model.encoder_.columns, model.background_cells_.T, strict=True)
        return cls(tuple(_rebuilt(column, values, model.n_rows_) for column, values in columns))

    def with_predictions(self, model: NeuralTreeModel, cells: Floats, weights: Weights) -> Self:
        """Measure the predictions for (N, C) training cells, dropping the scores of any others."""
        rows = _sample(np.arange(len(cells)))
        values, weights = predicted(model, cells[rows]), weights[rows]
        return replace(
            self,
            predictions=tuple(Histogram.of_numbers(output, weights) for output in values.T),
            means=tuple(rounded([weights.mean(output) for output in values.T]).tolist()),
            probe=tuple(_probe(model).tolist()),
            held_out=None,
        )

    def describes(self, model: NeuralTreeModel) -> bool:
        """Say whether the model still predicts as it did when this was measured."""
        probe = _probe(model)
        return len(self.probe) == len(probe) and np.allclose(self.probe, probe, 1e-7, 0)


def predicted(model: NeuralTreeModel, cells: Floats) -> Floats:
    """Map (N, C) cells to (N, P) probabilities or values. Under an exposure, those are rates."""
    return rounded(model.response(model.latent_mean(model.encoder_.per_unit(cells))))


def rounded(values: ArrayLike) -> Floats:
    """Keep nine digits. The rest vary between machines, and would change the model's hash."""
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.round(fraction * 2**30), exponent - 30)


def _probe(model: NeuralTreeModel) -> Floats:
    values = predicted(model, model.background_cells_)
    return np.append(values[0], values[:, -1])


def _sample(rows: Positions) -> Positions:
    if len(rows) <= _MOST_ROWS:
        return rows
    return rows[np.random.default_rng(0).choice(len(rows), _MOST_ROWS, replace=False)]


def _quantiles(values: Floats, weights: Floats, count: int) -> Floats:
    """Return the last value of each of ``count`` parts of even weight, each value once."""
    order = np.argsort(values)
    totals = weights[order].cumsum()
    ends = totals.searchsorted(np.arange(1, count + 1) * totals[-1] / count * (1 + 1e-12), "right")
    return np.unique(values[order[(ends - 1).clip(0)]])


def _by_level(column: LevelColumn, cells: Floats, weights: Floats) -> Floats:
    """Sum (N,) weights by level, then for the unknown ones, and then for the gaps."""
    size = len(column.levels)
    bins = np.where(cells == UNSEEN, size, np.nan_to_num(cells, nan=size + 1)).astype(np.intp)
    return np.bincount(bins, weights, size + 2).astype(np.float64)


def _effective(weights: Weights) -> Floats:
    return weights.values * (weights.size / weights.total)


def _plain(counts: ArrayLike) -> tuple[float, ...]:
    """Return counts as a file holds them: whole ones without a decimal point."""
    values = np.asarray(counts, dtype=float)
    is_whole = bool((values == values.round()).all())
    return tuple((values.astype(int) if is_whole else rounded(values)).tolist())


def _rebuilt(column: Column, quantiles: Floats, rows: int) -> Histogram:
    if isinstance(column, LevelColumn):
        common = np.round(np.array(column.shares) * rows)
        gaps, rare = round(column.gap_share * rows), len(column.levels) - len(common)
        # Only the rare levels' total was saved. Any of them may be a singleton.
        spread = np.full(rare, (rows - gaps - common.sum()) / max(rare, 1))
        found = Histogram.of_levels(np.append(common, spread), 0, gaps)
        return replace(found, singletons=rare + int((common == 1).sum()), levels=())
    found = Histogram.of_numbers(quantiles, Weights.equal(len(quantiles)))
    known = np.array(found.counts[:-1])
    shares = np.append((1 - column.gap_share) * known / max(known.sum(), 1), column.gap_share)
    return replace(found, counts=tuple((shares / (1 / rows + 1 / QUANTILE_ROWS)).tolist()))
