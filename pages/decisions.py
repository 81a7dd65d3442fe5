"""Decisions: one row with its reasons, the whole model, and scoring a file."""

import streamlit as st

from app import state
from app.sections.decisions.adverse import adverse_view
from app.sections.decisions.batch import score_upload
from app.sections.decisions.one_row import one_row
from app.sections.decisions.whole_model import whole_model
from app.widgets import page_header

page_header("Decisions", "Why did this row get its decision, and what would change it?")
run = state.require_run()
views = {
    "One row": one_row,
    "The whole model": whole_model,
    "Adverse reasons": adverse_view,
    "Score a file": score_upload,
}
if run.task == "regression":
    del views["Adverse reasons"]
if st.session_state.get("decision-view") not in views:
    st.session_state["decision-view"] = "One row"
view = st.segmented_control(
    "View",
    list(views),
    required=True,
    key="decision-view",
    label_visibility="collapsed",
)
views[view or "One row"](run)
