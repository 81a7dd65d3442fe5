"""Score an uploaded file, and offer it back with the model's columns added."""

from io import BytesIO
from pathlib import PurePath
from typing import NamedTuple

import pandas as pd
import streamlit as st

from app.sections.data.later_file import LaterFile, read_later_file, upload_later_file
from app.sections.data.reading import show_reading_notes
from app.widgets import literal
from ntk_core.decisions.batch import Tally, added_columns, score_file
from ntk_core.runs.run import Run
from ntk_core.tables.options import ReadOptions
from ntk_core.wording import counted, listed

_PREVIEW_ROWS = 200
_LARGE_BYTES = 3_000_000


class _Request(NamedTuple):
    model: str
    file: str
    options: ReadOptions
    reasons: int


def score_upload(run: Run) -> None:
    names = run.model.encoder_.names
    st.markdown(
        f"Every row comes back, in order, with its prediction and reasons. The file needs the "
        f"model's {counted(len(names), 'column')}, in any order: {literal(listed(names, 8))}. "
        "Other columns are passed through."
    )
    left, right = st.columns([3, 1], gap="medium")
    with left:
        file = upload_later_file(
            "A table to score: CSV or other text, Excel or Parquet", "to-score"
        )
    # The count is kept beside the result, since a widget forgets its value once it is out of view.
    job, _ = st.session_state.get("scored", (None, None))
    usual = 0 if file is not None and len(file.content) > _LARGE_BYTES else 3
    reasons = right.number_input(
        "Reasons for each row",
        0,
        10,
        job.reasons if job and file and job.file == file.id else usual,
        help="Reasons take most of the time, so a large file starts without them.",
        key=f"reasons-{file and file.id}",
    )
    if file is None:
        st.caption("For a file too large to upload, download the model and use `ntk predict`.")
        return
    if (result := read_later_file(file, run.model, lambda: _scored(run, file, reasons))) is None:
        return
    content, tally = result
    if tally.warned:
        st.warning(literal(tally.sentence), icon=":material/warning:")
    else:
        st.success(literal(tally.sentence), icon=":material/check_circle:")
    show_reading_notes(tally.notes)
    st.download_button(
        "Download the scored file",
        content,
        f"{PurePath(file.name).stem}_scored.csv",
        "text/csv",
        type="primary",
        icon=":material/download:",
        on_click="ignore",
    )
    _preview(content, added_columns(run.model, reasons), tally.rows)


def _scored(run: Run, file: LaterFile, reasons: int) -> tuple[bytes, Tally]:
    """Score the file once for each model, way of reading it and number of reasons."""
    wanted = _Request(run.version, file.id, file.options, reasons)
    job, result = st.session_state.get("scored", (None, None))
    if job == wanted:
        return result
    parts, total = [], Tally()
    with st.spinner("Scoring", show_time=True):
        count = st.empty()
        for part in score_file(run.model, file.content, file.options, reasons=reasons):
            parts.append(part.content)
            total += part.tally
            count.caption(f"{counted(total.rows, 'row')} so far")
        count.empty()
    st.session_state["scored"] = wanted, (b"".join(parts), total)
    return st.session_state["scored"][1]


def _preview(content: bytes, added: list[str], rows: int) -> None:
    frame = pd.read_csv(BytesIO(content), nrows=_PREVIEW_ROWS, dtype="str", keep_default_na=False)
    given, new = frame.columns[: -len(added)], frame.columns[-len(added) :]
    for name in new:
        is_bound = name.partition("_")[0] in ("probability", "low", "high")
        if is_bound or (name == "prediction" and "verdict" not in new):
            frame[name] = frame[name].astype(float)
    bounds_last = sorted(new, key=lambda name: name.startswith(("low_", "high_")))
    st.dataframe(frame[[*bounds_last, *given]], hide_index=True)
    start = f"The first {_PREVIEW_ROWS} rows. " if rows > _PREVIEW_ROWS else ""
    st.caption(f"{start}In the file, the added columns come after your own.")
