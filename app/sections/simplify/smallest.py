"""The curve of score against size, and the one action that it offers."""

import streamlit as st

from app import state
from app.reports import report_of
from app.sections.simplify.merges import apply_button
from app.sections.trees.figure2 import FULL_WIDTH
from app.widgets import show_chart
from ntk_core.figures.simplification import size_curve_chart
from ntk_core.runs.run import Run
from ntk_core.trees.simplifying import size_curve
from ntk_core.wording import counted

_MOST_NODES_UNASKED = 128
_LOSSES = (0.0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1)


@st.fragment
def show_smallest(run: Run) -> None:
    st.markdown("### The smallest model within a loss")
    if not len(run.training):
        st.info("This choice is made on training rows, and this run's table has none of them.")
        return
    report = report_of(run)
    training, held_out = (
        report.interpretation,
        report.scored_interpretation if run.held_out else None,
    )
    is_large = len(run.model.gp_.shape.node_index) > _MOST_NODES_UNASKED
    if is_large and not st.toggle("Work out the curve (up to a minute for a model this large)"):
        return
    with st.spinner("Merging the model down, node by node"):
        curve = state.cached(run, "size curve", lambda: size_curve(training, held_out))
    left, right = st.columns([3, 2], gap="large", vertical_alignment="center")
    loss = left.select_slider(
        f"{curve.metric} that may be lost on training rows",
        _LOSSES,
        0.01,
        format_func="{:g}".format,
        help="Counted from the model as trained, so it includes what earlier changes lost.",
    )
    chosen = curve.within(loss)
    with right:
        label = f"Shrink to {counted(chosen.nodes, 'node')}"
        label = "Nothing to merge" if chosen.merges.empty else label
        apply_button(run, label, chosen.merges, f"shrink-{chosen.nodes}", primary=True)
    show_chart(size_curve_chart(curve, chosen), "size-curve", width=FULL_WIDTH)
    for rows, result in (("Training", training), ("Held-out", held_out)):
        if result and result.sample_note:
            st.caption(f"{rows} score: {result.sample_note}")
