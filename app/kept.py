"""Values that are kept with the run, so that they outlast a reload."""

from typing import Any

import streamlit as st

from app.widgets import input_errors
from ntk_core.runs.run import Run


def kept_with(run: Run, name: str, default: Any) -> dict[str, Any]:
    """Return the arguments that make a widget start from, and save to, the run."""
    key = kept_key(run, name)
    st.session_state.setdefault(key, run.kept(name, default))

    def save() -> None:
        with input_errors():
            run.keep(name, st.session_state[key])

    return {"key": key, "on_change": save}


def kept_key(run: Run, name: str) -> str:
    return f"kept-{run.id}-{name}"


def offer_to_take_back(run: Run, label: str) -> None:
    """After an undo or a reset, offer what it erased."""
    if st.button(label, key=f"take-back-{run.version}-{label}", icon=":material/redo:"):
        with input_errors():
            run.take_back()
            st.rerun()


def discard_edits(run: Run) -> None:
    """Forget a visitor's changes, on the disk and on the screen."""
    with input_errors():
        run.discard_edits()
        for key in [key for key in st.session_state if str(key).startswith(kept_key(run, ""))]:
            del st.session_state[key]
