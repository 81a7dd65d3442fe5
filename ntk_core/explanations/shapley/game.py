"""A forest's prediction for every coalition of a design, without building the mixed rows.

A coalition takes some columns from the explained row and the rest from a background row. A
node's first layer is a sum over columns, so each column moves it by one number per pair of rows.
A tree that reads k columns has only ``2**k`` states per pair: they are tabled and looked up.

Each background row meets the design with its columns in another order, so the sampling errors
of different background rows cancel.

Shapes: N explained rows, B background rows, U columns in the game, M coalitions, F features,
K latents.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from ntk_core.explanations.shapley.coalitions import Design
from ntk_core.explanations.shapley.lean_trees import LeanTree, columns_of

# Rows are played in batches whose largest tensor holds about this many numbers.
_BATCH_NUMBERS = 1_000_000
# From this many columns on, a running sum along a walk is quicker than a matrix product.
_RUNNING_FROM = 60


class Game:
    """Some trees, against some background rows.

    Args:
        trees: Their contributions add up to the game's latents.
        design: Over the columns that those trees read.
        background: (B, F) features.
        intercept: (K,), for a coalition's worth to be its probabilities. With None, the worth is
            the trees' sum itself.
        rng: Orders the columns for each background row.
    """

    def __init__(
        self,
        trees: Sequence[LeanTree],
        design: Design,
        background: Tensor,
        intercept: Tensor | None,
        rng: np.random.Generator,
    ) -> None:
        self.columns = columns_of(trees)
        self._trees, self._intercept = trees, intercept
        self._members = torch.from_numpy(design.members).float()
        self._weights = torch.from_numpy(design.weights).float()
        self._terms = [tree.terms(background) for tree in trees]
        # The design's column that stands for each of the game's, (U, B).
        self._seats = torch.from_numpy(rng.random((len(self.columns), len(background))).argsort(0))
        self._places = [torch.from_numpy(np.searchsorted(self.columns, t.columns)) for t in trees]
        self._states = [_all_states(len(t.columns), len(design.members)) for t in trees]
        self._lookup = self._index_tables()
        self._is_running = design.is_walk and len(self.columns) >= _RUNNING_FROM
        steps = self._members.diff(dim=0, prepend=self._members[:1])
        self._step_columns, self._step_signs = steps.abs().argmax(1), steps.sum(1, keepdim=True)

    def play(self, x: Tensor) -> Tensor:
        """Map (N, F) features to Shapley values summed over the background, (N, U, K)."""
        size, rows = len(self._members), self._seats.shape[1]
        widest = max(
            max(len(tree.weights), 4) * (size if states is None else len(states))
            for tree, states in zip(self._trees, self._states, strict=True)
        )
        numbers = rows * max(widest, size * self._trees[0].latents)
        return torch.cat([self._play(part) for part in x.split(max(1, _BATCH_NUMBERS // numbers))])

    def _play(self, x: Tensor) -> Tensor:
        (columns, rows), size = self._seats.shape, len(self._members)
        differs = torch.zeros(columns, rows, len(x), dtype=torch.bool)
        tables: list[Tensor] = []
        latent = None
        for tree, terms, places, states in zip(
            self._trees, self._terms, self._places, self._states, strict=True
        ):
            moves = tree.terms(x)[:, :, None] - terms[..., None]
            differs[places] |= moves.abs().amax(0) > 0
            if states is not None:
                table = _evaluate(
                    tree, terms, states.expand(len(moves), -1, -1).bmm(moves.flatten(2))
                )
                tables.append(table.view(len(states) * rows, -1))
                continue
            seats = self._seats[places][None, :, :, None].expand_as(moves)
            seated = moves.new_zeros(len(moves), columns, rows, len(x)).scatter_(1, seats, moves)
            added = _evaluate(tree, terms, self._add_up(seated.flatten(2)))
            latent = added if latent is None else latent.add_(added)
        if tables:
            added = embedding_bag(self._lookup, torch.cat(tables), mode="sum")
            added = added.view(size * rows * len(x), -1)
            latent = added if latent is None else latent.add_(added)
        assert latent is not None
        worths = self._worths(latent).view(size, -1)
        # Less the empty coalition's, the worths are small where nothing moves, and so is rounding.
        seated = (self._weights @ worths.sub_(worths[0].clone())).view(columns, rows, len(x), -1)
        values = seated.gather(0, self._seats[:, :, None, None].expand_as(seated))
        return (values * differs[..., None]).double().sum(1).transpose(0, 1)

    def _add_up(self, moves: Tensor) -> Tensor:
        """Map each column's move, (nodes, U, pairs), to each coalition's, (nodes, M, pairs)."""
        if self._is_running:
            return moves.index_select(1, self._step_columns).mul_(self._step_signs).cumsum_(1)
        return self._members.expand(len(moves), -1, -1).bmm(moves)

    def _worths(self, latent: Tensor) -> Tensor:
        if self._intercept is None:
            return latent
        latent += self._intercept
        return latent.sigmoid_() if latent.shape[1] == 1 else latent.softmax(1)

    def _index_tables(self) -> Tensor:
        """Return where each coalition and background row lies in each table, (M * B, tables)."""
        columns, rows = self._seats.shape
        tabled = [p for p, s in zip(self._places, self._states, strict=True) if s is not None]
        strides = torch.zeros(columns, rows, len(tabled))
        starts = torch.zeros(rows, len(tabled), dtype=torch.int)
        start = 0
        for i, places in enumerate(tabled):
            steps = (rows * 2.0 ** torch.arange(len(places)))[:, None].expand(-1, rows)
            strides[..., i].scatter_(0, self._seats[places], steps)
            starts[:, i] = torch.arange(start, start + rows)
            start += rows * 2 ** len(places)
        positions = (self._members @ strides.flatten(1)).int().add_(starts.flatten())
        return positions.view(len(self._members) * rows, len(tabled))


def _evaluate(tree: LeanTree, terms: Tensor, moves: Tensor) -> Tensor:
    """Map (nodes, M, B * N) moves from the background to the tree's part, (M * B * N, K)."""
    start = terms.sum(1) + tree.biases[:, None]
    start = start.repeat_interleave(moves.shape[2] // start.shape[1], 1)
    return tree.contribution(moves.add_(start[:, None]).flatten(1))


def _all_states(columns: int, most: int) -> Tensor | None:
    """Return every coalition of some columns, in binary order, if there are few enough."""
    if 2**columns > most:
        return None
    return ((torch.arange(2**columns)[:, None] >> torch.arange(columns)) & 1).float()
