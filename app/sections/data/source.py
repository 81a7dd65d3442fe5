"""Upload a file or pick a sample, and say which table the page shows."""

import streamlit as st

from app import state
from app.retraining import show_inheritance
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
    left.caption("For a table too large to upload, train with `ntk fit`, which reads any length.")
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


def choose_shown(draft: Draft | None, run: Run | None) -> Draft | Run | None:
    """Return the upload or the selected run, whichever was picked last, and offer the other."""
    if draft is None or run is None:
        return draft or run
    upload, seen_run = st.session_state.get("data-seen", (None, None))
    if upload != draft.id:
        st.session_state["data-shows"] = "upload"
    elif seen_run != run.id:
        # Once the upload has been trained on, it is still where that run's choices are changed.
        st.session_state["data-shows"] = "upload" if run.record.upload == draft.id else "run"
    st.session_state["data-seen"] = draft.id, run.id
    names = {"upload": f"The upload: {draft.name}", "run": f"The selected run: {run.name}"}
    shown = st.segmented_control(
        "Table shown",
        names,
        default=st.session_state["data-shows"],
        format_func=lambda key: literal(names[key]),
        required=True,
        key=f"shows-{draft.id}-{run.id}",
    )
    st.session_state["data-shows"] = shown
    return run if shown == "run" else draft


def show_origin(source: Draft | Run) -> None:
    if isinstance(source, Draft):
        name, sample = source.name, SAMPLES.get(source.choices.sample or "")
    else:
        name, sample = source.source, source.sample
    with st.container(horizontal=True, vertical_alignment="bottom"), input_errors():
        st.subheader(literal(sample.title if sample else name), anchor=False, width="stretch")
        if isinstance(source, Run):
            _offer_copy(source)
        elif st.button("Close this table", icon=":material/close:"):
            source.discard()
            st.rerun()
    if isinstance(source, Run):
        draft = state.draft()
        replaces = f" Doing so closes the upload {draft.name}." if draft else ""
        st.caption(
            literal(
                f"This is the table of the run “{source.name}”, which cannot change. To train "
                f"with another target or other columns, start again from it.{replaces}"
            )
        )
        show_inheritance(source.recipe, source)
    if sample:
        st.markdown(literal(f"{sample.about} {sample.note}"))
        st.caption(literal(f"Source: {sample.credit}"))


def _offer_copy(run: Run) -> None:
    if st.button("Start again from this table", icon=":material/edit:"):
        state.store().draft_from_run(run)
        st.rerun()
