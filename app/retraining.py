"""What every way of starting a training shares."""

from collections.abc import Callable

import streamlit as st

from app import state
from app.widgets import literal
from ntk_core.estimators.recipe import Recipe
from ntk_core.evaluation.policy import describe_policy
from ntk_core.runs.disk import new_id
from ntk_core.runs.folder import RunFolder
from ntk_core.runs.jobs import Job
from ntk_core.runs.run import Run
from ntk_core.wording import listed

_ENDED = ("finished", "cancelled", "failed")


def start_once(request: object, start: Callable[[str], Run]) -> Run:
    """Start a run under the id that ``start`` is given.

    A double click runs this twice, perhaps at once. Both ask for the same id, and get one run.
    """
    earlier, run_id = st.session_state.get("training-request", (None, ""))
    if earlier != request or Job(RunFolder(state.store().home, run_id)).state in _ENDED:
        run_id = new_id()
        st.session_state["training-request"] = (request, run_id)
    with st.spinner("Saving the table"):
        return start(run_id)


def retrain(run: Run, recipe: Recipe, name: str) -> Run:
    store = state.store()
    return start_once((run.id, recipe, name), lambda new: store.retrain(run, recipe, name, new))


def show_inheritance(recipe: Recipe, run: Run | None) -> None:
    """Say what a new model takes over, and which of an earlier run's changes it cannot."""
    kept = []
    if policy := describe_policy(recipe.policy, "scaling" in recipe.settings):
        kept.append(f"The new model keeps {policy}.")
    if recipe.dropped:
        verb = "stays" if len(recipe.dropped) == 1 else "stay"
        kept.append(f"{listed(recipe.dropped, 20)} {verb} dropped.")
    if kept:
        st.caption(literal(" ".join(kept)))
    if run is not None and run.left_behind:
        title = f"These changes to “{run.name}” cannot be carried to a new model:"
        lines = [f"- {literal(text)}" for text in run.left_behind]
        st.warning("\n".join([literal(title), *lines]), icon=":material/edit_off:")
