"""Print names, lists and numbers, the same way on every page."""

import math
import re
from collections.abc import Collection, Iterable

_LONGEST = 60


def quoted(value: object) -> str:
    """Return the value in quotation marks, on one line, cut short if it is long."""
    text = "".join(c if c.isprintable() else " " for c in str(value)[: _LONGEST + 1])
    return f'"{text}"' if len(text) <= _LONGEST else f'"{text[: _LONGEST - 1]}…"'


def without_quotes(text: str, allowed: Collection[str]) -> str:
    """Blank whatever a text quotes, but for the ``allowed`` quotations and marks without a letter.

    A quotation may hold quotation marks of its own, so all between the first and the last goes.
    """
    found = re.finditer(r'"[^"]*"', text)
    hidden = [x for x in found if x[0] not in allowed and re.search(r"\w", x[0])]
    if not hidden:
        return text
    return f'{text[: hidden[0].start()]}"…"{text[text.rindex(chr(34)) + 1 :]}'


def joined(parts: Iterable[object], most: int = 5) -> str:
    """Return "a, b and c", or "a, b and 7 more" past ``most`` parts."""
    items = list(parts)
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def listed(values: Iterable[object], most: int = 5) -> str:
    """Like `joined`, with each value quoted."""
    items = list(values)
    return joined([*map(quoted, items[:most]), *items[most:]], most)


def alternatives(levels: Iterable[str], most: int | None = None) -> str:
    """Return '"a", "b" or "c"', naming at most ``most`` of the levels."""
    return either((f'"{level}"' for level in levels), most)


def either(parts: Iterable[str], most: int | None = None) -> str:
    """Return "a, b or c", or "a or 7 others" past ``most`` parts."""
    words = list(parts)
    if most is not None and len(words) > most + 1:
        words[most:] = [f"{len(words) - most:,} others"]
    return " or ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def number_text(value: float) -> str:
    """Print every digit. Commas start at 10,000, so that a year looks like one."""
    return format(float(value) + 0.0, "," if abs(value) >= 10_000 else "").removesuffix(".0")


def brief_number(value: float, *, signed: bool = False, digits: int = 3) -> str:
    """Print about so many digits, without an exponent at everyday sizes."""
    sign = "+" if signed else ""
    form = ",.0f" if 10 ** (digits - 1) <= abs(value) < 1e12 else f".{digits}g"
    return _with_minus(format(value + 0.0, sign + form))


def factor_text(log: float) -> str:
    """Print the factor that has this log, such as "× 1.25"."""
    return f"× {brief_number(math.exp(log))}"


def signed_number(value: float, decimals: int = 2) -> str:
    return _with_minus(f"{value:+z.{decimals}f}")


def amount_text(value: float, unit: float) -> str:
    """Print a quantity with the decimals that give ``unit``, its typical error, three digits."""
    decimals = 2 - math.floor(math.log10(unit)) if unit > 0 else 2
    if decimals > 8 or abs(value) >= 1e15:
        return f"{value:.4g}"
    return f"{value:z,.{max(decimals, 0)}f}"


def percent(share: float) -> str:
    """Print a share so that a small one never reads as none, nor a large one as all."""
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1 - 1e-9:
        return ">99.9%"
    return format(share, ".1%" if 0 < share < 0.0095 or 0.99 < share < 0.9995 else ".0%")


def percent_text(probability: float) -> str:
    """Print a probability to a tenth of a point, never rounded to a certainty."""
    if probability < 0.0005:
        return "under 0.1%"
    return "over 99.9%" if probability >= 0.9995 else f"{probability:.1%}"


def threshold_text(threshold: float) -> str:
    """Print a cut-off to a tenth of a point, or near 0 and 1 with two digits of its distance."""
    distance = 100 * min(threshold, 1 - threshold)
    decimals = 1 - math.floor(math.log10(distance) + 1e-9) if 0 < distance < 1 else 1
    return f"{threshold:.{decimals}%}"


def shortened(text: str, most: int) -> str:
    """Cut the middle out of a long text, since names often differ only at their ends."""
    return text if len(text) <= most else f"{text[: most - most // 4 - 1]}…{text[-(most // 4) :]}"


def _with_minus(text: str) -> str:
    return "−" + text[1:] if text.startswith("-") else text
