"""A run's table on disk: the cells, how they were read, and which rows are held out."""

import io
from dataclasses import fields, make_dataclass
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np
import pandas as pd
import pyarrow as pa

from ntk_core.files import write_atomically
from ntk_core.metrics.splits import Split
from ntk_core.runs.disk import damaged, read_json, write_json
from ntk_core.runs.folder import Record
from ntk_core.tables.reading import Table
from ntk_core.tables.target import split_target

CELLS, READING, HELD_OUT = "table.parquet", "table.json", "held_out.npy"
TABLE_FILES = (CELLS, READING, HELD_OUT)

_Reading: Any = make_dataclass(
    "Reading",
    [(f.name, get_type_hints(Table)[f.name]) for f in fields(Table) if f.name != "frame"],
)


def save_table(folder: Path, table: Table, held_out: pd.Index) -> None:
    """Write a table, and the index labels of its held-out rows as a mask."""
    write_atomically(folder / CELLS, table.frame.to_parquet(index=False))
    reading = _Reading(*(getattr(table, field.name) for field in fields(_Reading)))
    write_json(folder / READING, reading)
    mask = io.BytesIO()
    np.save(mask, table.frame.index.isin(held_out), allow_pickle=False)
    write_atomically(folder / HELD_OUT, mask.getvalue())


def load_table(folder: Path) -> Table:
    if (reading := read_json(folder / READING, _Reading)) is None:
        raise damaged(READING)
    try:
        frame = pd.read_parquet(folder / CELLS)
    except (OSError, ValueError, pa.ArrowException) as error:
        raise damaged(CELLS) from error
    return Table(frame=frame, **vars(reading))


def load_split(folder: Path, table: Table, record: Record) -> Split:
    """Return the labelled rows. ``X`` keeps the columns that training left out."""
    try:
        with (folder / HELD_OUT).open("rb") as file:
            mask = np.lib.format.read_array(file, allow_pickle=False)
        held = pd.Series(mask.astype(bool), table.frame.index)
    except (OSError, ValueError, MemoryError) as error:
        raise damaged(HELD_OUT) from error
    labelled = split_target(table.frame, record.target, record.task)
    return Split(labelled.X, labelled.y, held[labelled.y.index].to_numpy())
