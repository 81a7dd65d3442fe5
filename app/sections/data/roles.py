"""Choose the protected columns, the rows' weights, and which rows test the model."""

from typing import Any

import pandas as pd
import streamlit as st

from app.widgets import input_errors, literal
from ntk_core.decisions.sensitive import sensitive_columns
from ntk_core.evaluation.validation import suggest_validation
from ntk_core.metrics.splits import AT_RANDOM, Validation
from ntk_core.runs.draft import Draft
from ntk_core.runs.memo import Memo
from ntk_core.tables.moments import can_split_by_time
from ntk_core.wording import listed, quoted

_MOST_SUGGESTED = 2
_WEIGHTS = {"weight_column": "A weight that undoes sampling", "count_column": "A number of cases"}
_splits = Memo(size=16)


def choose_roles(draft: Draft, frame: pd.DataFrame) -> None:
    X = frame.drop(columns=draft.recipe.target)
    left, right = st.columns([3, 2], gap="medium")
    with left:
        _choose_protected(draft, X)
    with right:
        suggested = _choose_split(draft, X)
    _choose_weights(draft, X)
    if draft.recipe.parameters.validation == AT_RANDOM and draft.choices.test is None:
        for split, why in list(suggested.items())[:_MOST_SUGGESTED]:
            with st.container(horizontal=True, vertical_alignment="center"):
                st.info(literal(why), icon=":material/lightbulb:", width="stretch")
                label = "Split by time" if split.group is None else "Split by group"
                key = f"split-{draft.version}-{split}"
                st.button(label, key, on_click=_save_split, args=(draft, split))


def _choose_protected(draft: Draft, X: pd.DataFrame) -> None:
    key, sensitive = f"protected-{draft.version}", sensitive_columns(X.columns)
    # A column that is now the target, or on another sheet, is protected again when it returns.
    waiting = [name for name in draft.choices.recipe.parameters.protected_columns if name not in X]
    st.multiselect(
        "Protected columns",
        sorted(X.columns, key=lambda name: name not in sensitive),
        draft.recipe.parameters.protected_columns,
        placeholder=f"None. Consider {listed(sensitive, 3)}" if sensitive else "None",
        help="The model never reads them. They stay with the run, to compare their groups.",
        key=key,
        on_change=lambda: _save(draft, protected=[*waiting, *st.session_state[key]]),
    )


def _choose_split(draft: Draft, X: pd.DataFrame) -> dict[Validation, str]:
    """Return the splits that the table calls for, each with its reason."""

    def find() -> tuple[dict[Validation, str], list[Validation]]:
        times = [Validation(time=str(name)) for name in X if can_split_by_time(X[name])]
        return suggest_validation(X), times

    suggested, times = _splits.get((draft.path, repr(draft.options), draft.recipe.target), find)
    key, now = f"split-{draft.version}", draft.recipe.parameters.validation
    groups = (Validation(group=str(name)) for name in X)
    splits = list(dict.fromkeys([AT_RANDOM, *suggested, now, *times, *groups]))
    st.selectbox(
        "Test the model on" if draft.choices.test is None else "Cross-validate and tune on",
        splits,
        splits.index(now),
        format_func=_name,
        help="Choose the rows that are kept from training as new rows will come. "
        "The model does not read a column that the rows are split by.",
        key=key,
        on_change=lambda: _save_split(draft, st.session_state[key]),
    )
    return suggested


def _choose_weights(draft: Draft, X: pd.DataFrame) -> None:
    chosen = draft.recipe.parameters
    role = "weight_column" if chosen.count_column is None else "count_column"
    names = [name for name in X if X[name].dtype.kind in "iuf" or name == chosen.weighted_by]
    column_key, role_key = f"weights-{draft.version}", f"weights-role-{draft.version}"

    def save(role: str, column: str | None) -> None:
        _save(draft, **(dict.fromkeys(_WEIGHTS) | {role: column}))

    left, right = st.columns([3, 2], gap="medium")
    left.selectbox(
        "Column of weights or counts",
        [None, *names],
        [None, *names].index(chosen.weighted_by),
        format_func=lambda name: "None: every row counts once" if name is None else name,
        help="If you kept one good loan in ten, give each of those a weight of 10. If a row "
        "stands for many cases, give their number. The model does not read this column.",
        key=column_key,
        on_change=lambda: save(role, st.session_state[column_key]),
    )
    if chosen.weighted_by is not None:
        right.radio(
            "What does it give each row?",
            list(_WEIGHTS),
            list(_WEIGHTS).index(role),
            format_func=_WEIGHTS.__getitem__,
            key=role_key,
            on_change=lambda: save(st.session_state[role_key], chosen.weighted_by),
        )
        with input_errors():
            chosen.weights_of(X)


def _save_split(draft: Draft, split: Validation) -> None:
    _save(draft, split_by_time=split.time, split_by_group=split.group)


def _save(draft: Draft, **settings: Any) -> None:
    with input_errors():
        draft.update_settings(**settings)


def _name(split: Validation) -> str:
    if split.column is None:
        return "Rows drawn at random"
    return (
        f"{'Whole groups' if split.time is None else 'The latest rows'}, by {quoted(split.column)}"
    )
