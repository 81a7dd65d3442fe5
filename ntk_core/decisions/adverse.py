"""Reasons for an adverse decision: what counts against a row, in words fit for a letter.

They are measured from rows that only just escape the decision. Against typical rows, a value could
be named though it is no worse than that of the people who are accepted. On a scorecard they are
the points lost against those rows, and on any other model Shapley values.

Shapes: N rows, C columns, R reasons.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ntk_core._typing import Floats, Positions
from ntk_core.decisions.borderline import Borderline, adverse_of
from ntk_core.decisions.letters import gap_wordings, reason_codes, reason_texts
from ntk_core.decisions.points_lost import DECIMALS, points_lost, reference_points
from ntk_core.decisions.sensitive import used_columns
from ntk_core.decisions.verdicts import class_names
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model, require_model
from ntk_core.explanations.shapley.values import attribute

MOST_REASONS = 4

# An effect under this share of the row's largest is within the error of sampled Shapley values.
_NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class AdverseReason:
    """One code that counts against a row, with the column of that code which counts most.

    Attributes:
        effect: On a scorecard, the points lost. Otherwise what it adds to the adverse chance.
    """

    column: str
    code: str
    text: str
    effect: float


def adverse_reasons(model: Model, X: Any) -> pd.DataFrame:
    """Return ``adverse_reason_N`` and ``adverse_code_N`` for each row, the largest first.

    They are empty for a row that is not predicted to be of the model's adverse class.
    """
    require_model(model)
    frame = model.as_table(X)
    return pd.DataFrame(
        adverse_cells(model, model.read_cells(frame)), frame.index, adverse_columns()
    )


def adverse_columns() -> list[str]:
    return [f"adverse_{part}_{n + 1}" for n in range(MOST_REASONS) for part in ("reason", "code")]


def adverse_cells(model: Model, cells: Floats) -> np.ndarray:
    """Return the `adverse_columns` of (N, C) cells."""
    columns, _ = _ranked(model, cells)
    codes = np.array([*(code for code, _ in reason_codes(model).values()), ""], dtype=object)
    both = np.stack([reason_texts(model, cells, columns), codes[columns]], axis=2)
    return both.reshape(len(cells), 2 * MOST_REASONS)


def find_adverse(model: Model, row: Floats) -> tuple[AdverseReason, ...]:
    """Return the reasons for one row's (C,) cells."""
    columns, effects = _ranked(model, row[None])
    texts, codes = reason_texts(model, row[None], columns), reason_codes(model)
    names = model.encoder_.names
    return tuple(
        AdverseReason(names[at], codes[names[at]][0], text, float(effect))
        for at, text, effect in zip(columns[0], texts[0], effects[0], strict=True)
        if at >= 0
    )


def columns_by_code(model: Model) -> dict[str, list[int]]:
    """Return the positions of each code's columns. Of two equal reasons, the earlier code leads."""
    used, found = used_columns(model), dict[str, list[int]]()
    for at, (name, (code, _)) in enumerate(reason_codes(model).items()):
        if name in used:
            found.setdefault(code, []).append(at)
    return found


def code_table(model: Model) -> pd.DataFrame:
    """Return the codes of the columns in use, which alone can be reasons."""
    codes, for_gaps, names = reason_codes(model), gap_wordings(model), model.encoder_.names
    places = [at for own in columns_by_code(model).values() for at in own]
    rows = [(names[at], *codes[names[at]], for_gaps[names[at]]) for at in places]
    table = pd.DataFrame(rows, columns=["Column", "Code", "Wording", "For a gap or a code"])
    if model.is_scorecard:
        table.insert(2, "Reference points", reference_points(model)[places])
    return table


def reasons_basis(model: Model) -> str:
    """Say what the reasons are measured from."""
    rows = Borderline.of(model).words
    if not model.is_scorecard:
        return f"Reasons are measured from {rows}."
    side = "above" if adverse_of(model).position == model.gp_.favoured else "below"
    return (
        f"A row loses the points by which it is {side} a column's reference points. Its reasons "
        f"are the {MOST_REASONS} codes that lose most, and of two that tie, the one listed first. "
        f"The reference points, rounded to the better side, are the mean of {rows}."
    )


def adverse_class(model: Model) -> str | None:
    """Return the name of the class that gets reasons, if one was named."""
    if not isinstance(model, NeuralTreeClassifier) or model.adverse_ is None:
        return None
    return class_names(model)[model.adverse_.position]


def _ranked(model: Model, cells: Floats) -> tuple[Positions, Floats]:
    """Return each reason's column, or -1 where there is none, and its effect. Both are (N, R)."""
    k, groups = adverse_of(model).position, list(columns_by_code(model).values())
    columns = np.full((len(cells), MOST_REASONS), -1)
    effects = np.zeros(columns.shape)
    rows = np.flatnonzero(model.decide(model.response(model.latent_mean(cells))) == k)
    if not (len(rows) and groups):
        return columns, effects

    if model.is_scorecard:
        found = points_lost(model, cells[rows])
    else:
        found = attribute(model, cells[rows], Borderline.of(model).cells).values[..., k]
    totals = np.column_stack([found[:, own].sum(1) for own in groups])
    worst = np.column_stack([np.take(own, found[:, own].argmax(1)) for own in groups])
    if model.is_scorecard:
        totals, least = totals.round(DECIMALS), np.zeros((len(rows), 1))
    else:
        least = _NEGLIGIBLE * totals.max(1, keepdims=True).clip(0)
    order = np.argsort(-totals, axis=1, kind="stable")[:, :MOST_REASONS]
    largest = np.take_along_axis(totals, order, 1)
    effects[rows, : order.shape[1]] = largest
    columns[rows, : order.shape[1]] = np.where(
        largest > least, np.take_along_axis(worst, order, 1), -1
    )
    return columns, effects
