"""Read numbers as people write them: 1.234,50 €, (12), 5%, 1'000, 3 kg."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ntk_core.tables.parsing.cells import Parses, floats, matches, plain_forms
from ntk_core.tables.schema import DURATION, TIME_OF_DAY

HOURS_IN = {
    **dict.fromkeys(("d", "day", "days"), 24.0),
    **dict.fromkeys((DURATION, TIME_OF_DAY, "h", "hr", "hrs", "hour"), 1.0),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), 1 / 60),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1 / 3600),
    "ms": 1 / 3_600_000,
}
_CLOCK = r"-?\d{1,5}:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?: ?[aApP][mM])?"
_PART = rf"-?\d{{1,9}}(?:\.\d+)? ?(?:{'|'.join(HOURS_IN)}|m)"
# As pandas, Python and PostgreSQL print them, "2h 30m", and ISO 8601.
_DURATION = (
    rf"-?\d{{1,6}} days?,? \+?\d\d?:\d\d:[\d.]+|(?:{_PART},? ?){{2,4}}|"
    r"-?P(?:T?[\d.]+[WDHMS]){1,5}"
)
_CURRENCY_CODES = (
    "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RUB|BRL|MXN|ZAR|KRW"
)
CURRENCY = rf"[A-Z]{{0,2}}\p{{Sc}}|{_CURRENCY_CODES}|kr\.?|Fr\.|Rs\.?|zł|Kč|Ft|руб\.?|円|元"
_EXPONENT = r"(?:[eE][-+]?\d{1,3})?"
# Letters of any script. Spelled as Unicode classes, they take 10 ms to compile on each call.
_UNIT = r"[A-Za-z\x{80}-\x{ffff}][A-Za-z/\x{80}-\x{ffff}]*[23]?"
_DRESSED = (
    rf"^(?P<sign>[-+(]?) ?(?P<before>{CURRENCY}|%|) *(?P<inner>[-+(]?)"
    rf"(?P<body>(?:\d[\d.,' ]*\d|[.,]?\d+)[.,]?{_EXPONENT}|-)"
    rf"(?P<close>\)?) ?(?P<after>{CURRENCY}|[%‰]|{_UNIT}|) ?(?P<tail>[-)]?)$"
)


def read_numbers(text: pa.Array, expected: str = "") -> Parses:
    """Read (distinct,) trimmed text with a decimal point and with a decimal comma.

    A percentage keeps its printed size: "12%" is 12, with the unit "%". Values in another unit
    than the column's commonest are unreadable, since $5 and €5 are not the same amount. Only
    time converts: into the ``expected`` unit if that is one of time, or else into hours.
    """
    body, sign, unit = text, np.ones(len(text)), ""
    dressed = ~matches(text, rf"[-+]?[\d.,]*{_EXPONENT}")
    if dressed.any() and (unit := _unit_of_time(text, expected)):
        hours = _hours(text) / HOURS_IN[unit]
        return Parses({mark: np.fmax(hours, _read(text, mark)) for mark in ".,"}, unit)
    if dressed.any():
        bare, sign[dressed], unit = _undress(text.filter(dressed))
        body = pc.replace_with_mask(text, pa.array(dressed), bare)
    return Parses({mark: sign * _read(body, mark) for mark in ".,"}, unit)


def from_durations(durations: pd.Series | pd.TimedeltaIndex, unit: str) -> np.ndarray:
    """Count durations in ``unit`` if that is one of time, or else in hours. A gap is NaN."""
    step = pd.Timedelta(hours=HOURS_IN.get(unit, 1.0)).round("us").as_unit("us")
    return np.asarray(pd.TimedeltaIndex(durations) / step, dtype=np.float64)


def is_time(unit: str) -> bool:
    return unit in HOURS_IN


def is_money_or_share(unit: str) -> bool:
    """Whether the unit is a currency or a percent sign, which no category's name ends in."""
    return bool(matches(pa.array([unit]), f"{CURRENCY}|[%‰]")[0])


def _unit_of_time(text: pa.Array, expected: str) -> str:
    """Return the unit to convert times into, or "" if the values need no converting."""
    clocks, spans = matches(text, _CLOCK), matches(text, _DURATION)
    singles = matches(text, _PART)
    words = set(pc.replace_substring_regex(text.filter(singles), r"^[-\d. ]+", "").to_pylist())
    if is_time(expected):
        return expected if clocks.any() or spans.any() or words - {expected} else ""
    if (clocks | spans | singles).sum() <= (~matches(text, "")).sum() / 2:
        return ""
    if spans.any() or len(words) + clocks.any() > 1:
        return DURATION
    return TIME_OF_DAY if clocks.any() else ""


def _hours(text: pa.Array) -> np.ndarray:
    hours = np.full(len(text), np.nan)
    clocks, spans = matches(text, _CLOCK), matches(text, f"{_DURATION}|{_PART}")
    hours[clocks] = [_clock_hours(time) for time in text.filter(clocks).to_pylist()]
    durations = pd.to_timedelta(text.filter(spans).to_pylist(), errors="coerce")
    hours[spans] = from_durations(durations, DURATION)
    return hours


def _clock_hours(time: str) -> float:
    parts = time.lower().strip("-apm ").split(":")
    hours = sum(float(part) / 60**place for place, part in enumerate(parts))
    if time[-1] in "mM":
        return hours % 12 + 12 * ("p" in time.lower())
    return -hours if time[0] == "-" else hours


def _undress(text: pa.Array) -> tuple[pa.Array, np.ndarray, str]:
    """Split values into their digits, their sign (NaN if unreadable) and their common unit."""
    text = pc.replace_substring_regex(plain_forms(text), "[−–]", "-")
    text = pc.replace_substring(text, "’", "'")
    parts = pc.extract_regex(text, _DRESSED)

    def glued(*names: str) -> pa.Array:
        fields = [pc.struct_field(parts, name).fill_null("") for name in names]
        return pc.binary_join_element_wise(*fields, pa.scalar("", text.type))

    body, units, signs = glued("body"), glued("before", "after"), glued("sign", "inner")
    signs = pc.binary_join_element_wise(signs, glued("close", "tail"), pa.scalar("", text.type))
    sign = np.select([matches(signs, r"\+?"), matches(signs, r"-|\(\)")], [1.0, -1.0], np.nan)

    has_unit = ~matches(units, "") & ~np.isnan(sign) & ~matches(body, "-")
    tally = pc.value_counts(units.filter(has_unit))
    unit = tally[int(np.argmax(tally.field("counts")))]["values"].as_py() if len(tally) else ""
    sign[~matches(units, "") & pc.not_equal(units, unit).to_numpy(zero_copy_only=False)] = np.nan

    # Accounting formats print zero as a dash beside the currency sign.
    body = pc.if_else(matches(body, "-") & matches(units, CURRENCY), "0", body)
    infinite = matches(text, r"(?i)[-+]?(?:inf|infinity|∞)")
    sign[infinite] = np.where(matches(text.filter(infinite), "-.*"), -1.0, 1.0)
    return pc.if_else(infinite, "1e999", body), sign, unit


def _read(body: pa.Array, mark: str) -> np.ndarray:
    group = "," if mark == "." else "."
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+"
    if mark == ".":
        whole += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # Lakhs and crores: 12,34,567.
    valid = matches(body, rf"[-+]?(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}")
    for separator in (group, " ", "'"):
        body = pc.replace_substring(body, separator, "")
    return floats(pc.replace_substring(body, ",", "."), valid)
