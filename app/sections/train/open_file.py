"""Open a downloaded run, or a model file together with a table."""

import streamlit as st

from app import state
from app.navigation import go_to
from app.sections.data.later_file import read_later_file, upload_later_file
from app.sections.data.reading import show_reading_notes
from app.widgets import literal
from ntk_core.estimators.fitted import Model
from ntk_core.runs import exchange
from ntk_core.runs.run import Run
from ntk_core.tables.reading import Table, read_table
from ntk_core.wording import counted, listed

_TABLE = "table-of-model"


def open_file() -> None:
    # A new key empties the uploader once its file has been opened.
    round_ = st.session_state.setdefault("opened-files", 0)
    upload = st.file_uploader("A run (.zip) or a model (.ntk)", key=f"open-{round_}")
    if upload is None:
        return
    data = upload.getvalue()
    if exchange.is_run_file(data):
        run: Run | None = exchange.open_run(state.store(), upload.name, data)
    else:
        run = _open_model(upload.name, exchange.read_model(upload.name, data))
    if run is not None:
        st.session_state["opened-files"] += 1
        st.session_state.pop(_TABLE, None)
        state.select(run=run.id)
        go_to("Overview")


def _open_model(file_name: str, model: Model) -> Run | None:
    columns = model.encoder_.names
    st.markdown(
        f"This model predicts **{literal(model.target_name_)}** from "
        f"{counted(len(columns), 'column')}: {literal(listed(columns))}. A model file holds no "
        "rows, so choose a table to show it on. The table it was trained on serves best."
    )
    if (chosen := _choose_table(model)) is None:
        return None
    source, table = chosen
    target = model.target_name_
    if target not in table.frame.columns:
        spare = [name for name in table.frame.columns if name not in columns]
        target = st.selectbox("The column that holds the true outcome", spare) or target
    held_out = None
    if exchange.cannot_tell(model, table, target):
        st.warning(
            "The model cannot tell whether it was trained on any of these rows.",
            icon=":material/help:",
        )
        answers = {True: "None of them: they are all new", False: "All of them, or I do not know"}
        held_out = st.radio(
            "Which did it train on?", answers, None, format_func=answers.__getitem__
        )
        if held_out is None:
            return None
    if not st.button("Open the model", type="primary"):
        return None
    return exchange.open_model(state.store(), file_name, model, source, table, target, held_out)


def _choose_table(model: Model) -> tuple[str, Table] | None:
    runs = {run.id: run for run in exchange.fitting_runs(state.store(), model)}
    names = {key: f"{run.source}, from the run “{run.name}”" for key, run in runs.items()}
    names[""] = "Upload a table"
    if runs and (key := st.selectbox("Table", names, format_func=names.__getitem__)):
        return runs[key].source, exchange.table_for(model, runs[key])
    file = upload_later_file("A table with these columns and the true outcome", _TABLE)
    if file is None:
        return None
    table = read_later_file(file, model, lambda: read_table(file.content, file.options, like=model))
    if table is None:
        return None
    show_reading_notes(table.notes)
    return file.name, table
