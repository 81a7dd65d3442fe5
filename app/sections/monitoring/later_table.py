"""Take a later table, and keep it while the visitor looks at other pages."""

import streamlit as st

from app import state
from app.sections.data.later_file import LaterFile, read_later_file, upload_later_file
from app.widgets import literal
from ntk_core.errors import InputError
from ntk_core.evaluation.later_rows import LaterRows, read_later
from ntk_core.evaluation.monitor import monitor
from ntk_core.evaluation.monitoring import Monitoring
from ntk_core.evaluation.sides import has_two_classes
from ntk_core.runs.run import Run
from ntk_core.wording import quoted


def later_table(run: Run) -> tuple[Monitoring, str] | None:
    """Return what monitoring finds, and the table's name."""
    label = "A later table with the model's columns and, where it is known, the outcome"
    if (file := upload_later_file(label, _key(run))) is not None:
        found = read_later_file(file, run.model, lambda: _monitored(run, file))
        return None if found is None else (found, file.name)
    st.info(
        "Upload rows from after training to see whether they have drifted. If their outcomes are "
        f"known, in a column named {literal(quoted(run.model.target_name_))}, they are scored too.",
        icon=":material/upload_file:",
    )
    st.caption("For a file too large to upload, download the model and use `ntk monitor`.")
    return None


def later_rows(run: Run) -> tuple[str, LaterRows | None]:
    """Return a text that changes with the upload, and its rows where they can join the others."""
    file: LaterFile | None = st.session_state.get(_key(run))
    if file is None or not has_two_classes(run.model):
        return "", None

    def read() -> LaterRows:
        return read_later(run.model, file.content, file.options, source=file.name)

    try:
        return file.version, state.cached(run, ("later rows", file.version), read, per="trees")
    except InputError as error:
        words = f"{quoted(file.name)}, from the Monitoring page, is left out. {error}"
        st.warning(literal(words), icon=":material/warning:")
        return "", None


def _key(run: Run) -> str:
    return f"to-monitor-{run.id}"


def _monitored(run: Run, file: LaterFile) -> Monitoring:
    with st.spinner("Comparing", show_time=True):
        return state.cached(
            run, file.version, lambda: monitor(run.model, file.content, options=file.options)
        )
