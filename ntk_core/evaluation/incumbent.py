"""A column that holds the score in use today, as a baseline for a two-class model.

Shapes: N rows.
"""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ntk_core._typing import Flags, Floats
from ntk_core.decisions.sensitive import used_columns
from ntk_core.decisions.verdicts import class_names
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.evaluation.predictions import Predictions, class_positions
from ntk_core.evaluation.scores import OURS, ScoreTable, pair_scores, score_ranking
from ntk_core.evaluation.sides import Sides, json_ready, rate_text
from ntk_core.evaluation.swap_set import SwapSet, matching_cutoff, swap_set
from ntk_core.features.columns import NumberColumn
from ntk_core.metrics.rows import Split
from ntk_core.metrics.scores import auc
from ntk_core.tables.conform import as_values, kind_of, reading_of, require_columns, with_codes
from ntk_core.tables.special_codes import codes_text
from ntk_core.wording import counted, number_text, quoted

INCUMBENT = "The incumbent"


@dataclass(frozen=True)
class IncumbentChoice:
    """What the user says of the incumbent.

    Attributes:
        high: The class that its high scores favour. None finds that from the rows.
        cutoff: The worst score that it still passes. None takes the one that passes as many rows
            as the model does.
    """

    column: str
    high: object = None
    cutoff: float | None = None

    def __post_init__(self) -> None:
        cutoff = self.cutoff
        if cutoff is not None and not (isinstance(cutoff, Real) and np.isfinite(cutoff)):
            raise InputError(f"The incumbent's cut-off is {cutoff!r}. Give one of its scores.")

    @classmethod
    def given(
        cls, column: str | None, high: object = None, cutoff: float | None = None
    ) -> IncumbentChoice | None:
        """Take options of which all may be left out."""
        if column is not None:
            return cls(column, high, cutoff)
        if high is not None or cutoff is not None:
            raise InputError("The incumbent has a direction or a cut-off, but no column. Name it.")
        return None


@dataclass(frozen=True, eq=False)
class Incumbent:
    """The model against the incumbent, on the scored rows to which that gives a score.

    Attributes:
        high: The class that its high scores favour.
        cutoff: The worst score that it passes in the swap set. Infinite if it passes none.
        scores: AUC, Gini and KS of both, paired.
        left_out: The scored rows, or cases, with a gap or a special code in its column.
        notes: Its direction, its cut-off and the rows left out, in sentences.
    """

    column: str
    high: str
    cutoff: float
    scores: ScoreTable
    swaps: SwapSet
    left_out: int
    notes: tuple[str, ...]

    @property
    def sentences(self) -> tuple[str, ...]:
        return *self.scores.sentences, self.swaps.sentence

    def frame(self) -> pd.DataFrame:
        """Return both models' scores and ours less the incumbent's, as text with intervals."""
        table = self.scores.frame()
        for paired in self.scores.comparisons:
            table["Difference"] = [gap.with_interval for gap in paired.differences]
        return table

    def to_dict(self) -> dict[str, Any]:
        facts = {"column": self.column, "high": self.high, "cutoff": self.cutoff}
        return {
            **json_ready(facts),
            "rows": self.scores.ours.rows,
            "left_out": self.left_out,
            **self.scores.to_dict(),
            "swap_set": self.swaps.to_dict(),
            "findings": list(self.sentences),
            "notes": list(self.notes),
        }


def number_columns(X: pd.DataFrame) -> list[str]:
    """Return the columns that could hold an incumbent score."""
    return [name for name in X.columns if kind_of(X[name]) == "number"]


