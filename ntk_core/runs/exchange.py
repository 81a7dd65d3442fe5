"""Take a run or its model out of the dashboard, and open such a file again."""

import io
import re
import time
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.base import is_classifier

from ntk_core.errors import InputError
from ntk_core.estimators.model_file import from_bytes, to_bytes
from ntk_core.estimators.recipe import Recipe
from ntk_core.estimators.validation import recognise
from ntk_core.evaluation.model_report import CANNOT_TELL
from ntk_core.files import write_atomically
from ntk_core.metrics.rows import UNTOLD
from ntk_core.runs.disk import new_id, to_json
from ntk_core.runs.edits import change_edits, parse_edits
from ntk_core.runs.folder import FORMAT, Record, parse_record
from ntk_core.runs.run import Run, tidy_name
from ntk_core.runs.store import RunStore, base_name
from ntk_core.runs.table_files import (
    CELLS,
    READING,
    TABLE_FILES,
    TEST_CELLS,
    TEST_FILES,
    check_cells,
    save_tables,
)
from ntk_core.runs.training import labelled_part, over_all_rows
from ntk_core.tables.limits import check_bytes
from ntk_core.tables.reading import Table, read_table
from ntk_core.wording import listed, quoted


def download_name(run: Run, suffix: str) -> str:
    """Return a file name that is safe on every system."""
    return (re.sub(r"[\W_]+", "-", run.name).strip("-")[:60] or "run") + suffix


def model_bytes(run: Run) -> bytes:
    """Return the ``.ntk`` file of the model as shown, with its merges and cut-off."""
    return to_bytes(run.model)


def run_bytes(run: Run) -> bytes:
    """Return a zip of the whole run: table, split, model as trained, and this visitor's edits."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("run.json", to_json(replace(run.record, owner="", format=FORMAT)))
        archive.writestr("edits.json", to_json(run.edits))
        for name in _copied(run.record):
            archive.write(run.folder.path / name, name)
    return buffer.getvalue()


def is_run_file(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04")


def open_run(store: RunStore, file_name: str, data: bytes) -> Run:
    """Make a downloaded run the visitor's own. Names inside the zip never become paths."""
    record, files = _unpack(base_name(file_name), data)
    record = replace(
        record,
        name=tidy_name(record.name),
        owner=store.visitor,
        created=time.time(),
        is_shared=False,
        format=FORMAT,
    )
    edits = parse_edits(files["edits.json"])

    def fill(into: Path) -> None:
        for name in _copied(record):
            write_atomically(into / name, files[name])

    run = store.add(new_id(), record, fill)
    try:
        run.edits = change_edits(run.folder, store.visitor, store.visitor, lambda _: edits)
        # Loading everything now refuses a damaged download here, and not on some later page.
        run.model.seen(run.split.X.head(1))
    except Exception:
        store.delete(run)
        raise
    return run


def _copied(record: Record) -> tuple[str, ...]:
    return (*TABLE_FILES, *(TEST_FILES if record.test else ()), "model.ntk")


def _unpack(name: str, data: bytes) -> tuple[Record, dict[str, bytes]]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            saved = _read(archive, ["run.json"])["run.json"]
            record = parse_record(saved, lambda: _read(archive, [READING])[READING])
            files = _read(archive, ["edits.json", *_copied(record)])
    except (zipfile.BadZipFile, KeyError, zlib.error, RuntimeError, EOFError, OSError) as error:
        raise InputError(
            f'"{name}" is damaged or is not a downloaded run.\nDownload the run again.'
        ) from error
    for cells in files.keys() & {CELLS, TEST_CELLS}:
        check_cells(files[cells])
    return record, files


def _read(archive: zipfile.ZipFile, names: Sequence[str]) -> dict[str, bytes]:
    # zipfile stops at the size that an entry declares, so checking the declared sizes is enough.
    check_bytes(sum(archive.getinfo(name).file_size for name in names))
    return {name: archive.read(name) for name in names}


def read_model(file_name: str, data: bytes) -> Any:
    return from_bytes(data, base_name(file_name))


def fitting_runs(store: RunStore, model: Any) -> list[Run]:
    """Return the runs whose tables have a model's columns and target, without loading any."""
    needed = {*model.encoder_.names, model.target_name_}
    runs = []
    for run in store.runs():
        with suppress(OSError, pa.ArrowException):
            if needed <= set(pq.read_schema(run.folder.path / CELLS).names):
                runs.append(run)
    return runs


def table_for(model: Any, run: Run) -> Table:
    """Return a run's table, with the kinds and codes that a model was trained on."""
    return replace(read_table(run.frame.to_parquet(index=False), like=model), notes=run.table.notes)


def cannot_tell(model: Any, table: Table, target: str) -> bool:
    """Say whether `open_model` must be told which rows the model was trained on."""
    rows = labelled_part(replace(Recipe.of(model), target=target), table.frame, model)
    return recognise(model, rows).kind == UNTOLD


def open_model(
    store: RunStore,
    file_name: str,
    model: Any,
    source: str,
    table: Table,
    target: str,
    held_out: Any = None,
) -> Run:
    """Make a run of a model and a table. Rows that the model never saw are the held-out ones.

    Args:
        held_out: As for `ModelReport`, for the rows that have a target.
    """
    columns = table.frame.columns
    recipe = replace(Recipe.of(model, columns), target=target).after(model)
    # Labels that are spelled as numbers must stay labels when the table is read again.
    kinds = {x.name: x.kind for x in table.columns if model.encoder_.kinds.get(x.name) == "level"}
    reading = replace(recipe.reading, kinds=kinds | recipe.reading.kinds).for_columns(columns)
    # The run's model says which columns are dropped, since its corrections can be undone.
    recipe = replace(recipe, reading=reading, dropped=()).for_columns(columns)
    rows = labelled_part(recipe, table.frame, model)
    if is_classifier(model):
        _require_known_classes(model, rows.y)
    split = recognise(model, rows, held_out)
    if split.kind == UNTOLD:
        raise InputError(CANNOT_TELL)
    part = split.held if split.held_cases is None else split.held_cases
    held = over_all_rows(part, rows, table)
    record = Record(
        name=tidy_name(PurePath(base_name(file_name)).stem.strip() or "Opened model"),
        created=time.time(),
        owner=store.visitor,
        source=base_name(source),
        recipe=recipe,
    )

    def fill(into: Path) -> None:
        save_tables(into, table, None, held)
        write_atomically(into / "model.ntk", to_bytes(model))

    return store.add(new_id(), record, fill)


def _require_known_classes(model: Any, y: pd.Series) -> None:
    if strangers := set(map(str, y.unique())) - set(map(str, model.classes_)):
        raise InputError(
            f"The table's {quoted(y.name)} holds {listed(sorted(strangers))}, and the "
            f"model knows only {listed(model.classes_)}.\nRemove those rows, or correct them."
        )
