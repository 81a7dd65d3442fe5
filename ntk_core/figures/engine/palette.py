"""Colours for light and dark backgrounds that colour-blind readers can tell apart.

A figure names a colour by its meaning, and the renderer's palette supplies the value. The series
colours follow Okabe and Ito's set; signs are blue against orange, never red against green.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

Role = Literal["accent", "positive", "negative", "highlight", "ink", "muted", "faint", "paper"]
Colour = Role | int
"""A role, or the position of a class or series, from 0."""

Ramp = Literal["diverging", "sequential", "low_high"]


@dataclass(frozen=True)
class Palette:
    """Colours as `#rrggbb`."""

    roles: Mapping[str, str]
    series: tuple[str, ...]

    def __getitem__(self, colour: Colour) -> str:
        if isinstance(colour, str):
            return self.roles[colour]
        lap, position = divmod(int(colour), len(self.series))
        # Past the last series the hues come round again, lighter and then darker.
        towards, amount = (("paper", 0.0), ("paper", 0.45), ("ink", 0.45))[lap % 3]
        return blend([self.series[position], self.roles[towards]], [amount])[0]

    def stops(self, ramp: Ramp) -> list[str]:
        """Return the evenly spaced colours that a ramp runs through."""
        names = {
            "diverging": ("negative", "blank", "positive"),
            "sequential": ("blank", "accent"),
            "low_high": ("negative", "middle", "positive"),
        }[ramp]
        return [self.roles[name] for name in names]

    def text_on(self, fill: str) -> str:
        """Return a colour for text on `fill`. On a strong colour, white reads best."""
        return LIGHT["paper"] if contrast(LIGHT["paper"], fill) >= 3.5 else LIGHT["ink"]


def blend(stops: list[str], shares: ArrayLike) -> list[str]:
    """Return the colour at each share, from 0 to 1, of the way through `stops`."""
    positions = np.linspace(0, 1, len(stops))
    channels = np.array([_channels(stop) for stop in stops]).T
    mixed = np.column_stack([np.interp(np.asarray(shares, float), positions, c) for c in channels])
    return [f"#{r:02x}{g:02x}{b:02x}" for r, g, b in mixed.round().astype(int).tolist()]


def contrast(first: str, second: str) -> float:
    """Return the contrast ratio of two colours as WCAG defines it, from 1 to 21."""
    darker, lighter = sorted((_luminance(first), _luminance(second)))
    return (lighter + 0.05) / (darker + 0.05)


def _channels(colour: str) -> list[int]:
    return list(bytes.fromhex(colour[1:]))


def _luminance(colour: str) -> float:
    shares = [channel / 255 for channel in _channels(colour)]
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


LIGHT = Palette(
    roles={
        "accent": "#0072b2",
        "positive": "#d55e00",
        "negative": "#0072b2",
        "highlight": "#e69f00",
        "ink": "#1c2430",
        "muted": "#6b7482",
        "faint": "#dfe3e8",
        "paper": "#ffffff",
        "blank": "#f4f5f7",
        "middle": "#b9b4bd",
    },
    series=("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5d4a9c", "#7f7f7f"),
)

DARK = Palette(
    roles={
        "accent": "#56b4e9",
        "positive": "#f28e42",
        "negative": "#56b4e9",
        "highlight": "#f0e442",
        "ink": "#e8ebf0",
        "muted": "#9aa3b2",
        "faint": "#333a46",
        "paper": "#0e1117",
        "blank": "#1b202a",
        "middle": "#77737f",
    },
    series=("#56b4e9", "#f28e42", "#2fc79b", "#e39bc4", "#f0e442", "#3d7fd0", "#a595e0", "#b0b0b0"),
)
