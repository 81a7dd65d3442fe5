"""A run's long work: how it is queued, cancelled and resumed, and what state it is in.

There is no daemon. A waiting job is a ticket file, and a worker is a plain subprocess that
holds one of a few slot locks while it takes tickets, oldest first. The queue therefore outlives
the server, and whoever next looks at it starts a worker.

A job's state is never stored. It follows from which files exist and from a lock that the
operating system frees when a worker dies, so no crash or full disk can leave it wrong.
"""

import math
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock
from typing import Annotated, Any, Literal, get_args

from filelock import FileLock, Timeout

from ntk_core.errors import InputError
from ntk_core.files import write_atomically
from ntk_core.runs.disk import child, is_id, read_json, saved_as, saving, write_json
from ntk_core.runs.folder import RunFolder
from ntk_core.training.progress import Progress

JobKind = Literal["training", "folds", "stability", "tuning"]
JobState = Literal["queued", "running", "finished", "cancelled", "failed", "interrupted"]

KINDS: tuple[JobKind, ...] = get_args(JobKind)
ACTIVE: tuple[JobState, ...] = ("queued", "running")

# A new worker needs a moment to take its slot. Pages that poll meanwhile must not start more.
_START_SECONDS = 3.0
_WRITE_SECONDS = 0.3
_MOST_POINTS = 400

_Step = Annotated[Progress, saved_as(stage=str, fraction=float, loss=float)]

_workers: list[tuple[tuple[Path, JobKind], float, subprocess.Popen[bytes]]] = []
_starting = Lock()


@dataclass(frozen=True)
class JobProgress:
    """How far a worker has come. The fields are the keys of ``progress.json``."""

    fraction: float = 0.0
    stage: str = "Starting"
    seconds: float = 0.0
    curve: tuple[_Step, ...] = ()
    failure: str | None = None


@dataclass(frozen=True)
class Job:
    """One piece of work on a run. Training is the run's own; the rest is one visitor's."""

    folder: RunFolder
    kind: JobKind = "training"
    visitor: str = ""

    @property
    def name(self) -> str:
        run = self.folder.path.name
        return run if self.kind == "training" else f"{run}.{self.path.name}"

    @property
    def path(self) -> Path:
        if self.kind == "training":
            return self.folder.path
        return child(self.folder.path / "jobs", self.visitor).with_suffix(f".{self.kind}")

    @property
    def ticket(self) -> Path:
        """Stands in the queue until a worker takes the job. It holds the job's goal."""
        return self.folder.home / "queue" / self.name

    @property
    def progress_file(self) -> Path:
        return self.path / "progress.json"

    @property
    def lock(self) -> FileLock:
        """Held by the worker that has the job."""
        return FileLock(self.folder.home / "locks" / f"{self.name}.job")

    @property
    def _cancel_file(self) -> Path:
        return self.path / "cancelled"

    @property
    def finished(self) -> bool:
        """Training leaves a model. Another job's folder exists only while work is owed."""
        if self.kind == "training":
            return self.folder.model_file.exists()
        return not self.path.exists()

    @property
    def state(self) -> JobState:
        if self.finished:
            return "finished"
        if self._cancel_file.exists():
            return "cancelled"
        # A worker locks the job, removes the ticket, finishes and unlocks. Looking in that
        # order, no step of a live worker can be missed and taken for a crash.
        if self.ticket.exists():
            return "queued"
        if is_held(self.lock):
            return "running"
        if self.finished:
            return "finished"
        return "failed" if self.progress.failure else "interrupted"

    @property
    def progress(self) -> JobProgress:
        with suppress(InputError):
            return read_json(self.progress_file, JobProgress) or JobProgress()
        return JobProgress()

    @property
    def is_wanted(self) -> bool:
        """Whether a worker should go on. A new ticket means that its attempt was replaced."""
        return self.path.exists() and not (self._cancel_file.exists() or self.ticket.exists())

    def submit(self, goal: int = 0) -> None:
        """Queue the job, forgetting any earlier attempt. One that is under way is left alone.

        Args:
            goal: For tuning, the number of complete trials at which to end.
        """
        if self.state in ACTIVE:
            return
        self.folder.record()
        with saving():
            self.path.mkdir(parents=True, exist_ok=True)
            self.ticket.parent.mkdir(exist_ok=True)
            self.progress_file.unlink(missing_ok=True)
            self._cancel_file.unlink(missing_ok=True)
            write_atomically(self.ticket, str(goal).encode())
            # File systems round their own clocks, which would tie jobs queued together.
            with suppress(FileNotFoundError):
                os.utime(self.ticket, ns=(time.time_ns(),) * 2)
        keep_moving(self.folder.home)

    def cancel(self) -> None:
        """Take the job out of the queue, or ask its worker to stop at the next step."""
        if not self.finished:
            with saving(), suppress(FileNotFoundError):
                self._cancel_file.touch()
                self.ticket.unlink()


