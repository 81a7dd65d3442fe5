import numpy as np
import pytest

from ntk_core.errors import InputError
from ntk_core.evaluation import folds, stability
from ntk_core.evaluation.stability import Stability
from ntk_core.runs import jobs, worker
from ntk_core.runs.refit_results import STABILITY, all_rows, folds_file, load_folds


def do(job):
    job.submit()
    worker.work(job.folder.home, job.kind)
    return job


def test_folds_are_saved_row_for_row(run, monkeypatch):
    monkeypatch.setattr(folds, "refit", lambda model, *_, **__: model)
    job = do(run.job("folds"))
    ours = load_folds(run).ours(run.model)
    assert job.state == "finished"
    assert np.allclose(ours.values, run.model.predict_proba(all_rows(run).X))
    folds_file(run).write_bytes(folds_file(run).read_bytes()[:999])
    assert load_folds(run) is None


def test_stability_is_kept_for_its_visitor_alone(run, store, stranger, monkeypatch):
    monkeypatch.setattr(stability, "refit", lambda model, *_: model)
    monkeypatch.setattr(stability, "_EXAMPLES", 3)
    run.share(True)
    do(stranger.open(run.id).job("stability"))
    assert Stability.from_dict(stranger.open(run.id).kept(STABILITY)).refits == stability.REFITS
    assert store.open(run.id).kept(STABILITY) is None


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (InputError("Too few rows."), "Too few rows."),
        (MemoryError(), "Memory ran out."),
        (KeyError("depth"), "KeyError: 'depth'"),
    ],
)
@pytest.mark.parametrize(("kind", "module"), [("folds", folds), ("stability", stability)])
def test_a_failure_keeps_its_real_cause(run, monkeypatch, kind, module, error, cause):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(module, "refit", fail)
    job = do(run.job(kind))
    assert job.state == "failed"
    assert cause in job.progress.failure
    job.submit()
    assert (job.state, job.progress.failure) == ("queued", None)


def test_a_cancelled_check_stops_after_the_model_in_hand(run, monkeypatch):
    job, seen = run.job("folds"), []

    def refit(model, *_, **__):
        seen.append(job.state)
        job.cancel()
        return model

    monkeypatch.setattr(folds, "refit", refit)
    assert (do(job).state, seen, load_folds(run)) == ("cancelled", ["running"], None)


def test_each_kind_and_visitor_waits_once_in_a_queue_of_its_kind(run, store, stranger):
    run.share(True)
    ours, theirs = run.job("folds"), stranger.open(run.id).job("folds")
    for job in (ours, theirs, ours):
        job.submit()
    assert jobs.waiting(store.home, "folds") == [ours, theirs]
    assert jobs.waiting(store.home, "training") == []
    store.delete(run)
    assert jobs.waiting(store.home, "folds") == []
    with pytest.raises(InputError, match="no such run"):
        ours.submit()
