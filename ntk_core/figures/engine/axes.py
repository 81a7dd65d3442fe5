"""Choose an axis's range and ticks, and fit its labels so that none overlap."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from matplotlib import ticker
from numpy.typing import ArrayLike

from ntk_core.figures.engine.chart import Axis
from ntk_core.figures.engine.scene import Ruler, Tick
from ntk_core.figures.engine.text_metrics import (
    BOLD_WIDENING,
    LEADING,
    SIZE,
    keeps_words,
    text_width,
    wrap,
)

LINE = SIZE * LEADING
GAP = 6.0
MOST_LINES = 3
SLANTED_ROOM = 130.0
SLANT = math.sin(math.radians(45))


def place(axis: Axis, values: ArrayLike) -> np.ndarray:
    """Return positions along `axis`; NaN where a value has none."""
    positions = np.atleast_1d(np.asarray(values, dtype=float))
    if axis.log:
        positions = np.log10(np.where(positions > 0, positions, np.nan))
    return np.where(np.isfinite(positions), positions, np.nan)


def span(axis: Axis, positions: np.ndarray, *, from_zero: bool = False) -> tuple[float, float]:
    """Return the range that shows `positions`; bars that start at zero keep it as an edge."""
    if axis.categories is not None:
        return -0.5, max(len(axis.categories), 1) - 0.5
    if axis.limits is not None:
        start, end = place(axis, axis.limits)
        if abs(end - start) > 0:
            return float(start), float(end)
    known = positions[~np.isnan(positions)]
    low, high = (float(known.min()), float(known.max())) if known.size else (0.0, 1.0)
    if high - low <= 1e-12 * abs(high):
        pad = 1.0 if axis.dates or not high else abs(high) / 10
        return low - pad, high + pad
    pad = (high - low) * 0.04
    return (0.0 if from_zero and low == 0 else low - pad), high + pad


def rows_height(axis: Axis, room: float, slots: int) -> float:
    """Return the height at which a vertical category axis shows every label."""
    ticks = _category_ticks(axis, room, MOST_LINES, every=1)
    return max(len(ticks), 1) * max(_pitch(ticks) + 4, slots * 11 + 8, 22)


def vertical(axis: Axis, ends: tuple[float, float], length: float, room: float) -> Ruler:
    """Return the y axis, its labels no wider than `room`."""
    start, end = ends if axis.categories is None else ends[::-1]
    if axis.hidden:
        return Ruler(start, end, length)
    if axis.categories is None:
        ticks = _scale_ticks(axis, ends, max(2, int(length / 38)))
    else:
        pitch = length / max(len(axis.categories), 1)
        for lines in range(MOST_LINES, 0, -1):
            ticks = _category_ticks(axis, room, lines, every=math.ceil((SIZE + 1) / pitch))
            if _pitch(ticks) <= pitch:
                break
    return _ruler(axis, start, end, length, ticks, depth=_widest(ticks) + GAP)


def horizontal(axis: Axis, ends: tuple[float, float], length: float) -> Ruler:
    """Return the x axis; categories slant when they cannot stand side by side."""
    if axis.hidden:
        return Ruler(*ends, length)
    if axis.categories is None:
        for most in range(max(2, int(length / 55)), 0, -1):
            ticks = _scale_ticks(axis, ends, most)
            gaps = [abs(b.at - a.at) / abs(ends[1] - ends[0]) * length for a, b in pairwise(ticks)]
            if _widest(ticks) + GAP <= min(gaps, default=length):
                break
        return _ruler(axis, *ends, length, ticks, depth=LINE + GAP)
    pitch = length / max(len(axis.categories), 1)
    room = pitch - GAP
    if all(keeps_words(c, room) and len(wrap(c, room)) <= MOST_LINES for c in axis.categories):
        ticks = _category_ticks(axis, room, MOST_LINES, every=1)
        lines = max((len(tick.lines) for tick in ticks), default=0)
        return _ruler(axis, *ends, length, ticks, depth=lines * LINE + GAP)
    ticks = _category_ticks(axis, SLANTED_ROOM, 1, every=math.ceil(SIZE / SLANT / pitch))
    ruler = _ruler(axis, *ends, length, ticks, depth=(_widest(ticks) + SIZE) * SLANT + GAP)
    return replace(ruler, slanted=True)


def _number_labels(values: Sequence[float], kind: str = "") -> list[str]:
    """Write numbers with the fewest digits that keep them exact enough to tell apart."""
    largest = max(map(abs, values), default=0.0)
    tolerance = min((abs(b - a) for a, b in pairwise(values)), default=largest) / 1000
    kind = kind or ("e" if largest >= 1e12 or 0 < largest < 1e-4 else "f")
    for digits in range(16):
        if all(abs(float(f"{value:.{digits}{kind}}") - value) <= tolerance for value in values):
            break
    return [f"{value:,.{digits}{kind}}" if abs(value) > tolerance else "0" for value in values]


def _ruler(
    axis: Axis, start: float, end: float, length: float, ticks: list[Tick], depth: float
) -> Ruler:
    title = wrap(axis.title, max(length, 120), max_lines=2) if axis.title else []
    return Ruler(start, end, length, title, ticks, grid=axis.categories is None, depth=depth)


def _pitch(ticks: Sequence[Tick]) -> float:
    """Return the least distance between rows; a long label may borrow from short neighbours."""
    lines = [1, *(len(tick.lines) for tick in ticks), 1]
    return max(above + below for above, below in pairwise(lines)) / 2 * LINE


def _widest(ticks: Sequence[Tick]) -> float:
    widths = (text_width("\n".join(t.lines)) * (BOLD_WIDENING if t.bold else 1) for t in ticks)
    return max(widths, default=0.0)


def _category_ticks(axis: Axis, room: float, lines: int, every: int) -> list[Tick]:
    return [
        Tick(position, wrap(label, room, max_lines=lines), bold=position in axis.selected)
        for position, label in enumerate(axis.categories or ())
        if position % every == 0
    ]


def _scale_ticks(axis: Axis, ends: tuple[float, float], most: int) -> list[Tick]:
    low, high = sorted(ends)
    if axis.dates:
        positions, labels = _date_ticks(low, high, most)
    else:
        values = _log_values(low, high, most) if axis.log else _round_values(axis, low, high, most)
        positions = place(axis, values).tolist()
        if axis.format:
            labels = _formatted(values, axis.format)
        else:
            labels = (
                [_number_labels([v])[0] for v in values] if axis.log else _number_labels(values)
            )
    slack = (high - low) * 1e-9
    return [
        Tick(position, [label if axis.dates else label.replace("-", "−")])
        for position, label in zip(positions, labels, strict=True)
        if low - slack <= position <= high + slack
    ]


def _formatted(values: Sequence[float], style: str) -> list[str]:
    """Apply a format, with more decimals if it would round a tick (1.5% to 2%)."""
    style = ",.0f" if style == "d" else style
    if fixed := re.fullmatch(r"(.*)\.(\d+)([f%])", style):
        scale = 100 if fixed[3] == "%" else 1
        labels = _number_labels([value * scale for value in values], kind="f")
        needed = max((len(label.partition(".")[2]) for label in labels), default=0)
        style = f"{fixed[1]}.{max(int(fixed[2]), needed)}{fixed[3]}"
    return [format(value, style) for value in values]


def _round_values(axis: Axis, low: float, high: float, most: int) -> list[float]:
    locator = ticker.MaxNLocator(most, steps=[1, 2, 5, 10], integer=axis.format == "d")
    values = [float(value) + 0.0 for value in locator.tick_values(low, high)]
    return [value for value in values if axis.format != "d" or value.is_integer()]


def _log_values(low: float, high: float, most: int) -> list[float]:
    low, high = np.clip([low, high], -300, 300).tolist()
    if high - low < 0.7:
        return [value for value in _round_values(Axis(), 10**low, 10**high, most) if value > 0]
    powers = range(math.floor(low), math.ceil(high) + 1, math.ceil((high - low) / most))
    multiples = (1, 2, 5) if (high - low) * 3 <= most or high - low < 2 else (1,)
    return [multiple * 10.0**power for power in powers for multiple in multiples]


def _date_ticks(low: float, high: float, most: int) -> tuple[list[float], list[str]]:
    first, last = (np.datetime64(round(day * 86400), "s") for day in (low, high))
    # Each unit is taken in the steps that a calendar makes round.
    units = {"h": (1, 3, 6, 12), "D": (1, 2, 7, 14), "M": (1, 2, 3, 6), "Y": (1, 2, 5, 10, 50, 500)}
    for unit, step in ((unit, step) for unit, steps in units.items() for step in steps):
        kind = f"datetime64[{unit}]"
        begin, end = (int(moment.astype(kind).astype(int)) for moment in (first, last))
        if (end - begin) / step <= most:
            break
    moments = np.arange(begin - begin % step, end + 1, step).astype(kind)
    days = moments.astype("datetime64[s]").astype(float) / 86400
    labels = np.datetime_as_string(moments, unit="m" if unit == "h" else None)
    return days.tolist(), [str(label).replace("T", " ") for label in labels]
