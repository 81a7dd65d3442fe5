"""What a run's cross-validation and stability check leave behind."""

import io
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from ntk_core._typing import Positions
from ntk_core.evaluation.folds import CrossValidation
from ntk_core.files import write_atomically
from ntk_core.metrics.rows import Rows
from ntk_core.runs.disk import saving
from ntk_core.runs.run import Run

STABILITY = "stability"
"""The key under which a run keeps `Stability.to_dict`."""


def all_rows(run: Run) -> Rows:
    """Return the rows that are cross-validated: the training rows, then the held-out ones."""
    return run.split.take(_order(run))


def folds_file(run: Run) -> Path:
    return run.folder.path / "refits" / f"folds{run.refits_name}.npz"


def save_folds(run: Run, found: CrossValidation) -> None:
    buffer = io.BytesIO()
    np.savez(
        buffer,
        rows=found.rows,
        truth=found.truth,
        weights=found.weights.values,
        bounds=found.bounds,
        exposures=found.exposures,
        names=list(found.values),
        values=list(found.values.values()),
        notes=found.notes,
    )
    with saving():
        folds_file(run).parent.mkdir(exist_ok=True)
        write_atomically(folds_file(run), buffer.getvalue())


def load_folds(run: Run) -> CrossValidation | None:
    """Return the cross-validation of ``run.split``. A damaged one is none: it can be run again."""
    try:
        with np.load(io.BytesIO(folds_file(run).read_bytes())) as saved:
            values = dict(zip(saved["names"].tolist(), saved["values"], strict=True))
            rows, notes = _order(run)[saved["rows"]], tuple(saved["notes"].tolist())
            weights = replace(run.split.weights, values=saved.get("weights", np.ones(len(rows))))
            truth, exposures = saved["truth"], saved.get("exposures", np.ones(len(rows)))
            return CrossValidation(rows, truth, weights, values, saved["bounds"], notes, exposures)
    except (FileNotFoundError, BadZipFile, EOFError, LookupError, ValueError):
        return None


def _order(run: Run) -> Positions:
    return np.argsort(run.split.held, kind="stable")
