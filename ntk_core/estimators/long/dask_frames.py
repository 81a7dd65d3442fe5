"""Accept Dask frames in ``fit``, without bringing their rows together."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from sklearn.base import clone

from ntk_core.chunks.base import spans
from ntk_core.chunks.numbering import Piece, numbered
from ntk_core.chunks.placing import placed
from ntk_core.errors import InputError
from ntk_core.estimators.inputs import as_frame, as_target, has_names, target_name
from ntk_core.estimators.long.rows import LongRows, chunk_weights
from ntk_core.estimators.parameters import NeuralTreeParameters
from ntk_core.metrics.rows import Rows
from ntk_core.tables.conform import require_columns

# No column of a frame has such a name, since `as_frame` makes them all text.
_TARGET, _WEIGHT = 0, 1

_UNALIGNED = (
    "With a Dask frame, y and any sample_weight must be Dask series with the same partitions. "
    'Take them from the same frame, as in fit(frame.drop(columns="y"), frame["y"]).'
)


def from_dask(model: NeuralTreeParameters, X: Any, y: Any, sample_weight: Any) -> LongRows:
    from dask import delayed

    given = [y] if sample_weight is None else [y, sample_weight]
    if not all(_is_beside(series, X) for series in given):
        raise InputError(_UNALIGNED)
    empty = X._meta
    columns, may_lack = as_frame(empty), [model.weighted_by] * (sample_weight is not None)
    require_columns(columns, [name for name in model.unread_columns if name not in may_lack])
    # Optimised apart, a frame and its series may each have their partitions merged otherwise.
    parts = zip(*(own.to_delayed(optimize_graph=False) for own in (X, *given)), strict=True)
    sources = [delayed([at, *own]) for at, own in enumerate(parts)]
    frames = numbered(placed(sources, _pieces, effective_n_jobs(model.n_jobs)))
    rows = frames.map(partial(_rows, clone(model), target_name(y, columns)))
    return LongRows.of(rows, named=has_names(empty))


def _is_beside(series: Any, X: Any) -> bool:
    return getattr(series, "npartitions", None) == X.npartitions and series.ndim == 1


def _pieces(source: list[Any]) -> Iterator[Piece]:
    at, X, *beside = source
    if any(len(series) != len(X) for series in beside):
        raise InputError(_UNALIGNED)
    frame = as_frame(X).reset_index(drop=True)
    for name, series in zip((_TARGET, _WEIGHT), beside, strict=False):
        frame[name] = np.asarray(series)
    for number, rows in enumerate(spans(*X.shape)):
        yield Piece((at, number), frame.iloc[rows])


def _rows(model: NeuralTreeParameters, name: str, frame: pd.DataFrame) -> Rows:
    X = frame.drop(columns=[_TARGET, _WEIGHT], errors="ignore")
    try:
        y = pd.Series(model.as_outcomes(as_target(frame[_TARGET], len(X))), X.index, name=name)
    except InputError as error:
        raise InputError(f"Rows {X.index[0] + 1:,} to {X.index[-1] + 1:,}: {error}") from None
    return Rows(X, y, chunk_weights(model, X, frame.get(_WEIGHT)))
