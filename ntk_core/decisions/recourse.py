"""What would have to differ for a row to get another decision."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from ntk_core._typing import Floats
from ntk_core.decisions.sensitive import sensitive_columns, used_columns
from ntk_core.decisions.verdicts import give_verdicts
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.referrals import Band
from ntk_core.explanations.cell_text import cell_text
from ntk_core.explanations.counterfactuals import MOST_CHANGES, Goal, find_flips
from ntk_core.explanations.scale import Scale
from ntk_core.wording import joined, listed, number_text, quoted

_OFFERED = 3
_TRAINING_ROWS = 3000


@dataclass(frozen=True)
class Aim:
    """What the changes should achieve. The default is any other class.

    Attributes:
        label: The class to reach, by name.
        value: The prediction to reach. Regression needs it, as it has no decision to flip.
        firm: The new verdict must be neither a referral nor a close call.
    """

    label: str | None = None
    value: float | None = None
    firm: bool = False


@dataclass(frozen=True)
class Change:
    """One cell's old and new value, as text."""

    column: str
    old: str
    new: str


@dataclass(frozen=True, eq=False)
class Counterfactual:
    """Changes that reach the aim, and what the model says of the changed row.

    Attributes:
        cells: (C,). The changed row.
        value: Its prediction, on the decision's scale.
        label: Its predicted class. Empty for regression.
    """

    changes: tuple[Change, ...]
    cells: Floats
    value: float
    label: str
    referred: bool
    sentence: str


@dataclass(frozen=True)
class Recourse:
    """The smallest changes found, the columns that were left alone, and a sentence on both."""

    counterfactuals: tuple[Counterfactual, ...]
    fixed: tuple[str, ...]
    note: str


def find_recourse(
    model: Model,
    row: Floats,
    scale: Scale,
    aim: Aim,
    fixed: Collection[str] | None = None,
    training: Floats | None = None,
) -> Recourse:
    """Search from (C,) cells. ``fixed`` columns never change; None fixes the sensitive ones."""
    names = model.encoder_.names
    fixed = sensitive_columns(names) if fixed is None else fixed
    if unknown := set(fixed) - {*names, *model.set_aside_}:
        raise InputError(f"The model has no column {listed(sorted(unknown))}. Check the spelling.")
    used = used_columns(model)
    held = tuple(name for name in names if name in fixed)
    if scale.is_probability:
        goal = _class_goal(model, row, aim)
    elif aim.value is not None:
        goal = _value_goal(model, row, aim.value)
    else:
        return Recourse((), held, "")
    if goal(row[None])[0][0]:
        return Recourse((), held, "The row is there already.")
    free = sorted(names.index(name) for name in used if name not in fixed)
    sample = None if training is None else training[:: -(-len(training) // _TRAINING_ROWS) or 1]
    rows = find_flips(model, row, goal, free, _OFFERED, sample)
    counterfactuals = tuple(_describe(model, row, new, scale) for new in rows)
    notes = (
        []
        if counterfactuals
        else [f"No realistic change to {MOST_CHANGES} columns or fewer was found that is enough."]
    )
    if kept := [name for name in held if name in used]:
        notes.append(f"Held fixed: {joined(kept, 8)}.")
    return Recourse(counterfactuals, held, " ".join(notes))


def _value_goal(model: Model, row: Floats, value: float) -> Goal:
    side = np.sign(value - model.response(model.latent_mean(row[None]))[0, 0])

    def goal(cells: Floats) -> tuple[NDArray[np.bool_], Floats]:
        past = side * (model.response(model.latent_mean(cells))[:, 0] - value)
        return past >= 0, past

    return goal


def _class_goal(model: Model, row: Floats, aim: Aim) -> Goal:
    now = int(model.decide(model.response(model.latent_mean(row[None])))[0])
    wanted = None if aim.label is None else model.class_position(aim.label)

    def goal(cells: Floats) -> tuple[NDArray[np.bool_], Floats]:
        probabilities = model.response(model.latent_mean(cells))
        chosen = model.decide(probabilities)
        reached = chosen != now if wanted is None else chosen == wanted
        if isinstance(model.referrals_, Band):
            reached &= ~model.referrals_.refers(probabilities, None, model.cutoff_)
        if aim.firm:
            found = give_verdicts(model, cells[reached])
            reached[reached] = ~(found.referred | found.close)
        odds = logit(probabilities.clip(1e-15, 1 - 1e-15))
        return reached, -odds[:, now] if wanted is None else odds[:, wanted]

    return goal


def _describe(model: Model, row: Floats, new: Floats, scale: Scale) -> Counterfactual:
    """Put the changed row through the model once more, by itself, and say what comes out."""
    result = give_verdicts(model, new[None])
    value = float(result.values[0, scale.output])
    changes, clauses = [], []
    for i in np.flatnonzero((new != row) & ~np.isnan(new)):
        column = model.encoder_.columns[i]
        changes.append(Change(column.name, cell_text(column, row[i]), cell_text(column, new[i])))
        old, wanted = (cell_text(column, cells[i], quote=True) for cells in (row, new))
        clauses.append(f"{column.name} were {wanted} instead of {old}")
    sentence = f"If {joined(clauses)}, the {scale.subject} would be {scale.value(value)}"
    if model.gp_.scale is not None and result.scores is not None:
        sentence += f", at a score of {number_text(result.scores[0])}"
    if not result.classes:
        return Counterfactual(tuple(changes), new, value, "", False, f"{sentence}.")
    label, referred = result.leanings[0], result.referred[0]
    verdict = f"leaning to {quoted(label)}, for a person to decide" if referred else quoted(label)
    return Counterfactual(
        tuple(changes), new, value, label, bool(referred), f"{sentence}: {verdict}."
    )
