"""Open the studies of ``ntk tune``, and of the storage named in ``$NTK_STORAGE``."""

import os

import optuna
import streamlit as st
from optuna.storages import BaseStorage

from app import state
from app.sections.tuning.results import show_best, show_surrogate
from app.widgets import input_errors, show_chart
from ntk_core.errors import InputError
from ntk_core.figures.tuning import progress_chart
from ntk_core.runs.store import LOCAL
from ntk_core.tuning.record import StudyRecord
from ntk_core.tuning.studies import DEFAULT_FILE, open_storage, reading_errors

_MOST_COMPARED = 5


def saved_studies() -> None:
    studies = _find_studies()
    if not studies:
        st.info("There is no saved study yet. This command tunes a text classifier and saves one:")
        st.code("ntk tune reviews.csv --text review --target label", language="bash")
        st.caption(
            "To open any other Optuna study, start the app with `ntk app --storage` and its "
            "database URL or file."
        )
        return
    left, right = st.columns(2, gap="large")
    label = left.selectbox("Study", list(studies), key="study", bind="query-params")
    others = right.multiselect(
        "Compare with",
        [other for other in studies if other != label],
        max_selections=_MOST_COMPARED,
    )
    record = _read(*studies[label])
    if not record.scored:
        st.info(f"No trial of this study has a score yet. Trials: {record.tally or 'none'}.")
        return
    compared = []
    for other in others:
        with input_errors():
            compared.append(_comparable(_read(*studies[other]), record))
    show_chart(progress_chart([record, *compared]), "tuning-progress")
    show_best(record)
    show_surrogate(record, studies[label][0])


def _find_studies() -> dict[str, tuple[str, str]]:
    """Return each study's storage and name, newest first, under a label of its own."""
    store = state.store()
    own = store.home / DEFAULT_FILE
    # A visitor never names a storage, and sees the server's own only when it is offered.
    addresses = [str(own)] if store.visitor == LOCAL and own.exists() else []
    if (named := os.environ.get("NTK_STORAGE")) and named not in addresses:
        addresses.insert(0, named)
    found: dict[str, tuple[str, str]] = {}
    for address in addresses:
        with input_errors(), reading_errors(address):
            for name in reversed(optuna.get_all_study_names(_storage(address))):
                found[f"{name} (from ntk tune)" if name in found else name] = (address, name)
    return found


@st.cache_resource(show_spinner=False, ttl=60)
def _storage(address: str) -> BaseStorage:
    return open_storage(address)


def _read(address: str, name: str) -> StudyRecord:
    with reading_errors(address):
        return StudyRecord.of(optuna.load_study(study_name=name, storage=_storage(address)))


def _comparable(other: StudyRecord, record: StudyRecord) -> StudyRecord:
    if not other.scored or (other.metric, other.direction) != (record.metric, record.direction):
        raise InputError(
            f'"{other.name}" has no scores of the same kind ({record.metric}), so it is not '
            "drawn. Compare with another study."
        )
    return other
