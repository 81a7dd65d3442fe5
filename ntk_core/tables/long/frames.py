"""Read every row of a long table as its sample was read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from operator import attrgetter

import pandas as pd
import pyarrow as pa

from ntk_core.chunks.base import Chunks
from ntk_core.chunks.numbering import Piece, numbered
from ntk_core.chunks.placing import placed
from ntk_core.tables.conform import as_levels, require_columns
from ntk_core.tables.formats.header import unique_names
from ntk_core.tables.limits import MAX_LEVELS
from ntk_core.tables.long.parts import Part
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.parsing.inference import TypeInference
from ntk_core.tables.reading import Table

_MOST_NOTES = 20


@dataclass(frozen=True, eq=False)
class Layout:
    """How a sample was read: its ``table`` without the rows, and its labels' usual spellings."""

    table: Table
    spellings: dict[str, list[str]]

    @classmethod
    def of(cls, table: Table) -> Layout:
        labelled = (column.name for column in table.columns if column.kind == "level")
        found = {name: table.frame[name].dropna().unique().tolist() for name in labelled}
        few = {name: labels for name, labels in found.items() if len(labels) <= MAX_LEVELS}
        return cls(replace(table, frame=table.frame.head(0).copy(), notes=()), few)


def read_frames(
    parts: Sequence[Part],
    options: ReadOptions,
    layout: Layout,
    names: Sequence[str],
    threads: int,
    on_rows: Callable[[int], None],
) -> tuple[Chunks[pd.DataFrame], list[str]]:
    """Return the named columns in chunks, and the first notes on how they were read.

    Args:
        on_rows: Told the size of each chunk that is read on this machine.
    """
    read = partial(_pieces, options, layout, names)
    pieces = placed(parts, read, threads, lambda piece: on_rows(len(piece.frame)))
    notes = list(dict.fromkeys(x for own in pieces.each(attrgetter("notes")) for x in own))
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES:,} more such notes are not shown."]
    return numbered(pieces), notes


def _pieces(
    options: ReadOptions, layout: Layout, wanted: Sequence[str], part: Part
) -> Iterator[Piece]:
    trained, numbers = layout.table.trained_on(()), count()
    with part.opened(options) as raw:
        names = unique_names(raw.names, [])
        inference = TypeInference(raw, trained.columns)
        for block in raw.blocks:
            require_columns(pd.DataFrame(columns=names), wanted)
            text = {name: pa.chunked_array([block.columns[names.index(name)]]) for name in wanted}
            typed = inference.type_all(text, block.lines)
            frame = pd.DataFrame({name: own.values for name, own in typed.items()}, copy=False)
            for name in layout.spellings.keys() & typed.keys():
                frame[name] = _respelled(frame[name], layout.spellings[name])
            frame.attrs = layout.table.frame.attrs
            yield Piece((part.number, next(numbers)), frame)
        notes = (*map(part.about, raw.notes), *map(part.about, inference.notes()))
    yield Piece((part.number, next(numbers)), pd.DataFrame(), notes)


def _respelled(column: pd.Series, usual: list[str]) -> pd.Series:
    if set(column.dropna().unique().tolist()).issubset(usual):
        return column
    return pd.Series(as_levels(column, usual), dtype="str")
