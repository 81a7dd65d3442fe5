"""The runs that one visitor may see, and the ways to make more."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

from ntk_core.errors import InputError
from ntk_core.files import write_atomically
from ntk_core.metrics.splits import Splitter
from ntk_core.runs import jobs
from ntk_core.runs.disk import child, is_id, new_id, staging, write_json
from ntk_core.runs.draft import Draft
from ntk_core.runs.folder import Record, RunFolder
from ntk_core.runs.run import Run, tidy_name
from ntk_core.runs.samples import SAMPLE_RUNS, SAMPLES, Sample
from ntk_core.runs.table_files import TABLE_FILES, save_table
from ntk_core.runs.training import DEFAULT_SETTINGS, check_fit, usable_columns
from ntk_core.tables.reading import Table, read_table
from ntk_core.tables.target import likely_target, split_target
from ntk_core.wording import listed

LOCAL = "local"
"""The visitor who sits at the machine that serves the dashboard."""

_SAMPLE_OWNER = "samples"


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
            self._create_sample(SAMPLE_RUNS[run_id])
        return Run(folder, self.visitor)

    def resume(self, sample: Sample) -> None:
        """After a start: see that a sample is trained or on its way, and wake the queue."""
        self.open(sample.run_id).restart()
        self.wake_queue()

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
        made = [name for name in SAMPLE_RUNS if RunFolder(self.home, name).path.exists()]
        return self.own_runs() + [self.open(name) for name in made]

    def unreadable(self) -> dict[Path, str]:
        """Tell the local user of the folders that no list shows, and what is wrong with each."""
        problems = {}
        for folder in self._folders() if self.visitor == LOCAL else []:
            try:
                folder.record()
            except InputError as error:
                problems[folder.path] = str(error)
        return problems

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
        self, draft: Draft, settings: Mapping[str, Any] | None = None, name: str | None = None
    ) -> Run:
        """Queue a run on a draft. Bad data and bad settings are refused here, not in the worker."""
        target = draft.target or likely_target(draft.table.frame)
        labelled = split_target(draft.table.frame, target, draft.task)
        record = Record(
            name=tidy_name(name or draft.name),
            created=time.time(),
            owner=self.visitor,
            source=draft.name,
            target=target,
            task=labelled.task,
            settings={**DEFAULT_SETTINGS, **(settings or {})},
            without=draft.without,
            sample=draft.choices.sample,
        )
        check_fit(record, labelled.X)
        return self._queue(new_id(), record, lambda into: _write_table(into, draft.table, record))

    def retrain(
        self,
        run: Run,
        without: Sequence[str] = (),
        name: str | None = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Run:
        """Queue a run on another's table and held-out rows, so that their scores compare.

        Args:
            without: Columns to leave out, besides those that ``run`` left out.
            settings: The estimator's keywords, in place of those of ``run``.
        """
        if not (len(run.training) and len(run.held_out)):
            raise InputError(
                "This run's model came from a file, and its table has no split to reuse.\n"
                "Upload the table on the Data page to train on it."
            )
        usual = f"{run.name} without {listed(without)}" if without else f"{run.name}, retrained"
        record = replace(
            run.record,
            name=tidy_name(name or usual),
            created=time.time(),
            owner=self.visitor,
            settings=run.settings if settings is None else {**DEFAULT_SETTINGS, **settings},
            without=tuple(dict.fromkeys((*run.record.without, *without))),
            written_by=Record.written_by,
            format=Record.format,
        )
        check_fit(record, run.training.X)

        def copy_table(into: Path) -> None:
            for file in TABLE_FILES:
                write_atomically(into / file, (run.folder.path / file).read_bytes())

        return self._queue(new_id(), record, copy_table)

    def delete(self, run: Run) -> None:
        run.require_mine("delete")
        # One rename makes the whole run vanish; its worker notices and stops.
        with staging(self.home) as bin_:
            for ticket in (self.home / "queue").glob(f"{run.id}*"):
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
        run = self.add(run_id, record, fill)
        run.job().submit()
        return run

    def _create_sample(self, sample: Sample) -> None:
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
        try:
            self._queue(sample.run_id, record, lambda into: _write_table(into, table, record))
        except InputError:
            # Two first visitors may race. The loser's rename fails, and the winner's run serves.
            if not RunFolder(self.home, sample.run_id).path.exists():
                raise


def base_name(file_name: str) -> str:
    """Drop any folders that a browser sent with a file's name."""
    return PureWindowsPath(file_name).name[-200:] or "upload"


def _write_table(into: Path, table: Table, record: Record) -> None:
    labelled = split_target(table.frame, record.target, record.task)
    X = usable_columns(labelled.X, record.without)
    held = Splitter.of(X, labelled.y, record.task == "classification").hold_out(
        record.settings["random_state"]
    )
    save_table(into, table, labelled.y.index[held])


@lru_cache(maxsize=100_000)
def _owner(folder: RunFolder) -> str:
    """A run's owner never changes, so listing need not read other visitors' runs twice."""
    return folder.record().owner
