"""Tune the selected run's forest, and train with the best settings."""

from contextlib import suppress

import optuna
import streamlit as st

from app import state
from app.navigation import go_to
from app.sections.tuning.results import show_best, show_surrogate
from app.widgets import input_errors, literal, show_chart
from ntk_core.errors import InputError
from ntk_core.figures.tuning import progress_chart
from ntk_core.runs.run import Run
from ntk_core.runs.tuning_job import TuningJob
from ntk_core.tuning.forest_search import (
    FOLDS,
    MOST_ROWS,
    STUDY,
    estimator_settings,
    gain_sentence,
    is_baseline,
)
from ntk_core.tuning.record import StudyRecord
from ntk_core.tuning.studies import open_storage

_POLL_SECONDS = 2
_MOST_TRIALS = 100


def forest_tuning() -> None:
    run = state.require_run(training=True)
    job = TuningJob(run.folder, run.visitor)
    rows = len(run.training)
    used = f"its {rows:,}" if rows <= MOST_ROWS else f"a random {MOST_ROWS:,} of its {rows:,}"
    with st.container(border=True):
        st.markdown(
            f"Try other sizes and shapes of forest for **{literal(run.name)}**. Each trial trains "
            f"{FOLDS} models on parts of {used} training rows, and scores them on the parts left "
            "out. The held-out rows play no part, so they can still judge the result."
        )
        if job.is_running:
            _live(job)
            return
        record = _read(job)
        _start_form(job, len(record.scored) if record else 0)
    if record is None:
        return
    show_chart(progress_chart([record]), "tuning-progress")
    st.markdown(gain_sentence(record))
    show_best(record)
    if not is_baseline(record.best) and st.button(
        "Train with the best settings", icon=":material/tune:"
    ):
        with input_errors():
            _train(run, record)
    show_surrogate(record, job.study_file)


def _read(job: TuningJob) -> StudyRecord | None:
    """Return the search so far, once it has a score. Until then its file may be half made."""
    with suppress(InputError, KeyError):
        study = optuna.load_study(study_name=STUDY, storage=open_storage(job.study_file))
        if (record := StudyRecord.of(study)).scored:
            return record
    return None


def _start_form(job: TuningJob, done: int) -> None:
    if failure := job.failure:
        st.warning(literal(f"The search stopped. {failure}"), icon=":material/pause_circle:")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        label = "More trials" if done else "Trials"
        count = st.number_input(label, 1, _MOST_TRIALS, 20, step=5, width=160)
        action = "Go on tuning" if done else "Start tuning"
        pressed = st.button(action, type="primary", icon=":material/play_arrow:")
    if pressed:
        with input_errors():
            job.start(done + count)
            st.rerun()


@st.fragment(run_every=_POLL_SECONDS)
def _live(job: TuningJob) -> None:
    if not job.is_running:
        st.rerun()
    record, total = _read(job), job.goal
    done = len(record.scored) if record else 0
    with st.container(horizontal=True, vertical_alignment="center"):
        st.progress(min(done / total, 1.0), f"{done} of {total} trials done")
        if st.button("Stop"):
            with input_errors():
                job.stop()
    if record:
        show_chart(progress_chart([record]), "tuning-live")
    st.caption("You can leave this page or close the tab: the search goes on.")


def _train(run: Run, record: StudyRecord) -> None:
    settings = run.settings | estimator_settings(record.best.params)
    tuned = state.store().retrain(run, name=f"{run.name}, tuned", settings=settings)
    state.select(run=tuned.id)
    go_to("Train")
