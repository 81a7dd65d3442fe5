"""Index the rows of frames that were read apart by their places in the whole table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import pandas as pd

from ntk_core.chunks.base import Chunks


@dataclass(frozen=True, eq=False)
class Piece:
    """A chunk as it was read. ``key`` is its own. ``notes`` pair a file with a remark on it."""

    key: tuple[int, int]
    frame: pd.DataFrame
    notes: tuple[tuple[str, str], ...] = ()


def numbered(pieces: Chunks[Piece]) -> Chunks[pd.DataFrame]:
    sizes = dict(pieces.each(_size))
    starts = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))
    return pieces.view(partial(_placed, starts))


def _size(piece: Piece) -> tuple[tuple[int, int], int]:
    return piece.key, len(piece.frame)


def _placed(starts: Mapping[tuple[int, int], int], piece: Piece) -> pd.DataFrame | None:
    start, rows = starts[piece.key], len(piece.frame)
    return piece.frame.set_axis(pd.RangeIndex(start, start + rows)) if rows else None
