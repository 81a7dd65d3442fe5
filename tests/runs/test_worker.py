"""The worker and the queue, with real processes, real signals and a really full disk."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from ntk_core.runs import jobs, tasks, worker
from ntk_core.runs.samples import DEFAULT_SAMPLE
from ntk_core.runs.store import RunStore
from ntk_core.training.progress import Progress

SMALL = {"preset": "paper", "n_trees": 2, "depth": 1}


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "The worker never got there."
        time.sleep(0.02)


def workers_of(home):
    children = psutil.Process().children()
    alive = (child for child in children if child.status() != psutil.STATUS_ZOMBIE)
    return [child for child in alive if child.cmdline()[-1:] == [str(home.resolve())]]


@pytest.fixture
def stub_fit(monkeypatch, binary):
    """Replace the fit by a function of the progress listener, to place an event inside it."""

    def install(during):
        def fit(recipe, table, split, progress):
            during(progress)
            return binary.model

        monkeypatch.setattr(tasks, "fit_model", fit)

    return install


def test_a_killed_worker_interrupts_one_run_which_restarts(tmp_path, loans_csv, monkeypatch):
    monkeypatch.setenv("NTK_WORKERS", "1")
    store = RunStore(tmp_path)
    draft = store.new_draft("loans.csv", loans_csv)
    draft.update(target="outcome", without=["sex"])
    draft.update_settings(**SMALL)
    first, second = store.train(draft), store.train(draft)
    wait_until(lambda: first.state == "running")
    assert second.state == "queued"
    (process,) = workers_of(tmp_path)
    process.kill()
    wait_until(lambda: first.state != "running")
    assert (first.state, second.state) == ("interrupted", "queued")

    first.restart()
    wait_until(lambda: store.wake_queue() or first.finished)
    assert second.folder.model_file.stat().st_mtime <= first.folder.model_file.stat().st_mtime
    X = first.held_out.X
    np.testing.assert_array_equal(first.model.predict_proba(X), second.model.predict_proba(X))
    assert "sex" not in first.model.feature_names_in_
    assert first.model.seen(first.training.X).all()
    assert not first.model.seen(X).any()
    assert first.model.reading_["columns"][0]["name"] == "loan_id"
    assert first.model.reference_.held_out.basis == "160 held-out rows"
    assert first.progress.fraction == 1
    assert len(first.progress.curve) > 1
    wait_until(lambda: not workers_of(tmp_path))


def test_a_queued_run_can_be_cancelled_and_restarted(store, draft):
    run = store.train(draft)
    run.cancel()
    assert (run.state, jobs.waiting(store.home)) == ("cancelled", [])
    run.restart()
    assert run.state == "queued"


@pytest.mark.parametrize("action", ["cancel", "delete"])
def test_an_unwanted_fit_stops_at_its_next_step(store, draft, stub_fit, monkeypatch, action):
    run, steps = store.train(draft), []

    def during(progress):
        for step in range(5):
            progress(Progress("Learning", step / 5, 1.0))
            steps.append(run.state)
            run.cancel() if action == "cancel" else store.delete(run)

    stub_fit(during)
    monkeypatch.setattr(jobs, "_WRITE_SECONDS", -1)
    worker.work(store.home)
    assert steps == ["running"]
    assert not run.finished
    assert run.folder.path.exists() == (action == "cancel")


def test_a_fault_fails_one_run_and_the_next_goes_on(store, draft, stub_fit, capsys):
    first, second = store.train(draft), store.train(draft)
    stub_fit(lambda progress: 1 / (first.state != "running"))
    worker.work(store.home)
    assert (first.state, second.state) == ("failed", "finished")
    assert "ZeroDivisionError: division by zero" in first.progress.failure
    assert "Traceback" in capsys.readouterr().err


def test_a_long_curve_is_thinned_and_holds_no_nan(store, draft, stub_fit):
    run = store.train(draft)
    moments = [Progress("Learning", n / 2000, n or np.nan) for n in range(2000)]
    stub_fit(lambda progress: list(map(progress, moments)))
    worker.work(store.home)
    kept = [moment.loss for moment in run.progress.curve]
    assert 300 <= len(kept) <= 400
    assert kept[0] == 1
    assert set(np.diff(kept)) <= {5, 6}


def test_a_full_disk_loses_nothing(tmp_path, run, loans_csv):
    """Runs full_disk.py on a 2 MiB file system that only it can see."""
    small = tmp_path / "small"
    small.mkdir()
    (tmp_path / "loans.csv").write_bytes(loans_csv)
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = 'mount -t tmpfs -o size=2m tmpfs "$0" && exec "$@"'
    if not shutil.which("unshare") or subprocess.call([*private, mount, small, "true"]):
        pytest.skip("This system does not let a test mount a small file system of its own.")
    script = Path(__file__).with_name("full_disk.py")
    arguments = [small, run.folder.path, tmp_path / "loans.csv"]
    done = subprocess.run(
        [*private, mount, small, sys.executable, script, *arguments],
        env={**os.environ, "PYTHONPATH": str(script.parents[2])},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


def test_the_first_start_trains_its_sample_without_a_worker(store, stub_fit):
    states = []
    stub_fit(lambda progress: states.append(store.open(DEFAULT_SAMPLE.run_id).state))
    for _ in range(2):
        store.resume(DEFAULT_SAMPLE)
    assert (states, jobs.waiting(store.home)) == (["running"], [])
    assert store.open(DEFAULT_SAMPLE.run_id).finished
