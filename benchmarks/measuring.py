"""CPU time and peak memory of this process."""

import os
import time
from collections.abc import Callable
from pathlib import Path


def timed(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def cpu() -> float:
    return sum(os.times()[:4])


def peak_mebibytes() -> int:
    # ru_maxrss would count the parent's memory at the time of the fork.
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1024
