"""Read a label in SQL as its key: what `loose_key` leaves of it. The terms then list keys.

No database folds text as Python does. So the query folds case, spaces, and the other forms of the
levels' own characters, and stops at any further character that might spell one of them.
"""

from __future__ import annotations

import re
import string
import unicodedata
from collections.abc import Collection, Iterable

from ntk_core.export.program import Among, Constant, Expression, Step, Stored, choice, formula
from ntk_core.export.sql.dialects import Dialect, lower_ascii
from ntk_core.export.sql.values import stop
from ntk_core.export.standalone import Labels
from ntk_core.tables.levels import STRAIGHT, label_key, loose_key
from ntk_core.tables.parsing.cells import GAPS

_Branches = list[tuple[Expression, Expression]]

# Control characters, unusual spaces, and letters and digits that are raised, joined or wide.
_ODD = (
    "\x01-\x1f\x85\xa0ª²³¹º\u2000-\u200f\u2028-\u202f\u205f⁰-ₜ℀-ⅿ\u3000ﬀ-ﬆ\ufeff０-９Ａ-Ｚａ-ｚｦ-ﾟ"
)
_TO_FULL_WIDTH = ord("！") - ord("!")
# No key has a capital, so no other spelling can pass for a level that must match exactly.
_EXACTLY = "EXACTLY "
# SQLite's parser has room for about 30 nested calls, and the query around them takes some.
_MOST_NESTED = 8
_IS_PADDED_WHOLE = (
    "LTRIM({key}, '0123456789') IN ('', '.0', '.00', ',0', ',00') "
    "AND LTRIM({key}, '0123456789') <> {key} AND LENGTH({key}) < 30"
)
_WHOLE = (
    "COALESCE(NULLIF(LTRIM(SUBSTR({key}, 1, LENGTH({key}) - LENGTH(LTRIM({key}, '0123456789'))), "
    "'0'), ''), '0')"
)


