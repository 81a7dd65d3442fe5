"""Show a job as it goes, or why it stopped."""

from collections.abc import Callable

import streamlit as st

from app.widgets import input_errors, literal, show_chart
from ntk_core.figures.training import loss_chart
from ntk_core.runs import jobs
from ntk_core.runs.jobs import ACTIVE, Job
from ntk_core.runs.run import Run

_POLL_SECONDS = 0.7
_NAMES = {
    "training": "Training",
    "folds": "Cross-validation",
    "stability": "The stability check",
    "tuning": "The search",
}
_ENDINGS = {
    "cancelled": "was cancelled.",
    "interrupted": "was interrupted: its process was stopped, or ran out of memory or disk "
    "space. The table and the settings are kept.",
}


def job_status(job: Job, may_cancel: bool = True, detail: Callable[[], None] | None = None) -> bool:
    """Show a job's progress, or why it stopped, and say whether it is under way.

    The page runs again when the job ends.

    Args:
        detail: Draws more under the progress bar, at each refresh.
    """
    state = job.state
    if state in ACTIVE:
        _live_progress(job, may_cancel, detail)
    elif state != "finished":
        ending = _ENDINGS.get(state) or f"failed.\n{job.progress.failure}"
        st.warning(literal(f"{_NAMES[job.kind]} {ending}"), icon=":material/pause_circle:")
    return state in ACTIVE


def job_button(job: Job, label: str) -> None:
    """Show a job's status, and a button that starts it unless it is under way."""
    if not job_status(job) and st.button(label, type="primary", icon=":material/play_arrow:"):
        with input_errors():
            job.submit()
            st.rerun()


def run_status(run: Run) -> None:
    """Show the training of a run that has no model yet."""
    with st.container(border=True):
        st.markdown(f"**{literal(run.name)}**")
        if job_status(run.job(), may_cancel=run.is_mine):
            return
        if run.finished:
            st.rerun()
        if run.can_restart and st.button("Restart", key=f"restart-{run.id}", type="primary"):
            with input_errors():
                run.restart()
                st.rerun()


@st.fragment(run_every=_POLL_SECONDS)
def _live_progress(job: Job, may_cancel: bool, detail: Callable[[], None] | None) -> None:
    state, progress = job.state, job.progress
    if state not in ACTIVE:
        st.rerun()
    text = f"{literal(progress.stage)} ({progress.fraction:.0%})"
    if state == "queued":
        with input_errors():
            jobs.keep_moving(job.folder.home)
        queue = jobs.waiting(job.folder.home, job.kind)
        place = queue.index(job) + 1 if job in queue else 1
        text = "Next in the queue" if place == 1 else f"Number {place} in the queue"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(progress.fraction, text)
        if may_cancel and st.button("Cancel", key=f"cancel-{job.name}"):
            with input_errors():
                job.cancel()
                st.rerun()
    if len(progress.curve) > 1:
        show_chart(loss_chart(progress.curve), key=f"loss-{job.name}")
    if detail is not None:
        detail()
    st.caption("You can leave this page or close the tab: the work goes on.")
