"""Point out the effects that turn back, and offer to retrain with a direction."""

import streamlit as st

from app import state
from app.navigation import go_to
from app.retraining import retrain, show_inheritance
from app.sections.train.directions import ask_direction
from app.widgets import input_errors, literal
from ntk_core.evaluation.directions import Subject, find_turns
from ntk_core.runs.run import Run
from ntk_core.wording import listed

_MOST_OFFERED = 4


def show_turns(run: Run) -> None:
    turns = state.cached(run, "turns", lambda: find_turns(run.model))
    if not turns:
        return
    st.markdown("#### Effects that turn back")
    st.caption("A turn may be real, or chance. If you know which way it must go, say so here.")
    can_retrain, signs = len(run.training) and len(run.held_out), {}
    for turn in turns[:_MOST_OFFERED]:
        name = turn.column.name
        with st.container(border=True, gap="xsmall"):
            st.markdown(literal(turn.sentence))
            key, subject = f"turn-{run.id}-{name}", Subject.of_model(run.model)
            if can_retrain and (sign := ask_direction(name, turn.column.kind, subject, key)):
                signs[name] = sign
    if others := [turn.column.name for turn in turns[_MOST_OFFERED:]]:
        st.caption(literal(f"Smaller turns: {listed(others, 12)}. The Train page offers them all."))
    if signs:
        show_inheritance(run.recipe, run)
    if can_retrain and st.button(
        "Retrain with these directions",
        disabled=not signs,
        help="Makes a new run on the same rows.",
        icon=":material/trending_up:",
    ):
        with input_errors():
            recipe = run.recipe.with_directions(signs, run.model.encoder_.orders)
            other = retrain(run, recipe, f"{run.name}, directed")
            state.select(run=other.id)
            go_to("Train")
