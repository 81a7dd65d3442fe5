"""Put rows in order of time, by a column of dates, of periods, or of numbers such as years."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.tables.conform import as_dates, as_levels, as_values, reading_of, with_codes
from ntk_core.tables.parsing.cells import GAPS_AMONG_VALUES, DistinctText
from ntk_core.tables.parsing.dates import days_since_1970
from ntk_core.tables.parsing.periods import first_day
from ntk_core.tables.parsing.recognition import read_as
from ntk_core.tables.schema import ColumnReading
from ntk_core.wording import quoted

# These are no moments even beside too few others to be found as special codes.
_YEAR_9999 = days_since_1970(9999, 1, 1)
_NINES = (9999, 999912, 999999, 99991231, 99999999)
_CODE_LABEL = re.compile(r".*9999.*|[-/.0]+")


def as_moments(column: pd.Series) -> Floats:
    """Return (rows,) numbers that rise with time, and NaN for gaps and special codes."""
    reading = reading_of(column)
    if reading.kind not in ("number", "date"):
        return _of_labels(column)
    values = _without_codes(column, reading)
    if reading.kind == "date":
        return np.where(values < _YEAR_9999, values, np.nan)
    is_nines = np.isin(values, _NINES)
    latest = np.nanmax(values[~is_nines], initial=0)
    return _with_year_first(np.where(is_nines & (values > 2 * latest), np.nan, values))


def can_split_by_time(column: pd.Series) -> bool:
    """Whether the column holds two moments or more."""
    try:
        moments = as_moments(column)
    except InputError:
        return False
    return pd.Series(moments).nunique() > 1


def _without_codes(column: pd.Series, reading: ColumnReading) -> Floats:
    reading = with_codes(reading, column)
    values = as_values(column, reading)
    is_code = np.isinf(values) | np.isin(values, reading.codes or ())
    return np.where(is_code, np.nan, values)


def _with_year_first(values: Floats) -> Floats:
    """Turn months such as 06.2022, which were read as decimals, into 202206."""
    months, years = np.divmod(np.round(values, 4) * 10_000, 10_000)
    is_month = (months >= 1) & (months <= 12) & (years > 1900) & (years < 2100)
    if (is_month | np.isnan(values)).all():
        return years.round() * 100 + months
    return values


def _of_labels(column: pd.Series) -> Floats:
    if isinstance(column.dtype, pd.PeriodDtype):
        return as_moments(column.dt.start_time)
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind == "f":
        return as_moments(column.astype(float))
    levels = as_levels(column)
    days = np.full(len(levels.categories) + 1, np.nan)
    for at, label in enumerate(levels.categories):
        if label.lower() in GAPS_AMONG_VALUES or _CODE_LABEL.fullmatch(label):
            continue
        days[at] = first_day(label)
        if np.isnan(days[at]):
            return _of_dates(column, label)
    # As plain numbers, since the first day of a year is no sign of a code among periods.
    return _without_codes(pd.Series(days[levels.codes]), ColumnReading("", "number"))


def _of_dates(column: pd.Series, example: str) -> Floats:
    """Read labels of which one, ``example``, names no period."""
    if not read_as("date", DistinctText.of(pa.array([example]))).readable.all():
        raise InputError(
            f"The column {quoted(column.name)} should hold dates or periods, but has "
            f"{quoted(example)}. Write them as 2024-04-03, 2024-04, 2024Q2 or 2024-W14, or split "
            "by another column."
        )
    seconds = np.round(as_dates(column) * 86_400)
    return as_moments(pd.Series(seconds.astype("datetime64[s]")))
