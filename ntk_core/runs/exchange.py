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
from ntk_core.files import write_atomically
from ntk_core.runs.disk import from_json, new_id, to_json
from ntk_core.runs.edits import Edits, change_edits
from ntk_core.runs.folder import Record, parse_record
from ntk_core.runs.run import Run, tidy_name
from ntk_core.runs.store import RunStore, base_name
from ntk_core.runs.table_files import CELLS, TABLE_FILES, check_cells, save_table
from ntk_core.runs.training import DEFAULT_SETTINGS, ROLE_SETTINGS, with_directions
from ntk_core.tables.limits import check_bytes
from ntk_core.tables.reading import Table
from ntk_core.tables.target import split_target
from ntk_core.wording import listed, quoted

_COPIED = (*TABLE_FILES, "model.ntk")
_MEMBERS = ("run.json", "edits.json", *_COPIED)
_FORM_SETTINGS = ("preset", "n_trees", "depth", "feature_rate", "hidden", "base_kernel")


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
        archive.writestr("run.json", to_json(replace(run.record, owner="")))
        archive.writestr("edits.json", to_json(run.edits))
        for name in _COPIED:
            archive.write(run.folder.path / name, name)
    return buffer.getvalue()


def is_run_file(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04")


def open_run(store: RunStore, file_name: str, data: bytes) -> Run:
    """Make a downloaded run the visitor's own. Names inside the zip never become paths."""
    files = _unpack(base_name(file_name), data)
    record = parse_record(files["run.json"])
    record = replace(record, name=tidy_name(record.name), owner=store.visitor, created=time.time())
    edits = from_json(files["edits.json"], Edits, "edits.json")

    def fill(into: Path) -> None:
        for name in _COPIED:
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


def _unpack(name: str, data: bytes) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parse_record(_read(archive, ["run.json"])["run.json"])
            files = _read(archive, _MEMBERS)
    except (zipfile.BadZipFile, KeyError, zlib.error, RuntimeError, EOFError, OSError) as error:
        raise InputError(
            f'"{name}" is damaged or is not a downloaded run.\nDownload the run again.'
        ) from error
    check_cells(files[CELLS])
    return files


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


def open_model(
    store: RunStore, file_name: str, model: Any, source: str, table: Table, target: str
) -> Run:
    """Make a run of a model and a table. Rows that the model never saw are the held-out ones."""
    task = "classification" if is_classifier(model) else "regression"
    labelled = split_target(table.frame, target, task)
    unseen = ~model.training_rows(labelled.X)
    if task == "classification":
        _require_known_classes(model, labelled.y)
    known = getattr(model, "feature_names_in_", model.encoder_.names)
    settings = model.get_params()
    kept = [*_FORM_SETTINGS, *(name for name in ROLE_SETTINGS if settings[name])]
    settings = {**DEFAULT_SETTINGS, **{name: settings[name] for name in kept}}
    record = Record(
        name=tidy_name(PurePath(base_name(file_name)).stem.strip() or "Opened model"),
        created=time.time(),
        owner=store.visitor,
        source=base_name(source),
        target=target,
        task=task,
        settings=with_directions(settings, model.directions_, model.encoder_),
        without=tuple(labelled.X.columns.difference(list(known), sort=False)),
    )

    def fill(into: Path) -> None:
        save_table(into, table, labelled.y.index[unseen])
        write_atomically(into / "model.ntk", to_bytes(model))

    return store.add(new_id(), record, fill)


def _require_known_classes(model: Any, y: pd.Series) -> None:
    if strangers := set(map(str, y.unique())) - set(map(str, model.classes_)):
        raise InputError(
            f"The table's {quoted(y.name)} holds {listed(sorted(strangers))}, and the "
            f"model knows only {listed(model.classes_)}.\nRemove those rows, or correct them."
        )
