"""The runs that one visitor may see, and the ways to make more."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from ntk_core.errors import InputError
from ntk_core.estimators.policy import Policy
from ntk_core.estimators.recipe import Recipe
from ntk_core.evaluation.refits import require_weights
from ntk_core.files import write_atomically
from ntk_core.runs import jobs, worker
from ntk_core.runs.disk import child, is_id, new_id, saving, staging, write_json
from ntk_core.runs.draft import Draft
from ntk_core.runs.folder import Record, RunFolder, no_such_run
from ntk_core.runs.run import Run, tidy_name
from ntk_core.runs.samples import SAMPLE_RUNS, SAMPLES, Sample
from ntk_core.runs.table_files import TABLE_FILES, TEST_FILES, save_tables
from ntk_core.runs.training import check_fit, choose_held, settled, with_test_file
from ntk_core.tables.reading import read_table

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

    They can list the samples and their own runs, open any shared run whose id they know, and
    rename, share, cancel or delete only their own.
    """

    def __init__(self, home: Path, visitor: str = LOCAL) -> None:
        self.home = Path(home)
        self.visitor = visitor

    def open(self, run_id: str) -> Run:
        """Open a run. A sample is made and queued the first time that anyone asks for it."""
        folder = RunFolder(self.home, run_id)
        if run_id in SAMPLE_RUNS and not folder.path.exists():
            self._create_sample(SAMPLE_RUNS[run_id], self._queue)
        record = folder.record()
        if not (record.is_shared or record.owner in (self.visitor, _SAMPLE_OWNER)):
            raise no_such_run()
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
            self._draft_folder,
            sample.path.name,
            data,
            recipe=sample.recipe,
            sample=key,
        )

    def draft_from_run(self, run: Run) -> Draft:
        """Make a run's table the upload, with all that was chosen for it."""
        recipe, table = run.recipe, run.table
        # The Data page shows codes as part of the reading, and every column that is left out.
        codes = {**recipe.reading.special_values, **recipe.settings.get("special_values", {})}
        reading = replace(recipe.reading, special_values=codes).for_columns(table.frame.columns)
        recipe = replace(
            recipe, reading=reading, without=(*recipe.without, *recipe.dropped), dropped=()
        )
        draft = Draft.create(
            self._draft_folder,
            run.source,
            table.frame.to_parquet(index=False),
            recipe=recipe.with_settings(special_values=None),
            sample=run.record.sample,
            digest=table.digest,
        )
        if (test := run.test_table) is not None:
            draft.set_test(str(run.record.test), test.frame.to_parquet(index=False))
        return draft

    @property
    def _draft_folder(self) -> Path:
        return child(self.home / "drafts", self.visitor)

    def train(
        self,
        draft: Draft,
        recipe: Recipe | None = None,
        name: str | None = None,
        run_id: str | None = None,
    ) -> Run:
        """Queue a run on a draft. Bad data and bad settings are refused here, not in the worker.

        Args:
            recipe: From `recipe_of`. By default, the draft's own.
            run_id: From `new_id`. A second request with the same id gets the first one's run.
        """
        recipe, table, test = recipe or recipe_of(draft), draft.table, draft.test_table
        test_name = draft.choices.test.name if draft.choices.test else None
        if test is not None:
            table, test = with_test_file(recipe, table, test, str(test_name))
        held = choose_held(recipe, table, test)
        record = Record(
            name=tidy_name(name or draft.name),
            created=time.time(),
            owner=self.visitor,
            source=draft.name,
            recipe=recipe,
            test=test_name,
            sample=draft.choices.sample,
            upload=draft.choices.upload,
        )
        return self._queue(
            run_id or new_id(), record, lambda into: save_tables(into, table, test, held)
        )

    def retrain(
        self, run: Run, recipe: Recipe, name: str | None = None, run_id: str | None = None
    ) -> Run:
        """Queue a run on another's table and held-out rows, so that their scores compare.

        Args:
            recipe: ``run.recipe``, with other settings or more columns dropped.
            run_id: As in `train`.
        """
        other = self._train_beside(run, recipe, name or f"{run.name}, retrained", run_id)
        self._tell_draft(run, other.record.recipe)
        return other

    def train_as_in_paper(self, run: Run, run_id: str | None = None) -> Run:
        """Like `retrain`, with the paper's model. The next training keeps its own settings."""
        name = f"{run.name.removesuffix(f', {run.model.preset}')}, the paper's model"
        return self._train_beside(run, run.recipe.as_in_paper(), name, run_id)

    def paper_run_of(self, run: Run) -> Run | None:
        """Return the run that `train_as_in_paper` has made for this one's present columns."""

        def choices(own: Run, recipe: Recipe) -> tuple[object, ...]:
            return own.record.upload, own.record.source, replace(recipe, policy=Policy())

        def rows(own: Run) -> list[bytes]:
            files = TABLE_FILES + (TEST_FILES if own.record.test else ())
            return [(own.folder.path / file).read_bytes() for file in files]

        wanted = choices(run, run.recipe.as_in_paper().for_columns(run.table.frame.columns))
        alike = (own for own in self.own_runs() if choices(own, own.record.recipe) == wanted)
        return next((own for own in alike if rows(own) == rows(run)), None)

    def _train_beside(self, run: Run, recipe: Recipe, name: str, run_id: str | None) -> Run:
        if not (len(run.training) and len(run.held_out)):
            raise InputError(
                "This run's model came from a file, and its table has no split to reuse.\n"
                "On the Data page, start again from its table."
            )
        require_weights(run.training)
        record = replace(
            run.record,
            name=tidy_name(name),
            created=time.time(),
            owner=self.visitor,
            recipe=recipe.for_columns(run.table.frame.columns),
            is_shared=False,
            written_by=Record.written_by,
            format=Record.format,
        )
        check_fit(record.recipe, run.training)

        def copy_tables(into: Path) -> None:
            for file in TABLE_FILES + (TEST_FILES if record.test else ()):
                write_atomically(into / file, (run.folder.path / file).read_bytes())

        return self._queue(run_id or new_id(), record, copy_tables)

    def _tell_draft(self, run: Run, recipe: Recipe) -> None:
        """Hand the settings that a retrain changes to its upload, for the next training."""
        if (draft := self.draft()) is not None and draft.id == run.record.upload:
            old, new = run.record.recipe.settings, recipe.settings
            changed = (key for key in old | new if old.get(key) != new.get(key))
            draft.update_settings(**{key: new.get(key) for key in changed})

    def run_before(self, draft: Draft, selected: Run | None = None) -> Run | None:
        """Return the run that a draft's next one follows: the selected one, or else its latest."""
        runs = [selected, *self.own_runs()] if selected else self.own_runs()
        return next((run for run in runs if run.record.upload == draft.id), None)

    def delete(self, run: Run | UnreadableRun) -> None:
        """Delete a run with its copy of the table."""
        if isinstance(run, Run):
            run.require_mine("delete")
        elif not run.may_delete:
            raise InputError("Only the visitor who made this run can delete it.")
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
        recipe = settled(sample.recipe, table)
        record = Record(
            name=sample.title,
            created=time.time(),
            owner=_SAMPLE_OWNER,
            source=sample.path.name,
            recipe=recipe,
            sample=sample.key,
        )
        held = choose_held(recipe, table)
        add(sample.run_id, record, lambda into: save_tables(into, table, None, held))


def recipe_of(draft: Draft, after: Run | None = None) -> Recipe:
    """Return what a draft trains with.

    Args:
        after: From `RunStore.run_before`. Its policy and its dropped columns come along.
    """
    recipe = settled(draft.recipe, draft.table)
    if after is not None:
        recipe = replace(recipe.dropping(after.recipe.dropped), policy=after.recipe.policy)
    return recipe.for_columns(draft.table.frame.columns)


def base_name(file_name: str) -> str:
    """Drop any folders that a browser sent with a file's name."""
    return PureWindowsPath(file_name).name[-200:] or "upload"


def _owner(folder: RunFolder) -> str | None:
    """Return the owner even of a run whose record is damaged elsewhere."""
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        return _saved_owner(folder)
    return None


@lru_cache(maxsize=100_000)
def _saved_owner(folder: RunFolder) -> str:
    """A run's owner never changes, so listing need not read other visitors' runs twice."""
    return json.loads(folder.record_file.read_bytes())["owner"]
