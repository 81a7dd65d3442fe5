"""The rows in bands of the score, and the training, held-out and later rows side by side."""

import streamlit as st

from app import state
from app.navigation import page_link
from app.reports import report_of
from app.sections.monitoring.later_table import later_rows
from app.sections.performance.rows import choose_rows, show_notes, show_table
from app.sections.trees.evidence import show_evidence
from app.widgets import literal
from ntk_core.evaluation.cutoffs import describe_cutoff, describe_referrals
from ntk_core.runs.run import Run


def bands_view(run: Run) -> None:
    _side_by_side(run)
    st.subheader("What happens in each band of the score?", anchor=False)
    bands = choose_rows(run, st.container()).score_bands
    st.markdown(literal(f"{describe_cutoff(run.model)} {describe_referrals(run.model)}"))
    st.markdown(literal(bands.sentence))
    show_table(bands.frame())
    st.caption(literal(f"On {bands.basis}, the safest first. {bands.legend}"))
    if st.toggle("Show each column's information value, and each entry's weight of evidence"):
        show_evidence(run)


def _side_by_side(run: Run) -> None:
    st.subheader("Does it hold from one kind of rows to the next?", anchor=False)
    version, later = later_rows(run)
    found = state.cached(run, ("side by side", version), lambda: report_of(run).side_by_side(later))
    if found.sentence:
        st.markdown(literal(found.sentence))
    show_table(found.frame())
    st.caption(literal(found.legend))
    show_notes(found.notes)
    if later is None:
        page_link("Monitoring", "Upload later rows on the Monitoring page, to see them here too")
