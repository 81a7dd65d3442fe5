"""Draw rows from all over a table, and decide from them how its columns are read.

Shapes: N rows.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ntk_core._typing import Floats, Positions
from ntk_core.chunks.base import Chunks, itself
from ntk_core.chunks.lots import lots, sample_size
from ntk_core.chunks.placing import placed
from ntk_core.tables import limits
from ntk_core.tables.formats.folder import joined, naming, order_of, told_once
from ntk_core.tables.formats.header import unique_names
from ntk_core.tables.formats.opening import no_rows
from ntk_core.tables.formats.raw import RawTable, RowBlock
from ntk_core.tables.long.parts import Part
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.parsing.cells import as_text
from ntk_core.tables.reading import Table, typed_table

# Such a lot is always drawn.
_CERTAIN = -1.0


@dataclass(frozen=True, eq=False)
class Sampled:
    """A ``table`` of some of so many ``rows``, or of all where they are few.

    Attributes:
        notes: Those of the table's that are true of all the rows.
    """

    table: Table
    rows: int
    notes: list[str]

    @property
    def is_whole(self) -> bool:
        return len(self.table.frame) == self.rows


@dataclass(frozen=True, eq=False)
class _Draw:
    """Of a part's ``rows``, all whose (N,) ``lots`` are under ``reach``, and their ``places``."""

    part: Part
    raw: RawTable
    rows: int
    blocks: list[RowBlock]
    lots: list[Floats]
    places: list[Positions]
    reach: float

    def under(self, reach: float) -> _Draw:
        kept = [np.flatnonzero(own < reach) for own in self.lots]
        blocks = [block.take(rows) for block, rows in zip(self.blocks, kept, strict=True)]
        drawn = [own[rows] for own, rows in zip(self.lots, kept, strict=True)]
        places = [own[rows] for own, rows in zip(self.places, kept, strict=True)]
        return _Draw(self.part, self.raw, self.rows, blocks, drawn, places, reach)


def draw_sample(parts: Sequence[Part], options: ReadOptions, target: str) -> Chunks[Sampled]:
    """Pass over every line, so that a bad one shows now. Each of a few targets has a row."""
    return placed(parts, partial(_draw, options, target, 1 / len(parts))).gathered(itself, _typed)


def _draw(options: ReadOptions, target: str, even_share: float, part: Part) -> Iterator[_Draw]:
    with part.opened(options) as raw:
        limits.check_shape(0, len(raw.names))
        names, seen = unique_names(raw.names, []), set[str]()
        # A part's bytes only hint at its rows.
        most = math.ceil(2 * sample_size(len(names)) * max(part.share, even_share))
        found = _Draw(part, replace(raw, blocks=iter(())), 0, [], [], [], 1.0)
        for block in raw.blocks:
            drawn = lots(block.lines, part.number)
            if target in names and len(seen) <= limits.MAX_CLASSES:
                drawn[_first_rows(block.columns[names.index(target)], seen)] = _CERTAIN
            kept = np.flatnonzero(drawn < found.reach)
            found.blocks.append(block.take(kept))
            found.lots.append(drawn[kept])
            found.places.append(found.rows + kept)
            found = replace(found, rows=found.rows + len(block))
            if sum(map(len, found.lots)) > 1.5 * most:
                found = found.under(_reach(found.lots, most))
    yield found


def _first_rows(column: pa.Array, seen: set[str]) -> list[int]:
    """Return the first row of each value that is new, unless those are too many for classes."""
    text = as_text(pa.chunked_array([column]))
    new = set(text.unique().drop_null().to_pylist()) - seen
    seen |= new
    return [] if len(seen) > limits.MAX_CLASSES else [pc.index(text, x).as_py() for x in new]


def _reach(drawn: list[Floats], most: int) -> float:
    """Return the lot under which so many lie, beside the certain ones."""
    every = np.concatenate([[], *drawn])
    every = every[every > _CERTAIN]
    return float(np.partition(every, most)[most]) if len(every) > most else 1.0


def _typed(draws: list[_Draw]) -> Sampled:
    if not (draws := [draw for draw in draws if draw.rows]):
        raise no_rows()
    first, names = draws[0], unique_names(draws[0].raw.names, [])
    reach = _reach([own for draw in draws for own in draw.lots], sample_size(len(names)))
    reach = min(reach, *(draw.reach for draw in draws))
    draws = [draw.under(reach) for draw in draws]
    blocks = [block for draw in draws for block in _blocks(draw, first.raw.names)]
    text = [joined(own) for own in zip(*(block.columns for block in blocks), strict=True)]
    found = [(draw.part.name, note) for draw in draws for note in draw.raw.notes]
    notes = told_once(found, len({draw.part.name for draw in draws}))
    of_files, lines = len(notes), np.concatenate([block.lines for block in blocks])
    # Typing adds the notes on the header.
    table = typed_table(replace(first.raw, notes=notes), text, lines, None)
    *starts, rows = accumulate((draw.rows for draw in draws), initial=0)
    if len(lines) < rows:  # So that an error names a row by its place in the whole table.
        pairs = zip(starts, draws, strict=True)
        table.frame.index = np.concatenate([at + own for at, draw in pairs for own in draw.places])
    return Sampled(table, rows, notes[of_files:])


def _blocks(draw: _Draw, header: Sequence[str]) -> list[RowBlock]:
    with naming(draw.part.name):
        order = order_of(draw.raw.names, header)
    return [block.select(order) for block in draw.blocks]
