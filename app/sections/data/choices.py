"""Choose the target, the columns and their kinds for a draft."""

from typing import Any

import streamlit as st

from app import state
from app.navigation import go_to
from app.sections.data.profile import show_size
from app.sections.data.reading import change_options, try_options
from app.widgets import input_errors, literal
from ntk_core.errors import InputError
from ntk_core.estimators.recipe import LEFT_OUT
from ntk_core.runs.draft import Draft
from ntk_core.runs.memo import Memo
from ntk_core.tables.options import KINDS
from ntk_core.tables.profile import ColumnProfile, Profile, profile_table
from ntk_core.tables.reading import Table
from ntk_core.tables.screening import is_final
from ntk_core.tables.target import TASKS, likely_target
from ntk_core.wording import listed

_TASK_NAMES = dict(zip(TASKS, ("A class", "An amount"), strict=True))
_profiles = Memo(size=16)


def choose_target(draft: Draft, table: Table) -> Profile:
    """Return the profile for the chosen target, or for none if that cannot be learned."""
    names = list(table.frame.columns)
    if (target := draft.recipe.target) is None or target not in names:
        draft.update(target=(target := likely_target(table.frame)), task=None)
    holds_numbers = table.frame[target].dtype.kind in "iuf"
    if draft.recipe.task == "regression" and not holds_numbers:
        draft.update(task=None)
    problem = None
    with st.spinner("Looking at the columns"):
        try:
            profile = _profile(draft, table, target)
        except InputError as error:
            problem, profile = error, _profile(draft, table, None)
    left, right = st.columns([3, 2], gap="medium")
    target_key, task_key = f"target-{draft.version}", f"task-{draft.version}"
    left.selectbox(
        "Column to predict",
        names,
        index=names.index(target),
        key=target_key,
        on_change=lambda: _save(draft, target=st.session_state[target_key], task=None),
    )
    if holds_numbers:
        task = draft.recipe.task or profile.task
        right.radio(
            "What does it hold?",
            TASKS,
            index=TASKS.index(task) if task else None,
            format_func=_TASK_NAMES.__getitem__,
            horizontal=True,
            help="A class is one of a few outcomes. An amount can lie anywhere on a scale.",
            key=task_key,
            on_change=lambda: _save(draft, task=st.session_state[task_key]),
        )
    if problem:
        st.error(literal(problem), icon=":material/error:")
    return profile


def go_on(profile: Profile) -> None:
    ready = profile.target is not None and bool(profile.used)
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        if st.button(
            "Go on to Train", type="primary", icon=":material/arrow_forward:", disabled=not ready
        ):
            go_to("Train")
        show_size(profile)
    if not profile.used:
        st.error(
            "No column is left to learn from. Bring one back, or check how the file is read.",
            icon=":material/error:",
        )


def choose_columns(draft: Draft, profile: Profile) -> None:
    """Leave columns out, or bring back those that were taken for ids or free text."""
    usable = [c.name for c in profile.columns if c.set_aside in ("", LEFT_OUT)]
    doubted = [
        c.name
        for c in profile.columns
        if c.name not in (*usable, *draft.recipe.unread) and not is_final(c.set_aside)
    ]
    kept = [name for name in draft.options.keep_columns if name in usable]
    out_key, keep_key = f"without-{draft.version}", f"keep-{draft.version}"
    offered, without = (
        [name for name in usable if name != draft.recipe.target],
        draft.choices.recipe.without,
    )
    # A column that is now the target, or on another sheet, is left out again when it returns.
    waiting = [name for name in without if name not in offered]
    left, right = st.columns([3, 2], gap="medium")
    left.multiselect(
        "Columns to leave out",
        offered,
        [name for name in without if name in offered],
        placeholder="None",
        help="Leave out what is not known at the time of a decision, or must not sway it.",
        key=out_key,
        on_change=lambda: _save(draft, without=(*waiting, *st.session_state[out_key])),
    )
    before = state.store().run_before(draft, state.current_run())
    if before is not None and (dropped := [x for x in before.recipe.dropped if x in offered]):
        left.caption(literal(f"Also left out, as in “{before.name}”: {listed(dropped, 20)}."))
    if doubted or kept:
        right.multiselect(
            "Set aside, but use anyway",
            list(dict.fromkeys([*kept, *doubted])),
            kept,
            placeholder="None",
            key=keep_key,
            on_change=lambda: change_options(draft, keep_columns=tuple(st.session_state[keep_key])),
        )


def choose_kind(draft: Draft, column: ColumnProfile) -> None:
    key = f"kind-{draft.version}-{column.name}"

    def changed() -> None:
        kinds = draft.options.kinds | {column.name: st.session_state[key]}
        codes = {name: x for name, x in draft.options.special_values.items() if name != column.name}
        if not try_options(draft, kinds=kinds, special_values=codes):
            st.session_state[key] = column.kind

    st.selectbox(
        "Read it as",
        list(KINDS),
        index=list(KINDS).index(column.kind),
        format_func=lambda kind: KINDS[kind].capitalize(),
        help="Categories ignore case and spacing, and take n/a for a gap. Exact text does not.",
        width=240,
        key=key,
        on_change=changed,
    )


def _save(draft: Draft, **changes: Any) -> None:
    with input_errors():
        draft.update(**changes)


def _profile(draft: Draft, table: Table, target: str | None) -> Profile:
    return _profiles.get(
        (draft.folder, draft.version, target),
        lambda: profile_table(table, target, draft.recipe.task, draft.recipe.unread),
    )
