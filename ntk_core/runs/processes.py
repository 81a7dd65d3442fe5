"""Start the processes that do a run's long work."""

import os
import subprocess
import sys
from pathlib import Path


def launch(module: str, home: Path, *arguments: str) -> subprocess.Popen[bytes]:
    """Run a module of this package as a program, with ``home`` as its first argument."""
    # Not multiprocessing: its spawn would run the dashboard's main script again.
    return subprocess.Popen(
        [sys.executable, "-m", f"{__package__}.{module}", str(home.resolve()), *arguments],
        stdin=subprocess.DEVNULL,
        # Python imports from the working folder first, so the process runs this very code.
        cwd=Path(__file__).resolve().parents[2],
        # These fits gain little from threads, and the other cores are for the pages.
        env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **os.environ},
    )
