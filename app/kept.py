"""Widgets whose values are kept with the run, so that they outlast a reload."""

from typing import Any

import streamlit as st

from app.widgets import input_errors
from ntk_core.runs.run import Run


def kept_with(run: Run, name: str, default: Any) -> dict[str, Any]:
    """Return the arguments that make a widget start from, save to and follow the run."""
    key, stored = f"{name}-{run.id}", run.kept(name, default)
    # Writing the widget at every rerun would overwrite what is being typed into it.
    if key not in st.session_state or st.session_state.get(f"stored-{key}") != stored:
        st.session_state[f"stored-{key}"] = stored
        if key not in st.session_state or st.session_state[key] != stored:
            st.session_state[key] = stored

    def save() -> None:
        with input_errors():
            run.keep(name, st.session_state[key])

    return {"key": key, "on_change": save}
