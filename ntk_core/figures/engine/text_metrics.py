"""Measure, wrap and shorten text, so that labels fit their place.

Widths are those of DejaVu Sans, which matplotlib ships and the PDF uses. Screen fonts are narrower,
so what fits in print fits there too.
"""

import re
import unicodedata
from functools import cache
from pathlib import Path

import matplotlib
from fontTools.ttLib import TTFont

FONT = "DejaVu Sans"
FONT_FOLDER = Path(matplotlib.get_data_path()) / "fonts" / "ttf"
SIZE = 12.0
LEADING = 1.25
BOLD_WIDENING = 1.14

# A line may end after a space, or inside names such as floor_area and rent/own.
_PIECES = re.compile(r"[^ _/]*[ _/]+|[^ _/]+")


def text_width(text: str, size: float = SIZE) -> float:
    """Return the width of the longest line, in the unit of `size`."""
    advances = _advances()
    return size * max(
        sum(advances.get(letter, 1.0) for letter in line) for line in text.split("\n")
    )


def has_glyph(letter: str) -> bool:
    return letter in _advances()


def printable(text: object) -> str:
    """Return `text` with control characters, which XML forbids, as spaces. Line breaks stay."""
    return "".join(
        " " if letter != "\n" and _is_control(letter) else letter for letter in str(text)
    )


def wrap(text: str, room: float, size: float = SIZE, max_lines: int | None = None) -> list[str]:
    """Break `text` into lines no wider than `room`.

    Text that needs more than `max_lines` loses its middle, since a label's end (a level, a
    threshold) is often all that tells it from its neighbour.
    """
    lines = [line for part in printable(text).split("\n") for line in _break(part, room, size)]
    if max_lines is None or len(lines) <= max_lines:
        return [line.rstrip() for line in lines]
    kept = [line.rstrip() for line in lines[: max_lines - 1]]
    rest = "".join(lines[max_lines - 1 :]).rstrip()
    half = (room - text_width("…", size)) / 2
    head, tail = _prefix(rest, half, size), _prefix(rest[::-1], half, size)[::-1]
    return [*kept, rest if text_width(rest, size) <= room else f"{head}…{tail}"]


def fit(text: str, room: float, size: float, max_lines: int) -> tuple[list[str], float]:
    """Return the lines and the size at which `text` fits: wrapped, then shrunk, then cut."""
    for smaller in (size, size * 0.92, size * 0.84):
        lines = wrap(text, room, smaller)
        if len(lines) <= max_lines and keeps_words(text, room, smaller):
            return lines, smaller
    return wrap(text, room, smaller, max_lines), smaller


def keeps_words(text: str, room: float, size: float = SIZE) -> bool:
    """Say whether `text` wraps to `room` without a break inside a word."""
    return all(text_width(piece.rstrip(), size) <= room for piece in _PIECES.findall(str(text)))


def _break(text: str, room: float, size: float) -> list[str]:
    lines = [""]
    for piece in _PIECES.findall(text + " "):
        if lines[-1].strip() and text_width(lines[-1] + piece.rstrip(), size) > room:
            lines.append("")
        lines[-1] += piece
        while len(word := lines[-1].rstrip()) > 1 and text_width(word, size) > room:
            head = _prefix(word, room, size) or word[0]
            lines[-1:] = [head, lines[-1][len(head) :]]
    return lines


def _prefix(text: str, room: float, size: float) -> str:
    for count, letter in enumerate(text):
        room -= text_width(letter, size)
        if room < 0:
            return text[:count]
    return text


def _is_control(letter: str) -> bool:
    return unicodedata.category(letter) in ("Cc", "Cs") or letter in "\ufffe\uffff"


@cache
def _advances() -> dict[str, float]:
    with TTFont(FONT_FOLDER / "DejaVuSans.ttf", lazy=True) as font:
        metrics, em = font["hmtx"], font["head"].unitsPerEm
        return {chr(code): metrics[glyph][0] / em for code, glyph in font.getBestCmap().items()}
