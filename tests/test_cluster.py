"""Work sent to a real Dask cluster gives the local answer, though a worker dies on the way."""

import io
import multiprocessing
import os
import pickle
import signal
import sys
from contextlib import contextmanager
from dataclasses import asdict
from multiprocessing import forkserver
from types import ModuleType

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import ntk_core
from ntk_core.chunks import placing
from ntk_core.cli.main import main
from ntk_core.decisions import batch
from ntk_core.evaluation.folds import cross_validate
from ntk_core.evaluation.stability import measure_stability
from ntk_core.tables.long import parts

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def no_main_script():
    """Streamlit's harness leaves the app as ``__main__``, which every new worker would run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "__main__", ModuleType("__main__"))
        yield


@pytest.fixture(scope="module")
def client(no_main_script):
    # Forked from a process that has imported PyTorch, a replacement worker starts at once.
    multiprocessing.set_forkserver_preload(["distributed", "ntk_core.decisions.batch"])
    forkserver.ensure_running()
    with (
        dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}),
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=0,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def losing_a_worker(client, tmp_path):
    """Return a context in which a worker is killed as it starts a task, once so many have run."""
    victim = tmp_path / "victim"

    class Mishap(distributed.WorkerPlugin):
        def __init__(self, after):
            self.marks = [*(tmp_path / f"task {number}" for number in range(after)), victim]

        def transition(self, key, start, finish, **_):
            if finish == "executing" and next(filter(self.claims, self.marks), None) == victim:
                os.kill(os.getpid(), signal.SIGKILL)

        def claims(self, path):
            try:
                with path.open("x") as file:
                    return bool(file.write(str(os.getpid())))
            except FileExistsError:
                return False

    @contextmanager
    def context(after=1):
        client.wait_for_workers(2, timeout=120)
        workers = set(client.run(os.getpid).values())
        client.register_plugin(Mishap(after), name="mishap")
        yield
        client.wait_for_workers(2, timeout=120)
        assert workers - set(client.run(os.getpid).values()) == {int(victim.read_text())}
        client.unregister_worker_plugin("mishap")

    return context


@pytest.fixture(scope="module")
def small(loans):
    X, y = loans[["age", "income", "amount", "purpose"]][:120], loans["outcome"][:120]
    model = ntk_core.NeuralTreeClassifier("paper", n_trees=1, depth=1, random_state=0)
    return model.fit(X, y), X, y


def test_batch_scoring(client, losing_a_worker, binary, tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "_CHUNK_ROWS_WITH_REASONS", 20)
    model, data = tmp_path / "model.ntk", tmp_path / "data.parquet"
    ntk_core.save(binary.model, model)
    binary.X_new.to_parquet(data)
    command = ["predict", str(model), str(data), "--reasons", "2", "--out"]
    assert main([*command, str(tmp_path / "here.csv")]) == 0
    with losing_a_worker():
        address = client.scheduler.address
        assert main([*command, str(tmp_path / "there.csv"), "--scheduler", address]) == 0
    here = (tmp_path / "here.csv").read_bytes()
    assert here.count(b"\n") == 201
    assert (tmp_path / "there.csv").read_bytes() == here


@pytest.mark.slow
def test_the_members_of_an_ensemble(losing_a_worker, ensemble):
    here, X, y, X_new, _ = ensemble
    with losing_a_worker(), joblib.parallel_config(backend="dask", n_jobs=-1):
        there = clone(here).fit(X, y)
    assert np.array_equal(there.predict_interval(X_new), here.predict_interval(X_new))


@pytest.mark.slow
def test_cross_validation(losing_a_worker, small):
    with losing_a_worker(), joblib.parallel_config(backend="dask", n_jobs=-1):
        there = cross_validate(*small, folds=2)
    np.testing.assert_equal(asdict(there), asdict(cross_validate(*small, folds=2)))


@pytest.mark.slow
def test_stability_refits(losing_a_worker, small):
    with losing_a_worker(), joblib.parallel_config(backend="dask", n_jobs=-1):
        there = measure_stability(*small, refits=2)
    assert there.to_dict() == measure_stability(*small, refits=2).to_dict()


def partition(number, rows=30_000):
    rng = np.random.default_rng(number)
    frame = pd.DataFrame(rng.normal(size=(rows, 3))).add_prefix("x")
    frame["shop"] = pd.array(rng.choice(list("abcd"), rows), dtype="str")
    odds = frame["x0"] * frame["x1"] + np.abs(frame["x2"]) + (frame["shop"] == "a") - 1
    return frame.assign(y=odds + rng.logistic(size=rows) > 0)


def test_the_rows_of_a_dask_frame_stay_on_the_workers(client, losing_a_worker, monkeypatch):
    import dask.dataframe as dd

    def fit(frame):
        return ntk_core.NeuralTreeClassifier().fit(frame.drop(columns="y"), frame["y"])

    def watched(future):
        pickler = pickle.Pickler(io.BytesIO())
        pickler.persistent_id = note
        pickler.dump(found := result(future))
        return found

    def note(part):
        if isinstance(part, np.ndarray) and part.dtype == float:
            arrived.append(part.ravel())

    table, arrived = pd.concat(map(partition, range(4)), ignore_index=True), []
    here, result = fit(table), distributed.Future.result
    with losing_a_worker(after=60), monkeypatch.context() as patch:
        patch.setattr(distributed.Future, "result", watched)
        there = fit(dd.from_map(partition, range(4), meta=partition(0, 0)))
    # Only the ends of each column's bins are values that some row has.
    assert 4000 < np.isin(table["x0"], np.concatenate(arrived)).sum() < 9000
    assert there.n_rows_ == len(table) and there.gp_.trees
    np.testing.assert_allclose(
        there.predict_interval(table), here.predict_interval(table), atol=0.01
    )


def test_the_workers_read_their_own_files(client, losing_a_worker, tmp_path, monkeypatch):
    (folder := tmp_path / "folder").mkdir()
    for number in range(4):
        partition(number).to_csv(folder / f"{number}.csv", index=False)
    command = ["fit", str(folder), "--target", "y", "--preset", "scorecard", "--out"]
    with monkeypatch.context() as patch:
        patch.setattr(placing, "current_client", lambda: None)
        assert main([*command, str(tmp_path / "here.ntk")]) == 0
    monkeypatch.setattr(parts, "open_table", None)
    with losing_a_worker(after=40):
        address = client.scheduler.address
        assert main([*command, str(tmp_path / "there.ntk"), "--scheduler", address]) == 0
    here, there = (ntk_core.load(tmp_path / f"{name}.ntk") for name in ("here", "there"))
    assert np.array_equal(there.predict_proba(partition(9)), here.predict_proba(partition(9)))
    assert there.reference_.held_out.basis == here.reference_.held_out.basis
