"""Read the names of periods, such as 2022Q2, Jun-22, 06.2022 and 2022-W22, as their first days."""

import re
from datetime import date

import numpy as np

from ntk_core.tables.parsing.dates import MONTHS, days_since_1970, full_year, without_accents

_MONTHS_IN = {"m": 1, "q": 3, "qtr": 3, "quarter": 3, "h": 6}
_WEEKS = ("w", "wk", "week", "cw", "kw")
_YEAR = r"(?:fy ?)?'?(?P<year>\d{4}|\d\d)"
_LONG_YEAR = r"(?P<year>\d{4})"
_MARK = r"[-/._ ]*"
_UNIT = rf"(?P<unit>{'|'.join((*_MONTHS_IN, *_WEEKS))})"
_NUMBER = r"(?P<number>\d\d?)"
_NAME = r"(?P<name>[a-z]+)"
_FORMS = tuple(
    re.compile(form, re.ASCII)
    for form in (
        rf"{_YEAR}{_MARK}{_UNIT}{_MARK}{_NUMBER}",
        rf"{_UNIT}{_MARK}{_NUMBER}{_MARK}{_YEAR}",
        rf"(?P<number>\d)(?P<unit>[qh]){_MARK}{_YEAR}",
        rf"{_NAME}{_MARK}{_YEAR}",
        rf"{_LONG_YEAR}{_MARK}{_NAME}",
        rf"{_LONG_YEAR}{_MARK}{_NUMBER}",
        rf"{_NUMBER}{_MARK}{_LONG_YEAR}",
        rf"fy{_MARK}{_YEAR}",
    )
)
_YEARS = range(1800, 2200)


def first_day(label: str) -> float:
    """Return the days since 1970 at which a period starts, or NaN if ``label`` names none.

    A financial year counts as the calendar year of its number, which keeps the order.
    """
    text = without_accents(label.lower())
    for form in _FORMS:
        if (found := form.fullmatch(text)) and not np.isnan(day := _start(**found.groupdict())):
            return day
    return np.nan


def _start(year: str, number: str = "1", unit: str = "m", name: str = "") -> float:
    if full_year(year) not in _YEARS or (name and name not in MONTHS):
        return np.nan
    if unit in _WEEKS:
        return _monday(full_year(year), int(number))
    month = MONTHS[name] if name else (int(number) - 1) * _MONTHS_IN[unit] + 1
    return days_since_1970(full_year(year), month, 1)


def _monday(year: int, week: int) -> float:
    """Weeks are ISO's, but some calendars also count a week 0, or a 53rd in any year."""
    if week > 53:
        return np.nan
    first = date.fromisocalendar(year, 1, 1)
    return days_since_1970(first.year, first.month, first.day) + 7 * (week - 1)
