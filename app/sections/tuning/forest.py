"""Tune the selected run's forest, and train with the best settings."""

from contextlib import suppress
from pathlib import Path

import optuna
import streamlit as st

from app import state
from app.job_status import job_status
from app.navigation import go_to
from app.retraining import retrain, show_inheritance
from app.sections.trees.paper import show_paper
from app.sections.tuning.results import show_best, show_surrogate
from app.widgets import input_errors, literal, show_chart
from ntk_core.errors import InputError
from ntk_core.figures.tuning import progress_chart
from ntk_core.runs.jobs import Job
from ntk_core.runs.run import Run
from ntk_core.training.settings import resolve_settings
from ntk_core.tuning.forest_search import (
    FOLDS,
    MOST_ROWS,
    NOTHING_TO_TUNE,
    STUDY,
    estimator_settings,
    gain_sentence,
    is_baseline,
)
from ntk_core.tuning.record import StudyRecord
from ntk_core.tuning.studies import open_storage

_MOST_TRIALS = 100


def forest_tuning() -> None:
    run = state.require_run(training=True)
    if resolve_settings(run.model.get_params()).is_readable:
        st.info(NOTHING_TO_TUNE)
        show_paper(run, is_open=True)
        return
    job, study_file = run.job("tuning"), run.study_file
    rows = len(run.training)
    used = f"its {rows:,}" if rows <= MOST_ROWS else f"a random {MOST_ROWS:,} of its {rows:,}"
    with st.container(border=True):
        st.markdown(
            f"Try other sizes and shapes of forest for **{literal(run.name)}**. Each trial trains "
            f"{FOLDS} models on parts of {used} training rows, and scores them on the parts left "
            "out. The held-out rows play no part, so they can still judge the result."
        )
        if job_status(job, detail=lambda: _show_so_far(study_file)):
            return
        record = _read(study_file)
        _start_form(job, len(record.scored) if record else 0)
    if record is None:
        return
    show_chart(progress_chart([record]), "tuning-progress")
    st.markdown(gain_sentence(record))
    show_best(record)
    if not is_baseline(record.best):
        show_inheritance(run.recipe, run)
        if st.button("Train with the best settings", icon=":material/tune:"):
            with input_errors():
                _train(run, record)
    show_surrogate(record, study_file)


def _read(study_file: Path) -> StudyRecord | None:
    """Return the search so far, once it has a score. Until then its file may be half made."""
    with suppress(InputError, KeyError):
        study = optuna.load_study(study_name=STUDY, storage=open_storage(study_file))
        if (record := StudyRecord.of(study)).scored:
            return record
    return None


def _start_form(job: Job, done: int) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        # With limits of its own, the field would answer a typed 0 by keeping its last value.
        count = st.number_input("More trials" if done else "Trials", value=20, step=5, width=160)
        action = "Go on tuning" if done else "Start tuning"
        pressed = st.button(action, type="primary", icon=":material/play_arrow:")
    if not 1 <= count <= _MOST_TRIALS:
        st.error(f"Choose from 1 to {_MOST_TRIALS} trials.", icon=":material/error:")
    elif pressed:
        with input_errors():
            job.submit(goal=done + count)
            st.rerun()


def _show_so_far(study_file: Path) -> None:
    if record := _read(study_file):
        show_chart(progress_chart([record]), "tuning-live")


def _train(run: Run, record: StudyRecord) -> None:
    recipe = run.recipe.with_settings(**estimator_settings(record.best.params))
    tuned = retrain(run, recipe, f"{run.name}, tuned")
    state.select(run=tuned.id)
    go_to("Train")
