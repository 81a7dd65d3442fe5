"""Cross-validation and stability checks of a run, each in a process of its own.

As with training, a job's state is not stored. It follows from its files and from a lock that
the operating system frees when the process dies.
"""

from __future__ import annotations

import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Literal

from filelock import FileLock

from ntk_core.errors import InputError
from ntk_core.runs.disk import child, read_json, saving, write_json
from ntk_core.runs.folder import Progress, RunFolder, is_held
from ntk_core.runs.processes import launch

Kind = Literal["folds", "stability"]

_children: dict[RefitJob, subprocess.Popen[bytes]] = {}
_starting = Lock()


@dataclass(frozen=True)
class RefitJob:
    """One visitor's request. Folds are saved for everyone; stability is kept with their edits."""

    folder: RunFolder
    visitor: str
    kind: Kind

    @property
    def request(self) -> Path:
        """Holds the progress. It exists from the start until the job succeeds or is cancelled."""
        return child(self.folder.path / "refits", self.visitor).with_suffix(f".{self.kind}.json")

    def lock(self, timeout: float) -> FileLock:
        name = f"{self.folder.id}.{self.request.stem}"
        return FileLock(self.folder.home / "locks" / name, timeout)

    @property
    def state(self) -> Literal["none", "running", "stopped"]:
        process = _children.get(self)
        # The process covers the moment before it has the lock, and the lock a restarted server.
        alive = (process is not None and process.poll() is None) or is_held(self.lock(0))
        if not self.request.exists():
            return "none"
        return "running" if alive else "stopped"

    @property
    def progress(self) -> Progress:
        with suppress(InputError):
            return read_json(self.request, Progress) or Progress()
        return Progress()

    def start(self) -> None:
        with _starting, saving():
            if self.state == "running":
                return
            self._end_process()
            self.request.parent.mkdir(exist_ok=True)
            write_json(self.request, Progress(stage="Waiting for a turn"))
            arguments = self.folder.id, self.visitor, self.kind
            _children[self] = launch("refit_worker", self.folder.home, *arguments)

    def cancel(self) -> None:
        """A process that an earlier server started ends when it finds the request gone."""
        with _starting, saving():
            self._end_process()
            self.request.unlink(missing_ok=True)

    def _end_process(self) -> None:
        if process := _children.pop(self, None):
            process.kill()
            process.wait()
