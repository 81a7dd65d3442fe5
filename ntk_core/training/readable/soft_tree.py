"""A soft tree in training. Each level asks about one column, and its share of yes is a ramp.

Shapes: D levels, L = 2**D leaves from all yes to all no, P parameters, K latents, S slots,
V bins, M constraints.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from ntk_core._typing import Floats
from ntk_core.training.readable.table import Table
from ntk_core.training.readable.tally import Tally


@dataclass(frozen=True, eq=False)
class Level:
    """The share of yes is one half where the table's points are ``cut``.

    Attributes:
        anchor: The prior mean of `parameters`, whose prior variance is 1.
    """

    table: Table
    cut: float
    log_slope: float
    anchor: Floats

    @classmethod
    def of(cls, table: Table, cut: float, log_slope: float) -> Level:
        """Return a level whose prior is centred where it starts."""
        anchor = np.append(table.coefficients, [cut, log_slope])
        return cls(table, float(cut), float(log_slope), anchor)

    @property
    def slope(self) -> float:
        return float(np.exp(self.log_slope))

    @property
    def parameters(self) -> Floats:
        return np.append(self.table.coefficients, [self.cut, self.log_slope])

    def with_parameters(self, parameters: Floats) -> Level:
        table = replace(self.table, coefficients=parameters[None, :-2])
        cut, log_slope = parameters[-2:].tolist()
        return Level(table, cut, log_slope, self.anchor)

    @property
    def leads(self) -> Floats:
        """(S, 1). The share less one half, before it is held to between 0 and 1."""
        return (self.table.values - self.cut) * self.slope

    def shares(self, tally: Tally) -> Floats:
        """(V,)."""
        return held(self.table.slots.read(self.leads, tally.values)[0])


@dataclass(frozen=True, eq=False)
class SoftTree:
    """The tree adds ``loading`` times its output to the latents.

    Attributes:
        root: (L, L). The leaves are ``root @ coefficients``, whose prior is standard normal.
        loading: (K,), of length one. A single latent's is +1.
    """

    levels: tuple[Level, ...]
    root: Floats
    coefficients: Floats
    loading: Floats

    @property
    def leaves(self) -> Floats:
        return self.root @ self.coefficients

    @property
    def tables(self) -> list[Table]:
        return [level.table for level in self.levels]

    @cached_property
    def parameters(self) -> Floats:
        """(P,). Each level's, then the leaves' coefficients."""
        return np.concatenate([*(level.parameters for level in self.levels), self.coefficients])

    @property
    def prior_mean(self) -> Floats:
        return np.concatenate([*(level.anchor for level in self.levels), 0 * self.coefficients])

    def with_parameters(self, parameters: Floats) -> SoftTree:
        ends = np.cumsum([len(level.anchor) for level in self.levels])
        *of_levels, coefficients = np.split(parameters, ends)
        levels = tuple(map(Level.with_parameters, self.levels, of_levels))
        return replace(self, levels=levels, coefficients=coefficients)

    def reordered(self, order: Sequence[int]) -> SoftTree:
        """Return the same function with its levels in another order."""
        cube = self.root.reshape(*(2,) * len(order), -1).transpose(*order, -1)
        levels = tuple(self.levels[at] for at in order)
        return replace(self, levels=levels, root=cube.reshape(self.root.shape))

    @property
    def nodes(self) -> int:
        return len(self.root) - 1

    @property
    def numbers(self) -> int:
        """About how many numbers the tree prints."""
        of_loading = len(self.loading) if len(self.loading) > 1 else 0
        # A table's two ends print as yes and no.
        return sum(table.numbers - 2 for table in self.tables) + len(self.root) + of_loading

    def constraints(self) -> Floats:
        """Return (M, P) rows whose product with the parameters must not be negative.

        A direction holds where the column's points follow it, and a yes to its question never
        gives less than a no, whatever the other answers.
        """
        leaves = self.root.reshape(*(2,) * len(self.levels), -1)
        gaps = [
            (leaves.take(0, d) - leaves.take(1, d)).reshape(-1, len(self.root))
            for d, level in enumerate(self.levels)
            if level.table.direction
        ]
        of_leaves = np.concatenate([self.root[:0], *gaps])
        of_levels = (np.pad(table.constraints(), ((0, 0), (0, 2))) for table in self.tables)
        return block_diag(*of_levels, of_leaves)


def held(leads: Floats) -> Floats:
    """Map `Level.leads` to shares of yes."""
    return np.clip(leads + 0.5, 0, 1)
