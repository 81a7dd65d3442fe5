"""The training worker: ``python -m ntk_core.runs.worker HOME`` empties the queue and exits."""

import math
import os
import sys
import time
import traceback
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

import ntk_core
from ntk_core.errors import InputError
from ntk_core.runs import jobs
from ntk_core.runs.disk import saving, write_json
from ntk_core.runs.folder import Progress, RunFolder
from ntk_core.training.progress import Progress as Moment

# A page that checks a lock holds it for an instant, so a worker must not give up at once.
_PATIENCE_SECONDS = 0.3
_WRITE_SECONDS = 0.3
_MOST_POINTS = 400


class Cancelled(BaseException):
    """Unwinds a fit. It is no ``Exception``, so that no retry of a failed fit can catch it."""


class Reporter:
    """Write a run's progress as it trains, and stop the fit when the run is no longer wanted."""

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.progress = Progress()
        self._started = time.monotonic()
        self._written = -math.inf

    def __call__(self, moment: Moment) -> None:
        curve = self.progress.curve
        moved = not curve or moment.fraction - curve[-1].fraction >= 1 / _MOST_POINTS
        if moved and math.isfinite(moment.loss):
            curve = (*curve, Moment(moment.stage, float(moment.fraction), float(moment.loss)))
        fraction = min(1.0, max(self.progress.fraction, float(moment.fraction)))
        self.progress = Progress(fraction, moment.stage, curve=curve)
        if time.monotonic() - self._written > _WRITE_SECONDS:
            self.check_wanted()
            self.write()

    def check_wanted(self) -> None:
        if self.folder.cancel_file.exists() or not self.folder.path.exists():
            raise Cancelled

    def write(self, **changes: object) -> None:
        self._written = time.monotonic()
        seconds = self._written - self._started
        self.progress = replace(self.progress, seconds=seconds, **changes)  # type: ignore[arg-type]
        # A full disk need not end the fit: there may be room again when the model is ready.
        with suppress(InputError):
            write_json(self.folder.progress_file, self.progress)


def train(folder: RunFolder) -> None:
    reporter = Reporter(folder)
    try:
        reporter.check_wanted()
        reporter.write(stage="Loading the table")
        # Imported late: a worker that finds no slot or no ticket should leave at once.
        from ntk_core.runs.table_files import load_split, load_table
        from ntk_core.runs.training import fit_model, make_estimator

        record, table = folder.record(), load_table(folder.path)
        rows = load_split(folder.path, table, record).training
        estimator = make_estimator(record.task, record.settings)
        model = fit_model(estimator, table, rows, record.without, reporter)
        reporter.check_wanted()
        reporter.write(fraction=1.0, stage="Saving the model")
        with saving():
            ntk_core.save(model, folder.model_file)
    except Cancelled:
        pass
    except InputError as error:
        reporter.write(failure=str(error))
    except MemoryError:
        reporter.write(failure="Memory ran out.\nUse fewer rows or columns, or a smaller model.")
    except Exception as error:
        # One run's fault must not stop the runs that wait behind it.
        traceback.print_exc()
        reporter.write(
            failure=f"A fault in this program stopped it ({type(error).__name__}).\n"
            "The server's log has the details: please report them."
        )


def work(home: Path) -> None:
    # Looking again after the slot is freed catches a run that was queued as this worker left,
    # by a page that still saw the slot taken.
    while jobs.waiting(home):
        with ExitStack() as held:
            if not any(_take(slot, held) for slot in jobs.slots(home)):
                return
            while queue := jobs.waiting(home):
                any(_serve(folder) for folder in queue)


def _serve(folder: RunFolder) -> bool:
    """Train a queued run, unless another worker has it."""
    with ExitStack() as held:
        if not _take(folder.lock("training", _PATIENCE_SECONDS), held):
            return False
        try:
            folder.ticket.unlink()
        except FileNotFoundError:
            return False
        if not folder.model_file.exists():
            train(folder)
        return True


def _take(lock: FileLock, held: ExitStack) -> bool:
    try:
        held.enter_context(lock.acquire(timeout=_PATIENCE_SECONDS))
    except Timeout:
        return False
    return True


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(5)
    with suppress(KeyboardInterrupt):
        work(Path(sys.argv[1]))
