"""The paper's Figure 2, for the selected run."""

import streamlit as st

from app import state
from app.navigation import page_link
from app.reports import report_of
from app.sections.trees.figure2 import show_agreement, show_figure2
from app.widgets import page_header

page_header("Trees", "How does the model decide?")
run = state.require_run()
report = report_of(run)
result = report.interpretation

if not result.ranking:
    st.info(report.summary.emptiness)
    st.stop()


@st.fragment
def figure() -> None:
    """A click runs only this again."""
    selection = state.selection()
    show_figure2(
        result,
        tree=selection.tree,
        selected=selection.node,
        on_select=lambda tree, position: state.select(tree=tree, node=position),
    )


show_agreement(report.scored_interpretation, report.scores.basis)
figure()
st.caption(f"The figures show the {report.kind_of(report.explained)} rows.")
page_link("Simplify", "Merge the nodes that matter little, or export the rules")
