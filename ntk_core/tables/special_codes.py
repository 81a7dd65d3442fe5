"""Find the values of a column that are likely to be codes, such as -9 or 9999-12-31.

A code lies at one end of the column, repeats, and stands apart from the real values. How far
apart it must stand depends on how much it looks like one. Dates are days since 1970.
"""

import re
from collections.abc import Callable, Iterable

import numpy as np

from ntk_core._typing import Floats
from ntk_core.tables.precision import with_ends_as_written
from ntk_core.wording import joined, number_text

_MOST_AT_AN_END = 9
_LEAST_ROWS = 3
# The gap between a code and the real values, in units of their range.
_APART, _APART_FROM_A_SCALE, _FAR_APART = 0.2, 2.0, 10.0
# So few different values are steps of a scale, which may well start at -2 or end at 99.
_SCALE_STEPS = 10
# -1 to -9; 99, 998, 99996, 999.9, 8888 and the like; and the ends of the integer types.
_CODE = re.compile(
    r"-[1-9]|-?(?:9[6-9]|9{2,}\d|9{2,}\.9+|8{2,}|7{2,}|6{3,}|3276[78]|65535|214748364[78])"
)
# A target is held to more: a run of nines or the end of an integer type, this far from the rest.
_PLAIN_CODE = re.compile(r"-?(?:99+(?:\.9+)?|99+[678]|3276[78]|65535|214748364[78])")
_PLAINLY_APART = 3.0
_FIRST_OR_LAST_DAY = ("-01-01", "-12-31", "1899-12-30")


def likely_codes(values: Floats, kind: str) -> tuple[float, ...]:
    """Return the likely codes among (rows,) numbers or dates, in order. Infinities are left out."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if kind == "number":
        distinct = with_ends_as_written(distinct)
    looks = _is_code_day if kind == "date" else _is_code_number
    # A code at one end stretches the range against which the other end is judged.
    low = _standing_apart(distinct, counts, looks)
    high = _standing_apart(distinct[low:][::-1], counts[low:][::-1], looks)
    real = slice(len(distinct) - high)
    low = _standing_apart(distinct[real], counts[real], looks)
    if kind == "number":
        low = max(low, _negative_codes(distinct[real], counts[real]))
    return (*distinct[:low].tolist(), *distinct[len(distinct) - high :].tolist())


def outermost(values: Floats) -> Floats:
    """Return the different values at each end, which are all that `target_codes` looks at."""
    distinct, most = np.unique(values[np.isfinite(values)]), _MOST_AT_AN_END + 3
    return np.union1d(distinct[:most], distinct[-most:])


def target_codes(values: Floats, real: tuple[float, float] | None = None) -> tuple[float, ...]:
    """Return the values of a target that are plainly codes. A large amount alone is none.

    Args:
        real: The lowest and the highest real target, where they are known already.
    """
    distinct = outermost(values)
    ends = np.union1d(distinct[:_MOST_AT_AN_END], distinct[-_MOST_AT_AN_END:])
    suspects = [value for value in ends.tolist() if looks_like_target_code(value)]
    if real is None:
        others = np.setdiff1d(distinct, suspects)
        if len(others) < 3:  # One amount beside a constant, such as a fixed claim, is the signal.
            return ()
        real = others[0], others[-1]
    low, high = real
    reach = _PLAINLY_APART * (high - low)
    # Among amounts that are never negative, -999 is a code however large they are.
    least = 0 if low >= 0 else low - reach
    return tuple(value for value in suspects if not least <= value <= high + reach)


def looks_like_target_code(value: float) -> bool:
    spellings = code_text(value, "number"), f"{value:.7g}"  # The second is single precision's.
    return any(map(_PLAIN_CODE.fullmatch, spellings))


def code_text(code: float, kind: str) -> str:
    """Spell a code as its file does, so that it can be searched for and typed again."""
    if np.isinf(code):
        return "infinity" if code > 0 else "-infinity"
    if kind == "date":
        stamp = str(np.datetime64(round(code * 86_400), "s"))
        return stamp.removesuffix("T00:00:00").replace("T", " ")
    return number_text(code).replace(",", "")


def codes_text(codes: Iterable[float], kind: str) -> str:
    return joined((code_text(code, kind) for code in codes), 2 * _MOST_AT_AN_END)


def _standing_apart(values: Floats, counts: np.ndarray, looks: Callable[[float], bool]) -> int:
    """Count the first values that a wide enough gap parts from three or more others."""
    common = max(5, counts.sum() / 100)
    for count in range(min(_MOST_AT_AN_END, len(values) - 3), 0, -1):
        # Halves keep the difference of two huge numbers finite.
        gap = abs(values[count] / 2 - values[count - 1] / 2)
        spread = abs(values[-1] / 2 - values[count] / 2)
        is_scale = len(values) - count <= _SCALE_STEPS
        if gap / (_APART_FROM_A_SCALE if is_scale else _APART) <= spread:
            continue
        alike, is_far = np.array([*map(looks, values[:count])]), gap / _FAR_APART > spread
        if alike.all() and (is_far or counts[:count].sum() >= _LEAST_ROWS):
            return count
        if is_far and not is_scale and all(alike | (counts[:count] >= common)):
            return count
    return 0


def _negative_codes(values: Floats, counts: np.ndarray) -> int:
    """Count the negative values, if they are codes beside amounts that are never negative."""
    count = int(np.searchsorted(values, 0))
    if not 0 < count <= _MOST_AT_AN_END or len(values) - count < 3:
        return 0
    if not all(map(_is_code_number, values[:count])) or counts[:count].sum() < _LEAST_ROWS:
        return 0
    if len(values) - count < _SCALE_STEPS:  # A scale may start below zero, but by its own steps.
        return count if -values[count - 1] > 2.5 * np.diff(values[count:]).max() else 0
    beside = slice(count, count + _SCALE_STEPS)
    is_apart = -values[count - 1] > 2.5 * np.median(np.diff(values[beside]))
    # The cold end of a range of temperatures thins out, and a code is piled up.
    usual = counts[beside][1:4].mean()
    is_piled = counts[:count].max() > 1.5 * usual + 3 * np.sqrt(usual)
    return count if is_apart or is_piled else 0


def _is_code_number(value: float) -> bool:
    return bool(_CODE.fullmatch(code_text(value, "number")))


def _is_code_day(days: float) -> bool:
    return str(np.datetime64(int(np.floor(days)), "D")).endswith(_FIRST_OR_LAST_DAY)
