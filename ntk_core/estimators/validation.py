"""Split rows the way that an estimator's parameters ask, and know that split again later."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ntk_core._typing import Flags, Positions
from ntk_core.errors import InputError
from ntk_core.estimators.fingerprints import Fingerprints
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.inputs import as_frame, as_target
from ntk_core.metrics.rows import UNTOLD, Rows, Split
from ntk_core.metrics.splits import HELD_OUT_SHARE
from ntk_core.tables.conform import require_columns
from ntk_core.wording import counted, quoted


def hold_out(model: Model, X: Any, y: Any) -> Flags:
    """Mark the fifth of the rows to keep from training, as the app and ``ntk fit`` do.

    The model need not be fitted. Its ``split_by_time`` or ``split_by_group`` says how to choose,
    and its ``random_state`` is the seed.
    """
    frame = as_frame(X)
    if (target := getattr(y, "name", None)) in model.unread_columns and target not in frame:
        raise InputError(
            f"{quoted(target)} is the target, so it cannot be protected, split by or a weight. "
            "Choose another column."
        )
    if model.divides_cases:
        raise InputError(
            "These rows stand for many cases, and holding out whole rows would distort the "
            "rates. Score the model with cross_validate, which divides the cases."
        )
    require_columns(frame, model.unread_columns)
    return model.splitter(frame, as_target(y, len(frame))).hold_out(_seed(model))


def held_part(model: Model, rows: Rows) -> np.ndarray:
    """Return what `Split.of` takes: a fifth of the rows, or of each row's cases."""
    if not model.divides_cases:
        return hold_out(model, rows.X, rows.y)
    held, _ = rows.weights.divided([HELD_OUT_SHARE, 1 - HELD_OUT_SHARE], _seed(model))
    if not 0 < held.total < rows.weights.total:
        raise InputError(
            f"{counted(rows.weights.cases, 'case')} cannot be divided into some to train on and "
            "some to score. Use a larger table."
        )
    return held.values


def folds_of(model: Model, rows: Rows, count: int) -> Iterator[tuple[Rows, Rows, Positions]]:
    """Yield each fold's training rows, its test rows, and the positions of those."""
    if model.divides_cases:
        for part in rows.weights.divided([1 / count] * count, seed=0):
            split = Split.of(rows, part.values)
            yield split.training, split.held_out, np.flatnonzero(split.held)
    else:
        for train, test in model.splitter(rows.X, rows.y).splits(count):
            yield rows.take(train), rows.take(test), test


def sample_of(model: Model, rows: Rows, share: float, seed: int) -> Rows:
    """Return a random share of the rows, or of their cases."""
    if model.divides_cases:
        return rows.with_cases(rows.weights.divided([share, 1 - share], seed)[0].values)
    return rows.take(model.splitter(rows.X, rows.y).sample(share, seed))


def labelled_rows(model: Model, X: Any, y: Any, sample_weight: Any = None) -> Rows:
    """Accept a fitted model's rows, with their outcomes and weights."""
    frame = model.as_table(X)
    if not len(frame):
        raise InputError("There are no rows to score. Give a table with at least one.")
    target = pd.Series(as_target(y, len(frame)), frame.index, name=model.target_name_)
    return Rows(frame, target, model.weights_of(frame, sample_weight))


def remembering(model: Model, split: Split) -> Model:
    """Return a copy of the model that knows this split again, by the columns that it now reads."""
    names = model.encoder_.names
    rows = split.training if split.held_cases is None else split
    cells = model.hashed_cells(rows.X, rows.weights, names)
    found = Fingerprints.of(
        cells, rows.X.drop(columns=names), rows.y, model.fingerprints_.id_columns
    )
    if split.held_cases is not None:
        found = found.with_held_cases(cells, rows.y, split.held_cases)
    else:
        held = split.held_out
        found = found.with_held_out(model.hashed_cells(held.X, held.weights, names))
        found = found.with_held_places(split.held)
    other = copy(model)
    other.fingerprints_ = replace(found, columns=tuple(names))
    return other


def recognise(model: Model, rows: Rows, held_out: Any = None, presumed_new: bool = False) -> Split:
    """Tell a model's training rows from new ones, unless the caller states which are which.

    Args:
        held_out: One flag for each row, or one for all.
        presumed_new: Take the rows for new ones unless they show otherwise.
    """
    if held_out is not None:
        return Split.of(rows, _as_flags(held_out, len(rows)))
    held = None
    if model.can_recognise(rows.X):
        cells = model.hashed_cells(rows.X, rows.weights)
        held = model.fingerprints_.held(cells, rows.X, rows.y, presumed_new)
    if held is None:
        return Split.of(rows, np.ones(len(rows), dtype=bool), UNTOLD)
    return Split.of(rows, held)


def _as_flags(given: Any, rows: int) -> Flags:
    flags = np.asarray(given)
    is_flags = not pd.isna(flags).any() and np.isin(flags, [0, 1]).all()
    if flags.shape not in ((), (rows,)) or not is_flags:
        raise InputError(
            f"held_out is not one flag for each of the {rows:,} rows. Pass True where the model "
            "never saw a row and False where it did, or one of them for all."
        )
    return np.broadcast_to(flags.astype(bool), rows).copy()


def _seed(model: Model) -> int:
    seed = model.random_state
    return int(seed) if isinstance(seed, int | np.integer) else 0
