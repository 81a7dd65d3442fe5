"""A scorecard's decision on one row, worked so that a reader can redo it with a pencil.

Shapes: C columns.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit

from ntk_core._typing import Floats
from ntk_core.decisions.adverse import columns_by_code
from ntk_core.decisions.points_lost import points_lost, reference_points
from ntk_core.decisions.verdicts import class_names, cutoff_in_force
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.score_lines import pass_mark
from ntk_core.explanations.cell_text import cell_text
from ntk_core.features.points import calendar_part
from ntk_core.features.printing import decimals_of
from ntk_core.trees.rules.listing import decision_text
from ntk_core.trees.rules.placed import printed_terms
from ntk_core.trees.rules.points import PrintedTable
from ntk_core.wording import quoted, signed_number

# Without a scale, the cut-off and the points between two listed values need more than the card's.
_MORE_DECIMALS = 2


@dataclass(frozen=True)
class WorkedTerm:
    """One term's line.

    Attributes:
        entry: Where the card has that value. Empty where it lists the value itself.
        code, reference, lost: Its column's, where the row is owed reasons. Of a column's several
            terms, the last has the two numbers for them all, and the others NaN.
    """

    term: str
    value: str
    entry: str
    points: float
    code: str = ""
    reference: float = math.nan
    lost: float = math.nan


@dataclass(frozen=True)
class Worksheet:
    """``start`` and the terms' points add up to ``score``.

    Attributes:
        terms: In the order of the adverse codes, which settles a tie between two of them.
        cutoff: The score at which the verdict changes. Infinite where it never does.
        rule: How a score becomes a verdict, in the card's words.
    """

    start: float
    terms: tuple[WorkedTerm, ...]
    score: float
    cutoff: float
    decimals: int
    rule: str

    @property
    def note(self) -> str:
        sentences = [self.rule]
        if any(round(term.points, self.decimals) != round(term.points, 9) for term in self.terms):
            sentences.append("Points are rounded here, so the sum's last digit may differ.")
        coded = [term for term in self.terms if term.code]
        if any(math.isnan(term.lost) for term in coded):
            sentences.append("A date's terms are added up, and its last line has what they lose.")
        codes = [term.code for term in coded if not math.isnan(term.lost)]
        if len(set(codes)) < len(codes):
            sentences.append("Columns that share a code add up what they lose.")
        return " ".join(sentences)

    def number(self, value: float, *, signed: bool = False) -> str:
        if math.isnan(value):
            return ""
        text = signed_number(value, self.decimals)
        return text if signed and round(value, self.decimals) else text.removeprefix("+")

    def frame(self) -> pd.DataFrame:
        """Return the start, each term, the score and the cut-off, as text for display."""
        rows = [{"Term": "Start", "Points": self.number(self.start)}]
        for term in self.terms:
            row = {"Term": term.term, "Value": term.value, "On the card": term.entry}
            row["Points"] = self.number(term.points, signed=True)
            row["Reference points"] = self.number(term.reference, signed=True)
            rows.append(row | {"Points lost": self.number(term.lost), "Code": term.code})
        rows.append({"Term": "Score (the sum)", "Points": self.number(self.score)})
        if math.isfinite(self.cutoff):
            rows.append({"Term": "Cut-off", "Points": self.number(self.cutoff)})
        frame = pd.DataFrame(rows, columns=list(rows[1])).fillna("")
        return frame.loc[:, (frame != "").any()]


def work_out(model: Model, row: Floats, with_reasons: bool) -> Worksheet:
    """Work a scorecard on one row's (C,) cells, and what it loses if it is owed reasons."""
    gp, printed = model.gp_, printed_terms(model)
    codes = dict.fromkeys(sorted({term.at for term in gp.terms}), "")
    references = lost = np.full(len(row), np.nan)
    if with_reasons:
        codes = {at: code for code, own in columns_by_code(model).items() for at in own}
        references, lost = reference_points(model), points_lost(model, row[None])[0]
    terms = []
    for at, code in codes.items():
        own = [table for table in printed if table.table.at == at]
        for table in own:
            value, entry = cell_text(table.column, row[at]), _entry(table, row[at])
            points = float(table.table.read(row[None])[0, 0])
            numbers = (references[at], lost[at]) if table is own[-1] else (math.nan, math.nan)
            terms.append(WorkedTerm(table.name, value, entry, points, code, *map(float, numbers)))

    decimals = max(map(decimals_of, [gp.intercept, *(term.points for term in gp.terms)]))
    rule = decision_text(model)
    if gp.scale is None:
        decimals += _MORE_DECIMALS
        rule = f"The score is the log-odds of {quoted(class_names(model)[1])}. {rule}"
    score = float(model.latent_mean(row[None])[0, 0])
    return Worksheet(float(gp.intercept[0]), tuple(terms), score, _cutoff(model), decimals, rule)


def _cutoff(model: Model) -> float:
    if model.gp_.scale is not None:
        return pass_mark(model)
    cutoff = cutoff_in_force(model)
    assert cutoff is not None
    return float(logit(cutoff.threshold)) * (1 if cutoff.positive else -1)


def _entry(printed: PrintedTable, cell: float) -> str:
    slots = printed.table.slots
    (slot,), (onward,) = slots.locate(np.array([cell]))
    if slot < len(slots.knots):
        word = printed.knots[slot].values[0]
        if slots.is_banded:
            return word
        if onward:
            return f"between {word} and {printed.knots[slot + 1].values[0]}"
        return "" if cell == slots.knots[slot] else f"as at {word}"
    if slot == len(slots) - 1:
        is_listed = cell in slots.codes or (slots.knots and printed.rest_case)
        return "" if is_listed else "not listed"
    if slots.part and not (math.isnan(cell) or cell in slots.codes):
        return printed.word(calendar_part(np.array([cell]), slots.part)[0])
    return ""
