"""The paper's Figure 2 for the selected run, and its terms."""

import streamlit as st

from app import state
from app.navigation import page_link
from app.reports import report_of
from app.sections.overview.card import card_of
from app.sections.trees.figure2 import show_agreement, show_figure2
from app.sections.trees.terms import show_terms
from app.widgets import page_header
from ntk_core.wording import counted

page_header("Trees", "How does the model decide?")
run = state.require_run()
report = report_of(run)
result = report.interpretation

if report.summary.emptiness:
    st.info(report.summary.emptiness)
    st.stop()
if not result.ranking:
    st.markdown(f"{report.summary.size} It has no tree: each column adds its own points.")
    show_terms(card_of(run))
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
if report.summary.terms and st.toggle(f"Draw the {counted(report.summary.terms, 'term')} too"):
    show_terms(card_of(run))
page_link("Simplify", "Merge the nodes that matter little, or export the rules")
