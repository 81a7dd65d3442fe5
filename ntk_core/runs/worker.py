"""``python -m ntk_core.runs.worker KIND HOME`` does the queued jobs of one kind, and exits."""

import os
import shutil
import sys
import traceback
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import cast

from filelock import FileLock, Timeout

from ntk_core.errors import InputError
from ntk_core.runs.jobs import Attempt, Cancelled, Job, JobKind, slots, waiting

# A page that checks a lock holds it for an instant, so a worker must not give up at once.
_PATIENCE_SECONDS = 0.3


def work(home: Path, kind: JobKind = "training") -> None:
    # Looking again after the slot is freed catches a job that was queued as this worker left,
    # by a page that still saw the slot taken.
    while waiting(home, kind):
        with ExitStack() as held:
            if not any(_take(slot, held) for slot in slots(home, kind)):
                return
            while queue := waiting(home, kind):
                any(_serve(job) for job in queue)


def _serve(job: Job) -> bool:
    """Do a queued job, unless another worker has it."""
    with ExitStack() as held:
        if not _take(job.lock, held):
            return False
        try:
            goal = job.ticket.read_text()
            job.ticket.unlink()
        except FileNotFoundError:
            return False
        if not job.finished:
            do(Attempt(job, int(goal or 0)))
        return True


def do(attempt: Attempt) -> None:
    """Run a job's task, and leave the cause of any failure where the page finds it."""
    job = attempt.job
    try:
        attempt.report(stage="Loading the table")
        # Imported late: a worker that finds no slot or no ticket should leave at once.
        from ntk_core.runs.run import Run
        from ntk_core.runs.tasks import TASKS

        TASKS[job.kind](Run(job.folder, job.visitor), attempt)
        if job.kind != "training":
            shutil.rmtree(job.path, ignore_errors=True)
    except Cancelled:
        pass
    except InputError as error:
        attempt.write(failure=str(error))
    except MemoryError:
        attempt.write(failure="Memory ran out.\nUse fewer rows or columns, or a smaller model.")
    except Exception as error:
        # One job's fault must not stop the jobs that wait behind it.
        traceback.print_exc()
        attempt.write(
            failure=f"A fault in this program stopped it: {type(error).__name__}: {error!s:.300}\n"
            "The server's log has the details: please report them."
        )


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
        work(Path(sys.argv[2]), cast(JobKind, sys.argv[1]))
