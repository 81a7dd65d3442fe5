"""Correct the model or make it smaller, see what that costs, and export it."""

import streamlit as st

from app import state
from app.reports import report_of
from app.sections.simplify.corrections import show_corrections
from app.sections.simplify.merges import show_suggestions
from app.sections.simplify.rule_exports import show_exports
from app.sections.simplify.smallest import show_smallest
from app.sections.simplify.standing import show_history, show_standing
from app.sections.simplify.terms import show_terms
from app.widgets import page_header

page_header("Simplify", "Could a smaller model do as well, and is anything in it wrong?")
run = state.require_run()
gp = run.model.gp_

show_standing(run)
show_history(run)
if not (gp.trees or gp.terms):
    st.info(report_of(run).summary.emptiness)
    st.stop()
show_corrections(run)
if gp.drawn.trees:
    show_suggestions(run, report_of(run).interpretation)
if gp.trees:
    show_smallest(run)
if gp.terms:
    show_terms(run)
show_exports(run)
