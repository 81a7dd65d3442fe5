"""A run: one table, one training and the edits made since, as one visitor sees them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args
from zlib import crc32

import pandas as pd

import ntk_core
from ntk_core.errors import InputError
from ntk_core.estimators.recipe import Recipe
from ntk_core.estimators.step import Step
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.evaluation.policy import with_policy
from ntk_core.evaluation.remembered import with_reference
from ntk_core.metrics.rows import Rows, Split
from ntk_core.runs.disk import child, saving, write_json
from ntk_core.runs.edits import Edits, PolicyPart, change_edits, read_edits
from ntk_core.runs.folder import FORMAT, RunFolder
from ntk_core.runs.jobs import Job, JobKind, JobProgress, JobState
from ntk_core.runs.memo import Memo
from ntk_core.runs.samples import SAMPLE_RUNS, SAMPLES, Sample
from ntk_core.runs.table_files import TEST_FILES, load_held, load_table
from ntk_core.runs.training import split_by, whole_frame
from ntk_core.trees.corrections.corrector import checked_reason
from ntk_core.trees.history import repeat, undo

if TYPE_CHECKING:
    from ntk_core.estimators.fitted import Model
    from ntk_core.tables.reading import Table

LONGEST_NAME = 120

_tables = Memo(size=36)
_models = Memo(size=128)


class Run:
    """A snapshot of a run's record and edits. Tables and models load on first use.

    They are shared between all visitors in the process: treat them as read-only.
    """

    def __init__(self, folder: RunFolder, visitor: str) -> None:
        self.folder = folder
        self.visitor = visitor
        self.record = folder.record()
        self.edits = read_edits(folder, visitor, self.record.owner) if visitor else Edits()

    def __repr__(self) -> str:
        return f"Run({self.id!r}, {self.name!r})"

    @property
    def id(self) -> str:
        return self.folder.id

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def source(self) -> str:
        return self.record.source

    @property
    def target(self) -> str:
        return str(self.record.recipe.target)

    @property
    def task(self) -> str:
        return str(self.record.recipe.task)

    @property
    def recipe(self) -> Recipe:
        """What any further training starts from: the run's own, and all that was chosen since."""
        return (
            self.record.recipe.after(self._edited(self.edits))
            if self.finished
            else self.record.recipe
        )

    @property
    def left_behind(self) -> list[str]:
        """What no further training can repeat, in words: merges, corrections and loose weights."""
        if not self.finished:
            return []
        model = self._edited(self.edits)
        lost = [step.text for step in model.history_ if step.action != "drop_column"]
        if model.is_weighted_ and model.weighted_by is None:
            lost.append("Its weights, which were given in Python. Name a weight column on Data.")
        return lost

    @property
    def refits_name(self) -> str:
        """Ends the name of a file of refits, which hold only for the columns that they read."""
        dropped = self.recipe.dropped[len(self.record.recipe.dropped) :]
        return f"-{crc32(repr(sorted(dropped)).encode()):08x}" if dropped else ""

    @property
    def study_file(self) -> Path:
        return child(self.folder.path / "tuning", self.visitor + self.refits_name).with_suffix(
            ".db"
        )

    @property
    def sample(self) -> Sample | None:
        """The sample whose table this run was trained on, if any."""
        return SAMPLES.get(self.record.sample or "")

    @property
    def is_mine(self) -> bool:
        return self.record.owner == self.visitor

    @property
    def can_restart(self) -> bool:
        """Nobody owns a shared sample, so anybody may finish its training."""
        return self.is_mine or self.id in SAMPLE_RUNS

    def job(self, kind: JobKind = "training") -> Job:
        """Return the run's training, or this visitor's job of another kind."""
        return Job(self.folder, kind, "" if kind == "training" else self.visitor)

    @property
    def state(self) -> JobState:
        return self.job().state

    @property
    def finished(self) -> bool:
        return self.job().finished

    @property
    def progress(self) -> JobProgress:
        return self.job().progress

    @property
    def version(self) -> str:
        """A text that changes with the run and with every edit of its model."""
        return f"{self.id}-{self.edits.digest()}"

    @property
    def trees_version(self) -> str:
        """Like ``version``, but blind to the cut-off."""
        return f"{self.id}-{self.edits.of_model.digest()}"

    @property
    def table(self) -> Table:
        return _tables.get((self.folder, "table"), lambda: load_table(self.folder.path))

    @property
    def test_table(self) -> Table | None:
        if self.record.test is None:
            return None
        return _tables.get((self.folder, "test"), lambda: load_table(self.folder.path, *TEST_FILES))

    @property
    def frame(self) -> pd.DataFrame:
        """Every row and column of the table, and after them any test file's."""
        return _tables.get((self.folder, "frame"), lambda: whole_frame(self.table, self.test_table))

    @property
    def training(self) -> Rows:
        return self.split.training

    @property
    def held_out(self) -> Rows:
        return self.split.held_out

    @property
    def split(self) -> Split:
        def load() -> Split:
            held = load_held(self.folder.path, len(self.frame))
            model = self.original_model if self.finished else None
            return split_by(self.record.recipe, self.frame, held, model)

        return _tables.get((self.folder, "split"), load)

    @property
    def original_model(self) -> Model:
        """The model as training left it."""
        if not self.finished:
            raise InputError("This run has no model yet.\nWait for its training, or restart it.")
        return _models.get(self.folder, lambda: ntk_core.load(self.folder.model_file))

    @property
    def model(self) -> Model:
        """The model with this visitor's edits, and the scores that go with them."""
        if (edited := self._edited(self.edits)) is self.original_model:
            return edited
        return _models.get(
            (self.folder, self.edits.digest(), "measured"),
            lambda: with_reference(ModelReport.of_split(edited, self.split)),
        )

    def _edited(self, edits: Edits) -> Model:
        def replayed() -> Model:
            model = self.original_model
            for _ in range(edits.undone):
                model = undo(model)
            for step in edits.steps:
                merges = Step("merge", {"merges": step})
                model = repeat(model, step if isinstance(step, Step) else merges)
            return model

        model = _models.get((self.folder, edits.of_model.digest()), replayed)
        if self.task != "classification":
            return model
        return _models.get(
            (self.folder, edits.digest(), "policy"), lambda: self._ruled(model, edits)
        )

    def _ruled(self, model: Model, edits: Edits) -> Model:
        if edits.digest() == Edits().digest():
            return model
        policy = edits.over(replace(model.policy, adverse=model.adverse_))
        return with_policy(model, policy, self.training or self.split)

    @property
    def merge_log(self) -> pd.DataFrame:
        """The merges applied, oldest first. Those that share a ``step`` are undone together."""
        rows = [
            {"step": number, **row}
            for number, step in enumerate(self.edits.steps, start=1)
            if not isinstance(step, Step)
            for row in step
        ]
        columns = ["step", "tree", "node", "reason", "max_change", "changed_share"]
        return pd.DataFrame(rows) if rows else pd.DataFrame(columns=columns)

    def tried(self, step: Step | pd.DataFrame) -> Model:
        """Return the model as a correction or some merges would leave it, and save nothing."""
        return self._edited(self._with(step).as_stored())

    def apply_merges(self, rows: pd.DataFrame) -> None:
        """Apply some rows of ``interpret(run.model, ...).merges`` as one step."""
        if len(rows):
            ntk_core.merge_nodes(self._edited(self.edits), rows)
            self._set_steps(self._with(rows))

    def apply_correction(self, step: Step) -> None:
        """Apply the last step in the history of a corrected copy of ``model``."""
        checked_reason(step.reason)
        self._set_steps(self._with(step))

    def undo(self) -> None:
        steps, undone = self.edits.steps, self.edits.undone
        is_in_file = not steps and undone < len(self.original_model.history_)
        self._set_steps(Edits(steps[:-1], undone=undone + is_in_file), loses_work=True)

    def undo_all(self) -> None:
        self._set_steps(Edits(undone=len(self.original_model.history_)), loses_work=True)

    def _with(self, step: Step | pd.DataFrame) -> Edits:
        new = step if isinstance(step, Step) else tuple(step.rename(columns=str).to_dict("records"))
        return replace(self.edits, steps=(*self.edits.steps, new))

    def _set_steps(self, wanted: Edits, loses_work: bool = False) -> None:
        def change(current: Edits) -> Edits:
            if current.of_model != self.edits.of_model:
                raise InputError(
                    "This run's model was changed in another tab, so nothing was done.\n"
                    "Look at the model as it is now, then try again."
                )
            return self._following(current, loses_work, steps=wanted.steps, undone=wanted.undone)

        self._change(change)

    def set_policy(self, **parts: Any) -> None:
        """Set some `PolicyPart`s at once. None takes one off, also where the file has it."""
        if parts.get("referral_share", 0) is None and self.original_model.policy.by_interval:
            parts["referral_share"] = 0.0  # With none, an older model would refer every close call.

        def change(current: Edits) -> Edits:
            cleared = [other for other in current.cleared if other not in parts]
            in_file = self.original_model.policy
            for part in get_args(PolicyPart):
                if part in parts and parts[part] is None and getattr(in_file, part) is not None:
                    cleared.append(part)
            by_interval = current.by_interval and "referral_share" not in parts
            loses_work = None in parts.values()
            return self._following(
                current, loses_work, cleared=tuple(cleared), by_interval=by_interval, **parts
            )

        self._change(change)

    def take_back(self) -> None:
        """Return to the edits as they were before the last undo or reset."""
        self._change(lambda now: replace(now.earlier, kept=now.kept) if now.earlier else now)

    def _following(self, current: Edits, loses_work: bool, **changes: Any) -> Edits:
        """Build the model first: an edit that it refuses must never reach the disk."""
        earlier = replace(current, kept={}, earlier=None) if loses_work else None
        edits = replace(current, earlier=earlier, **changes)
        self._edited(edits.as_stored())
        return edits

    def keep(self, key: str, value: Any) -> None:
        """Keep a small result with the run. It comes back as JSON would return it."""
        self._change(lambda current: replace(current, kept={**current.kept, key: value}))

    def kept(self, key: str, default: Any = None) -> Any:
        return self.edits.kept.get(key, default)

    def _change(self, change: Callable[[Edits], Edits]) -> None:
        self.edits = change_edits(self.folder, self.visitor, self.record.owner, change)

    @property
    def has_private_edits(self) -> bool:
        """Whether this visitor changed a run that is not theirs."""
        return not self.is_mine and self.folder.edits_file(self.visitor).exists()

    def discard_edits(self) -> None:
        """Forget this visitor's edits. A run that is another's shows the owner's again."""
        with saving():
            self.folder.edits_file(self.visitor).unlink(missing_ok=True)
        self.edits = read_edits(self.folder, self.visitor, self.record.owner)

    def rename(self, name: str) -> None:
        self._rewrite("rename", name=tidy_name(name))

    def share(self, is_shared: bool) -> None:
        """Let whoever has the link open the run, or take that back."""
        self._rewrite("share", is_shared=is_shared)

    def _rewrite(self, action: str, **changes: Any) -> None:
        self.require_mine(action)
        with saving(), self.folder.editing_lock:
            self.record = replace(self.folder.record(), format=FORMAT, **changes)
            write_json(self.folder.record_file, self.record)

    def cancel(self) -> None:
        self.require_mine("cancel")
        self.job().cancel()

    def restart(self) -> None:
        """Queue a cancelled, failed or interrupted run again, from its first step."""
        if not self.can_restart:
            self.require_mine("restart")
        if not self.finished:
            self.job().submit()

    def require_mine(self, action: str) -> None:
        if not self.is_mine:
            raise InputError(
                f"Only the visitor who made this run can {action} it.\n"
                "Download it and open the download to have a copy of your own."
            )


def tidy_name(name: str) -> str:
    if not (words := name.split()):
        raise InputError("A run needs a name.\nType at least one character.")
    return " ".join(words)[:LONGEST_NAME]
