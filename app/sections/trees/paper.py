"""Train the paper's own model beside any run, and set their scores side by side."""

import streamlit as st

from app import state
from app.job_status import run_status
from app.navigation import go_to
from app.reports import report_of
from app.retraining import show_inheritance, start_once
from app.sections.performance.rows import show_table
from app.widgets import input_errors, literal
from ntk_core.evaluation.comparison import compare
from ntk_core.metrics.bootstrap import INTERVAL
from ntk_core.runs.run import Run
from ntk_core.runs.samples import PAPER_SAMPLE

_TITLE = "The paper's model"


def show_paper(run: Run, is_open: bool = False) -> None:
    is_that_model = run.recipe.is_as_in_paper
    other = None if is_that_model else state.store().paper_run_of(run)
    with st.expander(f"{_TITLE}, on these rows", is_open or other is not None):
        st.markdown(
            "The paper's Figure 2 is one soft tree of depth 3, whose every node weighs all the "
            "columns. It is harder to read than a card, and its printed rules are only a sketch."
        )
        if is_that_model:
            st.markdown("This run was trained as that model.")
        elif run.model.exposure_column is not None:
            st.markdown("It cannot take an exposure, so it cannot be trained on this run's rows.")
        elif other is not None:
            _beside(run, other)
        elif len(run.training) and len(run.held_out):
            _offer(run)
        if run.id != PAPER_SAMPLE.run_id:
            _open_button(PAPER_SAMPLE.run_id, f"See the sample “{PAPER_SAMPLE.title}”")


def _beside(run: Run, other: Run) -> None:
    if not other.finished:
        run_status(other)
        return
    reports = report_of(run), report_of(other)
    found = state.cached(run, ("paper", other.version), lambda: compare(*reports, _TITLE))
    st.markdown(literal(found.sentences[0]))
    show_table(found.scores.frame())
    edited = " The paper's model is scored with your changes to it." * bool(other.model.history_)
    st.caption(f"On held-out rows, with {INTERVAL}s in brackets.{edited}")
    _open_button(other.id, "See the paper's model's tree")


def _offer(run: Run) -> None:
    show_inheritance(run.recipe.as_in_paper(), run)
    if run.model.directions_:
        st.caption("The paper's model cannot keep to directions, so it trains without them.")
    if run.model.family:
        st.caption("Its effects add up, where this model's multiply.")
    if st.button("Train the paper's model on these rows", icon=":material/play_arrow:"):
        store = state.store()
        with input_errors():
            start_once(
                (run.id, "paper", run.version), lambda new: store.train_as_in_paper(run, new)
            )
            st.rerun()


def _open_button(run_id: str, label: str) -> None:
    if st.button(label, type="tertiary", icon=":material/account_tree:"):
        state.select(run=run_id)
        go_to("Trees")
