"""Accept the tables, targets and weights that callers have."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array, column_or_1d

from ntk_core._typing import Floats
from ntk_core.errors import InputError


def has_names(X: Any) -> bool:
    """Say whether ``X`` is a pandas or polars frame whose columns are named in text."""
    return hasattr(X, "columns") and any(isinstance(name, str) for name in X.columns)


def as_frame(X: Any, names: list[str] | None = None) -> pd.DataFrame:
    """Return ``X`` as a pandas frame. Unnamed columns take ``names``, or x0, x1 and so on."""
    if has_names(X):
        frame = X.rename(columns=str) if isinstance(X, pd.DataFrame) else X.to_pandas()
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


def as_weights(sample_weight: Any, rows: int) -> Floats:
    """Return one weight per row, none negative and not all zero."""
    weights = np.asarray(1.0 if sample_weight is None else sample_weight, dtype=np.float64)
    if weights.shape not in ((), (rows,)):
        raise InputError(
            f"sample_weight has shape {weights.shape}, for {rows} rows. Give one weight per row."
        )
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise InputError("sample_weight has a gap or a negative number. Use weights of 0 or more.")
    if not weights.any():
        raise InputError("Every sample weight is zero. Give some rows a weight above zero.")
    return np.broadcast_to(weights, rows).copy()


@contextmanager
def as_input_errors() -> Iterator[None]:
    """Pass on scikit-learn's complaints about input as ours."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
