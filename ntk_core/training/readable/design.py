"""The design matrix of one batch, in blocks that are written out only where that is quicker.

Shapes: N rows, S slots, R coefficients, K latents.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TypeGuard

import numpy as np

from ntk_core._typing import Floats, Positions
from ntk_core.training.readable import loops
from ntk_core.training.readable.located import single

_MOST_WRITTEN_SLOTS = 48
_ALL = slice(None)
_STRETCH = 2048


@dataclass(frozen=True, eq=False)
class Lookup:
    """The (R, N) block that rows at these positions read from an (S, R) root, times any scale."""

    position: Floats
    root: Floats
    scale: Floats | None = None

    def __len__(self) -> int:
        return self.root.shape[1]

    def scaled(self, values: Floats) -> Floats:
        return single(values if self.scale is None else values * self.scale)

    def add_to(self, found: Floats, values: Floats) -> None:
        """Add to (W, N) numbers what the rows get from (S, W) values."""
        if self.scale is None:
            loops.add_read(self.position, np.ascontiguousarray(values), found)
        else:
            own = np.zeros_like(found)
            loops.add_read(self.position, np.ascontiguousarray(values), own)
            found += own * self.scale

    def totals(self, values: Floats) -> Floats:
        """Map (W, N) values to their products with the block, (W, R)."""
        return loops.totals(self.position, len(self.root), self.scaled(values)).T @ self.root

    def crossed(self, other: Lookup, weights: Floats) -> Floats:
        sums = loops.crossed(
            self.position,
            len(self.root),
            other.position,
            len(other.root),
            other.scaled(self.scaled(weights)),
        )
        return self.root.T @ sums @ other.root


Block = Lookup | Floats


class Design:
    """An (R, N) matrix: its blocks, one under another."""

    def __init__(self, blocks: Sequence[Block], rows: int) -> None:
        ends = list(accumulate(map(len, blocks), initial=0))
        self._size, self._rows = ends[-1], rows
        self._blocks = [
            (slice(*span), block) for span, block in zip(pairwise(ends), blocks, strict=True)
        ]

    def times(self, coefficients: Floats) -> Floats:
        """Map (K, R) coefficients to (K, N)."""
        found = np.zeros((len(coefficients), self._rows), np.float32)
        for span, block in self._for_latents(len(coefficients)):
            if isinstance(block, Lookup):
                block.add_to(found, block.root @ coefficients[:, span].T)
            else:
                found += single(coefficients[:, span]) @ block
        return found

    def totals(self, values: Floats) -> Floats:
        """Map (K, N) values to their products with the design, (K, R)."""
        found = np.zeros((len(values), self._size))
        for span, block in self._for_latents(len(values)):
            found[:, span] = block.totals(values) if isinstance(block, Lookup) else values @ block.T
        return found

    def gram(self, weights: Floats, rows: Positions | slice = _ALL) -> Floats:
        """Return the (R, R) Gram matrix of some rows under (N,) weights, in their precision."""
        (places, written), wide = self._written, self._wide
        of_written = _gram(written[:, rows], np.sqrt(weights[rows]))
        if not wide:
            return of_written
        gram = np.empty((self._size, self._size))
        gram[np.ix_(places, places)] = of_written
        counted = np.zeros_like(weights)
        counted[rows] = weights[rows]
        for span, block in wide:
            for across, other in self._blocks:
                if isinstance(other, Lookup):
                    gram[across, span] = other.crossed(block, counted)
                else:
                    gram[across, span] = block.totals(other * counted)
                gram[span, across] = gram[across, span].T
        return gram

    def _for_latents(self, count: int) -> Sequence[tuple[slice | Positions, Block]]:
        """With several latents, or once it is written, one matrix product beats the look-ups."""
        is_written = count > 1 or "_written" in vars(self)
        return [self._written, *self._wide] if is_written else self._blocks

    @cached_property
    def _wide(self) -> list[tuple[slice, Lookup]]:
        return [(span, block) for span, block in self._blocks if _is_wide(block)]

    @cached_property
    def _written(self) -> tuple[Positions, Floats]:
        """The places and the rows of all the other blocks."""
        rest = [(span, block) for span, block in self._blocks if not _is_wide(block)]
        places = np.r_[tuple(span for span, _ in rest)]
        written, start = np.zeros((len(places), self._rows), np.float32), 0
        for _, block in rest:
            own = written[start : (start := start + len(block))]
            if isinstance(block, Lookup):
                block.add_to(own, block.root)
            else:
                own[:] = block
        return places, written


def _gram(design: Floats, roots: Floats) -> Floats:
    """Go a stretch of rows at a time, which stays in the processor's cache."""
    gram = np.zeros((len(design), len(design)))
    for start in range(0, len(roots), _STRETCH):
        scaled = design[:, start : start + _STRETCH] * roots[start : start + _STRETCH]
        gram += scaled @ scaled.T
    return gram


def _is_wide(block: Block) -> TypeGuard[Lookup]:
    return isinstance(block, Lookup) and len(block.root) > _MOST_WRITTEN_SLOTS
