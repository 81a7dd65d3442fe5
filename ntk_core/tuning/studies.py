"""Keep studies in a database, so that they outlive a process and can be shared by several."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, Literal

import optuna
from filelock import FileLock
from optuna.exceptions import ExperimentalWarning, StorageInternalError
from optuna.samplers import BaseSampler
from optuna.storages import (
    BaseStorage,
    JournalStorage,
    RDBStorage,
    RetryHeartbeatStaleTrialCallback,
)
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy import URL, make_url
from sqlalchemy.exc import SQLAlchemyError

from ntk_core.errors import InputError

HEARTBEAT_SECONDS = 10
GRACE_SECONDS = 60
"""A running trial that has been silent this long was killed, and its settings are queued again."""

DEFAULT_FILE = "studies.db"
_JOURNAL_SUFFIXES = (".log", ".journal")


def open_storage(address: str | Path, *, create: bool = False) -> BaseStorage:
    """Open a database URL, a SQLite file or an Optuna journal file (``.log``, ``.journal``).

    Args:
        create: Make the file and its tables where they are missing. A reader changes nothing.
    """
    location = str(address)
    with reading_errors(location):
        url = make_url(location) if "://" in location else URL.create("sqlite", database=location)
        if url.get_backend_name() != "sqlite":
            return _open_database(url, create)
        file = Path(url.database or "").expanduser()
        if create:
            file.parent.mkdir(parents=True, exist_ok=True)
        elif not file.is_file():
            raise InputError(
                f'There is no study file "{file}". Check the path, or run ntk tune first.'
            )
        if file.suffix in _JOURNAL_SUFFIXES:
            # Optuna's usual lock is a symbolic link, for which Windows asks a privilege.
            lock = JournalFileOpenLock(str(file)) if os.name == "nt" else None
            return JournalStorage(JournalFileBackend(str(file), lock))
        url = url.set(database=str(file), query={"timeout": "60", **url.query})
        # Two processes that both find an empty database would both set it up, even a reader.
        lock_file = Path(f"{file}.lock")
        with FileLock(lock_file) if create or lock_file.exists() else nullcontext():
            return _open_database(url, create)


def _open_database(url: URL, create: bool) -> RDBStorage:
    return RDBStorage(
        url.render_as_string(hide_password=False),
        heartbeat_interval=HEARTBEAT_SECONDS,
        grace_period=GRACE_SECONDS,
        heartbeat_stale_trial_callback=RetryHeartbeatStaleTrialCallback(max_retry=1),
        skip_table_creation=not create,
    )


def join_study(
    storage: BaseStorage,
    name: str,
    sampler: BaseSampler,
    setup: Mapping[str, Any],
    metric: str,
    direction: Literal["minimize", "maximize"],
) -> optuna.Study:
    """Start a study, or go on with it if it was started with the same ``setup``."""
    study = optuna.create_study(
        storage=storage, study_name=name, sampler=sampler, direction=direction, load_if_exists=True
    )
    if "setup" not in study.user_attrs and not study.trials:
        with _quietly():
            study.set_metric_names([metric])
        study.set_user_attr("setup", setup)
    earlier = study.user_attrs.get("setup", {})
    if changed := [key for key in setup if key not in earlier or earlier[key] != setup[key]]:
        raise InputError(
            f'The study "{name}" was started with other settings ({", ".join(changed)}), so its '
            "scores do not compare. Use the same settings, or give the study another name."
        )
    return study


def complete_trials(study: optuna.Study) -> list[FrozenTrial]:
    return study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])


def continue_to(
    study: optuna.Study,
    objective: Callable[[optuna.Trial], float],
    trials: int,
    on_trial: Callable[[optuna.Study, FrozenTrial], None] | None = None,
) -> None:
    """Run trials until the study has this many complete ones, whichever process ran them."""

    def resumable(trial: optuna.Trial) -> float:
        try:
            return objective(trial)
        except KeyboardInterrupt:
            # Without a second go, the sampler would take these settings for ones that fail.
            study.enqueue_trial(trial.params, trial.user_attrs)
            raise

    while len(complete_trials(study)) < trials:
        with _quietly():
            study.optimize(resumable, n_trials=1, callbacks=[on_trial] if on_trial else None)


@contextmanager
def _quietly() -> Iterator[None]:
    with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
        yield


@contextmanager
def reading_errors(location: str) -> Iterator[None]:
    """Name a storage that cannot be read, without the password that its URL may hold."""
    try:
        with _quietly():
            yield
    except InputError:
        raise
    except (SQLAlchemyError, StorageInternalError, ImportError, RuntimeError, ValueError) as error:
        try:
            shown = make_url(location).render_as_string() if "://" in location else location
        except (SQLAlchemyError, ValueError):
            shown = location.partition("://")[0] + "://…"
        cause = getattr(error.__cause__ or error, "orig", error)
        raise InputError(
            f'Cannot open the studies in "{shown}": {str(cause).splitlines()[0]}\n'
            "Give a SQLite file, an Optuna journal file, or a database URL that Optuna accepts."
        ) from error
