"""Read a label in SQL as `standalone.Labels` does, from a column of any type.

Databases disagree on the lower case of letters beyond A to Z. So those that occur in the levels
are replaced one by one.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

from ntk_core.export.program import Among, Constant, Expression, choice
from ntk_core.export.sql.scope import Scope, lower_ascii
from ntk_core.export.standalone import Labels
from ntk_core.tables.levels import STRAIGHT
from ntk_core.tables.parsing.cells import GAPS

_SPACING = {"\xa0": " ", "\t": " ", "\n": " ", "   ": " ", "  ": " "}
_WITHOUT_ZEROS = """
    CASE WHEN LTRIM({key}, {digits}) IN ('', '.0', '.00', ',0', ',00') AND {whole} <> ''
    THEN COALESCE(NULLIF(LTRIM({whole}, '0'), ''), '0') ELSE {key} END"""


def read_label(scope: Scope, labels: Labels) -> Expression:
    """Return the level, NULL for a gap, or any other text for a level that is new."""
    text = scope.let("text", "{trimmed}")
    # Most rows are spelled as in training, and for those every further step is NULL at once.
    is_plain = Among(text, (None, *(x for x, level in labels.exact.items() if x == level)))
    other = scope.define("other", choice([(is_plain, None)], text))
    lower = scope.let("lower", "LOWER_ASCII({other})")
    key = scope.replace("key", "{lower}", _SPACING | _letters(labels))
    if any(known.isdecimal() for known in labels.loose):
        scope.let("whole", "LEADING({key}, {digits})")
        key = scope.let("key", _WITHOUT_ZEROS)

    branches: list[tuple[Expression, Expression]] = [(Among(other, (None,)), text)]
    branches += [(Among(other, (x,)), level) for x, level in labels.exact.items() if x != level]
    if labels.has_gap_words:
        branches.append((Among(lower, spelled_out(GAPS)), None))
    keys: dict[str, list[str]] = {}
    for known, level in labels.loose.items():
        keys.setdefault(level, []).extend(_forms(known.replace("ς", "σ")))
    branches += [(Among(key, tuple(forms)), level) for level, forms in keys.items()]
    return choice(branches, text)


def spelled_out(words: Iterable[str]) -> tuple[Constant, ...]:
    """Return what LOWER_ASCII can leave of lower-case words, however they were cased."""
    cased = (form for word in words for form in (word, word.upper(), word.capitalize()))
    return tuple(sorted(set(map(lower_ascii, cased))))


def _forms(key: str) -> list[str]:
    """Return a key, and the same with what the query does not take off."""
    if re.fullmatch(r"-\d+", key):
        return [key, f"{key}.0"]
    return [key, f"{key}."] if key[-1:].isalpha() else [key]


def _letters(labels: Labels) -> dict[str, str]:
    """Return the replacements that bring every form of the levels' letters to that of a key."""
    used = {*"".join(labels.loose), *"".join(labels.loose.values())}
    forms = {form for c in used for form in (c, c.upper(), c.lower())}
    forms |= {unicodedata.normalize("NFD", form) for form in forms}
    forms |= {chr(curly) for curly, straight in STRAIGHT.items() if chr(straight) in used}
    forms |= {"Σ", "ς"} if used & set("Σσς") else set()
    changes = {
        lower_ascii(form): unicodedata.normalize("NFKC", form).lower().translate(STRAIGHT)
        for form in sorted(forms, key=lambda form: (-len(form), form))
    }
    changes = {old: new.replace("ς", "σ") for old, new in changes.items()}
    return {old: new for old, new in changes.items() if old != new}
