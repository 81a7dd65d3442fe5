"""Tell which labels are the same label, spelled differently."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from decimal import Decimal

import numpy as np

from ntk_core.tables.parsing.cells import FALSE, SPACES, TRUE

STRAIGHT = str.maketrans("‘’“”–—", "''\"\"--")
FEWEST_ROWS_OF_A_TEXT = 5
"""Text that fewer rows have may name a person, so no model, export or report keeps it."""

_WHOLE_NUMBER = re.compile(r"0*(\d+?)(?:[.,]0{1,2})?")
_DECIMAL = re.compile(r"-?\d+\.\d+")


def label_text(value: object) -> str:
    """Return any value as a label. 1.0, 1 and the decimal 1.000 are all "1"."""
    if isinstance(value, Decimal):
        return _without_last_zeros(f"{value:f}")
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip(SPACES)


def label_key(label: str) -> str:
    """Return what is left of a label without its case, spacing, typography or full stop."""
    key = " ".join(unicodedata.normalize("NFKC", label).lower().translate(STRAIGHT).split())
    return key[:-1] if key.endswith(".") and key[-2:-1].isalpha() else key


def is_common(text: str, rows: float, out_of: float) -> bool:
    """Say whether so many rows have a text that it may leave the table. A yes or no always may."""
    is_answer = label_key(text) in TRUE | FALSE
    return is_answer or rows >= min(FEWEST_ROWS_OF_A_TEXT, max(2, out_of / 10))


def usual_spellings(labels: Sequence[str], counts: Iterable[int]) -> list[str]:
    """Return, for each label, the commonest spelling among those with its key."""
    totals: dict[str, int] = {}
    for label, count in zip(labels, counts, strict=True):
        totals[label] = totals.get(label, 0) + count
    # Ties go by the text, so that the order of the rows does not matter.
    ranked = sorted(totals, key=lambda label: (totals[label], label))
    usual = {label_key(label): unicodedata.normalize("NFC", label) for label in ranked}
    return [usual[label_key(label)] for label in labels]


def known_spellings(labels: Sequence[str], known: Iterable[str]) -> list[str]:
    """Respell each label as the one known level that it stands for, if there is one."""
    levels = set(known)
    if not levels or levels.issuperset(labels):
        return list(labels)
    by_key = levels_by_key(levels)
    return [label if label in levels else by_key.get(loose_key(label), label) for label in labels]


def levels_by_key(levels: Collection[str]) -> dict[str, str]:
    """Map each `loose_key` that stands for just one of the levels to that level.

    Besides case and spacing, this undoes what spreadsheets and databases do: 1067 for 01067, 1.5
    for 1.50, and 1 for true.
    """
    by_key: dict[str, list[str]] = {}
    for level in levels:
        by_key.setdefault(loose_key(level), []).append(level)
    by_number: dict[str, list[str]] = {}
    for level in filter(_DECIMAL.fullmatch, levels):
        by_number.setdefault(loose_key(_without_last_zeros(level)), []).append(level)
    by_key = by_number | by_key
    yes, no = ([level for level in levels if loose_key(level) in x] for x in (TRUE, FALSE))
    # Alone among other levels, "F" is female and "N" is north.
    if (yes and no) or len(yes + no) == len(levels):
        by_key = dict.fromkeys(TRUE, yes) | dict.fromkeys(FALSE, no) | by_key
    return {key: found[0] for key, found in by_key.items() if len(found) == 1}


def loose_key(label: str) -> str:
    """Like `label_key`, and a whole number loses its leading zeros and its ".0"."""
    key = label_key(label)
    return number[1] if len(key) < 30 and (number := _WHOLE_NUMBER.fullmatch(key)) else key


def _without_last_zeros(numeral: str) -> str:
    return numeral.rstrip("0").removesuffix(".") if "." in numeral else numeral
