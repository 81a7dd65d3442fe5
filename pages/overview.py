"""The selected run at a glance."""

import streamlit as st

from app import state
from app.reports import report_of
from app.sections.overview import panels
from app.widgets import literal, page_header

page_header("Overview", "What did the model learn, and how well does it do?")
run = state.require_run()
summary = report_of(run).summary

panels.introduce(run, summary)
if summary.emptiness:
    st.warning(literal(summary.emptiness), icon=":material/search_off:")
panels.show_scores(summary, report_of(run).split_sentence)
if summary.trees:
    panels.show_leading_tree(run)

left, right = st.columns(2, gap="large")
with right if summary.trees else left:
    panels.show_cautions(run, summary)
    panels.show_next_steps()
if summary.trees:
    with left:
        panels.show_importance(run)
