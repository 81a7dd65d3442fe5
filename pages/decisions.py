"""Decisions: one row with its reasons, the whole model, and scoring a file."""

import streamlit as st

from app import state
from app.sections.decisions.batch import score_upload
from app.sections.decisions.one_row import one_row
from app.sections.decisions.whole_model import whole_model
from app.widgets import page_header

VIEWS = {"One row": one_row, "The whole model": whole_model, "Score a file": score_upload}

page_header("Decisions", "Why did this row get its decision, and what would change it?")
run = state.require_run()
st.session_state.setdefault("decision-view", "One row")
view = st.segmented_control(
    "View",
    list(VIEWS),
    required=True,
    key="decision-view",
    label_visibility="collapsed",
)
VIEWS[view or "One row"](run)
