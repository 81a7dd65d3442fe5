"""Separate the column to predict from the rest, and tell classes from amounts."""

from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd
from pandas.api import types

from ntk_core.errors import InputError
from ntk_core.tables.conform import as_levels, as_numbers
from ntk_core.tables.levels import label_key, label_text
from ntk_core.tables.limits import MAX_CLASSES
from ntk_core.tables.naming import name_words
from ntk_core.tables.screening import is_final, set_aside
from ntk_core.wording import counted, listed, quoted

TASKS = ("classification", "regression")
_MOST_NUMBERED_CLASSES = 12
_TARGET_WORDS = frozenset(
    {"target", "label", "class", "outcome", "y", "churn", "survived", "default", "defaulted"}
)


@dataclass(frozen=True)
class Labelled:
    """The rows that have a target. ``X`` and ``y`` keep the table's index."""

    X: pd.DataFrame
    y: pd.Series
    task: str
    notes: tuple[str, ...]


def split_target(frame: pd.DataFrame, target: str, task: str | None = None) -> Labelled:
    """Split off ``target``, leaving out the rows that have none.

    Without ``task``, text and a few whole numbers are classes, and other numbers are amounts.
    """
    if task not in (None, *TASKS):
        raise InputError(f"There is no task {quoted(task)}. Choose between {listed(TASKS)}.")
    y, notes = _tidy(_column(frame, target), task), []
    known = y.notna().to_numpy()
    if not known.any():
        raise InputError(f"The target {quoted(target)} is empty in every row. Pick another column.")
    if not known.all():
        notes.append(f"Left out {counted(int((~known).sum()), 'row')} with no {quoted(target)}.")
        frame, y = frame[known], y[known]
    distinct, numeric = y.nunique(), types.is_numeric_dtype(y) and not types.is_bool_dtype(y)
    whole = numeric and bool(((y == y.round()) & (y.abs() < 2**53)).all())
    if task is None:
        few = distinct <= min(_MOST_NUMBERED_CLASSES, len(y) / 3)
        task = TASKS[numeric and distinct > 2 and not (whole and few)]
        if whole and task == "classification" and distinct > 2:
            notes.append(
                f"The {distinct} whole numbers in {quoted(target)} are taken as classes. "
                "Choose regression if they are amounts."
            )
    _check_spread(y, distinct, task)
    if task == "regression":
        y = y.astype(np.float64)
    elif numeric:
        y = y.astype(np.int64) if whole else _labels(y)
    if frame.shape[1] < 2:
        raise InputError(
            f"The table has no column besides {quoted(target)}. Add the columns to predict it from."
        )
    return Labelled(frame.drop(columns=target), y, task, tuple(notes))


def labelled_like(frame: pd.DataFrame, like: Labelled) -> Labelled:
    """Split off the target of one chunk, as `split_target` did for a sample of the table."""
    name = like.y.name
    y = _tidy(frame[name], like.task).dropna()
    if like.task == "classification" and like.y.dtype == "str":
        y = _labels(y)
    elif like.task == "classification" and (y != y.round()).any():
        row = (y != y.round()).idxmax()
        raise InputError(
            f"The target {quoted(name)} holds whole numbers that are taken as classes, but row "
            f"{row + 1:,} has {y[row]}. Mend that row, or choose regression."
        )
    X = frame if len(y) == len(frame) else frame.loc[y.index]
    return Labelled(X.drop(columns=name), y.astype(like.y.dtype), like.task, ())


def likely_target(frame: pd.DataFrame) -> str:
    """Return the column to offer first: one named like a target, or else the last that can be."""
    named = [name for name in frame.columns if "".join(name_words(str(name))) in _TARGET_WORDS]
    for name in reversed([*frame.columns, *named]):
        with suppress(InputError):
            why = set_aside(frame[[name]]).get(name)
            # A target that is empty or constant is still the target, and the error says why.
            if not why or (name in named and is_final(why)):
                y = _tidy(frame[name], None)
                if types.is_numeric_dtype(y) or y.nunique() <= MAX_CLASSES:
                    return str(name)
    return str(frame.columns[-1])


def _column(frame: pd.DataFrame, target: str) -> pd.Series:
    if target in frame.columns:
        return frame[target]
    names = {label_key(str(name)): name for name in frame.columns}
    near = get_close_matches(label_key(str(target)), names, n=1)
    hint = f"Did you mean {quoted(names[near[0]])}? " if near else ""
    raise InputError(
        f"The table has no column {quoted(target)} to use as the target. "
        f"{hint}Its columns are {listed(frame.columns, 30)}."
    )


def _tidy(y: pd.Series, task: str | None) -> pd.Series:
    if types.is_datetime64_any_dtype(y):
        raise InputError(
            f"The target {quoted(y.name)} holds dates. Pick a column of classes or amounts, "
            "such as the number of days until that date."
        )
    y = y.infer_objects()
    if task == "regression" or y.dtype.kind in "fm":
        values = as_numbers(y)
        return pd.Series(np.where(np.isfinite(values), values, np.nan), y.index, name=y.name)
    return y if types.is_numeric_dtype(y) else _labels(y)


def _labels(y: pd.Series) -> pd.Series:
    levels = as_levels(y)
    return pd.Series(levels, y.index, dtype="str", name=y.name)


def _check_spread(y: pd.Series, distinct: int, task: str) -> None:
    name = quoted(y.name)
    if distinct < 2:
        raise InputError(
            f"The target {name} has only one value, {quoted(label_text(y.iloc[0]))}, so there is "
            "nothing to learn. Add rows with another outcome, or pick another column."
        )
    if task == "classification" and distinct > MAX_CLASSES:
        raise InputError(
            f"The target {name} has {distinct:,} classes, and the limit is {MAX_CLASSES}. "
            "Group them, pick another column, or choose regression if they are amounts."
        )
