"""Fill a small file system and use a store on it. test_worker.py runs this script."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from ntk_core import InputError
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.runs import jobs, worker
from ntk_core.runs.store import RunStore

home, finished_run, csv = map(Path, sys.argv[1:])
jobs.keep_moving = lambda home: None
shutil.copytree(finished_run, home / "runs" / finished_run.name)
store = RunStore(home, "ann")
finished = store.open(finished_run.name)
finished.set_policy(cutoff=Cutoff(0, 0.2))
draft = store.new_draft("loans.csv", csv.read_bytes())
draft.update_settings(preset="paper", n_trees=1, depth=1)
queued = store.train(draft)

with suppress(OSError), (home / "ballast").open("wb", buffering=0) as ballast:
    for _ in range(1024):
        ballast.write(bytes(4096))
assert shutil.disk_usage(home).free == 0

for write in (
    lambda: finished.set_policy(cutoff=Cutoff(0, 0.9)),
    lambda: finished.rename("New name"),
    lambda: store.new_draft("other.csv", b"a,b\n1,2\n"),
    lambda: store.train(draft),
):
    with pytest.raises(InputError, match="the disk is full"):
        write()
worker.work(home)

assert [(run.id, run.state) for run in store.runs()] == [
    (queued.id, "interrupted"),
    (finished.id, "finished"),
]
again = store.open(finished.id)
assert (again.name, again.model.cutoff_.threshold) == ("loans", 0.2)
assert len(again.model.predict(again.held_out.X)) == 200
assert store.draft().path.read_bytes() == csv.read_bytes()
assert not [*home.rglob("*.part"), *(home / "staging").iterdir()]

(home / "ballast").unlink()
queued.restart()
worker.work(home)
assert queued.state == "finished"
