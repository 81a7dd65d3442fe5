"""The training queue.

There is no daemon. A waiting run is a ticket file, and a worker is a plain subprocess that
holds one of a few slot locks while it empties the queue, oldest ticket first. The queue
therefore outlives the server, and whoever next looks at it starts a worker.
"""

import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from threading import Lock

from filelock import FileLock

from ntk_core.errors import InputError
from ntk_core.runs.disk import is_id, saving
from ntk_core.runs.folder import RunFolder, is_held
from ntk_core.runs.processes import launch

# A new worker needs a moment to take its slot. Pages that poll meanwhile must not start more.
_START_SECONDS = 3.0

_started: list[tuple[Path, float, subprocess.Popen[bytes]]] = []
_starting = Lock()


def worker_count() -> int:
    """Return ``$NTK_WORKERS``, or else half the cores, which leaves the rest to the pages."""
    named = os.environ.get("NTK_WORKERS")
    if not named:
        return max(1, min(4, (os.cpu_count() or 1) // 2))
    if not named.isdecimal() or int(named) < 1:
        raise InputError(f'NTK_WORKERS is "{named}".\nSet it to a whole number, 1 or more.')
    return int(named)


def slots(home: Path) -> list[FileLock]:
    return [FileLock(home / "locks" / f"worker-{n}.slot") for n in range(worker_count())]


def waiting(home: Path) -> list[RunFolder]:
    """Return the queued runs, next first."""
    tickets = []
    for ticket in (home / "queue").glob("*"):
        with suppress(FileNotFoundError):
            tickets.append((ticket.stat().st_mtime_ns, ticket.name))
    return [RunFolder(home, name) for _, name in sorted(tickets) if is_id(name)]


def submit(folder: RunFolder) -> None:
    """Put a run at the end of the queue, forgetting any earlier attempt."""
    with saving():
        folder.ticket.parent.mkdir(exist_ok=True)
        folder.progress_file.unlink(missing_ok=True)
        folder.ticket.touch()
        # File systems round their own clocks, which would tie runs queued together.
        with suppress(FileNotFoundError):
            os.utime(folder.ticket, ns=(time.time_ns(),) * 2)
        folder.cancel_file.unlink(missing_ok=True)
    keep_moving(folder.home)


def cancel(folder: RunFolder) -> None:
    """Take a run out of the queue, or ask its worker to stop at the next step."""
    with saving():
        folder.cancel_file.touch()
        folder.ticket.unlink(missing_ok=True)


def keep_moving(home: Path) -> None:
    """Start a worker for each waiting run, as far as the free slots go."""
    with _starting, saving():
        _started[:] = [entry for entry in _started if entry[2].poll() is None]
        recent = time.monotonic() - _START_SECONDS
        young = sum(place == home and when > recent for place, when, _ in _started)
        if not (wanted := len(waiting(home))):
            return
        free = sum(not is_held(slot) for slot in slots(home))
        for _ in range(min(wanted, free) - young):
            _started.append((home, time.monotonic(), launch("worker", home)))
