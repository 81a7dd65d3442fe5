"""Every choice outlasts every way of training again."""

from dataclasses import fields, replace
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import ntk_core
from ntk_core import (
    Cutoff,
    NeuralTreeClassifier,
    NeuralTreeRegressor,
    ReadOptions,
    Scaling,
    read_table,
)
from ntk_core.decisions.adverse import reason_codes
from ntk_core.estimators.model_file import from_bytes
from ntk_core.estimators.policy import Adverse, Policy
from ntk_core.estimators.recipe import Recipe
from ntk_core.estimators.score_lines import pass_mark
from ntk_core.estimators.validation import labelled_rows
from ntk_core.evaluation.refits import refit, rows_to_refit
from ntk_core.runs import exchange, worker
from ntk_core.runs.edits import PolicyPart
from ntk_core.runs.jobs import Attempt
from ntk_core.runs.samples import DEFAULT_SAMPLE
from ntk_core.runs.store import recipe_of

READING = ReadOptions(
    separator=";",
    kinds={"branch": "level"},
    keep_columns=("agent_id",),
    special_values={"amount": ["500"]},
)
SETTINGS = {
    "preset": "readable",
    "n_trees": 2,
    "depth": 2,
    "feature_rate": 0.9,
    "base_kernel": "matern",
    "class_weight": [["bad", 2.0], ["good", 1.0]],
    "monotonic_cst": {"income": 1, "purpose": -1},
    "level_order": {"purpose": ["car", "education", "repairs", "café"]},
    "special_values": {"age": [19]},
    "protected": ["sex"],
    "max_terms": 5,
    "min_rows": 12,
    "bands": {"age": [30, 50]},
    "random_state": 7,
}
# Each pair excludes the other.
EITHER = [
    {"split_by_time": "opened", "weight_column": "w"},
    {"split_by_group": "opened", "count_column": "w"},
]
POLICY = {
    "cutoff": Cutoff(0, 0.2, (4.0, 1.0)),
    "referral_share": 0.1,
    "adverse": Adverse(0, {"income": ("INC", "Too little income")}),
}
# Networks exclude directions, and the other two choose the machine and not the model.
# A scale excludes trees and class weights, and has the last test.
ELSEWHERE = {"scaling", "hidden", "n_jobs", "device"}
# A regressor's own, which the tests of rates follow.
OF_AMOUNTS = {"loss", "exposure"}


def test_every_choice_is_set_here():
    """Whoever adds a choice must add it above, where the next test sees that it is carried."""
    for kind in (NeuralTreeClassifier, NeuralTreeRegressor):
        assert set(kind().get_params()) - OF_AMOUNTS <= {
            *SETTINGS,
            *EITHER[0],
            *EITHER[1],
            *ELSEWHERE,
        }
    recipe = {"reading", "target", "task", "without", "dropped", "settings", "policy"}
    assert {field.name for field in fields(Recipe)} == recipe
    assert {field.name for field in fields(Policy)} == {"target", "classes", "by_interval", *POLICY}
    assert set(get_args(PolicyPart)) == set(POLICY)


def finished(run):
    worker.work(run.folder.home)
    assert run.state == "finished", run.progress.failure
    return run


def assert_trained_as_chosen(model, settings, dropped=("noise",)):
    expected = NeuralTreeClassifier(**settings).get_params() | {
        "class_weight": {"bad": 2, "good": 1}
    }
    found = model.get_params()
    for name in expected.keys() - {"special_values", "protected", "random_state", *ELSEWHERE}:
        assert found[name] == expected[name], name
    columns = {column.name: column for column in model.encoder_.columns}
    assert set(columns) == {
        "age",
        "income",
        "amount",
        "purpose",
        "branch",
        "agent_id",
        "noise",
    } - set(dropped)
    assert (columns["amount"].codes, columns["age"].codes, columns["branch"].kind) == (
        (500,),
        (19,),
        "level",
    )


