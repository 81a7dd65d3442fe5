"""Performance: scores and their bands, the cut-off, an incumbent, groups, stability, other runs."""

import streamlit as st

from app import state
from app.sections.performance.bands import bands_view
from app.sections.performance.compare import compare_view
from app.sections.performance.cutoff import cutoff_view
from app.sections.performance.groups import groups_view
from app.sections.performance.incumbent import incumbent_view
from app.sections.performance.scores import scores_view
from app.sections.performance.stability import stability_view
from app.widgets import page_header
from ntk_core.evaluation.sides import has_two_classes

page_header("Performance", "How good is the model, against what, and for whom?")
run = state.require_run()
views = {
    "Scores": scores_view,
    "Score bands": bands_view,
    "Cut-off": cutoff_view,
    "Incumbent": incumbent_view,
    "Groups": groups_view,
    "Stability": stability_view,
    "Compare runs": compare_view,
}
if run.task == "regression":
    del views["Cut-off"]
if not has_two_classes(run.model):
    del views["Score bands"], views["Incumbent"]
key = state.PERFORMANCE_VIEW
if st.session_state.get(key) not in views:
    st.session_state[key] = "Scores"
st.segmented_control("View", list(views), required=True, key=key, label_visibility="collapsed")
views[st.session_state[key]](run)
