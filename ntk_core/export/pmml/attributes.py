"""A term's entries as the attributes of a characteristic. The first that holds gives its points."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from ntk_core.export.entries import Entry, entries_of
from ntk_core.export.pmml.elements import apply, combined, compare, constant, element, field_ref
from ntk_core.export.standalone import Labels
from ntk_core.features.columns import LevelColumn, NumberColumn
from ntk_core.gp.term import Term
from ntk_core.tables.levels import loose_key
from ntk_core.tables.parsing.cells import GAPS

# As much of `loose_key` as patterns can do: spacing, a full stop, and a whole number's zeros.
_FOLDS = (
    (r"[\s\p{Z}]+", " "),
    (r"^ ?(.*?) ?$", "$1"),
    (r"(\p{L})\.$", "$1"),
    (r"^0*(\d+?)([.,]0{1,2})?$", "$1"),
)


def key_field(column: str, key: str) -> Element:
    """Return the field named ``key``, which is the column's label without its case and spacing."""
    folded = apply("lowercase", field_ref(column))
    for pattern, replacement in _FOLDS:
        folded = apply("replace", folded, constant(pattern), constant(replacement))
    return element("DerivedField", folded, name=key, optype="categorical", dataType="string")


def number_attributes(column: NumberColumn, term: Term) -> Iterator[Element]:
    name = column.name
    for entry in entries_of(term):
        if entry.kind == "missing":
            test = _is_missing(name)
        elif entry.kind == "band":
            test = _within(name, entry, term)
        elif entry.kind == "other":
            test = element("True")
        elif math.isinf(entry.cell):
            side = "greaterThan" if entry.cell > 0 else "lessThan"
            test = compare(name, side, math.copysign(sys.float_info.max, entry.cell))
        else:
            singles = (single for single, code in column.stand_ins.items() if code == entry.cell)
            test = combined("or", [compare(name, "equal", x) for x in (entry.cell, *singles)])
        yield _attribute(entry, test)


def label_attributes(column: LevelColumn, labels: Labels, key: str, term: Term) -> list[Element]:
    missing, *levels, other = entries_of(term)
    exact, loose = [], []
    for entry in levels:
        level = column.levels[int(entry.cell)]
        keys = [x for x, meant in labels.loose.items() if meant == level]
        tests = [compare(key, "equal", x) for x in keys]
        if _is_own_key(level, keys):
            loose.append(_attribute(entry, combined("or", tests)))
            continue
        exact.append(_attribute(entry, compare(column.name, "equal", level)))
        if tests:
            loose.append(_attribute(entry, combined("or", tests)))

    gaps = [_is_missing(column.name)]
    is_like_a_gap = not {*GAPS, "na"}.isdisjoint(labels.loose)
    if missing.points[0] != other.points[0] or is_like_a_gap:
        texts = (text for text, level in labels.exact.items() if text and level is None)
        gaps += [compare(column.name, "equal", text) for text in texts]
        gaps += [compare(key, "equal", x) for x in (sorted(GAPS) if labels.has_gap_words else [""])]
    for_gaps = _attribute(missing, combined("or", gaps))
    return [*exact, for_gaps, *loose, _attribute(other, element("True"))]


def _is_own_key(level: str, keys: Sequence[str]) -> bool:
    """Whether `key_field` is sure to find the level, and no other level or gap."""
    is_plain = re.fullmatch("[ -~]+", level) is not None
    return is_plain and loose_key(level) in keys and level.lower() not in GAPS


def _within(name: str, band: Entry, term: Term) -> Element:
    """A number that single precision has put just under an edge is on that edge."""
    singles = {edge: single for single, edge in term.slots.stand_ins.items()}
    tests = []
    if math.isfinite(band.low):
        reaches = [compare(name, "greaterOrEqual", band.low)]
        if band.low in singles:
            reaches.append(compare(name, "equal", singles[band.low]))
        tests.append(combined("or", reaches))
    if math.isfinite(band.high):
        tests.append(compare(name, "lessThan", band.high))
    if band.high in singles:
        tests.append(compare(name, "notEqual", singles[band.high]))
    return combined("and", tests) if tests else element("True")


def _is_missing(name: str) -> Element:
    return element("SimplePredicate", field=name, operator="isMissing")


def _attribute(entry: Entry, test: Element) -> Element:
    return element("Attribute", test, partialScore=entry.points[0])
