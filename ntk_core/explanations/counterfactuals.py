"""Search for the smallest realistic changes to a row that reach a goal.

A beam search adds one changed column at a time, over a coarse choice of values. Each set of
changes that reaches the goal is then drawn back towards the row for as long as it still does.

Shapes: N candidate rows, C columns.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ntk_core._typing import Floats
from ntk_core.estimators.fitted import Model
from ntk_core.explanations.plausibility import Options, is_plausible, options_for
from ntk_core.features.columns import LevelColumn

Goal = Callable[[Floats], tuple[NDArray[np.bool_], Floats]]
"""Maps (N, C) cells to whether each row reaches the goal, and a score that rises towards it."""

MOST_CHANGES = 4
_COARSE_VALUES = 9
_MOST_COLUMNS = 25
_MOST_TRIALS = 30
# The beam is as wide as this many node evaluations allow in one round.
_ROUND_WORK = 1_000_000


def find_flips(
    model: Model,
    row: Floats,
    goal: Goal,
    free: Iterable[int],
    count: int,
    training: Floats | None = None,
) -> list[Floats]:
    """Return up to ``count`` changed copies of (C,) cells that reach ``goal``, smallest first.

    No two change the same columns, and none holds a change that it could do without.

    Args:
        free: The columns that may change.
        training: Training cells. With them, a combination that never occurs is ruled out.
    """
    columns = model.encoder_.columns
    options = {i: options_for(columns[i], row[i], model.background_cells_[:, i]) for i in free}
    search = _Search(model, row, goal, {i: o for i, o in options.items() if len(o.cells)}, training)
    return search.run(count) if search.options else []


@dataclass
class _Search:
    model: Model
    row: Floats
    goal: Goal
    options: dict[int, Options]
    training: Floats | None

    def run(self, count: int) -> list[Floats]:
        moves = self._coarse_moves()
        nodes = self.model.gp_.numbers_per_row + self.model.encoder_.width
        width = int(np.clip(_ROUND_WORK // (nodes * len(moves[0])), 6, 80))
        found: dict[frozenset[int], Floats] = {}
        beam = self.row[None]
        sizes: Floats = np.zeros(1)
        for depth in range(MOST_CHANGES):
            rows, sizes = self._extend(beam, sizes, *moves)
            if not len(rows):
                break
            reached, scores = self.goal(rows)
            self._collect(rows[reached][np.argsort(sizes[reached], kind="stable")], found, count)
            if len(found) >= count and depth:
                break
            kept = self._most_promising(rows, np.where(reached, -np.inf, scores), width)
            beam, sizes = rows[kept], sizes[kept]
        return sorted(found.values(), key=self._size)[:count]

    def _coarse_moves(self) -> tuple[NDArray[np.intp], Floats, Floats]:
        """Return the column, the new cell and the size of each first step."""
        moves = []
        for i, option in self.options.items():
            picks = np.arange(len(option.cells))
            if not self._is_level(i):
                signed = np.sign(option.cells - option.cells[option.sizes.argmin()])
                place = signed * (option.sizes - option.sizes.min())
                marks = np.linspace(place[0], place[-1], _COARSE_VALUES)
                picks = np.unique(np.abs(place[:, None] - marks).argmin(0))
            moves.append((np.full(len(picks), i), option.cells[picks], option.sizes[picks]))
        at, cells, sizes = (np.concatenate(part) for part in zip(*moves, strict=True))
        if len(self.options) > _MOST_COLUMNS:
            scores = self.goal(self._extend(self.row[None], np.zeros(1), at, cells, sizes)[0])[1]
            best = list(dict.fromkeys(at[np.argsort(-scores, kind="stable")]))[:_MOST_COLUMNS]
            kept = np.isin(at, best)
            return at[kept], cells[kept], sizes[kept]
        return at, cells, sizes

    def _extend(
        self, beam: Floats, so_far: Floats, at: NDArray[np.intp], cells: Floats, sizes: Floats
    ) -> tuple[Floats, Floats]:
        """Apply each move to each row of the beam that has left the move's column alone."""
        parents, moves = np.nonzero(~self._differs(beam)[:, at])
        rows = beam[parents]
        rows[np.arange(len(rows)), at[moves]] = cells[moves]
        return rows, so_far[parents] + sizes[moves]

    def _most_promising(self, rows: Floats, scores: Floats, width: int) -> list[int]:
        """Return the best rows. Every set of columns has two before any has more, for variety."""
        best = np.argsort(-scores, kind="stable")[: 30 * width]
        distinct = {rows[i].tobytes(): int(i) for i in best if scores[i] > -np.inf}.values()
        differs = self._differs(rows)
        peers: Counter[bytes] = Counter()
        turns = {}
        for i in distinct:
            peers[columns := differs[i].tobytes()] += 1
            turns[i] = max(peers[columns], 2)
        return sorted(turns, key=turns.__getitem__)[:width]

    def _collect(self, rows: Floats, found: dict[frozenset[int], Floats], count: int) -> None:
        """Tighten the smallest of ``rows``, which all reach the goal, and keep what is new."""
        trials, before = 0, len(found)
        for row in rows:
            if any(columns <= self._changed(row) for columns in found):
                continue
            tight = self._tighten(row)
            if self._is_plausible(tight):
                found[self._changed(tight)] = tight
            trials += 1
            if trials == _MOST_TRIALS or len(found) - before >= 2 * count:
                return

    def _tighten(self, new: Floats) -> Floats:
        """Move each changed cell as far back to the row's own as still reaches the goal."""
        for i in sorted(self._changed(new), key=self._is_level, reverse=True):
            option = self.options[i]
            nearer = np.empty(0) if self._is_level(i) else option.cells[np.argsort(option.sizes)]
            rows = np.tile(new, (len(nearer) + 1, 1))
            rows[:, i] = [self.row[i], *nearer]
            reached = self.goal(rows)[0]
            if reached.any():
                new = rows[reached.argmax()]
        return new

    def _is_level(self, column: int) -> bool:
        return isinstance(self.model.encoder_.columns[column], LevelColumn)

    def _is_plausible(self, new: Floats) -> bool:
        columns = self.model.encoder_.columns
        return self.training is None or is_plausible(columns, self.training, self.row, new)

    def _differs(self, rows: Floats) -> NDArray[np.bool_]:
        return (rows != self.row) & ~np.isnan(rows)

    def _changed(self, new: Floats) -> frozenset[int]:
        return frozenset(np.flatnonzero(self._differs(new)).tolist())

    def _size(self, new: Floats) -> float:
        options = ((self.options[i], new[i]) for i in self._changed(new))
        return sum(float(option.sizes[option.cells == cell][0]) for option, cell in options)
