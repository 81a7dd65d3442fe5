"""Make the columns of any DataFrame fit a model: the same names, the same kinds."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from ntk_core.errors import InputError
from ntk_core.tables.levels import is_common, known_spellings, label_text
from ntk_core.tables.parsing.cells import GAPS_AMONG_VALUES, DistinctText, Parses
from ntk_core.tables.parsing.dates import DAY
from ntk_core.tables.parsing.numbers import from_durations
from ntk_core.tables.parsing.recognition import read_as, recognise
from ntk_core.tables.precision import as_written, with_exact_codes
from ntk_core.tables.schema import DURATION, ColumnReading, carried
from ntk_core.tables.special_codes import likely_codes
from ntk_core.wording import listed, quoted


def require_columns(frame: pd.DataFrame, names: Iterable[Hashable]) -> None:
    """Raise an `InputError` that names the missing columns, and any near matches."""
    wanted = list(names)
    missing = [name for name in wanted if name not in frame.columns]
    if not missing:
        return
    spare = frame.columns.difference(wanted, sort=False)
    hints = [
        f"The table has {quoted(near)}: rename it to {quoted(name)} if it holds that data."
        for name in missing[:5]
        for near in near_names(name, spare)
    ]
    one = len(missing) == 1
    problem = f"The column{'' if one else 's'} {listed(missing, 10)} {'is' if one else 'are'}"
    remedy = f"{'Otherwise, add' if hints else 'Add'} {'it' if one else 'them'} to the table."
    raise InputError(" ".join([f"{problem} missing.", *hints, remedy]))


def near_names(name: Hashable, others: Iterable[Hashable]) -> list[Hashable]:
    """Return the one of ``others`` that may be ``name`` spelled another way, if any."""
    by_letters = {_bare(other): other for other in others}
    return [by_letters[x] for x in get_close_matches(_bare(name), by_letters, n=1, cutoff=0.7)]


def reading_of(series: pd.Series) -> ColumnReading:
    """Return what the reader decided about the column, or decide now if it never met the reader.

    Text from elsewhere counts as what all of it spells.
    """
    name = str(series.name)
    if reading := carried(series):
        return reading
    if types.is_datetime64_any_dtype(series):
        return ColumnReading(name, "date")
    if types.is_bool_dtype(series) or isinstance(series.dtype, pd.CategoricalDtype):
        return ColumnReading(name, "level")
    if _holds_numbers(series) or _holds_durations(series):
        resolution = series.dt.unit if series.dtype.kind == "m" else ""
        return ColumnReading(name, "number", resolution, DURATION * _holds_durations(series))
    cells = _cells(series)
    kind, parses = recognise(name, cells)
    if parses and (parses.readable | cells.among(GAPS_AMONG_VALUES)).all():
        is_settled = 0 < len(parses.fitting) < len(parses.under)
        return ColumnReading(name, kind, parses.fitting[0] if is_settled else "", parses.unit)
    return ColumnReading(name, "level")


def kind_of(series: pd.Series) -> str:
    """Return "number", "date" or "level"."""
    return reading_of(series).kind.replace("text", "level")


def with_codes(
    reading: ColumnReading, series: pd.Series, declared: Iterable[object] | None = None
) -> ColumnReading:
    """Settle the column's special codes: those declared, or already settled, or else likely."""
    if reading.kind not in ("number", "date") or (declared is None and reading.codes is not None):
        return reading
    if declared is None:
        values = as_values(series, reading)
        return replace(reading, codes=likely_codes(values, reading.kind) or None)
    codes, open_reading = set(), replace(reading, codes=None)
    for value in declared if types.is_list_like(declared) else [declared]:
        try:
            code = as_values(pd.Series([value], dtype=object), open_reading)[0].item()
        except InputError:
            raise InputError(
                f"{quoted(value)} cannot be a code of {quoted(reading.name)}, which holds "
                f"{reading.kind}s. Write codes as -9, 99.9 or 9999-12-31."
            ) from None
        codes.add(as_written(code) if reading.kind == "number" else code)
    return replace(reading, codes=tuple(sorted(filter(np.isfinite, codes))))


def as_values(series: pd.Series, reading: ColumnReading) -> np.ndarray:
    """Return (rows,) dates or numbers, in which each of the reading's codes is exactly itself."""
    if reading.kind == "date":
        return as_dates(series)
    return with_exact_codes(as_numbers(series, reading.unit), reading.codes or ())


