"""Tune a run's forest in a process of its own, so that it outlives the page that started it.

``python -m ntk_core.runs.tuning_job HOME RUN VISITOR`` is that process. One search
runs at a time in a home folder, which leaves the other cores to training and to the pages.
"""

import os
import sys
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

from filelock import FileLock, Timeout

from ntk_core.errors import InputError
from ntk_core.files import write_atomically
from ntk_core.runs.disk import child, saving
from ntk_core.runs.folder import RunFolder, is_held
from ntk_core.runs.processes import launch
from ntk_core.runs.run import Run
from ntk_core.runs.training import make_estimator, usable_columns

_START_SECONDS = 60
_LOCK_SECONDS = 2
_BUSY = "Another search is running on this machine.\nStart yours when it has ended."


@dataclass(frozen=True)
class TuningJob:
    """One visitor's search on one run. As with training, its state follows from its files."""

    folder: RunFolder
    visitor: str

    @property
    def study_file(self) -> Path:
        return self._file("db")

    @property
    def is_running(self) -> bool:
        with suppress(FileNotFoundError):
            if time.time() - self._file("starting").stat().st_mtime < _START_SECONDS:
                return True
        return is_held(self._lock)

    @property
    def goal(self) -> int:
        """The number of complete trials at which the latest search ends."""
        return int(self._file("goal").read_text())

    @property
    def failure(self) -> str | None:
        with suppress(FileNotFoundError):
            return self._file("failure").read_text(encoding="utf-8")
        return None

    def start(self, trials: int) -> None:
        """Search until the study has this many complete trials in all."""
        if self.is_running or is_held(self._slot):
            raise InputError(_BUSY)
        with saving():
            self.study_file.parent.mkdir(exist_ok=True)
            self._file("stop").unlink(missing_ok=True)
            self._file("failure").unlink(missing_ok=True)
            write_atomically(self._file("goal"), str(trials).encode())
            self._file("starting").touch()
        self._launch()

    def _launch(self) -> None:
        process = launch("tuning_job", self.folder.home, self.folder.id, self.visitor)
        Thread(target=process.wait, daemon=True).start()

    def stop(self) -> None:
        with saving():
            self._file("stop").touch()

    def work(self) -> None:
        """Run the search in this process, and leave any failure where the page finds it."""
        try:
            with self._slot, self._lock:
                self._file("starting").unlink(missing_ok=True)
                self._search()
        except KeyboardInterrupt:
            pass
        except Timeout:
            self._fail(_BUSY)
        except InputError as error:
            self._fail(str(error))
        except Exception as error:
            traceback.print_exc()
            self._fail(f"{type(error).__name__} stopped it.\nThe server's log has the details.")
        finally:
            self._file("starting").unlink(missing_ok=True)

    def _search(self) -> None:
        # Optuna is an optional extra, and a page imports this module without it.
        import optuna

        from ntk_core.tuning.forest_search import tune_forest
        from ntk_core.tuning.studies import open_storage

        def check_wanted(_: object) -> None:
            if self._file("stop").exists() or not self.folder.path.exists():
                raise KeyboardInterrupt

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        run = Run(self.folder, self.visitor)
        X = usable_columns(run.training.X, run.record.without)
        estimator = make_estimator(run.task, run.settings)
        check_wanted(None)
        storage = open_storage(self.study_file, create=True)
        tune_forest(estimator, X, run.training.y, storage, self.goal, check_wanted)

    def _fail(self, message: str) -> None:
        with suppress(InputError):
            write_atomically(self._file("failure"), message.encode())

    def _file(self, kind: str) -> Path:
        return child(self.folder.path / "tuning", self.visitor).with_suffix(f".{kind}")

    @property
    def _lock(self) -> FileLock:
        return FileLock(self._file("running"), _LOCK_SECONDS)

    @property
    def _slot(self) -> FileLock:
        return FileLock(self.folder.home / "locks" / "tuning.slot", _LOCK_SECONDS)


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(5)
    home, run_id, visitor = sys.argv[1:]
    TuningJob(RunFolder(Path(home), run_id), visitor).work()
