"""The training rows that are most like one row.

The learned kernel says how alike the trees treat two rows, and a term's points how alike it does.
Each counts by its importance. Neither can tell apart values on the same side of a sharp gate, or
with the same points. So they are multiplied by Gower's similarity over the columns that matter.

Shapes: N training rows, C columns, T trees.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.estimators.fitted import Model
from ntk_core.explanations.cell_text import cell_text
from ntk_core.features.columns import LevelColumn
from ntk_core.gp.curve_posterior import CurvePosterior
from ntk_core.metrics.splits import sample_positions
from ntk_core.trees.frames import Survey
from ntk_core.trees.routing import row_chunks

_MOST_ROWS = 50_000
_MOST_NUMBERS = 2_000_000


@dataclass(frozen=True)
class Precedent:
    """One training row: its index label, its similarity from 0 to 1, and its cells as text."""

    row: Hashable
    similarity: float
    outcome: Any
    values: dict[str, str]
    weight: float = 1.0


@dataclass(frozen=True, eq=False)
class Casebook:
    """Training rows, ready to search. It holds for one model's trees and terms.

    Attributes:
        outcomes: (N,), indexed as the training table was.
        row_weights: (N,). How much each row counts.
        cells: (N, C).
        outputs: (T, N).
        weights: (C,). Each column's share of the model's effect.
        term_shares: Each term's importance. The trees have the rest.
        out_of: The number of training rows, which is more than N where they were sampled.
    """

    outcomes: pd.Series
    row_weights: Floats
    cells: Floats
    outputs: Floats
    weights: Floats
    term_shares: Floats
    out_of: int

    @classmethod
    def of(cls, model: Model, X: Any, y: Any, sample_weight: Any = None) -> Casebook:
        frame = model.as_table(X)
        width = max(len(model.gp_.shape.trees), len(model.encoder_.columns))
        most = min(_MOST_ROWS, _MOST_NUMBERS // width)
        rows = sample_positions(len(frame), most)
        cells = model.read_cells(frame.iloc[rows])
        outcomes = pd.Series(np.asarray(y)[rows], index=frame.index[rows])
        shares: Floats = np.zeros(0)
        if model.gp_.terms:
            survey = Survey.of(model, model.background_cells_)
            shares = survey.term_effects / survey.total_effect
        of_rows = model.weights_of(frame, sample_weight).values[rows]
        outputs = _outputs(model, cells)
        return cls(outcomes, of_rows, cells, outputs, _weights(model), shares, len(frame))

    @property
    def note(self) -> str:
        """Empty where every training row is searched."""
        rows = len(self.cells)
        return f"A random {rows:,} of the {self.out_of:,} were searched." * (rows < self.out_of)

    def nearest(
        self, model: Model, row: Floats, count: int, label: Hashable
    ) -> tuple[Precedent, ...]:
        """Return the rows most like (C,) cells, apart from that row itself, known by its label."""
        if not self.weights.any():
            return ()
        alike = (1 - self._distances(model, row)) * self._treated_alike(model, row)
        order = np.argsort(-alike, kind="stable")
        is_itself = self.outcomes.index.isin([label])
        is_itself[is_itself] = [np.array_equal(row, one, True) for one in self.cells[is_itself]]
        order = order[~is_itself[order]][:count]
        columns = model.encoder_.columns
        return tuple(
            Precedent(
                self.outcomes.index[i],
                float(alike[i].clip(0, 1)),
                self.outcomes.iloc[i],
                {c.name: cell_text(c, v) for c, v in zip(columns, self.cells[i], strict=True)},
                float(self.row_weights[i]),
            )
            for i in order
        )

    def _treated_alike(self, model: Model, row: Floats) -> Floats:
        """Return (N,) similarities. A term's is 0 between its most points and its fewest."""
        alike = np.ones(len(self.cells))
        gp, own = model.gp_, _outputs(model, row[None])
        if len(self.outputs):
            if isinstance(gp.posterior, CurvePosterior):
                of_trees = 1 - gp.posterior.similarities(own, self.outputs)
            else:
                widths = sum(np.ptp(tree.values) for tree in gp.trees)
                of_trees = np.abs(self.outputs - own).sum(0) / (widths or 1)
            alike -= (1 - self.term_shares.sum()) * of_trees
        for term, share in zip(gp.terms, self.term_shares, strict=True):
            apart = np.abs(term.read(self.cells) - term.read(row[None])).sum(0)
            alike -= share * apart / (np.ptp(term.points, axis=0).sum() or 1)
        return alike

    def _distances(self, model: Model, row: Floats) -> Floats:
        """Return (N,) distances. Two amounts are as far apart as the share of rows between them."""
        total = np.zeros(len(self.cells))
        for at in np.flatnonzero(self.weights):
            column, both = model.encoder_.columns[at], np.append(self.cells[:, at], row[at])
            apart = np.where(np.isnan(row[at]), ~np.isnan(both), both != row[at])
            if not isinstance(column, LevelColumn):
                ranks = pd.Series(column.amounts(both)).rank(pct=True).to_numpy()
                apart = np.where(np.isnan(ranks - ranks[-1]), apart, np.abs(ranks - ranks[-1]))
            total += self.weights[at] * apart[:-1]
        return total


def _weights(model: Model) -> Floats:
    """Weigh a column by how far the latents move when it alone is swapped among made-up rows."""
    rows = model.background_cells_
    latent, moves = model.latent_mean(rows), np.zeros(rows.shape[1])
    for at in np.flatnonzero(model.gp_.used_columns(model.encoder_)):
        swapped = rows.copy()
        swapped[:, at] = np.roll(rows[:, at], 1)
        moves[at] = np.abs(model.latent_mean(swapped) - latent).mean()
    return moves / (moves.sum() or 1)


def _outputs(model: Model, cells: Floats) -> Floats:
    parts = (model.inputs(cells[rows]) for rows in row_chunks(model, len(cells)))
    return np.hstack([model.gp_.outputs(x) for x in parts])
