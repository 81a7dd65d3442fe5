"""A model in training: an intercept, one-column terms and soft trees. It holds no rows.

Shapes: K latents, N rows, R coefficients.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ntk_core._typing import Floats
from ntk_core.training.readable.design import Block, Design
from ntk_core.training.readable.located import Located, single
from ntk_core.training.readable.route import Route
from ntk_core.training.readable.soft_tree import SoftTree
from ntk_core.training.readable.table import Table


@dataclass(frozen=True, eq=False)
class Candidate:
    """``intercept`` is (K,). ``offset`` gives the (K, N) latents that held parts add."""

    intercept: Floats
    terms: tuple[Table, ...] = ()
    trees: tuple[SoftTree, ...] = ()
    offset: Callable[[Located], Floats] | None = None

    @property
    def nodes(self) -> int:
        return sum(tree.nodes for tree in self.trees)

    @property
    def tables(self) -> list[Table]:
        return [*self.terms, *(table for tree in self.trees for table in tree.tables)]

    @cached_property
    def coefficients(self) -> Floats:
        """(K, R). The intercept, and then each term's."""
        return np.column_stack([self.intercept, *(term.coefficients for term in self.terms)])

    @property
    def prior_nats(self) -> float:
        """The negative log-prior, up to a constant."""
        whitened = [self.coefficients[:, 1:]]
        whitened += [tree.parameters - tree.prior_mean for tree in self.trees]
        return sum(float(np.square(part).sum()) for part in whitened) / 2

    def blocks(self, rows: Located) -> list[Block]:
        """Return what each of the `coefficients` adds to each row."""
        return [np.ones((1, len(rows)), np.float32), *(term.block(rows) for term in self.terms)]

    def design(self, rows: Located) -> Design:
        """Likewise, as one design."""
        about = [own for term in self.terms for own in (term.slots, term.root)]
        return rows.remembered(Design, about, lambda: Design(self.blocks(rows), len(rows)), 2)

    def routes(self, rows: Located) -> list[Route]:
        return rows.remembered(Route, self.trees, lambda: [Route(t, rows) for t in self.trees], 2)

    def latent(self, rows: Located) -> Floats:
        """(K, N)."""
        total = self.design(rows).times(self.coefficients)
        if self.trees:
            loadings = single(np.stack([tree.loading for tree in self.trees], axis=1))
            total += loadings @ np.stack([route.output for route in self.routes(rows)])
        return total if self.offset is None else total + self.offset(rows)
