"""The paper's Figure 2 for the selected run, its terms, and the evidence for both."""

import streamlit as st

from app import state
from app.navigation import page_link
from app.reports import report_of
from app.sections.trees.evidence import show_evidence
from app.sections.trees.figure2 import show_agreement, show_figure2
from app.sections.trees.paper import show_paper
from app.sections.trees.terms import show_terms
from app.widgets import page_header

page_header("Trees", "How does the model decide?")
run = state.require_run()
report = report_of(run)
result = report.interpretation


@st.fragment
def figure() -> None:
    """A click runs only this again."""
    selection = state.selection()
    show_figure2(
        result,
        tree=selection.tree,
        selected=selection.node,
        on_select=lambda tree, position: state.select(tree=tree, node=position),
        finding=report.finding,
    )


show_paper(run)
if report.summary.emptiness:
    st.info(report.summary.emptiness)
elif result.ranking:
    show_agreement(report.scored_interpretation, report.scores.basis)
    figure()
    st.caption(f"The figures show the {report.kind_of(report.explained)} rows.")
    page_link("Simplify", "Merge the nodes that matter little, or export the model")
else:
    st.markdown(f"{report.summary.size} It has no tree: each column has its own table.")
if report.summary.terms:
    show_terms(run)
show_evidence(run)
