"""A forest's prediction for every coalition of a design, without building the mixed rows.

A coalition takes some columns from the explained row and the rest from a background row. A
node's first layer is a sum over columns, so each column moves it by one number per pair of rows.
A tree that reads k columns has only ``2**k`` states per pair: they are tabled and looked up.

Each background row meets the design with its columns in another order, so the sampling errors
of different background rows cancel.

Shapes: N explained rows, B background rows, U columns in the game, M coalitions,
A sums, K latents.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ntk_core._typing import Positions
from ntk_core.explanations.shapley.coalitions import Design
from ntk_core.features.encoder import Encoder
from ntk_core.gp.dense_tree import DenseTree
from ntk_core.gp.inputs import Inputs
from ntk_core.gp.table_tree import TableTree
from ntk_core.gp.term import Term
from ntk_core.gp.tree import Tree, to_gates

# Rows are played in batches whose largest array holds about this many numbers.
_BATCH_NUMBERS = 1_000_000
# From this many columns on, a running sum along a walk is quicker than a matrix product.
_RUNNING_FROM = 60


@dataclass(frozen=True, eq=False)
class TreeByColumn:
    """A tree or a term in single precision, with its sums split by column.

    Attributes:
        columns: The positions of the columns that it reads, ascending.
        biases: (A,).
    """

    tree: Tree | Term
    columns: Positions
    biases: np.ndarray

    @classmethod
    def of(cls, tree: Tree | Term, encoder: Encoder, unit: float = 1.0) -> TreeByColumn:
        """What it adds is measured in ``unit``."""
        assert isinstance(tree, DenseTree | TableTree | Term)
        single = tree.in_single_precision(1 / unit)
        return cls(single, tree.columns(encoder), tree.biases.astype(np.float32))

    @property
    def size(self) -> int:
        """A, the number of its sums."""
        return len(self.biases)

    def terms(self, rows: Inputs) -> np.ndarray:
        """Return each column's part in each sum, (A, columns, N)."""
        return self.tree.sums_by_column(rows).astype(np.float32, copy=False)

    def moved(self, terms: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """Map (A, M, B * N) moves from the background to the tree's part, (M * B * N, K)."""
        start = terms.sum(1) + self.biases[:, None]
        moves += start.repeat(moves.shape[2] // start.shape[1], 1)[:, None]
        return self.tree.contribution(moves.reshape(self.size, -1))


def columns_of(trees: Sequence[TreeByColumn]) -> Positions:
    return np.unique(np.concatenate([tree.columns for tree in trees]))


class Game:
    """Some trees, against some background rows.

    Args:
        trees: Their contributions add up to the game's latents.
        design: Over the columns that those trees read.
        background: B rows.
        intercept: (K,), for a coalition's worth to be its probabilities. With None, the worth is
            the trees' sum itself.
        rng: Orders the columns for each background row.
    """

    def __init__(
        self,
        trees: Sequence[TreeByColumn],
        design: Design,
        background: Inputs,
        intercept: np.ndarray | None,
        rng: np.random.Generator,
    ) -> None:
        self.columns = columns_of(trees)
        self._trees, self._intercept = trees, intercept
        self._members = design.members.astype(np.float32)
        self._weights = design.weights.astype(np.float32)
        self._terms = [tree.terms(background) for tree in trees]
        # The design's column that stands for each of the game's, (U, B).
        self._seats = rng.random((len(self.columns), len(background))).argsort(0)
        self._places = [np.searchsorted(self.columns, tree.columns) for tree in trees]
        self._states = [_all_states(len(t.columns), len(design.members)) for t in trees]
        self._lookup = self._index_tables()
        self._is_running = design.is_walk and len(self.columns) >= _RUNNING_FROM
        steps = np.diff(self._members, axis=0, prepend=self._members[:1])
        self._step_columns, self._step_signs = np.abs(steps).argmax(1), steps.sum(1, keepdims=True)

    def play(self, x: Inputs) -> np.ndarray:
        """Map N rows to Shapley values summed over the background, (N, U, K)."""
        size, rows = len(self._members), self._seats.shape[1]
        widest = max(
            max(tree.size, 4) * (size if states is None else len(states))
            for tree, states in zip(self._trees, self._states, strict=True)
        )
        latents = self._trees[0].tree.n_latents
        step = max(1, _BATCH_NUMBERS // (rows * max(widest, size * latents)))
        return np.concatenate([self._play(x[at : at + step]) for at in range(0, len(x), step)])

    def _play(self, x: Inputs) -> np.ndarray:
        (columns, rows), size = self._seats.shape, len(self._members)
        differs = np.zeros((columns, rows, len(x)), dtype=bool)
        tables: list[np.ndarray] = []
        latents = self._trees[0].tree.n_latents
        latent = np.zeros((size * rows * len(x), latents), dtype=np.float32)
        for tree, terms, places, states in zip(
            self._trees, self._terms, self._places, self._states, strict=True
        ):
            moves = tree.terms(x)[:, :, None] - terms[..., None]
            differs[places] |= moves.any(0)
            if states is not None:
                table = tree.moved(terms, states @ moves.reshape(tree.size, -1, rows * len(x)))
                tables.append(table.reshape(len(states) * rows, -1))
                continue
            seated = np.zeros((tree.size, columns, rows, len(x)), dtype=np.float32)
            seated[:, self._seats[places], np.arange(rows)] = moves
            latent += tree.moved(terms, self._add_up(seated.reshape(tree.size, columns, -1)))
        if tables:
            latent += (self._lookup @ np.concatenate(tables)).reshape(size * rows * len(x), -1)
        worths = self._worths(np.ascontiguousarray(latent.T)).reshape(-1, size, rows * len(x))
        # Less the empty coalition's, the worths are small where nothing moves, and so is rounding.
        worths -= worths[:, :1].copy()
        values = (self._weights @ worths).reshape(-1, columns, rows, len(x))
        return (values[:, self._seats, np.arange(rows)] * differs).sum(2, dtype=np.float64).T

    def _add_up(self, moves: np.ndarray) -> np.ndarray:
        """Map each column's move, (A, U, pairs), to each coalition's, (A, M, pairs)."""
        if self._is_running:
            return (moves[:, self._step_columns] * self._step_signs).cumsum(1)
        return self._members @ moves

    def _worths(self, latent: np.ndarray) -> np.ndarray:
        """Overwrite (K, coalitions) sums of the trees with their worths."""
        if self._intercept is None:
            return latent
        latent += self._intercept[:, None]
        if len(latent) == 1:
            return to_gates(latent)
        latent -= latent.max(0)
        np.exp(latent, out=latent)
        latent /= latent.sum(0)
        return latent

    def _index_tables(self) -> csr_array:
        """Return ones where each of the M * B coalitions and background rows lies in each table."""
        (columns, rows), size = self._seats.shape, len(self._members)
        tabled = [p for p, s in zip(self._places, self._states, strict=True) if s is not None]
        strides = np.zeros((columns, rows, len(tabled)), dtype=np.float32)
        starts = np.zeros((rows, len(tabled)), dtype=np.int32)
        start = 0
        for i, places in enumerate(tabled):
            steps = rows * 2.0 ** np.arange(len(places))
            strides[self._seats[places], np.arange(rows), i] = steps[:, None]
            starts[:, i] = np.arange(start, start + rows)
            start += rows * 2 ** len(places)
        positions = (self._members @ strides.reshape(columns, starts.size)).astype(np.int32)
        positions += starts.ravel()
        ones = np.ones(positions.size, dtype=np.float32)
        ends = np.arange(size * rows + 1, dtype=np.int32) * len(tabled)
        return csr_array((ones, positions.ravel(), ends), (size * rows, start))


class FloorGame(Game):
    """A coalition's worth is how far a floor at zero lifts its prediction."""

    def _worths(self, latent: np.ndarray) -> np.ndarray:
        assert self._intercept is not None
        return np.maximum(-latent - self._intercept[:, None], 0)


class ProductGame(Game):
    """A coalition's worth is the product of the trees' factors."""

    def _worths(self, latent: np.ndarray) -> np.ndarray:
        return np.exp(latent, out=latent)


def _all_states(columns: int, most: int) -> np.ndarray | None:
    """Return every coalition of some columns, in binary order, if there are few enough."""
    if 2**columns > most:
        return None
    return ((np.arange(2**columns)[:, None] >> np.arange(columns)) & 1).astype(np.float32)
