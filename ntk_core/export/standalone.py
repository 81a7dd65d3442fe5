"""What an exported Python file needs besides its model: reading one cell at a time.

`python_file` copies this module, with the value of each constant in place of its import. So it
may use only the standard library.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal
from math import exp, inf, isnan, log, tanh  # noqa: F401 (the model's formulas use them)
from numbers import Number
from operator import mul
from typing import Any, NamedTuple

from ntk_core.tables.levels import STRAIGHT
from ntk_core.tables.parsing.cells import GAPS, GAPS_AMONG_VALUES, SPACES
from ntk_core.tables.parsing.dates import CENTURY_PIVOT, MONTHS
from ntk_core.tables.parsing.numbers import HOURS_IN

EPOCH = date(1970, 1, 1)
MICROSECONDS_AN_HOUR = 3_600_000_000
SIGNS = {"#": 1, "+#": 1, "-#": -1, "#-": -1, "(#)": -1}
TIME_UNITS = {**HOURS_IN, "m": 1 / 60, "w": 168.0}
# Where a number lies if it counts a spreadsheet's days, or Unix seconds or milliseconds: the
# lowest, the highest, the number on 1 January 1970, and how many make a day.
DAY_COUNTS = ((3e3, 8e4, 25_569.0, 1.0), (1e8, 5e9, 0.0, 86_400.0), (1e11, 5e12, 0.0, 86_400e3))

_CLOCK = r"(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)?"
_ZONE = r" ?(?:z|utc|gmt)?(?:([-+])(\d\d?):?(\d\d)?)?"
_SPAN = r"(\d+(?:\.\d+)?) ?([a-z]+)[ ,+]*"
_FILLER = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|(?<=\d)(?:st|nd|rd|th|er)\b|\b(?:of|de)\b"

greatest, least, ln = max, min, log


class Numbers(NamedTuple):
    """Amounts, durations or times of day.

    Attributes:
        mark: The decimal mark of text.
        unit: What may stand beside a number. Times are converted, if it is a unit of time.
        words: Lower-case texts with a meaning of their own. None is a gap.
        stand_ins: The special code or band edge that each of these numbers is in single precision.
    """

    name: str
    mark: str
    unit: str
    words: Mapping[str, float | None]
    stand_ins: Mapping[float, float]

    @property
    def form(self) -> str:
        numeral = f"1234{self.mark}5"
        if self.unit not in HOURS_IN:
            return f"a number such as {numeral} {self.unit}".rstrip()
        unit = "hours" if HOURS_IN[self.unit] == 1 else self.unit
        return f"a time such as 13:30, 2 days 01:15:00 or 2h 30m, or a number of {unit}"

    def read(self, value: Any) -> float | None:
        number = self._number(value)
        return None if number is None else self.stand_ins.get(number, number)

    def _number(self, value: Any) -> float | None:
        is_numpy_duration = type(value).__name__ == "timedelta64"
        if is_numpy_duration or isinstance(value, timedelta):
            if self.unit not in HOURS_IN:
                raise _unreadable(self, value)
            tick = type(value)(1, "us") if is_numpy_duration else timedelta(microseconds=1)
            value = value / (tick * round(HOURS_IN[self.unit] * MICROSECONDS_AN_HOUR))
        if isinstance(value, Number):
            return None if isnan(number := float(value)) else number  # type: ignore[arg-type]
        text = _plain(value)
        if text in self.words or text in GAPS_AMONG_VALUES:
            return self.words.get(text)
        with suppress(ValueError):
            return self._amount(text)
        if self.unit in HOURS_IN:
            with suppress(ValueError, KeyError):
                return _hours(text) / HOURS_IN[self.unit]
        raise _unreadable(self, value)

    def _amount(self, text: str) -> float:
        text = text.translate(STRAIGHT).replace("−", "-")
        text = text.replace(self.unit.lower(), " ") if self.unit else text
        digits = text.strip(" +-()")
        sign = SIGNS.get(text.replace(digits, "#").replace(" ", ""))
        digits = re.sub("[.,']", lambda mark: "." if mark[0] == self.mark else " ", digits)
        whole = r"\d+|[1-9]\d{0,2}(?: \d{3})+|[1-9]\d?(?: \d\d)+ \d{3}"
        if not (sign and re.fullmatch(rf"(?:(?:{whole})(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?", digits)):
            raise ValueError(text)
        return sign * float(digits.replace(" ", ""))


class Dates(NamedTuple):
    """Dates, as days since 1970 in UTC.

    Attributes:
        order: "dmy", "mdy" or "ymd", for 03/04/24. With "", such a date is refused.
        words: As for `Numbers`.
    """

    name: str
    order: str
    words: Mapping[str, float | None]

    @property
    def form(self) -> str:
        other = {"dmy": " or 31/12/2024", "mdy": " or 12/31/2024", "ymd": " or 24/12/31"}
        return f"a date such as 2024-12-31{other.get(self.order, '')}, with or without a time"

    def read(self, value: Any) -> float | None:
        text = _plain(value)
        if text in self.words or text in GAPS_AMONG_VALUES:
            return self.words.get(text)
        with suppress(ValueError):
            for low, high, epoch, per_day in DAY_COUNTS:
                if low <= float(text) < high:
                    return (float(text) - epoch) / per_day
        day, seconds = text, 0.0
        if found := re.fullmatch(rf"(.+?)(?:t|,? +|,? at |:)(?=\d\d?:){_CLOCK}{_ZONE}", text):
            day, hour, minute, second, half, sign, *zone = found.groups("")
            if int(hour) > 24:
                raise _unreadable(self, value)
            ahead = int(zone[0] or 0) * 60 + int(zone[1] or 0)
            minutes = _hour(hour, half) * 60 + int(minute) + (ahead if sign == "-" else -ahead)
            seconds = minutes * 60 + float(second.replace(",", ".") or 0)
        with suppress(ValueError, KeyError, OverflowError):
            return ((self._day(day) - EPOCH).days * 86_400 + seconds) / 86_400
        raise _unreadable(self, value)

    def _day(self, text: str) -> date:
        letters = unicodedata.normalize("NFD", re.sub("[年月日년월일]", "-", text))
        text = re.sub(_FILLER, " ", "".join(c for c in letters if not unicodedata.combining(c)))
        if compact := re.fullmatch(r"(\d{4})(?:(\d\d)(\d\d))?(?:\.0)?", text):
            return date(*map(int, compact.groups("1")))
        numbers, words = re.findall("[0-9]+", text), re.findall("[^-/., 0-9]+", text)
        if words:
            (word,) = words
            numbers.insert(1, str(MONTHS[word]))
        if len(numbers) == 2 and 4 in map(len, numbers):
            numbers = [*sorted(numbers, key=len, reverse=True), "1"]
        if len(numbers) != 3:
            raise ValueError(text)
        order = "ymd" if len(numbers[0]) == 4 else "dmy" if words else self.order
        year, month, day = (numbers[order.index(part)] for part in "ymd")
        century = {4: 0, 2: 2000 if int(year) < CENTURY_PIVOT else 1900}[len(year)]
        return date(century + int(year), int(month), int(day))


class Labels(NamedTuple):
    """Levels. One that the model does not know comes back as it is.

    Attributes:
        exact: What these very texts are. None is a gap.
        loose: The level of each key: a text less its case, spacing and leading zeros.
        has_gap_words: Whether texts such as "n/a" are gaps.
    """

    name: str
    exact: Mapping[str, str | None]
    loose: Mapping[str, str]
    has_gap_words: bool

    def read(self, value: Any) -> str | None:
        if value is None or (isinstance(value, Number) and value != value):
            return None
        if isinstance(value, Decimal):
            digits = f"{value:f}"
            value = digits.rstrip("0").removesuffix(".") if "." in digits else digits
        is_whole = isinstance(value, float) and value.is_integer()
        text = str(int(value) if is_whole else value).strip(SPACES)
        if text in self.exact:
            return self.exact[text]
        if self.has_gap_words and text.lower() in GAPS:
            return None
        key = " ".join(_plain(text).translate(STRAIGHT).split())
        key = key[:-1] if key.endswith(".") and key[-2:-1].isalpha() else key
        whole = re.fullmatch(r"0*(\d+?)(?:[.,]0{1,2})?", key) if len(key) < 30 else None
        return self.loose.get(whole[1] if whole else key, text)


def cell(row: Mapping[Any, Any], column: Numbers | Dates | Labels) -> Any:
    """Return a column's value as the model reads it."""
    if column.name not in row:
        row = {str(name).strip(SPACES): value for name, value in row.items()}
    if column.name not in row:
        raise ValueError(f'The column "{column.name}" is missing. Add it, with None for a gap.')
    return column.read(row[column.name])


