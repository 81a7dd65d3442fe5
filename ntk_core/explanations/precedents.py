"""The training rows that are most like one row, under the learned kernel.

The kernel is the base kernel on each tree's output, summed over the trees. So two rows are alike
when the trees send them the same way, whatever they hold in columns that do not matter.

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
from ntk_core.metrics.splits import sample_positions
from ntk_core.trees.routing import row_chunks

_MOST_ROWS = 50_000
_MOST_NUMBERS = 2_000_000
# Sharp trees treat many rows as one. Those within this of each other are ranked by their cells.
_TIE = 0.005


@dataclass(frozen=True)
class Precedent:
    """One training row: its index label, its similarity from 0 to 1, and its cells as text."""

    row: Hashable
    similarity: float
    outcome: Any
    values: dict[str, str]


@dataclass(frozen=True, eq=False)
class Casebook:
    """Training rows, ready to search. It holds for one model's trees.

    Attributes:
        outcomes: (N,), indexed as the training table was.
        cells: (N, C).
        outputs: (T, N).
        out_of: The number of training rows, which is more than N where they were sampled.
    """

    outcomes: pd.Series
    cells: Floats
    outputs: Floats
    out_of: int

    @classmethod
    def of(cls, model: Model, X: Any, y: Any) -> Casebook:
        frame = model.as_table(X)
        width = max(len(model.gp_.shape.trees), len(model.encoder_.columns))
        most = min(_MOST_ROWS, _MOST_NUMBERS // width)
        rows = sample_positions(len(frame), most)
        cells = model.read_cells(frame.iloc[rows])
        outcomes = pd.Series(np.asarray(y)[rows], index=frame.index[rows])
        return cls(outcomes, cells, _outputs(model, cells), len(frame))

    @property
    def note(self) -> str:
        """Empty where every training row is searched."""
        rows = len(self.cells)
        return f"A random {rows:,} of the {self.out_of:,} were searched." * (rows < self.out_of)

    def nearest(
        self, model: Model, row: Floats, count: int, label: Hashable
    ) -> tuple[Precedent, ...]:
        """Return the rows most like (C,) cells, apart from that row itself, known by its label."""
        if not model.gp_.shape.trees:
            return ()
        alike = model.gp_.similarities(_outputs(model, row[None]), self.outputs).clip(0, 1)
        distances = self._distances(model, row)
        order = np.lexsort((distances, np.floor((1 - alike) / _TIE)))
        is_itself = self.outcomes.index.isin([label]) & (distances == 0)
        order = order[~is_itself[order]][:count]
        columns = model.encoder_.columns
        return tuple(
            Precedent(
                self.outcomes.index[i],
                float(alike[i]),
                self.outcomes.iloc[i],
                {c.name: cell_text(c, v) for c, v in zip(columns, self.cells[i], strict=True)},
            )
            for i in order[np.argsort(-alike[order], kind="stable")]
        )

    def _distances(self, model: Model, row: Floats) -> Floats:
        """Return Gower's distance to each row, (N,)."""
        total = np.zeros(len(self.cells))
        for column, own, others in zip(model.encoder_.columns, row, self.cells.T, strict=True):
            apart = np.where(np.isnan(own), ~np.isnan(others), others != own)
            if not isinstance(column, LevelColumn) and column.high > column.low:
                steps = np.abs(column.amounts(others) - column.amounts(own))
                apart = np.where(np.isnan(steps), apart, steps / (column.high - column.low))
            total += apart
        return total


def _outputs(model: Model, cells: Floats) -> Floats:
    parts = (model.encoder_.expand(cells[rows]) for rows in row_chunks(model, len(cells)))
    return np.hstack([model.gp_.outputs(x) for x in parts])
