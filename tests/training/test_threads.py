import subprocess
import sys

# In a process of its own, since threadpoolctl leaves BLAS to the first thread that limits it.
SCRIPT = """
from threading import Event, Thread
import torch
from threadpoolctl import threadpool_info
from ntk_core.training.dense.descent import torch_training

def counts():
    blas = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
    print(torch.get_num_threads(), *blas)

def first():
    with torch_training():
        counts()
        late.start()
        began.wait()

def second():
    with torch_training():
        began.set()
        early.join()

began = Event()
early, late, after = (Thread(target=task) for task in (first, second, counts))
counts()
early.start(), early.join(), late.join(), after.start(), after.join()
"""


def test_fits_that_overlap_leave_the_thread_counts_as_they_were(monkeypatch):
    for library in ("OMP", "OPENBLAS", "MKL"):
        monkeypatch.setenv(f"{library}_NUM_THREADS", "2")
    output = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True)
    before, during, after = output.splitlines()
    assert (during, after) == ("1 1", before)
