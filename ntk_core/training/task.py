"""What a preset is given to fit, and what it gives back.

Shapes: N rows, C columns, K latents.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ntk_core._typing import Floats, Positions
from ntk_core.features.directions import Direction
from ntk_core.features.encoder import Encoder
from ntk_core.gp.families import Family
from ntk_core.gp.links import Link
from ntk_core.gp.model import ForestGP
from ntk_core.metrics.splits import Splitter
from ntk_core.training.settings import ModelSettings


@dataclass(frozen=True)
class Sample:
    """Rows to learn from. ``cells`` is (N, C), ``target`` (N, K) and ``weights`` (N,).

    Attributes:
        centre, unit: A number comes standardised, and these undo that.
        amounts: (N,). That number as it was given.
        cases: The observations that the weights add up to, where they are counts.
        directions: By column position.
        find_clusters: Gives copies, or the rows of a declared group, one number. None for neither.
    """

    encoder: Encoder
    cells: Floats
    target: NDArray[np.floating]
    centre: float
    unit: float
    amounts: Floats | None
    weights: Floats
    cases: int | None
    directions: Mapping[int, Direction]
    classifies: bool
    find_clusters: Callable[[], Positions | None]

    @property
    def classes(self) -> Positions:
        """A number for each row's class, (N,). The rows of an amount all have 0."""
        if not self.classifies:
            return np.zeros(len(self.target), np.intp)
        return (self.target @ np.arange(1, self.target.shape[1] + 1)).astype(np.intp)


@dataclass(frozen=True)
class Shaping:
    """What the analyst asks of a card. ``bands`` has a column's edges, by its position."""

    max_terms: int | None = None
    min_rows: int = 0
    bands: Mapping[int, tuple[float, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class FitTask(Sample):
    """Everything that decides a fit. A card takes the one of ``links`` that fits best."""

    settings: ModelSettings
    shaping: Shaping
    links: tuple[Link, ...]
    make_splitter: Callable[[], Splitter]
    seed: int
    n_jobs: int | None
    device: str

    @cached_property
    def splitter(self) -> Splitter:
        """Made on first use: finding copies of rows takes time, and some presets need no folds."""
        return self.make_splitter()


@dataclass(frozen=True)
class FitResult:
    """The model, in the target's units, and the encoding that it reads.

    Attributes:
        noise_variance: 1 for classes. Under a ``family``, its dispersion.
        rows: How many of the task's rows it was fitted on.
        contradicted: The columns whose direction the rows go against.
        twins: For each of those that follows it when taken alone, the column that is nearly it.
    """

    gp: ForestGP
    encoder: Encoder
    noise_variance: float
    rows: int
    contradicted: tuple[str, ...] = ()
    twins: Mapping[str, str] = field(default_factory=dict)
    family: Family | None = None
