"""The whole model on the Overview page, and the scale of a scorecard's points."""

from typing import Any

import streamlit as st

from app import state
from app.kept import kept_with
from app.reports import report_of
from app.widgets import literal
from ntk_core.decisions.verdicts import class_names
from ntk_core.figures.sheet import STYLE, sheet_html
from ntk_core.runs.run import Run
from ntk_core.trees.rules.card import ModelCard
from ntk_core.trees.rules.scaling import LARGEST, Scaling, can_scale, commoner_class
from ntk_core.trees.rules.sheet import Sheet

_IS_SCALED = "scaling"
_SMALLEST = 0.001


def scaling_of(run: Run) -> Scaling | None:
    """Return the scale that was chosen on the Overview page, for every page and the PDF."""
    if not (run.kept(_IS_SCALED) and can_scale(run.model)):
        return None
    return Scaling(**{key: run.kept(f"scaling-{key}", usual) for key, usual in _usual(run).items()})


def card_of(run: Run) -> ModelCard:
    scaling = scaling_of(run)
    return state.cached(
        run, ("card", scaling), lambda: report_of(run).interpretation.model_card(scaling)
    )


def show_card(run: Run, sheet: Sheet) -> None:
    with st.container(border=True, gap="xsmall"):
        st.markdown("#### The whole model")
        if can_scale(run.model):
            _choose_scaling(run)
        st.html(STYLE + sheet_html(sheet))


def _usual(run: Run) -> dict[str, Any]:
    return {
        "base_score": float(Scaling.base_score),
        "odds": float(Scaling.odds),
        "points_to_double": float(Scaling.points_to_double),
        "label": class_names(run.model)[commoner_class(run.original_model)],
    }


def _choose_scaling(run: Run) -> None:
    label = "Scale to whole points, as a credit score"
    if not st.toggle(label, help="The PDF prints the same.", **kept_with(run, _IS_SCALED, False)):
        return
    usual = _usual(run)

    def kept(key: str) -> dict[str, Any]:
        return kept_with(run, f"scaling-{key}", usual[key])

    numbers: dict[str, Any] = {"max_value": LARGEST, "step": 10.0, "format": "%.12g"}
    base, odds, step = st.columns(3, vertical_alignment="bottom")
    base.number_input("Base score", min_value=0.0, **numbers, **kept("base_score"))
    odds.number_input("Its odds, to 1", min_value=_SMALLEST, **numbers, **kept("odds"))
    step.number_input(
        "Points that double the odds", min_value=_SMALLEST, **numbers, **kept("points_to_double")
    )
    names = class_names(run.model)
    st.radio("A high score means", names, format_func=literal, horizontal=True, **kept("label"))