@pytest.fixture(params=EITHER, ids=["time and weights", "groups and counts"])
def chosen(request, store, loans):
    """A run on which every choice was made, its draft, and its settings."""
    rng, rows = np.random.default_rng(0), len(loans)
    table = loans.drop(columns="grade").assign(
        branch=rng.integers(3, size=rows),
        agent_id=[f"A{n}" for n in rng.integers(90, size=rows)],
        noise=rng.normal(size=rows),
        w=rng.integers(1, 4, rows),
    )
    draft = store.new_draft("loans.csv", table.to_csv(index=False, sep=";").encode())
    draft.update(options=READING, target="outcome", task="classification", without=["loss"])
    draft.update_settings(**SETTINGS, **request.param)
    run = finished(store.train(draft))
    for part, value in POLICY.items():
        run.set_policy(**{part: value})
    run.apply_correction(ntk_core.correct(run.model, "Policy").drop_column("noise").history_[-1])
    return run, draft, SETTINGS | request.param


def test_each_new_run_has_every_choice(store, chosen):
    run, draft, settings = chosen
    reopened = exchange.open_run(store, "run.zip", exchange.run_bytes(run))
    model = from_bytes(exchange.model_bytes(run))
    from_file = exchange.open_model(
        store, "m.ntk", model, "t.csv", exchange.table_for(model, run), "outcome"
    )
    retrained = finished(store.retrain(run, run.recipe))
    ways = {
        "retrain": lambda: retrained,
        "retrain of a retrain": lambda: store.retrain(retrained, retrained.recipe),
        "the upload again": lambda: store.train(draft, recipe_of(draft, run)),
        "a downloaded run": lambda: store.retrain(reopened, reopened.recipe),
        "a model file": lambda: store.retrain(from_file, from_file.recipe),
        "start again": lambda: store.train(store.draft_from_run(run)),
        "start again from a model file": lambda: store.train(store.draft_from_run(from_file)),
    }
    for way, start in ways.items():
        new = finished(start())
        model = from_bytes(exchange.model_bytes(new))
        assert_trained_as_chosen(model, settings)
        assert (model.protected_columns, model.random_state) == (("sex",), 7), way
        assert model.reading_["options"]["separator"] == ";", way
        assert new.split.held.tolist() == run.split.held.tolist(), way
        policy = model.policy
        assert policy.cutoff.costs == (4, 1) and policy.adverse.position == 0, way
        assert policy.referral_share == 0.1, way
        assert reason_codes(model) == reason_codes(run.model), way


@pytest.mark.parametrize("kind", ["folds", "stability"])
def test_each_refit_has_every_choice(chosen, kind, monkeypatch):
    run, _, settings = chosen
    fitted, fit = [], NeuralTreeClassifier.fit

    def spy(self, X, y, sample_weight=None, **more):
        fitted.append((fit(self, X, y, sample_weight, **more), sample_weight))
        raise KeyboardInterrupt

    monkeypatch.setattr(NeuralTreeClassifier, "fit", spy)
    job = run.job(kind)
    job.submit()
    job.ticket.unlink()
    with pytest.raises(KeyboardInterrupt):
        worker.do(Attempt(job, goal=1))
    ((model, weights),) = fitted
    assert_trained_as_chosen(model, settings)
    assert set(weights.values) == {1, 2, 3}


def test_corrections_are_listed_and_an_undo_can_be_taken_back(chosen):
    run, _, _ = chosen
    term = ntk_core.interpret(run.model, run.training.X, run.training.y).terms["column"][0]
    run.apply_correction(ntk_core.correct(run.model, "Why").drop_term(term).history_[-1])
    assert run.left_behind == [f"The term {term} was dropped."]
    before = exchange.model_bytes(run)
    for erase in (run.undo_all, lambda: run.set_policy(adverse=None)):
        erase()
        assert exchange.model_bytes(run) != before
        run.take_back()
        assert exchange.model_bytes(run) == before


