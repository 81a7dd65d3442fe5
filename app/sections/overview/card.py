"""The whole model on the Overview page, and the offer to train it in whole points."""

import streamlit as st

from app import state
from app.navigation import go_to
from app.reports import report_of
from app.retraining import retrain, show_inheritance
from app.sections.train.card import ask_scale
from app.widgets import input_errors, literal
from ntk_core.evaluation.banding_cost import banding_cost
from ntk_core.figures.sheet import STYLE, sheet_html
from ntk_core.runs.older import PRINTED_SCALE
from ntk_core.runs.run import Run
from ntk_core.trees.rules.card import ModelCard
from ntk_core.trees.rules.sheet import Sheet


def card_of(run: Run) -> ModelCard:
    return state.cached(run, "card", lambda: report_of(run).interpretation.model_card())


def show_card(run: Run, sheet: Sheet) -> None:
    with st.container(border=True, gap="xsmall"):
        st.markdown("#### The whole model")
        if run.model.gp_.scale is not None:
            with st.spinner("Measuring what the bands cost"):
                cost = state.cached(run, "banding", lambda: banding_cost(report_of(run)))
            st.caption(literal(cost))
        elif run.task == "classification" and sheet.latents == 1 and run.training and run.held_out:
            _offer_scale(run)
        st.html(STYLE + sheet_html(sheet))


def _offer_scale(run: Run) -> None:
    printed = run.kept(PRINTED_SCALE)
    with st.expander("Make it a credit score, in whole points", printed is not None):
        if printed is not None:
            st.markdown("This card was once printed on the scale below, which its model lacks.")
        st.caption(
            "This trains a scorecard in bands on the same rows, as a new run. Its whole points are "
            "the model, and this page will say what they cost."
        )
        show_inheritance(run.recipe, run)
        with st.form(f"scale-{run.id}", border=False):
            scaling = ask_scale(run.training.y, printed or {}, run.id)
            is_asked = st.form_submit_button("Train on this scale", type="primary")
    if is_asked:
        with input_errors():
            recipe = run.recipe.with_settings(preset="scorecard", hidden=None, scaling=scaling)
            state.select(run=retrain(run, recipe, f"{run.name}, in points").id)
            go_to("Train")