class LabelReading:
    """How one column of labels is read, for the levels that a program asks about.

    Attributes:
        keys: What `value` gives for each of those levels.
    """

    def __init__(
        self, name: str, labels: Labels, asked: Collection[Constant], dialect: Dialect
    ) -> None:
        self._name, self._labels, self._dialect = name, labels, dialect
        self._asks_for_gaps = None in asked
        self.keys = {level: self._key(level) for level in asked if isinstance(level, str)}
        self._spellings = {key: x for key, x in labels.loose.items() if x in self.keys}
        self._changes = _other_forms(self.keys)
        used = set("".join(self._spellings))
        wide = (chr(ord(c) + _TO_FULL_WIDTH) for c in string.punctuation if c in used)
        self._odd = f"[{_ODD}{''.join(c for c in wide if c not in self._changes)}]"

    def value(self) -> Expression:
        """Return the key, NULL for a gap, or any other text for a level that is new."""
        has_numbers = any(
            re.fullmatch(r"-?[\d.]+(e.*)?", x) for x in [*self._spellings, *self.keys]
        )
        text = self._number_text() if has_numbers else self._text()
        raw = Step(f"raw_{self._name}", text)
        branches = [*self._exceptions(raw), *self._gaps(raw)]
        key = Step(f"key_{self._name}", self._folded(raw if branches else text))
        remedy = "Take out its unusual characters."
        is_odd = formula(self._dialect.matching(self._odd), text=key)
        branches.append((is_odd, stop(self._labels.name, key, remedy, "STOP_TEXT")))

        words = _in_any_case(key for key in self._spellings if key[-1:].isalpha())
        letters = sorted({_one_sigma(word[-1]) for word in words if not word[-1].isascii()})
        has_stop = self._dialect.matching(f"[a-z{''.join(letters)}][.]", at_end=True)
        without_stop = formula("SUBSTR({key}, 1, LENGTH({key}) - 1)", key=key)
        branches.append((formula(has_stop, text=key), without_stop))
        if has_numbers:
            branches.append((formula(_IS_PADDED_WHOLE, key=key), formula(_WHOLE, key=key)))
        return self._with_synonyms(choice(branches, key))

    def _key(self, level: str) -> str:
        key = loose_key(level)
        return _one_sigma(key) if self._labels.loose.get(key) == level else _EXACTLY + level

    def _text(self) -> Expression:
        return formula("TEXT({stored})", stored=Stored(self._labels.name))

    def _number_text(self) -> Expression:
        """Spell a stored number as `label_text` does: the decimal 1.000 is 1."""
        text = self._text()
        is_number = formula("IS_NUMBER({stored})", stored=Stored(self._labels.name))
        shortest = formula("RTRIM(RTRIM({text}, '0'), '.')", text=text)
        is_cut = "{text} LIKE '%e%' OR ({text} LIKE '%.%' AND LENGTH({shortest}) > 15)"
        remedy = "A database may print such a number in another way. Store it as text."
        branches: _Branches = [
            (formula("NOT {is_number}", is_number=is_number), text),
            (formula("{text} IN ('NaN', 'nan')", text=text), None),
            (
                formula(is_cut, text=text, shortest=shortest),
                stop(self._labels.name, text, remedy, "STOP_TEXT"),
            ),
            (formula("{text} LIKE '%.%'", text=text), shortest),
        ]
        return choice(branches, text)

    def _exceptions(self, raw: Step) -> _Branches:
        """Return the texts whose key the query's own folding would miss, or stop at."""
        branches: _Branches = []
        for text, level in self._labels.exact.items():
            if level is None:
                continue
            key = self.keys.get(level)
            is_odd = re.search(self._odd, text) is not None
            is_missed = key is not None and self._fold(text) != key
            is_like_a_gap = text.lower() in GAPS and self._tells_gaps
            if is_odd or is_missed or is_like_a_gap:
                branches.append((Among(raw, (text,)), key or _EXACTLY))
        return branches

    @property
    def _tells_gaps(self) -> bool:
        """Otherwise a gap gets what a new level gets, and can pass for one."""
        return self._asks_for_gaps or not {*GAPS, "na"}.isdisjoint(self._spellings)

    def _gaps(self, raw: Step) -> _Branches:
        if not self._tells_gaps:
            return []
        exact = tuple(text for text, level in self._labels.exact.items() if level is None)
        branches: _Branches = [(Among(raw, exact), None)]
        if self._labels.has_gap_words:
            lower = Step(f"lower_{self._name}", formula("LOWER_ASCII({raw})", raw=raw))
            branches.append((Among(lower, _in_any_case(GAPS - {""})), None))
        return branches

    def _folded(self, text: Expression) -> Expression:
        lower = formula("LOWER_ASCII({text})", text=text)
        folded: Expression = formula("SINGLE_SPACED({text})", text=lower)
        for count, (old, new) in enumerate(self._changes.items(), 1):
            if count % _MOST_NESTED == 0:
                folded = Step(f"folded_{self._name}", folded)
            folded = formula("REPLACE({text}, {old}, {new})", text=folded, old=old, new=new)
        return folded

    def _fold(self, text: str) -> str:
        """Do what `value` does to a text that is no exception."""
        text = re.sub(" +", " ", lower_ascii(text))
        for old, new in self._changes.items():
            text = text.replace(old, new)
        return loose_key(text) if text.isascii() else text

    def _with_synonyms(self, value: Expression) -> Expression:
        """Add the other keys of a level, such as "true" for "yes"."""
        others: dict[str, list[str]] = {}
        for key, level in self._spellings.items():
            if _one_sigma(key) != self.keys[level]:
                others.setdefault(self.keys[level], []).append(key)
        if not others:
            return value
        word = Step(f"word_{self._name}", value)
        return choice(((Among(word, _in_any_case(x)), key) for key, x in others.items()), word)


def _in_any_case(words: Iterable[str]) -> tuple[str, ...]:
    """Return what LOWER_ASCII can leave of lower-case words, however they were typed."""
    cased = {form for word in words for form in (word, word.upper(), word.capitalize())}
    cased |= {unicodedata.normalize("NFD", form) for form in cased}
    return tuple(sorted(set(map(lower_ascii, cased))))


def _other_forms(levels: Iterable[str]) -> dict[str, str]:
    """Return the replacements that bring every form of the levels' characters to a key's."""
    used = {c for level in levels for c in level + label_key(level) if not c.isspace()}
    forms = {form for c in used for form in (c, c.upper(), c.lower())}
    forms |= {unicodedata.normalize("NFD", form) for form in forms}
    forms |= {chr(curly) for curly, straight in STRAIGHT.items() if chr(straight) in used}
    forms |= {"Σ", "ς"} if used & set("Σσς") else set()
    changes = {
        lower_ascii(form): unicodedata.normalize("NFKC", form).lower().translate(STRAIGHT)
        for form in sorted(forms, key=lambda form: (-len(form), form))
    }
    return {old: _one_sigma(new) for old, new in changes.items() if old != _one_sigma(new)}


def _one_sigma(text: str) -> str:
    """Which small sigma a capital becomes depends on its place in the word."""
    return text.replace("ς", "σ")
