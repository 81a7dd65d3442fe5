"""Open a Parquet file, checking its size before any of it is unpacked."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ntk_core.errors import InputError
from ntk_core.tables import limits
from ntk_core.tables.formats.raw import RawTable, RowBlock
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.schema import ColumnReading, readings_in
from ntk_core.wording import listed, quoted

_BATCH_CELLS = 1_000_000


def open_parquet(stream: IO[bytes], wanted: range | None = None, *, limited: bool) -> RawTable:
    """Open the file. Its columns keep the types that they were stored with."""
    pd.io.parquet.get_engine("pyarrow")  # This teaches Arrow the types of pandas, such as Period.
    with _parsing():
        file = pq.ParquetFile(stream)
        schema, meta = file.schema_arrow, file.metadata
        limits.check_shape(meta.num_rows if limited else 0, len(schema))
        groups = [meta.row_group(i) for i in range(meta.num_row_groups)]
        if limited:
            limits.check_bytes(sum(group.total_byte_size for group in groups))
        nested = [field.name for field in schema if pa.types.is_nested(field.type)]
        index = [name for name in schema.names if name.startswith("__index_level_")]
        kept = [name for name in schema.names if name not in nested + index]
        # Left encoded, a long text that is repeated can be measured before it is expanded.
        chunks = [group.column(i) for group in groups[:1] for i in range(meta.num_columns)]
        encoded = [
            chunk.path_in_schema
            for chunk in chunks
            if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page
        ]
        file = pq.ParquetFile(
            stream,
            read_dictionary=encoded,
            pre_buffer=False,
            buffer_size=2**20,
            coerce_int96_timestamp_unit="us",
        )
    notes = [f"Left out {listed(nested)}: lists and records cannot be read."] if nested else []
    if index:
        notes.append("Left out the row labels that pandas saved.")
    if not kept:
        raise InputError("The Parquet file has no plain column. Flatten its lists and records.")
    names = list(dict.fromkeys(kept))
    in_order = tuple(name.strip() for name in names for _ in range(kept.count(name)))
    readings = _saved_readings(schema)
    kinds = {f.name.strip(): "level" for f in schema if pa.types.is_dictionary(f.type)}
    for field in schema:
        reading = readings.get(field.name)
        if reading and reading.kind in ("level", "text") and "string" in str(field.type):
            kinds[field.name] = reading.kind
    blocks = _blocks(file, names, wanted or range(len(groups)), limited)
    return RawTable("parquet", in_order, blocks, notes, ReadOptions(kinds=kinds), readings=readings)


def group_cells(stream: IO[bytes]) -> list[int]:
    """Return the number of cells in each row group."""
    with _parsing():
        meta = pq.read_metadata(stream)
        return [meta.row_group(i).num_rows * meta.num_columns for i in range(meta.num_row_groups)]


def _saved_readings(schema: pa.Schema) -> dict[str, ColumnReading]:
    try:
        return readings_in(json.loads((schema.metadata or {}).get(b"PANDAS_ATTRS", "{}")))
    except (ValueError, TypeError, KeyError, AttributeError):
        return {}  # The cells are whole, and can be judged afresh.


def _blocks(
    file: pq.ParquetFile, names: list[str], groups: range, limited: bool
) -> Iterator[RowBlock]:
    row, size = sum(file.metadata.row_group(i).num_rows for i in range(groups.start)), 0
    with _parsing():
        rows = min(65_536, max(1, _BATCH_CELLS // len(names)))
        for batch in file.iter_batches(rows, list(groups), names, use_threads=False):
            # Asking for "a.b" also fetches that part of a record "a".
            batch = batch.select([i for i, name in enumerate(batch.schema.names) if name in names])
            batch.validate(full=True)
            size = size * limited + sum(map(_expanded_size, batch.columns))
            limits.check_bytes(size)
            if len(batch):
                yield RowBlock([*map(_decoded, batch.columns)], np.arange(len(batch)) + row + 1)
            row += len(batch)


def _expanded_size(column: pa.Array) -> int:
    if pa.types.is_dictionary(column.type) and not pa.types.is_primitive(column.type.value_type):
        return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
    return column.nbytes


def _decoded(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise InputError(
            f"The Parquet file is damaged or cut short: {quoted(error)}. Export it again."
        ) from error
