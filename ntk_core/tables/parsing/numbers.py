"""Read numbers as people write them: 1.234,50 €, (12), 5%, 1'000, 3 kg."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ntk_core.tables.parsing.cells import Readings, floats, matches, plain_forms

HOURS = "h:mm"

_CLOCK = r"\d\d?:[0-5]\d(?::[0-5]\d)?(?: ?[aApP][mM])?"
_CODES = "USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RUB|BRL|MXN|ZAR|KRW"
CURRENCY = rf"[A-Z]{{0,2}}\p{{Sc}}|{_CODES}|kr\.?|Fr\.|Rs\.?|zł|Kč|Ft|руб\.?|円|元"
_EXPONENT = r"(?:[eE][-+]?\d{1,3})?"
# Letters of any script. Spelled as Unicode classes, they take 10 ms to compile on each call.
_UNIT = r"[A-Za-z\x{80}-\x{ffff}][A-Za-z/\x{80}-\x{ffff}]*[23]?"
_DRESSED = (
    rf"^(?P<sign>[-+(]?) ?(?P<before>{CURRENCY}|%|) *(?P<inner>[-+(]?)"
    rf"(?P<body>(?:\d[\d.,' ]*\d|[.,]?\d+)[.,]?{_EXPONENT}|-)"
    rf"(?P<close>\)?) ?(?P<after>{CURRENCY}|[%‰]|{_UNIT}|) ?(?P<tail>[-)]?)$"
)


def read_numbers(text: pa.Array) -> Readings:
    """Read (distinct,) trimmed text with a decimal point and with a decimal comma.

    A percentage keeps its printed size: "12%" is 12, with the unit "%". Values in another unit
    than the column's commonest are unreadable, since $5 and €5 are not the same amount.
    """
    body, sign, unit = text, np.ones(len(text)), ""
    dressed = ~matches(text, rf"[-+]?[\d.,]*{_EXPONENT}")
    if dressed.any() and (clock := matches(text, _CLOCK)).mean() > 0.5:
        hours = np.full(len(text), np.nan)
        hours[clock] = [_hours(time) for time in text.filter(clock).to_pylist()]
        return Readings({".": hours, ",": hours}, HOURS)
    if dressed.any():
        bare, sign[dressed], unit = _undress(text.filter(dressed))
        body = pc.replace_with_mask(text, pa.array(dressed), bare)
    return Readings({mark: sign * _read(body, mark) for mark in ".,"}, unit)


def is_money_or_share(unit: str) -> bool:
    """Whether the unit is a currency or a percent sign, which no category's name ends in."""
    return bool(matches(pa.array([unit]), f"{CURRENCY}|[%‰]")[0])


def _hours(time: str) -> float:
    parts = time.lower().rstrip("apm ").split(":")
    hours = sum(int(part) / 60**place for place, part in enumerate(parts))
    return hours % 12 + 12 * ("p" in time.lower()) if time[-1] in "mM" else hours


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