def test_an_inherited_policy_can_be_taken_off_and_stays_with_its_target(store, chosen):
    run, _, _ = chosen
    new = finished(store.retrain(run, run.recipe))
    for part in POLICY:
        new.set_policy(**{part: None})
    assert new.model.policy == Policy("outcome", ("bad", "good"))
    draft = store.draft_from_run(run)
    draft.update(target="sex")
    assert (recipe_of(draft).policy, recipe_of(draft).parameters.protected_columns) == (
        Policy(),
        (),
    )
    draft.update(target="outcome")
    assert recipe_of(draft) == replace(recipe_of(draft), policy=run.recipe.policy)
    assert recipe_of(draft).parameters.protected_columns == ("sex",)


def test_a_new_column_gets_a_code_that_no_other_has_had():
    codes = Adverse(0).numbered(["a", "b", "c"]).numbered(["new", "c", "a"]).codes
    assert {name: code for name, (code, _) in codes.items()} == {
        "a": "R01",
        "b": "R02",
        "c": "R03",
        "new": "R04",
    }


def test_a_refit_on_a_plain_frame_keeps_the_kinds_and_codes():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"months": rng.integers(60, size=400), "branch": rng.integers(12, size=400)})
    y = pd.Series(X["branch"] % 2 + rng.logistic(size=400) > 0.5, name="y")
    options = ReadOptions(kinds={"branch": "level"}, special_values={"months": [30]})
    read = read_table(X.to_csv(index=False).encode(), options).frame
    model = NeuralTreeClassifier("scorecard").fit(read, y)
    rows, _, _ = rows_to_refit(model, labelled_rows(model, X, y))
    months, branch = refit(model, rows, 0).encoder_.columns
    assert (months.codes, branch.kind) == ((30,), "level")


def test_weights_given_in_python_are_listed_as_left_behind(store, loans):
    table = read_table(loans.to_csv(index=False).encode())
    X, y = table.frame.drop(columns=["outcome", "grade", "loss"]), table.frame["outcome"]
    model = NeuralTreeClassifier("scorecard").fit(X, y, 1 + X.index % 3)
    run = exchange.open_model(store, "m.ntk", model, "loans.csv", table, "outcome")
    assert run.left_behind[0].startswith("Its weights")


def test_an_upload_follows_its_latest_run_whatever_is_selected(store, chosen):
    run, draft, _ = chosen
    directed = store.retrain(run, run.recipe.with_directions({"amount": 1}, {}).dropping(["age"]))
    draft = store.draft()
    recipe = recipe_of(draft, store.run_before(draft, store.open(DEFAULT_SAMPLE.run_id)))
    assert recipe.settings["monotonic_cst"] == directed.recipe.settings["monotonic_cst"]
    assert (recipe.policy, recipe.dropped) == (run.recipe.policy, ("noise", "age"))


def test_a_test_file_with_other_outcomes_is_refused(store, loans):
    draft = store.new_draft("loans.csv", loans[:300].to_csv(index=False).encode())
    draft.update(target="outcome")
    draft.set_test("later.csv", loans[300:].assign(outcome="pending").to_csv(index=False).encode())
    with pytest.raises(ntk_core.InputError, match='holds "pending", where training has "bad"'):
        store.train(draft)


def test_a_scale_and_its_cutoff_outlast_a_retrain_and_a_reopened_file(store, loans):
    draft = store.new_draft("t.csv", loans.drop(columns=["grade", "loss"]).to_csv().encode())
    draft.update(target="outcome")
    draft.update_settings(preset="scorecard", scaling={"base_score": 500, "label": "bad"})
    run = finished(store.train(draft))
    run.set_policy(cutoff=run.model.with_cutoff(380).cutoff_)
    model = from_bytes(exchange.model_bytes(finished(store.retrain(run, run.recipe))))
    assert pass_mark(model) == 380
    assert Recipe.of(model).estimator().scaling == Scaling(500, label="bad")
    assert Recipe.of(model).as_in_paper().estimator().scaling is None
