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
from ntk_core.features.columns import Column, LevelColumn, NumberColumn
from ntk_core.features.encoder import Encoder

if TYPE_CHECKING:
    from ntk_core.estimators.base import NeuralTreeModel

_RANGES = 10
_MOST_LEVELS = 15
# Among many rare levels the commonest owe their lead to luck, and would later seem to fall.
_LEAST_LEVEL_SHARE, _LEAST_LEVEL_ROWS = 0.02, 20
_MOST_ROWS = 20_000
# Format 1 holds 100 quantiles of a number, whose rounding is like the noise of this many rows.
_QUANTILE_ROWS = 2000


@dataclass(frozen=True)
class Histogram:
    """Counts in B bins: one up to each edge, one beyond the last, one for each code, and gaps.

    A level's cell is its rank by frequency, so the edges 0, 1, 2 give the three commonest
    levels a bin each. Rarer and unseen levels share the bin beyond.

    Attributes:
        singletons: The levels that one row alone has. By Good and Turing, new levels should
            be about as common as these.
    """

    edges: tuple[float, ...]
    codes: tuple[float, ...]
    counts: tuple[float, ...]
    singletons: int = 0

    @classmethod
    def of_numbers(cls, values: Floats, codes: tuple[float, ...] = ()) -> Self:
        """Bin (N,) values at their deciles, or one by one where they are few."""
        known = np.sort(_sample(values[np.isfinite(values) & ~np.isin(values, codes)]))
        edges = np.unique(known)
        if len(edges) > _RANGES:
            edges = np.unique(known[np.arange(1, _RANGES + 1) * len(known) // _RANGES - 1])
        return cls(tuple(edges[:-1].tolist()), codes, ()).filled(values)

    @classmethod
    def of_levels(cls, rows: np.ndarray, gaps: float) -> Self:
        """Bin levels with these numbers of rows, commonest first."""
        own = len(rows)
        if own > _MOST_LEVELS:
            least = max(_LEAST_LEVEL_ROWS, _LEAST_LEVEL_SHARE * rows.sum())
            own = int((rows[:_MOST_LEVELS] >= least).sum())
        counts = (*rows[:own].tolist(), rows[own:].sum().item(), gaps)
        return cls(tuple(range(own)), (), counts, int((rows == 1).sum()))

    def filled(self, values: Floats) -> Self:
        return replace(self, counts=tuple(self.count(values).tolist()))

    def count(self, values: Floats) -> Positions:
        """Return the (B,) counts of (N,) values in these bins."""
        edges = np.array(self.edges, dtype=float)
        # A number that has been through text may differ from itself in its last bits.
        bins = np.searchsorted(edges + 1e-12 * np.abs(edges), values)
        for place, code in enumerate(self.codes, start=len(edges) + 1):
            bins[values == code] = place
        bins[np.isnan(values)] = gaps = len(edges) + len(self.codes) + 1
        return np.bincount(bins, minlength=gaps + 1)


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
    """

    columns: tuple[Histogram, ...]
    predictions: tuple[Histogram, ...] = ()
    means: tuple[float, ...] = ()
    probe: tuple[float, ...] = ()
    held_out: HeldOutScores | None = None

    @classmethod
    def of(cls, model: NeuralTreeModel, cells: Floats) -> Self:
        """Describe a model's (N, C) training cells."""
        return cls.of_columns(model.encoder_, cells).with_predictions(model, cells)

    @classmethod
    def of_columns(cls, encoder: Encoder, cells: Floats) -> Self:
        return cls(tuple(map(_histogram, encoder.columns, cells.T)))

    @classmethod
    def from_format_1(cls, model: NeuralTreeModel) -> Self:
        """Rebuild the columns' histograms from the encoder and the background's quantiles."""
        columns = zip(model.encoder_.columns, model.background_cells_.T, strict=True)
        return cls(tuple(_rebuilt(column, values, model.n_rows_) for column, values in columns))

    def with_predictions(self, model: NeuralTreeModel, cells: Floats) -> Self:
        """Measure the predictions for (N, C) training cells, dropping the scores of any others."""
        values = predicted(model, _sample(cells))
        return replace(
            self,
            predictions=tuple(map(Histogram.of_numbers, values.T)),
            means=tuple(rounded(values.mean(0)).tolist()),
            probe=tuple(_probe(model).tolist()),
            held_out=None,
        )

    def describes(self, model: NeuralTreeModel) -> bool:
        """Say whether the model still predicts as it did when this was measured."""
        probe = _probe(model)
        return len(self.probe) == len(probe) and np.allclose(self.probe, probe, 1e-7, 0)


def predicted(model: NeuralTreeModel, cells: Floats) -> Floats:
    """Map (N, C) cells to (N, P) probabilities or values."""
    return rounded(model.response(model.latent_mean(cells)))


def rounded(values: ArrayLike) -> Floats:
    """Keep nine digits. The rest vary between machines, and would change the model's hash."""
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.round(fraction * 2**30), exponent - 30)


def _probe(model: NeuralTreeModel) -> Floats:
    values = predicted(model, model.background_cells_)
    return np.append(values[0], values[:, -1])


def _sample(rows: Floats) -> Floats:
    if len(rows) <= _MOST_ROWS:
        return rows
    return rows[np.random.default_rng(0).choice(len(rows), _MOST_ROWS, replace=False)]


def _histogram(column: Column, cells: Floats) -> Histogram:
    if isinstance(column, NumberColumn):
        return Histogram.of_numbers(cells, column.codes)
    known = cells[cells >= 0].astype(np.intp)
    return Histogram.of_levels(np.bincount(known), len(cells) - len(known))


def _rebuilt(column: Column, quantiles: Floats, rows: int) -> Histogram:
    if isinstance(column, LevelColumn):
        common = np.round(np.array(column.shares) * rows)
        gaps, rare = round(column.gap_share * rows), len(column.levels) - len(common)
        # Only the rare levels' total was saved. Any of them may be a singleton.
        spread = np.full(rare, (rows - gaps - common.sum()) / max(rare, 1))
        found = Histogram.of_levels(np.append(common, spread), gaps)
        return replace(found, singletons=rare + int((common == 1).sum()))
    found = Histogram.of_numbers(quantiles)
    known = np.array(found.counts[:-1])
    shares = np.append((1 - column.gap_share) * known / max(known.sum(), 1), column.gap_share)
    return replace(found, counts=tuple((shares / (1 / rows + 1 / _QUANTILE_ROWS)).tolist()))
