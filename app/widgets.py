"""The pieces that every page is made of."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import streamlit as st

from app import theme
from app.markup import literal
from ntk_core.errors import InputError
from ntk_core.figures.engine.chart import Chart
from ntk_core.figures.engine.plotly import clicked_id, to_plotly
from ntk_core.figures.training import loss_chart
from ntk_core.runs import jobs
from ntk_core.runs.run import Run

__all__ = ["input_errors", "literal", "page_header", "run_status", "show_chart"]

POLL_SECONDS = 0.7

_STOPPED = {
    "cancelled": "Training was cancelled.",
    "interrupted": "Training was interrupted: its process was stopped, or ran out of memory or "
    "disk space. The table and the settings are kept.",
}


def page_header(title: str, question: str) -> None:
    with st.container(key="page-header"):
        st.title(title, anchor=False)
        st.markdown(question)


@contextmanager
def input_errors() -> Iterator[None]:
    """Show an ``InputError`` as the library worded it, and go on with the page."""
    try:
        yield
    except InputError as error:
        st.error(literal(error), icon=":material/error:")


def show_chart(
    chart: Chart,
    key: str | None = None,
    on_click: Callable[[Any], None] | None = None,
    width: int = 900,
) -> None:
    """Show a figure with its title, how to read it and what it shows.

    Args:
        on_click: Called with the clicked item's id, before the page runs again.
        width: The expected width in pixels, for wrapping labels: about 450 in half a page.
    """
    name = key or f"chart-{chart.title}"

    def report_click() -> None:
        clicked = clicked_id(st.session_state[name].selection.points)
        if on_click is not None and clicked is not None:
            with input_errors():
                on_click(clicked)

    with st.container(gap="xsmall"):
        if chart.title:
            st.markdown(f"#### {literal(chart.title)}")
        if chart.finding:
            st.markdown(literal(chart.finding))
        st.plotly_chart(
            to_plotly(chart, dark=theme.is_dark(), width=width),
            key=name,
            theme=None,
            config={"displayModeBar": False},
            on_select=report_click if on_click else "ignore",  # type: ignore[arg-type]
            selection_mode="points",
            alt=" ".join(filter(None, (chart.title, chart.finding))) or None,
        )
        if chart.caption:
            st.caption(literal(chart.caption))


def run_status(run: Run) -> None:
    """Show a run's training as it goes, or why it stopped. The page reruns when it ends."""
    state = run.state
    with st.container(border=True):
        if state in ("queued", "training"):
            _live_progress(run)
        elif state == "finished":
            st.rerun()
        else:
            reason = _STOPPED.get(state) or f"Training failed.\n{run.progress.failure}"
            st.markdown(f"**{literal(run.name)}**")
            st.warning(literal(reason), icon=":material/pause_circle:")
            if run.can_restart and st.button("Restart", key=f"restart-{run.id}", type="primary"):
                with input_errors():
                    run.restart()
                    st.rerun()


@st.fragment(run_every=POLL_SECONDS)
def _live_progress(run: Run) -> None:
    state = run.state
    if state not in ("queued", "training"):
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"Training **{literal(run.name)}**", width="stretch")
        if run.is_mine and st.button("Cancel", key=f"cancel-{run.id}"):
            with input_errors():
                run.cancel()
                st.rerun()
    if state == "queued":
        with input_errors():
            jobs.keep_moving(run.folder.home)
        queue = jobs.waiting(run.folder.home)
        place = queue.index(run.folder) + 1 if run.folder in queue else 1
        st.progress(0.0, "Next in the queue" if place == 1 else f"Number {place} in the queue")
    else:
        progress = run.progress
        st.progress(progress.fraction, f"{literal(progress.stage)} ({progress.fraction:.0%})")
        if len(progress.curve) > 1:
            show_chart(loss_chart(progress.curve), key=f"loss-{run.id}")
    st.caption("You can leave this page or close the tab: training goes on.")
