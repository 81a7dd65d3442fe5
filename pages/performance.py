"""Performance: scores, the cut-off, groups, stability, and one run against another."""

import streamlit as st

from app import state
from app.sections.performance.compare import compare_view
from app.sections.performance.cutoff import cutoff_view
from app.sections.performance.groups import groups_view
from app.sections.performance.scores import scores_view
from app.sections.performance.stability import stability_view
from app.widgets import page_header

page_header("Performance", "How good is the model, against what, and for whom?")
run = state.require_run()
views = {
    "Scores": scores_view,
    "Cut-off": cutoff_view,
    "Groups": groups_view,
    "Stability": stability_view,
    "Compare runs": compare_view,
}
if run.task == "regression":
    del views["Cut-off"]
key = state.PERFORMANCE_VIEW
if st.session_state.get(key) not in views:
    st.session_state[key] = "Scores"
st.segmented_control("View", list(views), required=True, key=key, label_visibility="collapsed")
views[st.session_state[key]](run)
