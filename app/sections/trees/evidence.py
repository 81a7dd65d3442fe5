"""The evidence for every printed number, and why the other columns were left out."""

import streamlit as st

from app.reports import report_of
from app.widgets import literal
from ntk_core.decisions.sensitive import used_columns
from ntk_core.evaluation.sides import bad_name
from ntk_core.runs.run import Run
from ntk_core.trees.evidence_table import evidence_note, evidence_table
from ntk_core.trees.information import information_note, information_table
from ntk_core.trees.rules.listing import score_names


@st.fragment
def show_evidence(run: Run) -> None:
    report = report_of(run)
    result, names = report.counted_interpretation, score_names(run.model)
    if run.model.gp_.tables:
        st.markdown("### The evidence for each number")
        label = names[0]
        if len(names) > 1:
            label = st.selectbox("For the class", names, report.position(None), width=320)
        table = evidence_table(result.rules, result.evidence, label, bad_name(run.model))
        st.dataframe(table, hide_index=True)
        note = f"This is on {report.explained_rows}. {evidence_note(result.rules, result.evidence)}"
        st.caption(literal(f"{note} {result.sample_note}"))
    if len(information := result.information):
        st.markdown("### Information value")
        st.dataframe(information_table(information, used_columns(run.model)), hide_index=True)
        st.caption(f"This is on {report.explained_rows}. {information_note(information)}")
    if len(result.unused):
        st.markdown("### Columns that the model does not read")
        why = st.column_config.TextColumn("Why", width="large")
        st.dataframe(
            result.unused, hide_index=True, column_config={"column": "Column", "reason": why}
        )
