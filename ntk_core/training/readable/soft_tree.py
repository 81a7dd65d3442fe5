"""A soft tree in training. Each level asks one question, whose share of yes follows a ramp.

Shapes: D levels, L = 2**D leaves from all yes to all no, P parameters, K latents, N rows,
M constraints.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from ntk_core._typing import Floats
from ntk_core.training.readable.glm import single
from ntk_core.training.readable.table import Table


@dataclass(frozen=True, eq=False)
class Level:
    """The share of yes is one half where the tables' points add up to ``cut``.

    Attributes:
        anchor: The prior mean of `parameters`, whose prior variance is 1.
    """

    tables: tuple[Table, ...]
    cut: float
    log_slope: float
    anchor: Floats

    @classmethod
    def of(cls, tables: Sequence[Table], cut: float, log_slope: float) -> Level:
        """Return a level whose prior is centred where it starts."""
        level = cls(tuple(tables), float(cut), float(log_slope), np.zeros(0))
        return replace(level, anchor=level.parameters)

    @property
    def slope(self) -> float:
        return float(np.exp(self.log_slope))

    @cached_property
    def parameters(self) -> Floats:
        coefficients = (table.coefficients[0] for table in self.tables)
        return np.concatenate([*coefficients, [self.cut, self.log_slope]])

    def with_parameters(self, parameters: Floats) -> Level:
        ends = np.cumsum([table.root.shape[1] for table in self.tables])
        *coefficients, (cut, log_slope) = np.split(parameters, ends)
        pairs = zip(self.tables, coefficients, strict=True)
        tables = tuple(replace(table, coefficients=own[None]) for table, own in pairs)
        return Level(tables, float(cut), float(log_slope), self.anchor)

    def with_tables(self, tables: Sequence[Table]) -> Level:
        return Level.of(tables, self.cut, self.log_slope)

    @cached_property
    def lead(self) -> Floats:
        """(N,). The share less one half, before it is held to between 0 and 1."""
        return (np.sum([table.points[0] for table in self.tables], 0) - self.cut) * self.slope

    @cached_property
    def share(self) -> Floats:
        """(N,)."""
        return np.clip(self.lead + 0.5, 0, 1)

    @property
    def is_directed(self) -> bool:
        return any(table.direction for table in self.tables)

    @property
    def numbers(self) -> int:
        """A ramp over several tables prints its ends. One table prints yes and no instead."""
        return sum(table.numbers for table in self.tables) + (2 if len(self.tables) > 1 else -2)

    def constraints(self) -> Floats:
        return block_diag(*(table.constraints() for table in self.tables), np.zeros((0, 2)))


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
    def tables(self) -> Iterator[Table]:
        return (table for level in self.levels for table in level.tables)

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

    @property
    def nodes(self) -> int:
        return len(self.root) - 1

    @property
    def numbers(self) -> int:
        """About how many numbers the tree prints."""
        of_loading = len(self.loading) if len(self.loading) > 1 else 0
        return sum(level.numbers for level in self.levels) + len(self.root) + of_loading

    @cached_property
    def paths(self) -> Floats:
        """(L, N). Each row's share in each leaf."""
        return _paths([level.share for level in self.levels])

    @cached_property
    def output(self) -> Floats:
        """(N,)."""
        return single(self.leaves) @ self.paths

    @property
    def importance(self) -> float:
        return float(np.abs(self.output - self.output.mean()).mean())

    def by_points(self) -> Iterator[Floats]:
        """Yield the output's (N,) gradient in each level's points."""
        leaves = single(self.leaves).reshape((2,) * len(self.levels))
        for d, level in enumerate(self.levels):
            others = [other.share for other in self.levels if other is not level]
            gaps = (leaves.take(0, d) - leaves.take(1, d)).ravel()
            yield (gaps @ _paths(others)) * (np.abs(level.lead) <= 0.5) * np.float32(level.slope)

    def jacobian(self) -> Floats:
        """Return the output's gradient in the parameters, (P, N)."""
        rows: list[Floats] = []
        for level, slope in zip(self.levels, self.by_points(), strict=True):
            rows += [table.design * slope for table in level.tables]
            rows += [-slope, slope * level.lead / level.slope]
        return np.vstack([*rows, single(self.root.T) @ self.paths])

    def constraints(self) -> Floats:
        """Return (M, P) rows whose product with the parameters must not be negative.

        A direction holds where the column's points follow it, and a yes to its question never
        gives less than a no, whatever the other answers.
        """
        leaves = self.root.reshape(*(2,) * len(self.levels), -1)
        gaps = [
            (leaves.take(0, d) - leaves.take(1, d)).reshape(-1, len(self.root))
            for d, level in enumerate(self.levels)
            if level.is_directed
        ]
        of_leaves = np.concatenate([self.root[:0], *gaps])
        return block_diag(*(level.constraints() for level in self.levels), of_leaves)


def _paths(shares: Sequence[Floats]) -> Floats:
    paths: Floats = np.ones((1, 1), np.float32)
    for share in reversed(shares):
        yes = paths * share
        paths = np.vstack([yes, paths - yes])
    return paths
