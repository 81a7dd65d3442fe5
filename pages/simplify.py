"""Merge nodes, see what that costs, and export the rules."""

import streamlit as st

from app import state
from app.reports import report_of
from app.sections.simplify.merges import show_log, show_standing, show_suggestions
from app.sections.simplify.rule_exports import show_exports
from app.sections.simplify.smallest import show_smallest
from app.widgets import page_header

page_header("Simplify", "Could a smaller model do as well?")
run = state.require_run()
result = report_of(run).interpretation

show_standing(run)
show_log(run)
if result.ranking:
    show_suggestions(run, result)
    show_smallest(run)
    show_exports(run)
else:
    st.info(report_of(run).summary.emptiness)
