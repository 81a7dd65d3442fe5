"""The visitor's runs, to open, rename, share, download or delete."""

from datetime import UTC, datetime, timedelta
from urllib.parse import urljoin

import streamlit as st

from app import state
from app.widgets import input_errors, literal
from ntk_core.runs import exchange
from ntk_core.runs.jobs import ACTIVE, JobState
from ntk_core.runs.run import LONGEST_NAME, Run
from ntk_core.runs.store import UnreadableRun

_PAGE_SIZE = 8
_BADGES = {
    "finished": ":blue-badge[:material/check: Ready]",
    "queued": ":gray-badge[:material/schedule: Queued]",
    "running": ":gray-badge[:material/progress_activity: Training]",
    "cancelled": ":orange-badge[:material/block: Cancelled]",
    "interrupted": ":orange-badge[:material/pause: Interrupted]",
    "failed": ":red-badge[:material/error: Failed]",
}


def run_list() -> None:
    store = state.store()
    runs, unreadable = store.own_runs(), store.unreadable()
    if not (runs or unreadable):
        st.caption("None yet. Each model that you train is kept here, across restarts.")
    pages = -(-len(runs) // _PAGE_SIZE)
    start = (st.pagination(pages) - 1) * _PAGE_SIZE if pages > 1 else 0
    shown = runs[start : start + _PAGE_SIZE]
    # A sample or a shared run can be downloaded too, with the visitor's merges.
    if (selected := state.current_run()) is not None and not selected.is_mine:
        shown.append(selected)
    states = [run.state for run in shown]
    for run, now in zip(shown, states, strict=True):
        with st.container(border=True, key=f"run-{run.id}"), input_errors():
            _row(run, now)
    if set(ACTIVE) & set(states):
        _rerun_on_change(shown, states)
    for damaged in unreadable:
        with st.container(border=True), input_errors():
            _unreadable_row(damaged)


@st.fragment(run_every=2)
def _rerun_on_change(runs: list[Run], states: list[JobState]) -> None:
    with input_errors():
        state.store().wake_queue()
    if [run.state for run in runs] != states:
        st.rerun()


def _row(run: Run, now: JobState) -> None:
    chosen = run.id == state.selection().run
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            st.markdown(f"**{literal(run.name)}** &nbsp; {_BADGES[now]}")
            origin = _made(run) if run.is_mine else "not one of your own runs"
            origin += " · shared by link" if run.is_mine and run.record.is_shared else ""
            st.caption(f"{literal(run.target)} from {literal(run.source)} · {origin}")
        st.button(
            "Selected" if chosen else "Select",
            key=f"select-{run.id}",
            disabled=chosen,
            on_click=state.select,
            kwargs={"run": run.id},
            width=90,
        )
        with st.popover("Download", disabled=now != "finished", key=f"download-{run.id}"):
            _downloads(run)
        with st.popover("Manage", disabled=not run.is_mine, key=f"manage-{run.id}"):
            _manage(run)


def _unreadable_row(run: UnreadableRun) -> None:
    st.markdown(f"**{literal(run.name)}** &nbsp; :red-badge[:material/error: Unreadable]")
    st.caption(literal(run.problem))
    with st.container(horizontal=True, vertical_alignment="center"):
        if run.may_reset and st.button("Discard the changes", key=f"reset-{run.folder.id}"):
            state.store().reset(run)
            st.rerun()
        if run.may_delete:
            _delete(run)


def _made(run: Run) -> str:
    behind_utc = timedelta(minutes=st.context.timezone_offset or 0)
    return f"{datetime.fromtimestamp(run.record.created, UTC) - behind_utc:%d %b %Y, %H:%M}"


def _downloads(run: Run) -> None:
    st.download_button(
        "The model (.ntk)",
        lambda: exchange.model_bytes(run),
        exchange.download_name(run, ".ntk"),
        key=f"model-{run.id}",
        on_click="ignore",
        width="stretch",
    )
    st.caption("With its corrections and policy, for Python or `ntk predict`. It holds no rows.")
    st.download_button(
        "The whole run (.zip)",
        lambda: exchange.run_bytes(run),
        exchange.download_name(run, ".zip"),
        key=f"zip-{run.id}",
        on_click="ignore",
        width="stretch",
    )
    st.caption("With the table, to open in another dashboard.")


def _manage(run: Run) -> None:
    with st.form(f"rename-{run.id}", border=False):
        name = st.text_input("New name", run.name, max_chars=LONGEST_NAME)
        if st.form_submit_button("Rename"):
            with input_errors():
                run.rename(name)
                st.rerun()
    _share(run)
    _delete(run)


def _share(run: Run) -> None:
    key = f"share-{run.id}-{run.record.is_shared}"

    def changed() -> None:
        with input_errors():
            run.share(st.session_state[key])

    st.toggle("Share by link", run.record.is_shared, key=key, on_change=changed)
    if run.record.is_shared:
        st.markdown(
            "Anyone who has this link and can reach this server sees the run and its table."
        )
        st.code(urljoin(st.context.url or "", f"./?run={run.id}"), language=None)
    else:
        st.caption("Only you can open this run, even with its address.")


def _delete(run: Run | UnreadableRun) -> None:
    run_id = run.folder.id
    sure = st.checkbox("Delete this run and its table for good", key=f"sure-{run_id}")
    draft, closes = state.draft(), False
    if draft is not None and isinstance(run, Run) and run.record.upload == draft.id:
        closes = st.checkbox("Also close its upload on the Data page", key=f"close-{run_id}")
    if st.button("Delete", key=f"delete-{run_id}", disabled=not sure, icon=":material/delete:"):
        state.store().delete(run)
        if draft is not None and closes:
            draft.discard()
        if state.selection().run == run_id:
            state.select(run=state.Selection.run)
        st.rerun()
