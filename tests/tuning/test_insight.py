import numpy as np
import optuna
import pytest

from ntk_core import InputError, interpret
from ntk_core.figures.engine.svg import to_svg
from ntk_core.figures.tuning import importance_chart, progress_chart, setting_chart
from ntk_core.tuning.insight import study_insight
from ntk_core.tuning.record import StudyRecord, leaders


def training_run(trial):
    rate = trial.suggest_float("rate", 1e-6, 1, log=True)
    score = 0.9 - 0.02 * trial.suggest_int("layers", 0, 3) + 0 * trial.suggest_float("idle", 0, 1)
    if trial.suggest_categorical("optimiser", ["sgd", "adam"]) == "sgd":
        score -= 0.1 * trial.suggest_float("momentum", 0, 1)
        trial.suggest_categorical("flavour", [None, "None", 1, "A", "a"])
    if trial.number == 3:
        raise ArithmeticError
    trial.set_user_attr("test_score", trial.number / 100)
    return 0.5 if rate > 0.01 else score


def record_of(trials):
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler(0))
    study.optimize(training_run, n_trials=trials, catch=ArithmeticError)
    return StudyRecord.of(study)


@pytest.fixture(scope="module")
def record():
    return record_of(60)


@pytest.fixture(scope="module")
def insight(record):
    return study_insight(record)


def test_the_drawn_trees_are_the_surrogates_own(insight):
    surrogate, model = insight.surrogate, insight.model
    features = model.inputs(model.read_cells(insight.settings))
    outputs = surrogate.embedding.outputs.numpy()
    assert model.gp_.outputs(features) == pytest.approx(outputs, abs=0.02)

    only_smooth = surrogate.embedding._replace(outputs=None)
    smooth = surrogate.covariance.between(only_smooth, only_smooth) @ surrogate.weights
    by_trees = (smooth - surrogate.fitted).numpy()
    assert model.predict(insight.settings) == pytest.approx(by_trees - by_trees.mean(), abs=0.02)


def test_a_printed_rule_finds_the_cliff(insight):
    figure = interpret(insight.model, insight.settings, insight.merit)
    cuts = figure.nodes["rule"].str.extract(r"^rate [<≥] (\S+)")[0].astype(float)
    assert cuts.between(0.007, 0.014).any()
    assert figure.rule_agreement > 0.95
    assert figure.weights.groupby(["tree", "node"])["column"].nunique().max() == 1
    assert insight.tree_share > 0.5
    assert insight.importance.index[0] == "rate"
    assert insight.importance["idle"] < insight.importance["rate"] / 20


def test_merit_ranks_the_trials_as_their_scores_do(record, insight):
    merit = insight.merit[record.numbers].to_numpy()
    assert np.array_equal(merit.argsort(kind="stable"), record.scores.argsort(kind="stable"))


def test_too_few_trials_are_refused():
    with pytest.raises(InputError, match="run some more"):
        study_insight(record_of(6))


def test_a_tie_keeps_the_earlier_leader():
    assert leaders(np.array([2, 1, 3, 3, 2, 5])).tolist() == [0, 0, 2, 2, 2, 5]


def test_figure_3_reports_the_test_score_of_the_trial_chosen_on_validation(record):
    _, best, tested = progress_chart([record]).marks
    assert best.y.tolist() == np.maximum.accumulate(record.scores).tolist()
    assert tested.y[-1] == record.best.number / 100 < record.test_scores.max()
    assert record.tally == "59 complete and 1 failed"
    assert record.frame().loc[3, ["Trial", "State"]].tolist() == [4, "failed"]


def test_every_chart_prints(record, insight):
    assert "momentum" in to_svg(importance_chart(insight))
    for name in ("rate", "layers", "flavour"):
        assert name in to_svg(setting_chart(record, name))