def as_numbers(series: pd.Series, unit: str = "") -> np.ndarray:
    """Return (rows,) float64, NaN for gaps. Text must spell numbers.

    Durations and times count in ``unit`` if that is one of time, or else in hours.
    """
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iuf":
        return series.to_numpy(np.float64)
    if types.is_complex_dtype(series) or types.is_datetime64_any_dtype(series):
        raise InputError(
            f"The column {quoted(series.name)} holds {series.dtype} values where plain numbers "
            "are expected. Convert it, or check that it is the right column."
        )
    if _holds_durations(series):
        return from_durations(series, unit)
    if _holds_numbers(series):
        return series.astype("Float64" if series.dtype == object else series.dtype).to_numpy(
            dtype=np.float64, na_value=np.nan
        )
    cells = _cells(series)
    parses = read_as("number", cells, unit)
    _refuse_unreadable(series, cells, parses, "number")
    return parses.settled([*parses.fitting, "."][0])[cells.indices]


def as_dates(series: pd.Series) -> np.ndarray:
    """Return (rows,) float64 days since 1970, NaN for gaps. Zones become UTC."""
    if types.is_datetime64_any_dtype(series):
        stamps = pd.DatetimeIndex(series)
        naive = stamps if stamps.tz is None else stamps.tz_convert(None)
        return (naive.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    cells = _cells(series)
    parses = read_as("date", cells)
    _refuse_unreadable(series, cells, parses, "date")
    ways = parses.fitting or list(parses.under)
    ways = [way for way in ways if way != "ymd"] or ways
    for example in cells.pick(parses.disputed(ways), 1):
        if "." not in example[:3]:
            raise InputError(
                f"In the column {quoted(series.name)}, {quoted(example)} could have the day or "
                "the month first. Write dates as 2024-04-03, or convert the column to dates."
            )
    return parses.settled(ways[0])[cells.indices] / DAY


def as_levels(series: pd.Series, known: Iterable[str] = ()) -> pd.Categorical:
    """Return the column's `coded_labels` as sorted categories, with NaN for gaps and blanks."""
    codes, labels = coded_labels(series, known)
    merged, categories = pd.factorize(pd.Index([x or None for x in labels], dtype="str"), sort=True)
    return pd.Categorical.from_codes(np.append(merged, -1)[codes], categories)


def without_rare_labels(series: pd.Series, known: Collection[str] = ()) -> pd.Series:
    """Put one stand-in for the labels, other than the ``known``, that only a few rows have."""
    labels = pd.Series(as_levels(series, known), series.index, name=series.name)
    counts = labels.value_counts().drop(list(known), errors="ignore")
    rare = [label for label, n in counts.items() if not is_common(str(label), n, len(series))]
    return labels.astype("str").mask(labels.isin(rare), "(rare values)") if rare else series


def coded_labels(series: pd.Series, known: Iterable[str] = ()) -> tuple[np.ndarray, list[str]]:
    """Return each row's code, -1 for a gap, and the label of each code. 1.0 is "1".

    A label that differs from one of ``known`` only in case, spacing or leading zeros becomes it.
    """
    try:
        codes, values = pd.factorize(series.array)
    except TypeError:  # Lists and dicts cannot be hashed.
        codes, values = pd.factorize(series.map(str, na_action="ignore").array)
    return codes, known_spellings([label_text(value) for value in values.tolist()], known)


def _holds_numbers(series: pd.Series) -> bool:
    if series.dtype == object:
        return types.infer_dtype(series) in ("integer", "floating", "mixed-integer-float")
    return types.is_numeric_dtype(series)


def _holds_durations(series: pd.Series) -> bool:
    if series.dtype == object:
        return types.infer_dtype(series.dropna()) in ("timedelta", "timedelta64")
    return series.dtype.kind == "m"


def _cells(series: pd.Series) -> DistinctText:
    if isinstance(series.dtype, pd.StringDtype):
        return DistinctText.of(pa.array(series, pa.large_string()))
    levels = as_levels(series)
    values = pa.array([*levels.categories, ""], pa.string())
    return DistinctText(values, levels.codes.astype(np.int64) % len(values))


def _refuse_unreadable(series: pd.Series, cells: DistinctText, parses: Parses, kind: str) -> None:
    unreadable = ~parses.readable & ~cells.among(GAPS_AMONG_VALUES)
    if unreadable.any():
        row = int(np.argmax(unreadable[cells.indices]))
        number = series.index[row] + 1 if series.index.dtype.kind in "iu" else row + 1
        raise InputError(
            f"The column {quoted(series.name)} should hold {kind}s, but row {number} has "
            f"{quoted(series.iloc[row])}. Write a {kind} there, or leave it empty."
        )


def _bare(name: Hashable) -> str:
    return "".join(filter(str.isalnum, str(name).lower())) or str(name)