def calendar_part(days: float | None, part: str) -> int | None:
    """Return the weekday (Monday is 0), month (January is 0) or hour."""
    if days is None:
        return None
    whole, seconds = divmod(round(days * 86_400), 86_400)
    day = EPOCH + timedelta(whole % 146_097)  # The calendar repeats after 400 years.
    return {"weekday": day.weekday(), "month": day.month - 1, "hour": seconds // 3600}[part]


def ranking(losses: Mapping[str, float]) -> list[str]:
    """Return the codes that lose anything, from the most. Of two that tie, the earlier leads."""
    lost = [code for code, loss in losses.items() if loss > 0]
    return sorted(lost, key=lambda code: -losses[code])


def place(codes: Sequence[str] | None, number: int) -> str:
    return codes[number - 1] if codes and number <= len(codes) else ""


def dot(weights: Sequence[float], values: Sequence[float]) -> float:
    return sum(map(mul, weights, values))


def _plain(value: Any) -> str:
    text = "" if value is None else str(value).strip(SPACES)
    return unicodedata.normalize("NFKC", text).lower()


def _hour(digits: str, half: str) -> int:
    return int(digits) % 12 + 12 * (half == "p") if half else int(digits)


def _hours(text: str) -> float:
    """Read 13:30, "1 day, 2:30:00", "2h 30m" or "PT2H30M"."""
    text = re.sub(r"^(-?)pt?|(?<=\dd)t", r"\1", text)
    found = re.fullmatch(rf"(-?)((?:{_SPAN})*)(?:{_CLOCK})?", text)
    if not found or not (found[2] or found[5]):
        raise ValueError(text)
    minus, spans, _, _, hour, minute, second, half = found.groups("")
    sign, seconds = -1 if minus else 1, float(second.replace(",", ".") or 0)
    clock = _hour(hour, half) + int(minute) / 60 + seconds / 3600 if hour else 0.0
    if not spans:
        return sign * clock
    hours = sign * sum(float(n) * TIME_UNITS[unit] for n, unit in re.findall(_SPAN, spans)) + clock
    # Counted as the model counts it, a duration on a band's edge stays on it.
    return round(hours * MICROSECONDS_AN_HOUR) / MICROSECONDS_AN_HOUR


def _unreadable(column: Numbers | Dates, value: Any) -> ValueError:
    return ValueError(
        f'The column "{column.name}" holds {value!r}, which cannot be read. '
        f"Write {column.form}, or leave it empty."
    )
