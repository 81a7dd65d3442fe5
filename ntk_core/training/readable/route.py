"""The way of a batch's rows through a soft tree.

Shapes: N rows, L leaves.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from ntk_core._typing import Floats
from ntk_core.training.readable.design import Block, Lookup
from ntk_core.training.readable.located import Located, single
from ntk_core.training.readable.soft_tree import Level, SoftTree, held


class Route:
    """``leads`` and ``shares`` hold an (N,) array for each level. See `Level.leads`."""

    def __init__(self, tree: SoftTree, rows: Located) -> None:
        self.tree, self._positions = tree, list(map(rows.position, tree.tables))
        self.leads = [rows.read(level.table, level.leads)[0] for level in tree.levels]
        self.shares = list(map(held, self.leads))

    @cached_property
    def paths(self) -> Floats:
        """(L, N). Each row's share in each leaf."""
        return _paths(self.shares)

    @cached_property
    def output(self) -> Floats:
        """(N,)."""
        return single(self.tree.leaves) @ self.paths

    def by_points(self) -> Iterator[Floats]:
        """Yield the output's (N,) gradient in each level's points."""
        leaves = single(self.tree.leaves).reshape((2,) * len(self.leads))
        for d, level in enumerate(self.tree.levels):
            gaps = (leaves.take(0, d) - leaves.take(1, d)).ravel() * np.float32(level.slope)
            others = _paths(self.shares[:d] + self.shares[d + 1 :])
            yield (gaps @ others) * (np.abs(self.leads[d]) <= 0.5)

    def jacobian(self) -> list[Block]:
        """Return the output's gradient in the tree's parameters."""
        blocks: list[Block] = []
        for d, (level, slope) in enumerate(zip(self.tree.levels, self.by_points(), strict=True)):
            blocks.append(Lookup(self._positions[d], level.table.root, slope))
            blocks.append(np.stack([-slope, slope * self.leads[d] / level.slope]))
        return [*blocks, single(self.tree.root.T) @ self.paths]


def share_of(level: Level, rows: Located) -> Floats:
    """Return each row's share of yes, (N,)."""
    return held(rows.read(level.table, level.leads)[0])


def _paths(shares: Sequence[Floats]) -> Floats:
    paths: Floats = np.ones((1, 1), np.float32)
    for share in reversed(shares):
        yes = paths * share
        paths = np.vstack([yes, paths - yes])
    return paths
