"""What a run's cross-validation and stability check leave behind."""

import io
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ntk_core._typing import Positions
from ntk_core.evaluation.folds import CrossValidation
from ntk_core.files import write_atomically
from ntk_core.metrics.splits import Rows
from ntk_core.runs.disk import saving
from ntk_core.runs.folder import RunFolder
from ntk_core.runs.run import Run

STABILITY = "stability"
"""The key under which a run keeps `Stability.to_dict`."""


def all_rows(run: Run) -> Rows:
    """Return the rows that are cross-validated: the training rows, then the held-out ones."""
    return Rows(run.split.X.iloc[_order(run)], run.split.y.iloc[_order(run)])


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


def load_folds(run: Run) -> CrossValidation | None:
    """Return the cross-validation of ``run.split``. A damaged one is none: it can be run again."""
    try:
        with np.load(io.BytesIO(folds_file(run.folder).read_bytes())) as saved:
            values = dict(zip(saved["names"].tolist(), saved["values"], strict=True))
            rows, notes = _order(run)[saved["rows"]], tuple(saved["notes"].tolist())
            return CrossValidation(rows, saved["truth"], values, saved["bounds"], notes)
    except (FileNotFoundError, BadZipFile, EOFError, LookupError, ValueError):
        return None


def _order(run: Run) -> Positions:
    return np.argsort(run.split.held, kind="stable")
