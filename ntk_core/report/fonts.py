"""Find the characters that no installed font can print, and name the font that would."""

import unicodedata
from collections.abc import Iterable

import typst
from fontTools.ttLib import TTFont, TTLibError

from ntk_core.figures.engine.text_metrics import has_glyph

CJK = "Noto Sans CJK (fonts-noto-cjk on Debian and Ubuntu)"
EMOJI = "Noto Color Emoji (fonts-noto-color-emoji on Debian and Ubuntu)"
CJK_WORDS = {"CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH", "HALFWIDTH"}


class MissingFontWarning(UserWarning):
    """Some of a PDF's characters print as boxes. The message names the font to install."""


def beyond_bundled_font(text: str) -> set[str]:
    """Return the visible characters of `text` that need a font from the system."""
    return {letter for letter in set(text) if not has_glyph(letter) and _is_visible(letter)}


def unprintable(letters: set[str], fonts: typst.Fonts) -> set[str]:
    """Return those of `letters` that none of the font files holds."""
    missing = set(letters)
    for path, index in {(font.path, font.index) for font in fonts.fonts() if font.path}:
        if not missing:
            break
        try:
            with TTFont(path, fontNumber=index, lazy=True) as font:
                held = font.getBestCmap() or {}
        except (TTLibError, KeyError, OSError):
            continue
        missing = {letter for letter in missing if ord(letter) not in held}
    return missing


def font_advice(letters: Iterable[str]) -> str:
    """Say which fonts to install for `letters`."""
    names = " and ".join(sorted({_font_for(letter) for letter in letters}))
    return (
        "Some characters print as empty boxes, because no installed font covers their script. "
        f"Install {names} on the machine that makes the PDF, then make it again."
    )


def _font_for(letter: str) -> str:
    script = unicodedata.name(letter, "UNKNOWN").replace("-", " ").split()[0]
    if script in CJK_WORDS or "\u3000" <= letter <= "\u33ff":
        return CJK
    if letter >= "\U0001f000" and unicodedata.category(letter) in ("So", "Sk"):
        return EMOJI
    family = script.title() if unicodedata.category(letter)[0] in "LMN" else "Symbols"
    return f"Noto Sans {family} (fonts-noto-core on Debian and Ubuntu)"


def _is_visible(letter: str) -> bool:
    is_selector = unicodedata.name(letter, "").startswith("VARIATION SELECTOR")
    return unicodedata.category(letter) not in ("Cc", "Cf", "Zs", "Zl", "Zp") and not is_selector
