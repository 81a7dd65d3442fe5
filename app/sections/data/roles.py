"""Choose the protected columns, and which rows test the model."""

import pandas as pd
import streamlit as st

from app.widgets import input_errors, literal
from ntk_core.decisions.sensitive import sensitive_columns
from ntk_core.evaluation.validation import suggest_validation
from ntk_core.metrics.splits import AT_RANDOM, Validation
from ntk_core.runs.draft import Draft
from ntk_core.runs.memo import Memo
from ntk_core.wording import listed, quoted

_MOST_SUGGESTED = 2
_suggestions = Memo(size=16)


def forget_stale_roles(draft: Draft, frame: pd.DataFrame) -> None:
    """Drop roles of columns that became the target, or that the file no longer has."""
    names, choices = set(frame.columns) - {draft.target}, draft.choices
    if not names.issuperset(choices.protected):
        draft.update(protected=tuple(name for name in choices.protected if name in names))
    if choices.validation.column not in {*names, None}:
        draft.update(validation=AT_RANDOM)


def choose_roles(draft: Draft, frame: pd.DataFrame) -> None:
    X, now = frame.drop(columns=draft.target), draft.choices.validation
    suggested = _suggestions.get((draft.folder, draft.version), lambda: suggest_validation(X))
    times = (Validation(time=str(name)) for name in X if X[name].dtype.kind in "Mif")
    groups = (Validation(group=str(name)) for name in X)
    protected_key, split_key = f"protected-{draft.version}", f"split-{draft.version}"
    splits = list(dict.fromkeys([AT_RANDOM, *suggested, now, *times, *groups]))
    sensitive = sensitive_columns(X.columns)

    def save(**changes: object) -> None:
        with input_errors():
            draft.update(**changes)

    left, right = st.columns([3, 2], gap="medium")
    left.multiselect(
        "Protected columns",
        sorted(X.columns, key=lambda name: name not in sensitive),
        draft.choices.protected,
        placeholder=f"None. Consider {listed(sensitive, 3)}" if sensitive else "None",
        help="The model never reads them. They stay with the run, to compare their groups.",
        key=protected_key,
        on_change=lambda: save(protected=tuple(st.session_state[protected_key])),
    )
    right.selectbox(
        "Test the model on",
        splits,
        splits.index(now),
        format_func=_name,
        help="A fifth of the rows is kept from training. Choose them as new rows will come. "
        "The model does not read a column that the rows are split by.",
        key=split_key,
        on_change=lambda: save(validation=st.session_state[split_key]),
    )
    for split, why in list(suggested.items())[: _MOST_SUGGESTED * (now == AT_RANDOM)]:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(literal(why), icon=":material/lightbulb:", width="stretch")
            label = "Split by time" if split.group is None else "Split by group"
            st.button(label, f"{split_key}-{split}", on_click=save, kwargs={"validation": split})


def _name(split: Validation) -> str:
    if split.column is None:
        return "Rows drawn at random"
    return (
        f"{'Whole groups' if split.time is None else 'The latest rows'}, by {quoted(split.column)}"
    )
