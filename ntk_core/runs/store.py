"""The runs that one visitor may see, and the ways to make more."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

import ntk_core
from ntk_core.errors import InputError
from ntk_core.files import write_atomically
from ntk_core.runs import jobs, worker
from ntk_core.runs.disk import child, is_id, new_id, saving, staging, write_json
from ntk_core.runs.draft import Draft
from ntk_core.runs.folder import Record, RunFolder
from ntk_core.runs.run import Run, tidy_name
from ntk_core.runs.samples import SAMPLE_RUNS, SAMPLES, Sample
from ntk_core.runs.table_files import TABLE_FILES, save_table
from ntk_core.runs.training import (
    DEFAULT_SETTINGS,
    ROLE_SETTINGS,
    check_fit,
    left_out,
    make_estimator,
    usable_columns,
    without_directions,
)
from ntk_core.tables.reading import Table, read_table
from ntk_core.tables.target import likely_target, split_target
from ntk_core.wording import listed

LOCAL = "local"
"""The visitor who sits at the machine that serves the dashboard."""

_SAMPLE_OWNER = "samples"


@dataclass(frozen=True)
class UnreadableRun:
    """A run that cannot be opened. ``may_reset`` says that the visitor's edits are the cause."""

    folder: RunFolder
    name: str
    problem: str
    may_delete: bool
    may_reset: bool


