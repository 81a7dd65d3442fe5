"""Find the columns that a model cannot learn from: ids, free text, empty and constant ones."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from ntk_core.tables.conform import kind_of, reading_of, with_codes
from ntk_core.tables.limits import MAX_LEVELS
from ntk_core.tables.naming import is_named_id, name_words
from ntk_core.tables.schema import carrying
from ntk_core.wording import quoted

PROTECTED = "Protected: it only serves to compare groups."
WEIGHTS = {"sampling": "It holds the rows' weights.", "counts": "It holds the rows' counts."}

_DECIDED = "ntk_set_aside"
# With fewer values than this, all being different says nothing about a column.
_FEWEST = 20
_COUNTER_WORDS = frozenset(
    {"no", "nr", "num", "number", "#", "index", "idx", "row", "unnamed"}
    | {"case", "record", "respondent", "participant", "subject", "serial", "obs", "seq"}
)


def set_aside(frame: pd.DataFrame, share: float = 1.0) -> dict[Hashable, str]:
    """Return the columns to leave out of a model, each with a sentence that says why.

    Args:
        share: Of a longer table's rows, where these are a sample.
    """
    decided = frame.attrs.get(_DECIDED, {})
    reasons = {
        name: _reason(str(name), column, decided.get(name), share) for name, column in frame.items()
    }
    return {name: reason for name, reason in reasons.items() if reason}


def overruled(frame: pd.DataFrame, reasons: Mapping[Any, str]) -> pd.DataFrame:
    """Return the frame, marked so that `set_aside` gives these reasons. "" keeps a column.

    The mark is in ``attrs``, so it follows the rows through slices and into ``fit``.
    """
    if reasons:
        frame = frame.copy(deep=False)
        frame.attrs = {**frame.attrs, _DECIDED: {**frame.attrs.get(_DECIDED, {}), **reasons}}
    return frame


def screened_like(rows: pd.DataFrame, whole: pd.DataFrame) -> pd.DataFrame:
    """Mark some rows of a table, so that their model's columns and codes are the whole table's."""
    readings = (with_codes(reading_of(whole[name]), whole[name]) for name in rows.columns)
    rows = carrying(rows, (replace(reading, codes=reading.codes or ()) for reading in readings))
    here, there = set_aside(rows), set_aside(whole[rows.columns])
    return overruled(rows, {name: there.get(name, "") for name in here.keys() ^ there.keys()})


def is_final(reason: str) -> bool:
    """Whether the reason is a fact, and not a guess that a user may overrule."""
    return is_unvaried(reason) or reason.startswith("Too many levels")


def is_unvaried(reason: str) -> bool:
    return reason.startswith(("Empty", "Constant"))


def _reason(name: str, column: pd.Series, decided: str | None, share: float) -> str | None:
    if column.dtype == object:
        column = column.infer_objects()
    if column.dtype == object:
        column = column.map(str, na_action="ignore")
    present = column.dropna() if column.hasnans else column
    if present.empty:
        return "Empty: it has no values."
    # A column of one value and gaps is a tick box, and whether it is ticked may matter.
    if len(present) == len(column) and (present == present.iloc[0]).all():
        return f"Constant: every row has {quoted(present.iloc[0])}."
    if present.dtype.kind in "bmMc":
        return decided
    if decided is not None:
        return decided or (
            None if types.is_numeric_dtype(present) else _too_many(present.nunique())
        )
    if len(present) < _FEWEST:
        is_id = is_named_id(name) and len(present) > 2 and present.is_unique
        return "An id: its name says so, and every row has its own." if is_id else None
    if types.is_numeric_dtype(present):
        return _numeric_id(name, present.to_numpy(dtype=float), share)
    reason = _text_reason(name, present, len(column))
    # A DataFrame from elsewhere may hold its dates and amounts as text.
    return reason if reason and (is_named_id(name) or kind_of(present) == "level") else None


def _numeric_id(name: str, values: np.ndarray, share: float) -> str | None:
    """Ages and years can be unique or consecutive too, so the name must agree."""
    words = name_words(name)
    named_id = is_named_id(name)
    if (
        not (named_id or _COUNTER_WORDS & {*words[:1], *words[-1:]})
        or (values != values.round()).any()
    ):
        return None
    distinct = len(pd.unique(values))
    if named_id and distinct >= 0.5 * len(values) and distinct >= _FEWEST:
        return "An id: its name says so, and most rows have their own number."
    if distinct < len(values):
        return None
    consecutive = values.max() - values.min() < 1.5 * len(values) / share
    same_length = len(f"{values.min():.0f}") == len(f"{values.max():.0f}") > 4
    if consecutive or (same_length and words[-1] in _COUNTER_WORDS - {"index"}):
        return "An id: it numbers the rows."
    return None


def _text_reason(name: str, present: pd.Series, all_rows: int) -> str | None:
    counts = present.value_counts()
    counts = counts[counts > 0]
    distinct, rows = len(counts), len(present)
    if distinct < _FEWEST:
        return None
    sample = [str(value) for value in counts.index[:: max(1, distinct // 200)]]
    words = np.mean([len(value.split()) for value in sample])
    # What matters is whether a value is seen often enough to learn from.
    alone = float((counts == 1).sum()) / rows
    spread = f"{distinct:,} different values in {rows:,} rows"
    if (words >= 4 and alone > 0.25) or (words >= 8 and distinct > 50):
        return f"Free text: {spread}."
    if distinct >= 0.95 * rows or (is_named_id(name) and distinct >= max(50, 0.1 * rows)):
        return f"An id or a name: {spread}."
    if alone * rows > 0.5 * all_rows and distinct > 50:
        return f"Like an id: {spread}, most of them seen only once."
    return _too_many(distinct)


def _too_many(distinct: int) -> str | None:
    if distinct > MAX_LEVELS:
        return f"Too many levels: {distinct:,}, and the limit is {MAX_LEVELS:,}. Group them."
    return None
