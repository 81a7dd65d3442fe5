"""What drifted, what that did to the predictions, and the scores."""

import json

import streamlit as st

from app.sections.performance.rows import (
    performance_link,
    show_notes,
    show_pairs,
    show_sentences,
    show_table,
)
from app.widgets import literal, show_chart
from ntk_core.evaluation.monitoring import Monitoring
from ntk_core.evaluation.sides import has_two_classes
from ntk_core.figures.drift import distribution_chart, overview_charts
from ntk_core.report.monitoring import monitoring_pdf
from ntk_core.runs.exchange import download_name
from ntk_core.runs.run import Run


def show_monitoring(run: Run, found: Monitoring, source: str) -> None:
    if found.needs_attention:
        st.warning(literal(found.sentence), icon=":material/warning:")
    else:
        st.success(literal(found.sentence), icon=":material/check_circle:")
    show_sentences(found.findings)
    show_notes(found.notes)
    _downloads(run, found, source)
    if has_two_classes(run.model):
        performance_link("Score bands", "See these rows beside the others, as the report will")
    show_pairs(overview_charts(found))
    if found.performance is not None:
        st.subheader("Scores", anchor=False)
        show_table(found.score_frame())
    st.subheader("Column by column", anchor=False)
    columns = {column.name: column for column in found.columns}
    show_chart(distribution_chart(columns[st.selectbox("Column", columns, width=420)]), "drift")
    st.dataframe(found.frame(), hide_index=True)
    st.caption(literal(found.legend))


def _downloads(run: Run, found: Monitoring, source: str) -> None:
    with st.container(horizontal=True):
        st.download_button(
            "Download the PDF",
            lambda: monitoring_pdf(run.model, found, source).content,
            download_name(run, "-monitoring.pdf"),
            "application/pdf",
            type="primary",
            icon=":material/picture_as_pdf:",
            on_click="ignore",
        )
        st.download_button(
            "Download as JSON",
            lambda: json.dumps(found.to_dict(), indent=2),
            download_name(run, "-monitoring.json"),
            "application/json",
            icon=":material/download:",
            on_click="ignore",
        )
