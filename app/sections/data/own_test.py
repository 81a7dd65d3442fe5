"""Take a file to score, in place of holding rows out."""

from contextlib import suppress
from dataclasses import dataclass

import streamlit as st

from app.sections.data.reading import attempt, choose_sheet, reading_controls
from app.widgets import input_errors, literal
from ntk_core.errors import InputError
from ntk_core.runs.draft import Draft, TestUpload
from ntk_core.runs.training import settled, with_test_file
from ntk_core.tables.formats.opening import list_sheets
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.reading import Table


@dataclass(frozen=True)
class _TestFile:
    """A draft's test file, as the controls for reading take one."""

    draft: Draft
    upload: TestUpload

    @property
    def id(self) -> str:
        return self.upload.upload

    @property
    def options(self) -> ReadOptions:
        return self.upload.options

    @property
    def version(self) -> str:
        return f"test-{self.draft.version}"

    def update(self, *, options: ReadOptions) -> None:
        self.draft.update_test(options)


def choose_test_file(draft: Draft) -> None:
    if (upload := draft.choices.test) is None:
        with st.expander("Test on a file of your own", icon=":material/upload_file:"):
            label = "Other rows with the same columns. Every row of the table then trains."
            if given := st.file_uploader(label, key=f"test-{draft.version}"):
                with input_errors():
                    draft.set_test(given.name, given.getvalue())
                    st.rerun()
        return
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"The model is tested on **{literal(upload.name)}**.")
            st.button("Close the test file", icon=":material/close:", on_click=draft.discard_test)
        _show_reading(_TestFile(draft, upload))


def _show_reading(file: _TestFile) -> None:
    draft = file.draft

    def read() -> tuple[Table, Table]:
        test = draft.test_table
        assert test is not None
        return with_test_file(
            settled(draft.recipe, draft.table), draft.table, test, file.upload.name
        )

    sheets: tuple[str, ...] = ()
    usual = None
    with suppress(InputError):
        sheets, usual = list_sheets(draft.test_path or "", draft.table.trained_on(()))
    choose_sheet(file, sheets, usual)
    tables, asked = attempt(file, read)
    found, form = ReadOptions(), "workbook" if sheets else "text"
    if tables is not None:
        table, test = tables
        found, form = test.found, test.format
        st.caption(literal(" ".join(table.notes[len(draft.table.notes) :])))
    reading_controls(file, form, found, expanded=tables is None and not asked)
