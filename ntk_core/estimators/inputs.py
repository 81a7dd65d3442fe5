"""Accept the tables and targets that callers have."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.utils.validation import check_array, column_or_1d

from ntk_core.errors import InputError
from ntk_core.wording import listed


def has_names(X: Any) -> bool:
    """Say whether ``X`` is a frame whose columns are not just numbered 0, 1, 2 and so on."""
    if isinstance(X, pd.DataFrame):
        return X.columns.tolist() != list(range(X.shape[1]))
    return hasattr(X, "collect_schema") or hasattr(X, "column_names") or is_dask_frame(X)


def is_dask_frame(X: Any) -> bool:
    return hasattr(X, "npartitions") and hasattr(X, "columns")


def match_numbered(X: Any, names: Sequence[str] | None, width: int) -> Any:
    """Match a pandas frame whose names are not text: by name if it shares any, else by position."""
    if not isinstance(X, pd.DataFrame) or any(isinstance(name, str | tuple) for name in X.columns):
        return X
    labels = [str(name) for name in X.columns]
    if names is not None and not set(names).isdisjoint(labels):
        return X.set_axis(labels, axis=1)
    if names is None and set(labels) == set(map(str, range(width))):
        X = X.sort_index(axis=1)
    return X.set_axis(range(X.shape[1]), axis=1)


def as_frame(X: Any, names: list[str] | None = None) -> pd.DataFrame:
    """Return ``X`` as a pandas frame. Unnamed columns take ``names``, or x0, x1 and so on."""
    if is_dask_frame(X):
        return as_frame(X.compute(), names)
    if has_names(X):
        frame = _named_in_text(X) if isinstance(X, pd.DataFrame) else _to_pandas(X)
        if frame.columns.has_duplicates:
            repeated = frame.columns[frame.columns.duplicated()][0]
            raise InputError(f'Two columns are named "{repeated}". Rename or drop one of them.')
        return frame
    if not isinstance(X, pd.DataFrame):
        if isinstance(X, list | tuple) and np.asarray(X, dtype=object).ndim == 2:
            X = pd.DataFrame(X).to_numpy()  # NumPy would turn numbers beside text into text.
        with as_input_errors():
            X = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    frame = pd.DataFrame(X)
    if names is None or len(names) != frame.shape[1]:
        names = [f"x{i}" for i in range(frame.shape[1])]
    return frame.set_axis(names, axis=1).infer_objects()


def _named_in_text(frame: pd.DataFrame) -> pd.DataFrame:
    """A name of several levels, as ``agg`` and ``pivot`` make them, is joined by spaces."""
    parts = (name if isinstance(name, tuple) else (name,) for name in frame.columns)
    return frame.set_axis([" ".join(filter(None, map(str, name))) for name in parts], axis=1)


def target_name(y: Any, columns: Container[str]) -> str:
    """Return the name of ``y``. Arithmetic on an input leaves it that input's, which won't do."""
    name = getattr(y, "name", None)
    if not isinstance(name, str) or not name or name in columns:
        name = "target"
    while name in columns:
        name += "_"
    return name


def _to_pandas(X: Any) -> pd.DataFrame:
    """Convert a polars frame, lazy or not, or an Arrow table."""
    try:
        return (X.collect() if hasattr(X, "collect") else X).to_pandas()
    except (pa.ArrowException, ValueError, TypeError) as error:
        raise InputError(
            f"A column has a type that pandas cannot hold ({error}). "
            "Cast it to a 64-bit number, a date or text."
        ) from error


def as_special_values(given: Any, frame: pd.DataFrame, target: str | None = None) -> dict[str, Any]:
    """Return the ``special_values`` parameter by column name. An array's are known by position."""
    if not isinstance(given or {}, Mapping):
        raise InputError('special_values must map columns to codes, as {"age": [-9, 999]} does.')
    by_name = {
        f"x{name}" if str(name) not in frame and f"x{name}" in frame else str(name): codes
        for name, codes in (given or {}).items()
    }
    if unknown := [name for name in by_name if name not in frame and name != target]:
        raise InputError(
            f"special_values names {listed(unknown)}, but X has no such column. "
            f"Its columns are {listed(frame.columns, 30)}."
        )
    return by_name


def as_target(y: Any, rows: int) -> np.ndarray:
    """Return one known target per row."""
    if y is None:
        raise InputError("Fitting requires y to be passed, but the target y is None. Pass one.")
    with as_input_errors():
        target = column_or_1d(np.asarray(y), warn=True)
    if len(target) != rows:
        raise InputError(f"X has {rows} rows but y has {len(target)}. Give one target per row.")
    unknown = ~np.isfinite(target) if target.dtype.kind == "f" else pd.isna(target)
    if unknown.any():
        raise InputError(
            f"The target is missing (NaN) or infinite in {unknown.sum()} of {rows} rows. "
            "Drop those rows, or fill in their targets."
        )
    return target


@contextmanager
def as_input_errors() -> Iterator[None]:
    """Pass on scikit-learn's complaints about input as ours."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
