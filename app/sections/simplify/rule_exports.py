"""Download the rules as text, CSV or SQL."""

from collections.abc import Callable

import streamlit as st

from app.reports import report_of
from app.sections.trees.figure2 import show_agreement
from app.widgets import input_errors, literal
from ntk_core.errors import InputError
from ntk_core.runs.run import Run
from ntk_core.tables.writing import csv_bytes

_DATABASES = {"SQLite": "sqlite", "PostgreSQL": "postgresql", "DuckDB": "duckdb"}
_MOST_NODES_PREVIEWED = 64


@st.fragment
def show_exports(run: Run) -> None:
    st.markdown("### Export the rules")
    report = report_of(run)
    result, measured = report.interpretation, report.scored_interpretation
    try:
        result.rules.require_exportable()
    except InputError as error:
        st.info(literal(error))
        return
    show_agreement(measured, report.scores.basis)
    left, middle, right = st.columns(3)
    table = left.text_input("Your table's name, for the SQL", "my_table").strip() or "my_table"
    dialect = _DATABASES[middle.selectbox("Database", _DATABASES)]
    columns = list(result.table)
    keep = right.multiselect("Columns to return beside the prediction", columns)

    def text() -> str:
        return measured.rules_text()

    def sql() -> str:
        return result.sql(table, keep=keep, dialect=dialect)

    # Each file is written only when its button is pressed: a dense model's take seconds.
    files: dict[str, tuple[str, str, Callable[[], str | bytes]]] = {
        "Rules as text": ("rules.txt", "text/plain", text),
        "Rules as CSV": ("rules.csv", "text/csv", lambda: csv_bytes(result.rules_table())),
        "Rules as SQL": ("rules.sql", "application/sql", sql),
    }
    with st.container(horizontal=True):
        for label, (name, mime, write) in files.items():
            st.download_button(
                label, write, name, mime, icon=":material/download:", on_click="ignore"
            )
    if len(result.nodes) <= _MOST_NODES_PREVIEWED:
        with st.expander("Read the rules"):
            st.code(text(), language=None, wrap_lines=True, height=500)
        with st.expander("Read the SQL"), input_errors():
            st.code(sql(), language="sql", wrap_lines=True, height=500)
