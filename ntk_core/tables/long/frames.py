"""Read every row of a long table as its sample was read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from operator import attrgetter

import pandas as pd
import pyarrow as pa

from ntk_core.chunks.base import Chunks
from ntk_core.chunks.numbering import Piece, numbered
from ntk_core.chunks.placing import placed
from ntk_core.tables.conform import require_columns
from ntk_core.tables.formats.folder import told_once
from ntk_core.tables.formats.header import unique_names
from ntk_core.tables.levels import usual_spellings
from ntk_core.tables.limits import MAX_LEVELS
from ntk_core.tables.long.parts import Part
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.parsing.inference import TypeInference, respelling_remark
from ntk_core.tables.reading import Table
from ntk_core.wording import quoted

_MOST_NOTES = 20


def read_frames(
    parts: Sequence[Part],
    options: ReadOptions,
    like: Table,
    names: Sequence[str],
    threads: int = 1,
    on_rows: Callable[[int], None] = lambda rows: None,
    *,
    is_sampled: bool,
) -> tuple[Chunks[pd.DataFrame], list[str]]:
    """Return the named columns in chunks, and the first notes on how they were read.

    Args:
        on_rows: Told the size of each chunk that is read on this machine.
        is_sampled: ``like`` was typed from a sample of these very parts.
    """
    read = partial(_pieces, options, like, names, names if is_sampled else ())
    pieces = placed(parts, read, threads, lambda piece: on_rows(len(piece.frame)))
    notes = told_once(chain(*pieces.each(attrgetter("notes"))), len({part.name for part in parts}))
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"{len(notes) - _MOST_NOTES:,} more such notes are not shown."]

    frames = numbered(pieces)
    labelled = [own.name for own in like.columns if own.kind == "level" and own.name in names]
    counted = zip(labelled, frames.total(partial(_labels, labelled)) or (), strict=False)
    changes = {name: found for name, labels in counted if (found := labels.respellings())}
    notes += [f"In {quoted(name)}, {respelling_remark(own)}" for name, own in changes.items()]
    return frames.view(partial(_respelled, changes)), notes


def _pieces(
    options: ReadOptions, like: Table, wanted: Sequence[str], readable: Sequence[str], part: Part
) -> Iterator[Piece]:
    numbers = count()
    with part.opened(options) as raw:
        names = unique_names(raw.names, [])
        inference = TypeInference(raw, like.trained_on(()).columns, readable)
        for block in raw.blocks:
            require_columns(pd.DataFrame(columns=names), wanted)
            text = {name: pa.chunked_array([block.columns[names.index(name)]]) for name in wanted}
            typed = inference.type_all(text, block.lines)
            frame = pd.DataFrame({name: own.values for name, own in typed.items()}, copy=False)
            frame.attrs = like.frame.attrs
            yield Piece((part.number, next(numbers)), frame)
        notes = tuple((part.name, note) for note in (*raw.notes, *inference.notes()))
    yield Piece((part.number, next(numbers)), pd.DataFrame(), notes)


@dataclass(frozen=True, eq=False)
class _Labels:
    """The rows of each label of a column, or None where those are too many to be levels."""

    counts: pd.Series | None

    @classmethod
    def of(cls, counts: pd.Series) -> _Labels:
        return cls(counts if len(counts) <= MAX_LEVELS else None)

    def __add__(self, other: _Labels) -> _Labels:
        if self.counts is None or other.counts is None:
            return _Labels(None)
        return _Labels.of(self.counts.add(other.counts, fill_value=0))

    def respellings(self) -> dict[str, str]:
        if self.counts is None:
            return {}
        labels = self.counts.index.tolist()
        pairs = zip(labels, usual_spellings(labels, self.counts.tolist()), strict=True)
        return {label: usual for label, usual in pairs if label != usual}


def _labels(names: Sequence[str], frame: pd.DataFrame) -> list[_Labels]:
    return [_Labels.of(frame[name].value_counts()) for name in names]


def _respelled(changes: Mapping[str, Mapping[str, str]], frame: pd.DataFrame) -> pd.DataFrame:
    columns = {name: frame[name].map(own).fillna(frame[name]) for name, own in changes.items()}
    return frame.assign(**{name: column.astype("str") for name, column in columns.items()})
