"""Work sent to a real Dask cluster gives the local answer, though a worker dies on the way."""

import multiprocessing
import os
import signal
import sys
from contextlib import contextmanager
from dataclasses import asdict
from multiprocessing import forkserver
from types import ModuleType

import joblib
import numpy as np
import pytest
from sklearn.base import clone

import ntk_core
from ntk_core.cli.main import main
from ntk_core.decisions import batch
from ntk_core.evaluation.folds import cross_validate
from ntk_core.evaluation.stability import measure_stability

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
    """Return a context in which the worker that starts the job's second task is killed."""
    first, victim = tmp_path / "first", tmp_path / "victim"

    class Mishap(distributed.WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if finish == "executing" and not self.claims(first) and self.claims(victim):
                os.kill(os.getpid(), signal.SIGKILL)

        def claims(self, path):
            try:
                with path.open("x") as file:
                    return bool(file.write(str(os.getpid())))
            except FileExistsError:
                return False

    @contextmanager
    def context():
        client.wait_for_workers(2, timeout=120)
        workers = set(client.run(os.getpid).values())
        client.register_plugin(Mishap(), name="mishap")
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
