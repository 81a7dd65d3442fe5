"""Upload a file or pick a sample, and say which table the page shows."""

import streamlit as st

from app import state
from app.widgets import input_errors, literal
from ntk_core.runs.draft import Draft
from ntk_core.runs.run import Run
from ntk_core.runs.samples import SAMPLES


def choose_source() -> None:
    # A new key empties the uploader once its file is safe on disk.
    round_ = st.session_state.setdefault("uploads", 0)
    left, right = st.columns([3, 2], gap="medium")
    upload = left.file_uploader(
        "Upload a table: CSV or other text, Excel or Parquet", key=f"upload-{round_}"
    )
    sample = right.selectbox(
        "Or start from a sample",
        list(SAMPLES),
        index=None,
        format_func=lambda key: SAMPLES[key].title,
        placeholder="Choose a sample",
        key=f"sample-{round_}",
    )
    if upload is None and sample is None:
        return
    st.session_state["uploads"] += 1
    if upload is not None:
        state.store().new_draft(upload.name, upload.getvalue())
    elif sample is not None:
        state.store().draft_from_sample(sample)
    st.rerun()


def show_origin(source: Draft | Run) -> None:
    is_draft = isinstance(source, Draft)
    if isinstance(source, Draft):
        name, sample = source.name, SAMPLES.get(source.choices.sample or "")
    else:
        name, sample = source.source, source.sample
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader(literal(sample.title if sample else name), anchor=False, width="stretch")
        if isinstance(source, Draft) and st.button("Close this table", icon=":material/close:"):
            with input_errors():
                source.discard()
                st.rerun()
    if not is_draft:
        st.caption("This is the table of the selected run. Upload or pick one to start another.")
    if sample:
        st.markdown(literal(f"{sample.about} {sample.note}"))
        st.caption(literal(f"Source: {sample.credit}"))
