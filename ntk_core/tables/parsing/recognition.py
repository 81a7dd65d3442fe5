"""Tell whether a column of text holds numbers, dates or levels."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ntk_core.tables.naming import is_named_date, is_named_id, is_named_postcode
from ntk_core.tables.parsing.cells import (
    FALSE,
    GAPS_AMONG_VALUES,
    TRUE,
    DistinctText,
    Parses,
    matches,
    plain_forms,
)
from ntk_core.tables.parsing.dates import dates_from_numbers, read_dates
from ntk_core.tables.parsing.numbers import is_money_or_share, is_time, read_numbers

# A column stays numbers or dates with up to this share of stray words in it...
STRAY_SHARE = 0.1
# ...unless it has so few values that the words are answers too, as in 1, 2, 3, "4 or more".
_FEW_VALUES = 10
_PROBE = 300
# 1954 to 2064, as a spreadsheet counts days.
_SPREADSHEET_DAY = r"[2-5]\d{4}(?:\.\d+)?"


def recognise(name: str, cells: DistinctText) -> tuple[str, Parses | None]:
    """Return "number" or "date" with the values' parses, or else "digits", "level" or "mixed".

    Digits name something, as a postcode does. A mixed column is mostly, but not clearly, numbers.
    """
    present = ~cells.among(GAPS_AMONG_VALUES)
    if not present.any():
        return "level", None
    # A few rows rule most kinds out, which spares a million ids the full treatment.
    rows = cells.indices[present[cells.indices]]
    probe = cells.values.take(rows[:: max(1, len(rows) // _PROBE)])
    if not matches(plain_forms(probe), r".*\d.*").any():
        return "level", None
    if read_numbers(probe).readable.mean() > 0.5:
        if _are_compact_dates(name, probe) and _fits(
            cells, present, dates := read_dates(cells.values)
        ):
            return "date", dates
        if is_named_date(name) and matches(probe, _SPREADSHEET_DAY).all():
            return "date", read_as("date", cells)
        if _are_names(name, cells.values.filter(present), len(rows)):
            return "digits", None
        numbers = read_numbers(cells.values)
        varied = numbers.readable.sum() > _FEW_VALUES
        # A few values with a unit, such as "36 months", are categories. A clock's are never.
        has_clock = is_time(numbers.unit) and matches(probe, ".*:.*").any()
        plain = not numbers.unit or has_clock or is_money_or_share(numbers.unit)
        if (plain or varied) and _fits(cells, present, numbers):
            return "number", numbers
        return "mixed" if varied and plain else "level", None
    if read_dates(probe).readable.mean() > 0.5:
        dates = read_dates(cells.values)
        return ("date", dates) if _fits(cells, present, dates) else ("mixed", None)
    return "level", None


def read_as(kind: str, cells: DistinctText, unit: str = "") -> Parses:
    """Read values that are known to be numbers or dates, in any form that can stand for one."""
    if kind == "number":
        parses = read_numbers(cells.values, unit)
        # Among amounts, "no" is a stray word and not a zero.
        is_flag = cells.among(TRUE | FALSE | GAPS_AMONG_VALUES).all()
        for values in parses.under.values():
            values[cells.among(TRUE if is_flag else frozenset({"true"}))] = 1
            values[cells.among(FALSE if is_flag else frozenset({"false"}))] = 0
        return parses
    parses = read_dates(cells.values)
    rest = ~parses.readable
    if not rest.any():
        return parses
    counted = np.full(len(rest), np.nan)
    counted[rest] = dates_from_numbers(read_numbers(cells.values.filter(rest)).settled("."))
    return Parses({way: np.fmax(values, counted) for way, values in parses.under.items()})


def plain_numbers(name: str, text: pa.ChunkedArray) -> tuple[np.ndarray, bool] | None:
    """The quick way for numerals that can mean one thing only: (values, has a decimal point)."""
    try:
        # A failing cast still visits every cell, so try a few first.
        text.slice(0, _PROBE).cast(pa.float64())
        values = text.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    zeros = text.filter(pc.starts_with(text, "0")).combine_chunks()
    if is_telling(name) or matches(zeros, r"0\d.*").any():
        return None
    if pc.any(pc.match_substring(text, ".")).as_py():
        head = text.slice(0, _PROBE).drop_null().combine_chunks()
        proof = matches(head, r".*\..*") & ~matches(head, r"[-+]?[1-9]\d{0,2}\.\d{3}")
        return (values, True) if proof.any() else None
    size = np.nanmax(np.abs(values), initial=0)
    may_be_dates = 19e6 < size < 22e6
    if size >= 1e15 or may_be_dates:
        return None
    return (values, False) if text.null_count < len(text) else None


def is_telling(name: str) -> bool:
    """Whether the name may make a column of digits something other than numbers."""
    return is_named_date(name) or is_named_postcode(name) or is_named_id(name)


def _fits(cells: DistinctText, present: np.ndarray, parses: Parses) -> bool:
    strays = cells.counts[present & ~parses.readable].sum()
    varied = parses.readable.sum() > _FEW_VALUES
    return not strays or (varied and strays <= STRAY_SHARE * cells.counts[present].sum())


def _are_names(name: str, values: pa.Array, rows: int) -> bool:
    repeats = len(values) <= rows / 2
    if matches(values, r"\d*[.,]\d+").any():
        return repeats and bool(matches(values, r"0\d+\.\d+").any())
    # Sixteen digits are more than a float keeps; amounts that large differ in length.
    too_long = matches(values, r"\d{16,}").all() and len(pc.unique(pc.utf8_length(values))) == 1
    named = is_named_postcode(name) or (is_named_id(name) and repeats)
    return bool(named or too_long or matches(values, r"0\d+").any())


def _are_compact_dates(name: str, values: pa.Array) -> bool:
    compact = matches(values, r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])").all()
    return bool(compact and (is_named_date(name) or len(pc.unique(values)) > _FEW_VALUES))
