"""The strongest terms, restated as a tree.

Scale each term's points to [0, 1], and make it the gate of one level. Leaves that hold the sums
of the terms' ends then give the same function, by equation 2 of the paper.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ntk_core._typing import Floats
from ntk_core.features.points import PointsTable, TableKey
from ntk_core.features.printing import decimal_sum
from ntk_core.gp.curves import Line
from ntk_core.gp.table_tree import Ramp, TableTree
from ntk_core.gp.term import Term
from ntk_core.kernel.shape import TreeShape

NUMBER = 1
"""Of the leading tree. Other trees count on from it."""


@dataclass(frozen=True)
class Leading:
    """Which terms, from the root down, and their points for which latent."""

    keys: tuple[TableKey, ...]
    latent: int

    def among(self, terms: Sequence[Term]) -> list[Term]:
        """Return its terms, but for any that was dropped or made level."""
        found = {term.key: term for term in terms if np.ptp(term.points[:, self.latent])}
        return [found[key] for key in self.keys if key in found]

    def tree(self, terms: Sequence[Term]) -> TableTree:
        gates: list[Ramp] = []
        values: Floats = np.zeros(1)
        for term in self.among(terms):
            points = term.points[:, [self.latent]]
            no, yes = float(points.min()), float(points.max())
            gates += [Ramp((PointsTable(term.at, term.slots, points),), no, yes)] * len(values)
            values = decimal_sum(values[:, None], [yes, no]).ravel()
        shape = TreeShape.complete(NUMBER, len(gates).bit_length())
        loading = np.eye(terms[0].n_latents)[self.latent]
        return TableTree(shape, values, Line(loading), tuple(gates), is_sum=True)

    def rest(self, terms: Sequence[Term]) -> tuple[Term, ...]:
        """Return the terms without what the tree holds. Other latents keep their points."""
        taken, left = self.among(terms), []
        for term in terms:
            points = term.points.copy()
            if term in taken:
                points[:, self.latent] = 0
            if term not in taken or points.any():
                left.append(replace(term, points=points))
        return tuple(left)

    def after_dropping(self, at: int) -> Leading:
        keys = ((column - (column > at), part) for column, part in self.keys if column != at)
        return replace(self, keys=tuple(keys))
