"""The selected run at a glance."""

import streamlit as st

from app import state
from app.reports import report_of
from app.sections.overview import panels
from app.sections.overview.card import card_of, show_card
from app.sections.overview.turns import show_turns
from app.sections.trees.figure2 import FULL_WIDTH
from app.sections.trees.terms import show_strongest_terms
from app.widgets import literal, page_header
from ntk_core.trees.rules.sheet import lay_out, why_no_sheet

page_header("Overview", "What did the model learn, and how well does it do?")
run = state.require_run()
summary = report_of(run).summary

panels.introduce(run, summary)
if summary.emptiness:
    st.warning(literal(summary.emptiness), icon=":material/search_off:")
if summary.contradiction:
    st.warning(literal(summary.contradiction), icon=":material/swap_vert:")
panels.show_scores(run, summary)

sheet = None if summary.emptiness else lay_out(card_of(run))
if summary.trees and sheet is None:
    panels.show_leading_tree(run, FULL_WIDTH)
left, right = st.columns(2, gap="medium")
with left:
    if sheet is not None:
        show_card(run, sheet)
    elif not summary.emptiness:
        panels.show_importance(run)
        st.caption(why_no_sheet(card_of(run).rules))
with left if summary.emptiness else right:
    if sheet is not None:
        if summary.trees:
            panels.show_leading_tree(run, panels.BESIDE_CARD)
        show_strongest_terms(run)
        panels.show_importance(run)
    show_turns(run)
    panels.show_cautions(run, summary)
    panels.show_next_steps()
