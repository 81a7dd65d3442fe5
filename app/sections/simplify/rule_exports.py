"""Download the model as SQL, Python, PMML or a table, and its printed rules as text, CSV or SQL."""

import base64
import secrets
from collections.abc import Callable, Iterable

import streamlit as st

import ntk_core
from app.reports import report_of
from app.sections.trees.figure2 import show_agreement
from app.widgets import input_errors, literal
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.model_file import model_hash
from ntk_core.export.omissions import Format, omissions
from ntk_core.export.pmml.scorecard import pmml_refusal
from ntk_core.export.table import table_refusal
from ntk_core.runs.run import Run
from ntk_core.tables.writing import csv_bytes
from ntk_core.wording import joined

_Files = dict[str, tuple[str, Callable[[], str | bytes]]]

_FORMATS: dict[str, Format] = {
    "Model as SQL": "sql",
    "Model as Python": "python",
    "Model as PMML": "pmml",
    "Card as a table": "table",
}
_DATABASES = {"SQLite": "sqlite", "PostgreSQL": "postgresql", "DuckDB": "duckdb"}
_MOST_TABLES_PREVIEWED = 200
_SAVE = """<script data-click="{click}">{{
  const bytes = Uint8Array.from(atob("{content}"), letter => letter.charCodeAt(0));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([bytes]));
  link.download = "{name}";
  link.click();
}}</script>"""


@st.fragment
def show_exports(run: Run) -> None:
    report = report_of(run)
    model, result, measured = report.model, report.interpretation, report.scored_interpretation
    st.markdown("### Export the model")
    st.markdown(
        "These files give the model's own answers, with its changes and its policy. Each begins "
        f"with what it assumes, and names the model by its hash, `{model_hash(model)[:12]}…`"
    )
    left, middle, right = st.columns(3)
    table = left.text_input("Your table's name, for the SQL", "my_table").strip() or "my_table"
    dialect = _DATABASES[middle.selectbox("Database", _DATABASES)]
    keep = right.multiselect("Columns to return beside the prediction", list(result.table))
    files: _Files = {
        "Model as SQL": (
            "model.sql",
            lambda: ntk_core.export_sql(model, table, keep=keep, dialect=dialect),
        ),
        "Model as Python": ("model.py", lambda: ntk_core.export_python(model)),
    }
    without_pmml, is_table = pmml_refusal(model), not table_refusal(model)
    if not without_pmml:
        files["Model as PMML"] = "model.pmml", lambda: ntk_core.export_pmml(model)
    if is_table:
        files["Card as a table"] = "card.csv", lambda: ntk_core.export_table(model)
    _offer(files)
    _show_omissions(model, files)
    if without_pmml and model.is_scorecard:
        st.caption(literal(without_pmml))

    st.markdown("### Export the printed rules")
    try:
        result.rules.require_exportable()
    except InputError as error:
        st.info(literal(error))
        return
    show_agreement(measured, report.scores.basis)
    files = {"Rules as text": ("rules.txt", measured.rules_text)}
    if not is_table:
        files["Rules as CSV"] = "rules.csv", lambda: csv_bytes(result.rules_table())
    if not result.is_exact:
        files["Rules as SQL"] = "rules.sql", lambda: result.sql(table, keep=keep, dialect=dialect)
    _offer(files)
    if result.rules.table_count <= _MOST_TABLES_PREVIEWED:
        with st.expander("Read the rules"):
            st.code(measured.rules_text(), language=None, wrap_lines=True, height=500)


def _show_omissions(model: Model, labels: Iterable[str]) -> None:
    """Say each thing once, after the names of the files that leave it out."""
    files: dict[str, list[str]] = {}
    for label in labels:
        for sentence in omissions(model, _FORMATS[label]):
            files.setdefault(sentence, []).append(f"**{label}**")
    for sentence, names in files.items():
        st.caption(f"{joined(names)}. {literal(sentence)}")


def _offer(files: _Files) -> None:
    """Show a button for each file's name and writer, and save the file whose button was pressed.

    A download button would hold the file of the last run of the page, which has not yet seen
    a name that was typed just before the click.
    """
    with st.container(horizontal=True):
        pressed = [label for label in files if st.button(label, icon=":material/download:")]
    for name, write in map(files.__getitem__, pressed):
        with input_errors():
            made = write()
            content = base64.b64encode(made.encode() if isinstance(made, str) else made).decode()
            script = _SAVE.format(click=secrets.token_hex(4), content=content, name=name)
            st.html(script, unsafe_allow_javascript=True)