def compare_incumbent(
    model: Model, scored: Predictions, split: Split, choice: IncumbentChoice
) -> Incumbent:
    """Compare on the ``scored`` predictions, whose ``rows`` are positions in ``split``."""
    sides, name = Sides.of(model), quoted(choice.column)
    values, codes = _read(model, split.X, choice.column)
    has_score = np.isfinite(values[scored.rows])
    if not has_score.any():
        raise InputError(
            f"The incumbent {name} has only gaps and special codes on the {scored.basis}. "
            "Choose a column that holds their scores."
        )
    ours = scored.take(np.flatnonzero(has_score))
    high, source = _direction(model, values, split, ours, choice)
    sign = -1 if high == sides.position else 1
    merits = sign * values[ours.rows]

    mine = score_ranking(ours, ours.values[:, sides.position], sides.position)
    theirs = score_ranking(ours, -merits, sides.position)
    rival = f"the incumbent {name}"
    if not has_score.all():
        rival += f" on the {ours.basis} that it scores"
    paired = (pair_scores(mine, theirs, rival),)
    is_ranked = np.isfinite(mine["auc"].value)
    scores = ScoreTable({OURS: mine, INCUMBENT: theirs}, paired if is_ranked else (), ())

    if choice.cutoff is None:
        share = ours.weights.mean(ours.chosen != sides.position)
        least = matching_cutoff(merits, ours.weights, share)
    else:
        least = sign * float(choice.cutoff)
    swaps = swap_set(ours, merits >= least, sides, split)

    favoured = class_names(model)[high]
    notes = [
        f"A high {name} favours {quoted(favoured)}, {source}.",
        _cutoff_sentence(swaps, sign * least, sign, is_own=choice.cutoff is not None),
        _gap_sentence(scored, ~has_score, sides, name, codes),
    ]
    if choice.column in used_columns(model):
        notes.append(
            f"The model itself reads {name}. So this shows what the other columns add to the "
            "incumbent, and not that the model could do without it."
        )
    left_out = scored.weights[~has_score].cases
    kept = tuple(filter(None, notes))
    return Incumbent(choice.column, favoured, sign * least, scores, swaps, left_out, kept)


def _read(model: Model, X: pd.DataFrame, name: str) -> tuple[Floats, tuple[float, ...]]:
    """Return the column's (N,) scores, with NaN for a gap or a special code, and those codes."""
    require_columns(X, [name])
    reading = reading_of(X[name])
    if reading.kind != "number":
        held = "dates" if reading.kind == "date" else "text or categories"
        raise InputError(
            f"The incumbent {quoted(name)} holds {held}, and a score must be a number. Choose "
            "another column, or write its grades as numbers in their order."
        )
    values = as_values(X[name], reading)
    known = next((own for own in model.encoder_.columns if own.name == name), None)
    if isinstance(known, NumberColumn):
        codes = known.codes
    else:
        codes = with_codes(reading, X[name]).codes or ()
    is_score = np.isfinite(values) & ~np.isin(values, codes)
    met = tuple(code for code in codes if code in values)
    return np.where(is_score, values, np.nan), met


def _direction(
    model: Model, values: Floats, split: Split, ours: Predictions, choice: IncumbentChoice
) -> tuple[int, str]:
    """Return the position of the class that high scores favour, and how that is known."""
    if choice.high is not None:
        return model.class_position(choice.high), "as stated"
    truth, weights = class_positions(model, split.y), split.weights.values - split.held_weights
    rows = np.isfinite(values) & (truth >= 0) & (weights > 0)
    if len(np.unique(truth[rows])) == 2:
        area = auc(truth[rows] == 1, values[rows], weights[rows])
        return int(area >= 0.5), "as found from the training rows"
    if len(np.unique(ours.truth)) < 2:
        raise InputError(
            f"The rows that {quoted(choice.column)} scores are all of one class, so its direction "
            "cannot be found. State the class that its high scores favour."
        )
    area = auc(ours.truth == 1, values[ours.rows], ours.weights.values)
    return int(area >= 0.5), "as found from these same rows, for want of training rows"


def _cutoff_sentence(swaps: SwapSet, cutoff: float, sign: int, is_own: bool) -> str:
    mine, theirs = (rate_text(swaps.groups[key].share) for key in ("ours", "incumbent"))
    rule = "passes no row"
    if np.isfinite(cutoff):
        side = "more" if sign > 0 else "less"
        rule = f"passes a score of {number_text(cutoff)} or {side}"
    if is_own:
        return f"At its own cut-off it {rule}: {theirs} of the rows, against this model's {mine}."
    return (
        f"In the swap set it {rule}: {theirs} of the rows, the nearest that it comes to this "
        f"model's {mine}."
    )


def _gap_sentence(
    scored: Predictions, lacks: Flags, sides: Sides, name: str, codes: tuple[float, ...]
) -> str:
    if not lacks.any():
        return ""
    weights = scored.weights[lacks]
    rows = counted(weights.cases, "case" if weights.are_counts else "row")
    what = f"a gap or a special code ({codes_text(codes, 'number')})" if codes else "a gap"
    rate = rate_text(weights.mean(scored.truth[lacks] == sides.position))
    return (
        f"Left out for both: {rows} where {name} has {what}. Of those, {rate} are "
        f"{quoted(sides.bad)}."
    )
