"""The whole model on the Overview page, and the scale of a scorecard's points."""

from dataclasses import asdict, replace
from typing import Any

import streamlit as st

from app import state
from app.reports import report_of
from app.widgets import input_errors, literal
from ntk_core.decisions.verdicts import class_names
from ntk_core.estimators.scaling import LARGEST, Scaling
from ntk_core.figures.sheet import STYLE, sheet_html
from ntk_core.runs.run import Run
from ntk_core.trees.rules.card import ModelCard
from ntk_core.trees.rules.scaling import can_scale, commoner_class
from ntk_core.trees.rules.sheet import Sheet

_LAST_SCALE = "last-scale"
_SMALLEST = 0.001


def card_of(run: Run) -> ModelCard:
    return state.cached(run, "card", lambda: report_of(run).interpretation.model_card())


def show_card(run: Run, sheet: Sheet) -> None:
    with st.container(border=True, gap="xsmall"):
        st.markdown("#### The whole model")
        if can_scale(run.model):
            _choose_scaling(run)
        st.html(STYLE + sheet_html(sheet))


def _choose_scaling(run: Run) -> None:
    scaling, names = run.model.scaling_, class_names(run.model)

    def switch() -> None:
        with input_errors():
            if scaling is None:
                usual = {"label": names[commoner_class(run.original_model)]}
                run.set_policy("scaling", Scaling(**run.kept(_LAST_SCALE, usual)))
            else:
                run.keep(_LAST_SCALE, asdict(scaling))
                run.set_policy("scaling", None)

    st.toggle(
        "Scale to whole points, as a credit score",
        scaling is not None,
        help="The scale is saved with the model, and the PDF prints the same.",
        key=f"scaled-{run.id}-{scaling is None}",
        on_change=switch,
    )
    if scaling is None:
        return

    def saved(part: str) -> dict[str, Any]:
        key = f"scaling-{run.id}-{part}-{getattr(scaling, part)}"

        def save() -> None:
            with input_errors():
                # Two fields may change in one go, so each starts from what the other saved.
                run.set_policy(
                    "scaling",
                    replace(run.model.scaling_ or scaling, **{part: st.session_state[key]}),
                )

        return {"key": key, "on_change": save}

    fields = {
        "base_score": ("Base score", min(0.0, scaling.base_score)),
        "odds": ("Its odds, to 1", min(_SMALLEST, scaling.odds)),
        "points_to_double": (
            "Points that double the odds",
            min(_SMALLEST, scaling.points_to_double),
        ),
    }
    for place, part in zip(st.columns(3, vertical_alignment="bottom"), fields, strict=True):
        (label, least), value = fields[part], float(getattr(scaling, part))
        place.number_input(label, float(least), LARGEST, value, 10.0, "%.12g", **saved(part))
    high = commoner_class(run.model) if scaling.label is None else names.index(str(scaling.label))
    st.radio("A high score means", names, high, literal, horizontal=True, **saved("label"))
