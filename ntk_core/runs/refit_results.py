"""What a run's cross-validation and stability check leave behind."""

import io
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from ntk_core.evaluation.folds import CrossValidation
from ntk_core.files import write_atomically
from ntk_core.runs.disk import saving
from ntk_core.runs.folder import RunFolder
from ntk_core.runs.run import Run
from ntk_core.runs.table_files import Rows

STABILITY = "stability"
"""The key under which a run keeps `Stability.to_dict`."""


def all_rows(run: Run) -> Rows:
    """Return the rows that are cross-validated: the training rows, then the held-out ones."""
    parts = run.training, run.held_out
    return Rows(pd.concat([part.X for part in parts]), pd.concat([part.y for part in parts]))


def folds_file(folder: RunFolder) -> Path:
    return folder.path / "refits" / "folds.npz"


def save_folds(folder: RunFolder, found: CrossValidation) -> None:
    buffer = io.BytesIO()
    np.savez(
        buffer,
        rows=found.rows,
        truth=found.truth,
        bounds=found.bounds,
        names=list(found.values),
        values=list(found.values.values()),
        notes=found.notes,
    )
    with saving():
        folds_file(folder).parent.mkdir(exist_ok=True)
        write_atomically(folds_file(folder), buffer.getvalue())


def load_folds(folder: RunFolder) -> CrossValidation | None:
    """Return the saved cross-validation. A damaged one counts as none: it can be run again."""
    try:
        with np.load(io.BytesIO(folds_file(folder).read_bytes())) as saved:
            values = dict(zip(saved["names"].tolist(), saved["values"], strict=True))
            notes = tuple(saved["notes"].tolist())
            return CrossValidation(saved["rows"], saved["truth"], values, saved["bounds"], notes)
    except (FileNotFoundError, BadZipFile, EOFError, KeyError, ValueError):
        return None
