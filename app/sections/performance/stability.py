"""Train the model again, on request, and show what holds."""

import streamlit as st

from app.job_status import job_button
from app.reports import report_of
from app.sections.performance.rows import (
    show_sentences,
    show_table,
)
from app.widgets import input_errors, literal, show_chart
from ntk_core.evaluation.stability import REFITS, TOP_REASONS, Stability
from ntk_core.figures.stability import stability_charts
from ntk_core.runs.jobs import Job
from ntk_core.runs.refit_results import STABILITY
from ntk_core.runs.run import Run


def stability_view(run: Run) -> None:
    st.subheader("Would another training tell the same story?", anchor=False)
    job, found = run.job("stability"), None
    with input_errors():
        found = Stability.from_dict(kept) if (kept := run.kept(STABILITY)) else None
    if found:
        _result(run, job, found)
    elif report_of(run).has_training_table:
        st.markdown(
            f"Training involves chance, and so did the choice of rows. This check trains the model "
            f"{REFITS} more times and shows which columns, decisions and reasons hold. It takes "
            f"about as long as {REFITS} trainings, and the result goes into the report."
        )
        job_button(job, "Check stability")
    else:
        st.info("This needs the training rows. On the Train page, open the model with that table.")


def _result(run: Run, job: Job, found: Stability) -> None:
    if warning := found.staleness(run.model):
        st.warning(literal(warning), icon=":material/history:")
        job_button(job, "Check again")
    show_sentences(found.sentences[1:] if found.columns else found.sentences)
    st.caption(literal(found.basis))
    for chart in stability_charts(found):
        show_chart(chart)
        show_table(found.frame())
        st.caption(
            "A row's main reason is the column that does most for its prediction. It holds when a "
            f"refit has it among that row's top {TOP_REASONS} reasons, pointing the same way."
        )
