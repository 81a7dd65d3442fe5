"""Say which way a column must push the prediction."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import streamlit as st

from app.widgets import literal
from ntk_core.errors import InputError
from ntk_core.evaluation.directions import Subject
from ntk_core.features.directions import flag_order, step_text, verb_of
from ntk_core.tables.conform import as_levels, kind_of
from ntk_core.wording import listed

_MOST_LEVELS = 50
_ROWS_TO_JUDGE = 2000


def choose_directions(
    X: pd.DataFrame, subject: Subject | None, before: Mapping[str, Any], key: str
) -> dict[str, Any]:
    """Return the estimator's keywords. ``before`` holds those to start from.

    A column whose way is still open gets None, which `require_chosen` refuses.
    """
    if subject is None:
        st.markdown("A direction needs two classes or a number, and this target has more classes.")
        return {"monotonic_cst": {}, "level_order": {}}
    kinds = {str(name): kind_of(X[name].head(_ROWS_TO_JUDGE)) for name in X}
    signs, orders = before.get("monotonic_cst") or {}, before.get("level_order") or {}
    offered = [
        name for name in kinds if kinds[name] != "level" or name in signs or _is_short(X[name])
    ]
    names = st.multiselect(
        "Columns that must push one way only, in a readable model or a scorecard",
        offered,
        [name for name in signs if name in kinds],
        placeholder="None: the rows decide",
        help="A direction holds for every possible row, in the model and on its card. Gaps, "
        "special codes and new labels are free.",
        key=f"directed-{key}",
    )
    chosen: dict[str, Any] = {"monotonic_cst": {}, "level_order": {}}
    for name in names:
        with st.container(border=True, gap="xsmall"):
            if kinds[name] == "level":
                levels = list(as_levels(X[name]).categories)
                chosen["level_order"][name] = st.multiselect(
                    f"Pick every label of **{literal(name)}**, from the lowest to the highest",
                    levels,
                    [level for level in orders.get(name, flag_order(levels)) if level in levels],
                    key=f"order-{key}-{name}",
                )
            chosen["monotonic_cst"][name] = ask_direction(
                name, kinds[name], subject, f"way-{key}-{name}", signs.get(name)
            )
    return chosen


def require_chosen(directions: Mapping[str, Any]) -> None:
    if open_ := [name for name, sign in directions.get("monotonic_cst", {}).items() if not sign]:
        raise InputError(
            f"No direction is picked for {listed(open_)}.\n"
            "Pick one under Directions, or take the column off that list."
        )


def ask_direction(
    name: str, kind: str, subject: Subject, key: str, sign: int | None = None
) -> int | None:
    """Return the column's value in ``monotonic_cst``, or None until one is picked."""
    signs = (-subject.turn, subject.turn)
    return st.radio(
        f"{step_text(f'**{literal(name)}**', kind)} …",
        signs,
        None if sign is None else signs.index(sign),
        format_func=lambda own: literal(f"never {verb_of(own * subject.turn)} {subject.words}"),
        key=key,
    )


def _is_short(labels: pd.Series) -> bool:
    """Whether a person could put all its labels in order by hand."""
    return labels.head(_ROWS_TO_JUDGE).nunique() <= _MOST_LEVELS
