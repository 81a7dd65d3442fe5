"""What a finished training gave, and where to go next."""

import streamlit as st

from app.navigation import page_link
from app.widgets import literal, show_chart
from ntk_core.figures.training import loss_chart
from ntk_core.runs.run import Run


def train_result(run: Run) -> None:
    progress = run.progress
    if not progress.curve:
        return
    with st.container(border=True):
        st.markdown(
            f":blue[:material/check_circle:] **{literal(run.name)}** is ready. "
            f"Training took {progress.seconds:,.0f} s."
        )
        for caution in run.original_model.cautions:
            st.warning(literal(caution), icon=":material/warning:")
        with st.container(horizontal=True):
            page_link("Overview", "See what it found")
            page_link("Trees", "See how it decides")
        with st.expander("How training went"):
            show_chart(loss_chart(progress.curve))