class Cancelled(KeyboardInterrupt):
    """Unwinds a task as Ctrl-C would: no retry catches it, and a study keeps the trial."""


class Attempt:
    """One go at a job. It writes the progress, and stops the task once that is unwanted."""

    def __init__(self, job: Job, goal: int) -> None:
        self.job = job
        self.goal = goal
        self.progress = JobProgress()
        self._started = self._written = time.monotonic()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._written > _WRITE_SECONDS

    def follow(self, step: Progress) -> None:
        """Listen to a fit, and keep a thinned loss curve."""
        curve = self.progress.curve
        moved = not curve or step.fraction - curve[-1].fraction >= 1 / _MOST_POINTS
        if moved and math.isfinite(step.loss):
            curve = (*curve, Progress(step.stage, float(step.fraction), float(step.loss)))
        fraction = min(1.0, max(self.progress.fraction, float(step.fraction)))
        self.progress = JobProgress(fraction, step.stage, curve=curve)
        if self.is_due:
            self.report()

    def count(self, done: int, total: int, what: str) -> None:
        self.report(fraction=min(1.0, done / total), stage=f"{done} of {total} {what}")

    def report(self, **changes: Any) -> None:
        if not self.job.is_wanted:
            raise Cancelled
        self.write(**changes)

    def write(self, **changes: Any) -> None:
        self._written = time.monotonic()
        self.progress = replace(self.progress, seconds=self._written - self._started, **changes)
        # A full disk need not end the task: there may be room again when the result is ready.
        with suppress(InputError):
            write_json(self.job.progress_file, self.progress)


def waiting(home: Path, kind: JobKind = "training") -> list[Job]:
    """Return the queued jobs of one kind, next first."""
    queue = {}
    for ticket in (home / "queue").glob("*"):
        run_id, visitor, found = (*ticket.name.split("."), "", "training")[:3]
        if found == kind and is_id(run_id):
            with suppress(FileNotFoundError):
                queue[Job(RunFolder(home, run_id), kind, visitor)] = ticket.stat().st_mtime_ns
    return sorted(queue, key=queue.__getitem__)


def slots(home: Path, kind: JobKind = "training") -> list[FileLock]:
    """Each kind has slots of its own, so that a long search holds up nobody's training."""
    count = _worker_count() if kind == "training" else max(1, _worker_count() // 2)
    return [FileLock(home / "locks" / f"{kind}-{number}.slot") for number in range(count)]


def _worker_count() -> int:
    """Return ``$NTK_WORKERS``, or else half the cores, which leaves the rest to the pages."""
    named = os.environ.get("NTK_WORKERS")
    if not named:
        return max(1, min(4, (os.cpu_count() or 1) // 2))
    if not named.isdecimal() or int(named) < 1:
        raise InputError(f'NTK_WORKERS is "{named}".\nSet it to a whole number, 1 or more.')
    return int(named)


def is_held(lock: FileLock) -> bool:
    """Say whether a live process holds a lock."""
    if not Path(lock.lock_file).exists():
        return False
    try:
        with lock.acquire(timeout=0):
            return False
    except Timeout:
        return True


def keep_moving(home: Path) -> None:
    """Start a worker for each waiting job, as far as the free slots go."""
    with _starting, saving():
        _workers[:] = [entry for entry in _workers if entry[2].poll() is None]
        now = time.monotonic()
        young = [queue for queue, started, _ in _workers if now - started < _START_SECONDS]
        for kind in KINDS:
            if wanted := len(waiting(home, kind)):
                free = sum(not is_held(slot) for slot in slots(home, kind))
                for _ in range(min(wanted, free) - young.count((home, kind))):
                    _workers.append(((home, kind), now, _start_worker(home, kind)))


def _start_worker(home: Path, kind: JobKind) -> subprocess.Popen[bytes]:
    # Not multiprocessing: its spawn would run the dashboard's main script again.
    return subprocess.Popen(
        [sys.executable, "-m", "ntk_core.runs.worker", kind, str(home.resolve())],
        stdin=subprocess.DEVNULL,
        # Python imports from the working folder first, so the process runs this very code.
        cwd=Path(__file__).resolve().parents[2],
        # These fits gain little from threads, and the other cores are for the pages.
        env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **os.environ},
    )
