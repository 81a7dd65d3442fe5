"""What the views of the Performance page share: the rows being scored, and the layout."""

from collections.abc import Iterable, Sequence
from typing import NoReturn

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from app import state
from app.job_status import job_button
from app.navigation import go_to
from app.reports import report_of
from app.widgets import literal, show_chart
from ntk_core.evaluation.folds import FOLDS
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.figures.engine.chart import Chart
from ntk_core.runs.refit_results import load_folds
from ntk_core.runs.run import Run

HALF = 470


def choose_rows(run: Run, controls: DeltaGenerator) -> ModelReport:
    """Offer held-out rows or cross-validation. The page ends here until those are at hand."""
    choice = controls.radio(
        "Score on",
        ["Held-out rows", "Cross-validation"],
        horizontal=True,
        key="performance-rows",
        persist_state="session",
        help="Held-out rows were kept from training, and test this very model. Cross-validation "
        "scores every row with refitted models, which gives narrower intervals.",
    )
    if choice == "Held-out rows":
        return report_of(state.require_run(held_out=True))
    folds = load_folds(run) or _offer_folds(run)
    return state.cached(run, "cross-validated report", lambda: report_of(run).with_folds(folds))


def _offer_folds(run: Run) -> NoReturn:
    st.markdown(
        f"Cross-validation splits the rows into {FOLDS} parts and trains the model and both "
        f"baselines {FOLDS} times, each time without one part. Every row then gets a prediction "
        "from a model that never saw it."
    )
    job_button(run.job("folds"), "Cross-validate")
    st.stop()


def choose_class(run: Run, report: ModelReport, controls: DeltaGenerator) -> str | None:
    """With more than two classes, ask which one the curves and rates should be about."""
    found = report.predictions
    if len(found.classes) <= 2:
        return None
    return controls.selectbox(
        "Class to look at",
        found.classes,
        found.positive,
        key=f"performance-class-{run.id}",
        persist_state="session",
        width=240,
    )


def performance_link(view: str, label: str) -> None:
    """Link to one view of the Performance page, from any other."""
    if st.button(label, type="tertiary", icon=":material/monitoring:"):
        st.session_state[state.PERFORMANCE_VIEW] = view
        go_to("Performance")


def show_pairs(charts: Sequence[Chart]) -> None:
    for start in range(0, len(charts), 2):
        for column, chart in zip(st.columns(2, gap="large"), charts[start:], strict=False):
            with column:
                show_chart(chart, width=HALF)


def show_table(table: pd.DataFrame) -> None:
    st.dataframe(table, hide_index=True, height="content")


def show_sentences(sentences: Iterable[str]) -> None:
    st.markdown("\n".join(f"- {literal(sentence)}" for sentence in sentences))


def show_notes(notes: Iterable[str]) -> None:
    if text := "\n".join(notes):
        st.info(literal(text), icon=":material/info:")
