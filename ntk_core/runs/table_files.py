"""A run's table on disk: the cells, how they were read, and which rows are held out."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ntk_core.files import write_atomically
from ntk_core.metrics.splits import Split
from ntk_core.runs.disk import damaged
from ntk_core.runs.folder import Record
from ntk_core.tables.formats.parquet import open_parquet
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.reading import Table
from ntk_core.tables.schema import ColumnReading, carrying
from ntk_core.tables.target import split_target

CELLS, READING, HELD_OUT = "table.parquet", "table.json", "held_out.npy"
TABLE_FILES = (CELLS, READING, HELD_OUT)


def save_table(folder: Path, table: Table, held_out: pd.Index) -> None:
    """Write a table, and the index labels of its held-out rows as a mask."""
    write_atomically(folder / CELLS, table.frame.to_parquet(index=False))
    reading = {
        "notes": table.notes,
        "columns": [column.to_dict() for column in table.columns],
        "found": table.found.to_dict(),
        "format": table.format,
        "sheets": table.sheets,
        "options": table.options.to_dict(),
        "digest": table.digest,
    }
    write_atomically(folder / READING, json.dumps(reading, indent=1).encode())
    mask = io.BytesIO()
    np.save(mask, table.frame.index.isin(held_out), allow_pickle=False)
    write_atomically(folder / HELD_OUT, mask.getvalue())


def check_cells(content: bytes) -> None:
    """Refuse cells from outside that are over the reader's limits, before any is held in memory."""
    cells = open_parquet(io.BytesIO(content), limited=True)
    if cells.notes:  # Lists and records, whose size cannot be told beforehand.
        raise damaged(CELLS)
    for _ in cells.blocks:
        pass


def load_table(folder: Path) -> Table:
    try:
        frame = pd.read_parquet(folder / CELLS)
    except (OSError, ValueError, pa.ArrowException) as error:
        raise damaged(CELLS) from error
    try:
        saved = json.loads((folder / READING).read_bytes())
        columns = tuple(map(ColumnReading.from_dict, saved["columns"]))
        return Table(
            frame=carrying(frame, columns),
            notes=tuple(map(str, saved["notes"])),
            columns=columns,
            found=ReadOptions.from_dict(saved["found"]),
            format=saved["format"],
            sheets=tuple(map(str, saved["sheets"])),
            options=ReadOptions.from_dict(saved.get("options", {})),
            digest=str(saved.get("digest", "")),
        )
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged(READING) from error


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
