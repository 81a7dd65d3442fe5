"""The whole model: which columns matter, and what each does."""

import streamlit as st

from app import state
from app.reports import report_of
from app.sections.performance.rows import performance_link
from app.widgets import show_chart
from ntk_core.decisions.verdicts import class_names, positive_class
from ntk_core.explanations.effects import measure_effect
from ntk_core.explanations.scale import Scale
from ntk_core.figures.influence import beeswarm_chart, effect_chart, importance_chart
from ntk_core.runs.run import Run


def whole_model(run: Run) -> None:
    model = run.model
    with st.spinner("Explaining a sample of rows"):
        influence = report_of(run).influence
    if not influence.ranking:
        st.info("No column has any effect: the model gives every row the same prediction.")
        return
    scale = Scale.of(model, _pick_class(run))
    names = model.encoder_.names
    key = f"effect-column-{run.trees_version}"

    def show_column(position: int) -> None:
        st.session_state[key] = names[position]

    def show_row(position: int) -> None:
        state.select(row=influence.rows[position])
        st.session_state["decision-view"] = "One row"

    left, right = st.columns(2, gap="large")
    with left:
        show_chart(importance_chart(influence, scale), "importance", show_column, width=500)
    with right:
        ranked = [names[i] for i in influence.ranking]
        name = st.selectbox("Column (or click its bar)", ranked, key=key)
        effect = state.cached(
            run,
            ("effect", name, scale.output),
            lambda: measure_effect(model, influence, name, scale),
            per="trees",
        )
        show_chart(effect_chart(effect), "effect", width=500)
    show_chart(beeswarm_chart(influence, scale), "beeswarm", show_row)
    st.caption("Click a dot to open that row. These figures describe the model, not causes.")
    performance_link("Stability", "See which columns and reasons hold when the model is refitted")


def _pick_class(run: Run) -> int:
    if run.task != "classification":
        return 0
    names, watched = class_names(run.model), positive_class(run.model)
    if len(names) == 2:
        return watched
    return names.index(st.selectbox("Show the chance of", names, index=watched, width=320))