class RunStore:
    """One visitor's view of a home folder.

    They can list the samples and their own runs, open any run whose id they know, and rename,
    cancel or delete only their own.
    """

    def __init__(self, home: Path, visitor: str = LOCAL) -> None:
        self.home = Path(home)
        self.visitor = visitor

    def open(self, run_id: str) -> Run:
        """Open a run. A sample is made and queued the first time that anyone asks for it."""
        folder = RunFolder(self.home, run_id)
        if run_id in SAMPLE_RUNS and not folder.path.exists():
            self._create_sample(SAMPLE_RUNS[run_id], self._queue)
        return Run(folder, self.visitor)

    def resume(self, sample: Sample) -> None:
        """After a start: see that a sample is trained or on its way, and wake the queue.

        A new sample is trained here, in less time than a worker would take to start.
        """
        self.wake_queue()
        job = jobs.Job(RunFolder(self.home, sample.run_id))
        if not job.path.exists():
            self._create_sample(sample, self.add)
            with saving(), job.lock:
                worker.do(jobs.Attempt(job, goal=0))
        self.open(sample.run_id).restart()

    def wake_queue(self) -> None:
        """Start workers for jobs that wait with nobody to do them, as after a crash."""
        jobs.keep_moving(self.home)

    def own_runs(self) -> list[Run]:
        """Return this visitor's runs, newest first."""
        runs = []
        for folder in self._folders():
            with suppress(InputError):
                if _owner(folder) == self.visitor:
                    runs.append(Run(folder, self.visitor))
        return sorted(runs, key=lambda run: run.record.created, reverse=True)

    def runs(self) -> list[Run]:
        """Return this visitor's runs, newest first, then the samples that have been opened."""
        runs = self.own_runs()
        for name in SAMPLE_RUNS:
            with suppress(InputError):
                runs.append(Run(RunFolder(self.home, name), self.visitor))
        return runs

    def unreadable(self) -> list[UnreadableRun]:
        """Return the runs that this visitor cannot open, and can mend or delete.

        The local user may delete any. A sample is nobody's, and is made again when it is opened.
        """
        found = []
        for folder in self._folders():
            may_delete = self.visitor in (LOCAL, _owner(folder))
            has_edits = os.path.exists(folder.edits_file(self.visitor))  # noqa: PTH110 (never raises)
            is_sample = folder.id in SAMPLE_RUNS
            if not (may_delete or has_edits or is_sample):
                continue
            record = None
            try:
                record = folder.record()
                Run(folder, self.visitor)
            except InputError as error:
                name = record.name if record else folder.id
                may_delete |= is_sample and record is None
                may_reset = has_edits and record is not None
                found.append(UnreadableRun(folder, name, str(error), may_delete, may_reset))
        return found

    def reset(self, run: UnreadableRun) -> None:
        """Discard this visitor's damaged edits."""
        with saving():
            run.folder.edits_file(self.visitor).unlink(missing_ok=True)

    def _folders(self) -> list[RunFolder]:
        names = (path.name for path in (self.home / "runs").glob("*"))
        return [RunFolder(self.home, name) for name in names if is_id(name)]

    def draft(self) -> Draft | None:
        try:
            return Draft.read(self._draft_folder)
        except InputError:
            return None

    def new_draft(self, file_name: str, data: bytes) -> Draft:
        return Draft.create(self._draft_folder, base_name(file_name), data)

    def draft_from_sample(self, key: str) -> Draft:
        sample = SAMPLES[key]
        data = sample.path.read_bytes()
        return Draft.create(
            self._draft_folder, sample.path.name, data, target=sample.target, sample=key
        )

    @property
    def _draft_folder(self) -> Path:
        return child(self.home / "drafts", self.visitor)

    def train(
        self,
        draft: Draft,
        settings: Mapping[str, Any] | None = None,
        name: str | None = None,
        run_id: str | None = None,
    ) -> Run:
        """Queue a run on a draft. Bad data and bad settings are refused here, not in the worker.

        Args:
            run_id: From `new_id`. A second request with the same id gets the first one's run.
        """
        target = draft.target or likely_target(draft.table.frame)
        labelled = split_target(draft.table.frame, target, draft.task)
        settings = {**DEFAULT_SETTINGS, **draft.roles, **(settings or {})}
        record = Record(
            name=tidy_name(name or draft.name),
            created=time.time(),
            owner=self.visitor,
            source=draft.name,
            target=target,
            task=labelled.task,
            settings=dict(settings),
            without=left_out(draft.without, make_estimator(labelled.task, settings)),
            sample=draft.choices.sample,
            upload=_digest(draft),
        )
        check_fit(record, labelled.X, labelled.y)
        return self._queue(
            run_id or new_id(), record, lambda into: _write_table(into, draft.table, record)
        )

    def retrain(
        self,
        run: Run,
        without: Sequence[str] = (),
        name: str | None = None,
        settings: Mapping[str, Any] | None = None,
        run_id: str | None = None,
    ) -> Run:
        """Queue a run on another's table and held-out rows, so that their scores compare.

        Args:
            without: Columns to leave out, besides those that ``run`` left out.
            settings: The estimator's keywords, in place of those of ``run``.
            run_id: As in `train`.
        """
        if not (len(run.training) and len(run.held_out)):
            raise InputError(
                "This run's model came from a file, and its table has no split to reuse.\n"
                "Upload the table on the Data page to train on it."
            )
        usual = f"{run.name} without {listed(without)}" if without else f"{run.name}, retrained"
        roles = {key: value for key, value in run.settings.items() if key in ROLE_SETTINGS}
        settings = run.settings if settings is None else {**DEFAULT_SETTINGS, **roles, **settings}
        record = replace(
            run.record,
            name=tidy_name(name or usual),
            created=time.time(),
            owner=self.visitor,
            settings=without_directions(settings, without),
            without=left_out((*run.record.without, *without), make_estimator(run.task, settings)),
            written_by=Record.written_by,
            format=Record.format,
        )
        check_fit(record, run.training.X, run.training.y)

        def copy_table(into: Path) -> None:
            for file in TABLE_FILES:
                write_atomically(into / file, (run.folder.path / file).read_bytes())

        return self._queue(run_id or new_id(), record, copy_table)

    def delete(self, run: Run | UnreadableRun) -> None:
        """Delete a run with its table, and the visitor's upload if it is that same file."""
        if isinstance(run, Run):
            run.require_mine("delete")
        elif not run.may_delete:
            raise InputError("Only the visitor who made this run can delete it.")
        with suppress(InputError, FileNotFoundError):
            if (draft := self.draft()) and _is_upload_of(run.folder.record(), draft):
                draft.discard()
        # One rename makes the whole run vanish; its worker notices and stops.
        with staging(self.home) as bin_:
            for ticket in (self.home / "queue").glob("*"):
                if ticket.name.partition(".")[0] == run.folder.id:
                    ticket.unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                run.folder.path.rename(bin_ / "run")

    def add(self, run_id: str, record: Record, fill: Callable[[Path], None]) -> Run:
        """Build a run's folder aside and rename it into place: it is whole or it is absent."""
        folder = RunFolder(self.home, run_id)
        with staging(self.home) as draft:
            fill(draft)
            write_json(draft / folder.record_file.name, record)
            folder.path.parent.mkdir(exist_ok=True)
            draft.rename(folder.path)
        return Run(folder, self.visitor)

    def _queue(self, run_id: str, record: Record, fill: Callable[[Path], None]) -> Run:
        try:
            run = self.add(run_id, record, fill)
        except InputError:
            # Two requests for one run may race. The loser's rename fails, and the winner's serves.
            if not RunFolder(self.home, run_id).path.exists():
                raise
            return self.open(run_id)
        run.job().submit()
        return run

    def _create_sample(self, sample: Sample, add: Callable[..., Run]) -> None:
        table = read_table(sample.path)
        record = Record(
            name=sample.title,
            created=time.time(),
            owner=_SAMPLE_OWNER,
            source=sample.path.name,
            target=sample.target,
            task=split_target(table.frame, sample.target).task,
            settings=dict(DEFAULT_SETTINGS),
            sample=sample.key,
        )
        add(sample.run_id, record, lambda into: _write_table(into, table, record))


def base_name(file_name: str) -> str:
    """Drop any folders that a browser sent with a file's name."""
    return PureWindowsPath(file_name).name[-200:] or "upload"


def _write_table(into: Path, table: Table, record: Record) -> None:
    labelled = split_target(table.frame, record.target, record.task)
    X = usable_columns(labelled.X, record.without)
    held = ntk_core.hold_out(make_estimator(record.task, record.settings), X, labelled.y)
    save_table(into, table, labelled.y.index[held])


def _digest(draft: Draft) -> str:
    with draft.path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_upload_of(record: Record, draft: Draft) -> bool:
    """A run of format 1, or one that was opened from a model file, knows only the file's name."""
    return record.upload == _digest(draft) if record.upload else record.source == draft.name


def _owner(folder: RunFolder) -> str | None:
    """Return the owner even of a run whose record is damaged elsewhere."""
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        return _saved_owner(folder)
    return None


@lru_cache(maxsize=100_000)
def _saved_owner(folder: RunFolder) -> str:
    """A run's owner never changes, so listing need not read other visitors' runs twice."""
    return json.loads(folder.record_file.read_bytes())["owner"]
