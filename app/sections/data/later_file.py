"""Upload a table for a model that is already trained, and settle how it is read."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

import streamlit as st

from app.sections.data.reading import attempt, choose_sheet, reading_controls
from app.widgets import input_errors, literal
from ntk_core.estimators.fitted import Model
from ntk_core.runs.disk import new_id, to_json
from ntk_core.runs.memo import Memo
from ntk_core.tables.formats.opening import list_sheets
from ntk_core.tables.options import ReadOptions

T = TypeVar("T")

_sheets = Memo(size=32)


@dataclass
class LaterFile:
    """An upload with its options. It lives in the session, so it outlasts a change of view."""

    name: str
    content: bytes
    sheets: tuple[str, ...]
    options: ReadOptions = field(default_factory=ReadOptions)
    id: str = field(default_factory=new_id)

    @property
    def version(self) -> str:
        return self.id + hashlib.sha256(to_json(self.options)).hexdigest()[:16]

    def update(self, options: ReadOptions) -> None:
        self.options = options


def upload_later_file(label: str, key: str) -> LaterFile | None:
    """Return the file kept under ``key``, or offer to upload one."""
    kept: LaterFile | None = st.session_state.get(key)
    # A new key empties the uploader once its file is kept.
    upload = st.file_uploader(label, key=f"{key}-after-{kept and kept.id}")
    if upload is not None:
        with input_errors():
            content = upload.getvalue()
            st.session_state[key] = LaterFile(upload.name, content, list_sheets(content)[0])
            st.rerun()
        return None
    if kept is not None:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**{literal(kept.name)}**", width="content")
            st.button("Close this file", icon=":material/close:", on_click=_close, args=(key,))
    return kept


def read_later_file(file: LaterFile, model: Model, read: Callable[[], T]) -> T | None:
    """Return what ``read`` makes of the file, or show what stands in the way."""
    if len(file.sheets) > 1:
        usual = _sheets.get(
            (file.id, *model.encoder_.names, model.reading_.get("digest")),
            lambda: list_sheets(file.content, model)[1],
        )
        choose_sheet(file, file.sheets, usual)
    result, asked = attempt(file, read)
    form = "workbook" if file.sheets else "text"
    reading_controls(file, form, ReadOptions(), expanded=result is None and not asked)
    return result


def _close(key: str) -> None:
    st.session_state.pop(key, None)
