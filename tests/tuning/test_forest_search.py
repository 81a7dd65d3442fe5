"""Tuning a run's forest. A quick linear model stands in, since a real fit takes seconds."""

from typing import ClassVar

import numpy as np
import optuna
import pytest
from sklearn.linear_model import LinearRegression

from ntk_core import InputError, NeuralTreeClassifier, NeuralTreeRegressor
from ntk_core.estimators.recipe import Recipe
from ntk_core.metrics.rows import Rows
from ntk_core.metrics.weights import Weights
from ntk_core.runs import jobs, worker
from ntk_core.runs.run import Run
from ntk_core.runs.store import RunStore
from ntk_core.tuning.forest_search import (
    STUDY,
    estimator_settings,
    is_baseline,
    tune_forest,
)
from ntk_core.tuning.studies import complete_trials, open_storage


class Linear(NeuralTreeRegressor):
    seen: ClassVar[set] = set()

    def fit(self, X, y, sample_weight=None, progress=None):
        if progress:
            progress(None)
        self.seen.update(X.index)
        self.target_name_ = y.name
        self.line_ = LinearRegression().fit(X[["amount"]], y)
        return self

    def predict(self, X):
        self.seen.update(X.index)
        return self.line_.predict(X[["amount"]]) + 100 * abs(self.depth - 2)


class Guess(NeuralTreeClassifier):
    def fit(self, X, y, sample_weight=None, progress=None):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.tile([0.2, 0.8], (len(X), 1))


@pytest.fixture
def job(loans, tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "keep_moving", lambda home: None)
    monkeypatch.setattr(Recipe, "estimator", lambda recipe: Linear("paper", depth=3))
    monkeypatch.setattr(jobs, "_WRITE_SECONDS", -1)
    store = RunStore(tmp_path)
    table = loans[["age", "amount", "loss"]].to_csv(index=False).encode()
    store.new_draft("loans.csv", table).update(target="loss")
    run = store.train(store.draft())
    Linear.seen.clear()
    return run.job("tuning")


def study_of(job):
    return optuna.load_study(
        study_name=STUDY, storage=open_storage(Run(job.folder, job.visitor).study_file)
    )


def test_a_search_starts_from_the_models_settings_and_reads_only_training_rows(job):
    job.submit(goal=8)
    assert job.state == "queued"
    worker.work(job.folder.home, "tuning")
    assert job.state == "finished"
    study = study_of(job)
    assert [len(study.trials), study.trials[0].params["depth"], study.best_params["depth"]] == [
        8,
        3,
        2,
    ]
    assert Linear.seen == set(RunStore(job.folder.home).open(job.folder.id).training.X.index)


def test_a_stopped_trial_is_the_first_to_run_again(job, monkeypatch):
    job.submit(goal=3)
    with monkeypatch.context() as patch:
        patch.setattr(Linear, "predict", lambda self, X: job.cancel() or np.zeros(len(X)))
        worker.work(job.folder.home, "tuning")
    assert not complete_trials(study_of(job))
    job.submit(goal=1)
    worker.work(job.folder.home, "tuning")
    stopped, again = study_of(job).trials
    assert (stopped.value, stopped.params) == (None, again.params)
    assert is_baseline(again)


def test_a_fault_is_left_for_the_page(job, monkeypatch):
    monkeypatch.setattr(Linear, "predict", lambda self, X: 1 / 0)
    job.submit(goal=1)
    worker.work(job.folder.home, "tuning")
    assert "ZeroDivisionError" in job.progress.failure


def test_classes_are_scored_by_log_loss_and_networks_are_searched(loans):
    X, y = loans[["age", "amount"]], loans["outcome"]
    rows, storage = Rows(X, y, Weights.equal(len(y))), optuna.storages.InMemoryStorage()
    study = tune_forest(Guess("paper", hidden=(4, 4)), rows, storage, 1)
    assert study.best_value == pytest.approx(-np.log(np.where(y == "bad", 0.2, 0.8)).mean())
    assert estimator_settings(study.best_params)["hidden"] == (4, 4)


def test_a_card_has_nothing_to_tune(loans):
    rows = Rows(loans[["age"]], loans["loss"], Weights.equal(len(loans)))
    with pytest.raises(InputError, match="nothing to tune"):
        tune_forest(NeuralTreeRegressor(), rows, optuna.storages.InMemoryStorage(), 5)
