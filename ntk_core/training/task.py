"""What a preset is given to fit, and what it gives back.

Shapes: N rows, C columns, K latents.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ntk_core._typing import Floats, Positions
from ntk_core.chunks.base import Chunks, spans
from ntk_core.chunks.local import InMemory
from ntk_core.features.directions import Direction
from ntk_core.features.encoder import Encoder
from ntk_core.gp.families import Family
from ntk_core.gp.links import Link
from ntk_core.gp.model import ForestGP
from ntk_core.metrics.splits import Splitter
from ntk_core.training.settings import ModelSettings

_MOST_NOTED_CELLS = 3_000_000


@dataclass(frozen=True, eq=False)
class Batch:
    """A chunk of training rows. ``cells`` is (N, C), ``target`` (N, K) and ``weights`` (N,).

    Attributes:
        amounts: (N,). A number as it was given, before it was standardised.
        clusters: (N,). Copies of a row, or the rows of a declared group, share a number.
        drawn: (N,). The chance with which each row's cluster was drawn, or 0 if it was not.
        notes: Where a trainer may keep what it has worked out. A long table's batches have none.
    """

    cells: Floats
    target: NDArray[np.floating]
    weights: Floats
    amounts: Floats | None = None
    clusters: Positions | None = None
    drawn: Floats | None = None
    notes: dict[Any, Any] | None = None

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def classes(self) -> Positions:
        """Each row's class, (N,). The rows of an amount all have 0."""
        if self.amounts is not None:
            return np.zeros(len(self), np.intp)
        return self.target.argmax(1) if self.target.shape[1] > 1 else self.target[:, 0].astype(int)

    def weights_by_class(self) -> Floats:
        """Return each class's rows, their total weight, and that of their squares, (3, classes)."""
        size = max(self.target.shape[1], 2)
        return np.array([np.bincount(self.classes, self.weights**p, size) for p in range(3)])

    def take(self, rows: slice) -> Batch:
        arrays: dict[str, Any] = {
            name: own[rows] for name, own in vars(self).items() if isinstance(own, np.ndarray)
        }
        return Batch(**arrays)

    def in_chunks(self, threads: int) -> Chunks[Batch]:
        batches = [self.take(rows) for rows in spans(*self.cells.shape)]
        if self.cells.size + 4 * self.target.size <= _MOST_NOTED_CELLS:
            batches = [replace(batch, notes={}) for batch in batches]
        return InMemory(batches, threads)


@dataclass(frozen=True)
class TrainingRows:
    """The rows to learn from.

    Attributes:
        centre, unit: A number comes standardised, and these undo that.
        cases: The observations that the weights add up to, where they are counts.
        directions: By column position.
    """

    encoder: Encoder
    batches: Chunks[Batch]
    centre: float
    unit: float
    cases: int | None
    directions: Mapping[int, Direction]
    classifies: bool

    def in_memory(self) -> Batch:
        """Return all the rows at once, for a trainer that cannot do with sums."""
        parts = self.batches.each(attrgetter("cells", "target", "weights"))
        cells, target, weights = map(np.concatenate, zip(*parts, strict=True))
        return Batch(cells, target, weights)


@dataclass(frozen=True)
class Shaping:
    """What the analyst asks of a card. ``bands`` has a column's edges, by its position."""

    max_terms: int | None = None
    min_rows: int = 0
    bands: Mapping[int, tuple[float, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class FitTask(TrainingRows):
    """Everything that decides a fit. A card takes the one of ``links`` that fits best."""

    settings: ModelSettings
    shaping: Shaping
    links: tuple[Link, ...]
    make_splitter: Callable[[], Splitter] | None
    seed: int
    n_jobs: int | None
    device: str

    @cached_property
    def splitter(self) -> Splitter:
        """Made on first use: finding copies of rows takes time, and a card needs no folds."""
        assert self.make_splitter is not None
        return self.make_splitter()


@dataclass(frozen=True)
class FitResult:
    """The model, in the target's units, and the encoding that it reads.

    Attributes:
        noise_variance: 1 for classes. Under a ``family``, its dispersion.
        sampled_rows: How many of the task's rows it was fitted on, where that is not all.
        contradicted: The columns whose direction the rows go against.
        twins: For each of those that follows it when taken alone, the column that is nearly it.
    """

    gp: ForestGP
    encoder: Encoder
    noise_variance: float
    sampled_rows: int | None = None
    contradicted: tuple[str, ...] = ()
    twins: Mapping[str, str] = field(default_factory=dict)
    family: Family | None = None
