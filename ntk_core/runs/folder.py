"""A run's folder on disk, and what its files say about the run's state.

The state is never stored. It follows from which files exist and from a lock that the
operating system frees when a worker dies, so no crash or full disk can leave it wrong.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock, Timeout

from ntk_core import __version__
from ntk_core.errors import InputError
from ntk_core.runs.disk import child, damaged, from_json, read_json
from ntk_core.training.progress import Progress as Moment

FORMAT = 1

State = Literal["queued", "training", "finished", "cancelled", "failed", "interrupted"]


@dataclass(frozen=True)
class Record:
    """What a run was asked to do: the content of ``run.json``.

    Attributes:
        created: Seconds since 1970.
        owner: The visitor who made it.
        source: The name of the file that the table came from. Never used as a path.
        settings: Keywords of the estimator.
        without: Columns that the user left out.
        sample: The key of the sample that the table is, if it is one.
    """

    name: str
    created: float
    owner: str
    source: str
    target: str
    task: str
    settings: dict[str, Any] = field(default_factory=dict)
    without: tuple[str, ...] = ()
    sample: str | None = None
    written_by: str = __version__
    format: int = FORMAT


@dataclass(frozen=True)
class Progress:
    """How far a worker has come: the content of ``progress.json``."""

    fraction: float = 0.0
    stage: str = "Starting"
    seconds: float = 0.0
    curve: tuple[Moment, ...] = ()
    failure: str | None = None


def parse_record(data: bytes) -> Record:
    """Read ``run.json``, refusing a format that this release does not know."""
    try:
        found = json.loads(data)["format"]
        newer = found > FORMAT
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise damaged("run.json") from error
    if newer:
        raise InputError(
            f"This run has format {found}, and this release reads up to format {FORMAT}.\n"
            "Upgrade neural-tree-kernel to open it."
        )
    return from_json(data, Record, "run.json")


@dataclass(frozen=True)
class RunFolder:
    """The paths of one run. docs/deployment.md describes each file."""

    home: Path
    id: str

    @property
    def path(self) -> Path:
        return child(self.home / "runs", self.id)

    @property
    def ticket(self) -> Path:
        """An empty file that stands in the queue until a worker takes the run."""
        return child(self.home / "queue", self.id)

    @property
    def record_file(self) -> Path:
        return self.path / "run.json"

    @property
    def model_file(self) -> Path:
        return self.path / "model.ntk"

    @property
    def progress_file(self) -> Path:
        return self.path / "progress.json"

    @property
    def cancel_file(self) -> Path:
        return self.path / "cancelled"

    def edits_file(self, visitor: str) -> Path:
        return child(self.path / "edits", visitor).with_suffix(".json")

    def lock(self, purpose: Literal["training", "editing"], timeout: float) -> FileLock:
        # Kept outside the run, so that locking never revives the folder of a deleted run.
        return FileLock(child(self.home / "locks", self.id).with_suffix(f".{purpose}"), timeout)

    def record(self) -> Record:
        try:
            return parse_record(self.record_file.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(
                "There is no such run. It may have been deleted.\n"
                "Check that the link was copied whole, or choose another run."
            ) from None

    def progress(self) -> Progress:
        try:
            return read_json(self.progress_file, Progress) or Progress()
        except InputError:
            return Progress()

    def state(self) -> State:
        if self.model_file.exists():
            return "finished"
        if self.cancel_file.exists():
            return "cancelled"
        # A worker locks the run, removes the ticket, writes the model and unlocks. Looking in
        # that order, no step of a live worker can be missed and taken for a crash.
        if self.ticket.exists():
            return "queued"
        if is_held(self.lock("training", timeout=0)):
            return "training"
        if self.model_file.exists():
            return "finished"
        return "failed" if self.progress().failure else "interrupted"


def is_held(lock: FileLock) -> bool:
    """Say whether a live process holds a lock."""
    if not Path(lock.lock_file).exists():
        return False
    try:
        with lock.acquire(timeout=0):
            return False
    except Timeout:
        return True
