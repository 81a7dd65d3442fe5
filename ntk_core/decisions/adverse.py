"""Reasons for an adverse decision: what counts against a row, in words fit for a letter.

They are Shapley values against rows that only just escape the decision. Against typical rows, a
value could be named though it is no worse than that of the people who are accepted.

Shapes: N rows, C columns, B reference rows.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.decisions.sensitive import used_columns
from ntk_core.decisions.verdicts import class_names
from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model, require_model
from ntk_core.estimators.policy import Adverse
from ntk_core.explanations.cell_text import cell_text
from ntk_core.explanations.shapley.values import attribute
from ntk_core.wording import counted, quoted, threshold_text

MOST_REASONS = 4
VALUE = "{value}"
"""In a wording, it stands for the row's own value."""

_SHUFFLES = 20
_REFERENCE_ROWS = 50
# An effect under this share of the row's largest is within the error of sampled Shapley values.
_NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class AdverseReason:
    """One column that counts against a row. It adds ``effect`` to the adverse class's chance."""

    column: str
    code: str
    text: str
    effect: float


@dataclass(frozen=True, eq=False)
class Borderline:
    """The reference that reasons are measured from, as (B, C) cells and in words."""

    cells: Floats
    sentence: str

    @classmethod
    def of(cls, model: Model) -> Self:
        """Choose among made-up rows, so that the model's file alone gives the same reasons."""
        k, random = _adverse(model).position, np.random.default_rng(0)
        pool = np.vstack(
            [random.permuted(model.background_cells_, axis=0) for _ in range(_SHUFFLES)]
        )
        chances = model.response(model.latent_mean(pool))
        order = np.argsort(chances[:, k], kind="stable")
        escape = order[model.decide(chances)[order] != k]
        rows = escape[-_REFERENCE_ROWS:] if len(escape) else order[:_REFERENCE_ROWS]
        label = quoted(class_names(model)[k])
        which = f"only just escape {label}" if len(escape) else f"come nearest to escaping {label}"
        return cls(
            pool[rows],
            f"Reasons are measured from {counted(len(rows), 'made-up row')} that {which}, with a "
            f"mean chance of {threshold_text(chances[rows, k].mean())}.",
        )


def adverse_reasons(model: Model, X: Any) -> pd.DataFrame:
    """Return ``adverse_reason_N`` and ``adverse_code_N`` for each row, the largest first.

    They are empty for a row that is not predicted to be of the model's adverse class.
    """
    require_model(model)
    frame = model.as_table(X)
    cells = np.full((len(frame), MOST_REASONS, 2), "", dtype=object)
    for row, reasons in enumerate(find_adverse(model, model.read_cells(frame))):
        for rank, reason in enumerate(reasons):
            cells[row, rank] = reason.text, reason.code
    return pd.DataFrame(cells.reshape(len(frame), 2 * MOST_REASONS), frame.index, adverse_columns())


def adverse_columns() -> list[str]:
    return [f"adverse_{part}_{n + 1}" for n in range(MOST_REASONS) for part in ("reason", "code")]


def find_adverse(model: Model, cells: Floats) -> list[tuple[AdverseReason, ...]]:
    """Return the reasons for each row of (N, C) cells."""
    k, codes = _adverse(model).position, list(reason_codes(model).values())
    reasons: list[tuple[AdverseReason, ...]] = [()] * len(cells)
    rows = np.flatnonzero(model.decide(model.response(model.latent_mean(cells))) == k)
    if not len(rows):
        return reasons

    def reason(row: int, at: int, effect: float) -> AdverseReason:
        column, (code, wording) = model.encoder_.columns[at], codes[at]
        text = wording.replace(VALUE, cell_text(column, cells[row, at], quote=True))
        return AdverseReason(column.name, code, text, float(effect))

    found = attribute(model, cells[rows], Borderline.of(model).cells).values[..., k]
    for row, effects in zip(rows.tolist(), found, strict=True):
        least = _NEGLIGIBLE * max(effects.max(), 0)
        ranked = np.argsort(-effects, kind="stable")[:MOST_REASONS].tolist()
        reasons[row] = tuple(reason(row, at, effects[at]) for at in ranked if effects[at] > least)
    return reasons


def reason_codes(model: Model) -> dict[str, tuple[str, str]]:
    """Return the code and the wording in force for every column, in the model's order."""
    # Dropping a column must not renumber the others' codes.
    codes = _adverse(model).numbered(model.as_trained.encoder_.names).codes
    return {
        name: (codes[name][0], codes[name][1] or f"{name} is {VALUE}")
        for name in model.encoder_.names
    }


def code_table(model: Model) -> pd.DataFrame:
    """Return the codes of the columns in use, which alone can be reasons."""
    codes = reason_codes(model)
    rows = [(name, *codes[name]) for name in used_columns(model)]
    return pd.DataFrame(rows, columns=["Column", "Code", "Wording"])


def adverse_class(model: Model) -> str | None:
    """Return the name of the class that gets reasons, if one was named."""
    if not isinstance(model, NeuralTreeClassifier) or model.adverse_ is None:
        return None
    return class_names(model)[model.adverse_.position]


def _adverse(model: Model) -> Adverse:
    if not isinstance(model, NeuralTreeClassifier) or model.adverse_ is None:
        raise InputError("The model has no adverse class. Name one with with_adverse_class.")
    return model.adverse_
