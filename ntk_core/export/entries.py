"""A term's entries, in the order in which a lookup tries them.

Shapes: K latents.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from ntk_core._typing import Floats
from ntk_core.gp.term import Term


@dataclass(frozen=True, eq=False)
class Entry:
    """Some cells of a column, and their (K,) points.

    Attributes:
        cell: The code, level or knot. Of a term on a date's part, a level is that part's number.
        low, high: A band takes the amounts from ``low`` to under ``high``.
    """

    kind: Literal["missing", "code", "level", "band", "knot", "other"]
    points: Floats
    cell: float = math.nan
    low: float = -math.inf
    high: float = math.inf


def entries_of(term: Term) -> list[Entry]:
    slots = term.slots
    of_gap, *of_codes = slots.read(term.points, np.array([math.nan, *slots.codes])).T
    entries = [Entry("missing", of_gap)]
    entries += [Entry("code", own, code) for code, own in zip(slots.codes, of_codes, strict=True)]
    if slots.knots and slots.is_banded:
        spans = zip(pairwise([-math.inf, *slots.edges, math.inf]), term.points, strict=False)
        return entries + [Entry("band", own, low=low, high=high) for (low, high), own in spans]
    if slots.knots:
        knots = zip(slots.knots, term.points, strict=False)
        return entries + [Entry("knot", own, knot) for knot, own in knots]
    for group, own in zip(slots.groups, term.points, strict=False):
        cells = (x for x in group if not math.isnan(x) and (slots.part or x not in slots.codes))
        entries += [Entry("level", own, cell) for cell in cells]
    return [*entries, Entry("other", term.points[-1])]
