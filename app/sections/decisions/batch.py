"""Score an uploaded file, and offer it back with the model's columns added."""

from io import BytesIO
from pathlib import PurePath
from typing import Any

import pandas as pd
import streamlit as st

from app.widgets import literal
from ntk_core.decisions.batch import Tally, added_columns, score_file
from ntk_core.runs.run import Run
from ntk_core.tables.options import AmbiguityError, ReadOptions
from ntk_core.wording import counted, listed

_PREVIEW_ROWS = 200
_LARGE_BYTES = 3_000_000


def score_upload(run: Run) -> None:
    names = run.model.encoder_.names
    st.markdown(
        f"Every row comes back, in order, with its prediction and reasons. The file needs the "
        f"model's {counted(len(names), 'column')}, in any order: {literal(listed(names, 8))}. "
        "Other columns are passed through."
    )
    left, right = st.columns([3, 1], gap="medium")
    upload = left.file_uploader("A table to score: CSV or other text, Excel or Parquet")
    reasons = right.number_input(
        "Reasons for each row",
        0,
        10,
        0 if upload is not None and upload.size > _LARGE_BYTES else 3,
        help="Reasons take most of the time, so a large file starts without them.",
    )
    if upload is None:
        st.caption("For a file too large to upload, download the model and use `ntk predict`.")
        return
    if (result := _scored(run, upload, reasons)) is None:
        return
    content, tally = result
    st.success(literal(tally.sentence), icon=":material/check_circle:")
    st.download_button(
        "Download the scored file",
        content,
        f"{PurePath(upload.name).stem}_scored.csv",
        "text/csv",
        type="primary",
        icon=":material/download:",
        on_click="ignore",
    )
    _preview(content, added_columns(run.model, reasons), tally.rows)
    if tally.notes:
        with st.expander("How the file was read"):
            st.markdown("\n".join(f"- {literal(note)}" for note in tally.notes))


def _scored(run: Run, upload: Any, reasons: int) -> tuple[bytes, Tally] | None:
    """Score the upload once. Where it can be read in two ways, ask which is meant."""
    questions = st.session_state.setdefault(f"score-questions-{upload.file_id}", {})
    answers: dict[str, Any] = {}
    for option, question in questions.items():
        answers[option] = st.selectbox(
            f"**Which is meant?** {literal(question.problem)}",
            question.choices,
            index=None,
            format_func=question.choices.__getitem__,
            key=f"{upload.file_id}-{option}",
        )
    if None in answers.values():
        return None
    job = (run.version, upload.file_id, reasons, answers)
    if st.session_state.get("scored-job") != job:
        try:
            st.session_state["scored"] = _score(run, upload, ReadOptions(**answers), reasons)
        except AmbiguityError as error:
            if error.option in questions:
                raise
            questions[error.option] = error
            st.rerun()
        st.session_state["scored-job"] = job
    return st.session_state["scored"]


def _score(run: Run, upload: Any, options: ReadOptions, reasons: int) -> tuple[bytes, Tally]:
    parts, total = [], Tally()
    upload.seek(0)
    with st.spinner("Scoring", show_time=True):
        count = st.empty()
        for part in score_file(run.model, upload, options, reasons=reasons):
            parts.append(part.content)
            total += part.tally
            count.caption(f"{counted(total.rows, 'row')} so far")
        count.empty()
    return b"".join(parts), total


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
