"""Read dates and times in their common spellings, as microseconds since 1970."""

import re
import unicodedata
from contextlib import suppress
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ntk_core.tables.parsing.cells import Parses, floats, matches, plain_forms

ORDERS = ("dmy", "mdy", "ymd")
DAY = 86_400e6
CENTURY_PIVOT = 40

# English, German, French, Spanish, Italian, Portuguese and Dutch, without accents.
_MONTH_NAMES = (
    "january januar janner janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
MONTHS = {
    name[:length]: month
    for month, names in enumerate(_MONTH_NAMES, 1)
    for name in names.split()
    for length in (3, 4, None)
    if name[:length] != "jui"
}
_FILLER = re.compile(
    r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|(?<=\d)(?:st|nd|rd|th|er)\b|\b(?:of|de)\b"
)
_NUMERIC = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})\.?", re.ASCII)
_YEAR_FIRST = re.compile(
    r"(\d{4}) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일]|((?:19|20)\d\d)(\d\d)(\d\d)", re.ASCII
)
_MONTH_ONLY = re.compile(r"((?:19|20)\d\d)[-/](\d\d)|(\d\d?)[-/]((?:19|20)\d\d)", re.ASCII)
_STAMP = (
    r"(?i)^(?P<day>.+?)(?:(?:T|,? +|,? at |:)(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d(?:[.,]\d+)?))? ?(?P<half>[ap]\.?m\.?)? ?(?:Z|UTC|GMT)?"
    r"(?:(?P<zone_sign>[-+])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?)?$"
)
_NO_DATE = (np.nan,) * len(ORDERS)


def read_dates(text: pa.Array) -> Parses:
    """Read (distinct,) trimmed text in each order of day, month and year. Zones become UTC."""
    if matches(text, r"\d{4}-\d\d-\d\d(?:[T ][\d:.]+)?|").all():
        with suppress(pa.ArrowInvalid):
            stamps = pc.if_else(pc.equal(text, ""), None, text).cast(pa.timestamp("us"))
            values = stamps.cast(pa.int64()).to_numpy(zero_copy_only=False).astype(float)
            return Parses(dict.fromkeys(ORDERS, values))
    text = plain_forms(text)
    if not pc.any(pc.match_substring(text, ":")).as_py():
        return _parses(text, np.zeros(len(text)))
    parts = pc.extract_regex(text, _STAMP)
    return _parses(pc.struct_field(parts, "day").fill_null(""), _time_of_day(parts))


def _parses(text: pa.Array, times: np.ndarray) -> Parses:
    days = text.dictionary_encode()
    meanings = np.array([_day(day) for day in days.dictionary.to_pylist()]).reshape(-1, len(ORDERS))
    stamps = meanings[days.indices.to_numpy()] * DAY + times[:, None]
    return Parses(dict(zip(ORDERS, stamps.T, strict=True)))


def dates_from_numbers(values: np.ndarray) -> np.ndarray:
    """Read numbers known to be dates: years, spreadsheet days, 20240131, or Unix time."""
    stamps = np.select(
        [(values >= low) & (values < high) for low, high in ((3e3, 8e4), (1e8, 5e9), (1e11, 5e12))],
        [
            (values.clip(0, 8e4) - 25_569) * DAY,
            values.clip(0, 5e9) * 1e6,
            values.clip(0, 5e12) * 1e3,
        ],
        np.nan,
    )
    year = (values >= 1800) & (values < 2200)
    compact = np.where(year, values.clip(0, 2200) * 1e4 + 101, values)
    for value in np.unique(compact[(compact >= 18e6) & (compact < 22e6)]):
        whole = int(value)
        days = days_since_1970(whole // 10_000, whole // 100 % 100, whole % 100)
        stamps[compact == value] = days * DAY
    return stamps.round()


def _time_of_day(parts: pa.StructArray) -> np.ndarray:
    def field(name: str) -> pa.Array:
        return pc.struct_field(parts, name).fill_null("")

    def number(name: str) -> np.ndarray:
        text = pc.replace_substring(field(name), ",", ".")
        return np.nan_to_num(floats(text, ~matches(text, "")))

    hour, half = number("hour"), field("half")
    hour = np.where(matches(half, ""), hour, hour % 12 + 12 * matches(half, "[pP].*"))
    zone = (number("zone_hour") * 60 + number("zone_minute")) * np.where(
        matches(field("zone_sign"), "-"), -1, 1
    )
    seconds = (hour * 60 + number("minute") - zone) * 60 + number("second")
    return np.where(number("hour") <= 24, (seconds * 1e6).round(), np.nan)


def _day(text: str) -> tuple[float, ...]:
    """Return the days since 1970 that ``text`` stands for in each of `ORDERS`."""
    if not 5 <= len(text) <= 40:
        return _NO_DATE
    if found := _NUMERIC.fullmatch(text):
        return _numeric_day(*found.groups())
    if found := _YEAR_FIRST.fullmatch(text):
        days = days_since_1970(*(int(part) for part in found.groups() if part))
    elif found := _MONTH_ONLY.fullmatch(text):
        days = days_since_1970(int(found[1] or found[4]), int(found[2] or found[3]), 1)
    else:
        days = _named_day(text)
    return (days,) * len(ORDERS)


def _numeric_day(first: str, mark: str, middle: str, last: str) -> tuple[float, ...]:
    a, b, c = int(first), int(middle), int(last)
    if len(first) == 4 and len(last) <= 2:
        return (days_since_1970(a, b, c) if a >= 1000 else np.nan,) * len(ORDERS)
    is_version = mark == "." and len(first + middle + last) < 6
    if len(first) > 2 or len(last) not in (2, 4) or is_version:
        return _NO_DATE
    year_may_lead = len(first) == len(middle) == len(last) == 2 and mark != "."
    year_first = days_since_1970(full_year(first), b, c) if year_may_lead else np.nan
    return (
        days_since_1970(full_year(last), b, a),
        days_since_1970(full_year(last), a, b),
        year_first,
    )


def _named_day(text: str) -> float:
    text = _FILLER.sub(" ", without_accents(text.lower()))
    tokens = re.findall(r"[0-9]{1,4}|[a-z]+|[^-/., ]", text)
    digits = [token for token in tokens if token.isascii() and token.isdigit()]
    words = [token for token in tokens if token not in digits]
    if len(words) != 1 or words[0] not in MONTHS:
        return np.nan
    month = MONTHS[words[0]]
    if len(digits) == 1 and len(digits[0]) == 4:
        return days_since_1970(full_year(digits[0]), month, 1)
    if len(digits) != 2:
        return np.nan
    year, day = digits if len(digits[0]) == 4 else digits[::-1]
    return days_since_1970(full_year(year), month, int(day))


def without_accents(text: str) -> str:
    letters = unicodedata.normalize("NFD", text)
    return "".join(c for c in letters if not unicodedata.combining(c))


def full_year(digits: str) -> int:
    """Return the full year, or 0, which no date has, if the digits cannot be one."""
    year = int(digits)
    if len(digits) == 2:
        return year + (2000 if year < CENTURY_PIVOT else 1900)
    return year if year >= 1000 else 0


def days_since_1970(year: int, month: int, day: int) -> float:
    """Return NaN where there is no such day."""
    try:
        return (date(year, month, day) - date(1970, 1, 1)).days
    except ValueError:
        return np.nan
