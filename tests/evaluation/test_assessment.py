import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from ntk_core import ModelReport
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.validation import labelled_rows
from ntk_core.evaluation import baselines
from ntk_core.evaluation.assessment import assess_model
from ntk_core.evaluation.calibration import calibration
from ntk_core.evaluation.comparison import compare
from ntk_core.evaluation.curves import confusion, tradeoff
from ntk_core.evaluation.groups import group_rates
from ntk_core.evaluation.performance import measure_performance
from ntk_core.evaluation.predictions import predict_rows
from ntk_core.evaluation.residuals import coverage_by_level, coverage_by_prediction
from ntk_core.figures.calibration import calibration_charts
from ntk_core.figures.engine.plotly import to_plotly
from ntk_core.figures.groups import group_charts
from ntk_core.figures.performance import performance_charts
from tests.evaluation.made_up import calibrated, of_classes, of_quantities


def test_curves_and_counts_match_scikit_learn():
    truth, chances = calibrated(5000)
    predictions = of_classes(truth, chances, Cutoff(1, 0.3))
    curve, flagged = tradeoff(predictions, 1), chances >= 0.3
    assert curve.auc == pytest.approx(metrics.roc_auc_score(truth, chances))
    assert np.trapezoid(curve.recall, curve.false_alarms) == pytest.approx(curve.auc, abs=1e-3)
    assert curve.in_force[0] == pytest.approx(metrics.recall_score(truth, flagged))
    assert curve.in_force[2] == pytest.approx(metrics.precision_score(truth, flagged))
    assert (confusion(predictions).counts == metrics.confusion_matrix(truth, flagged)).all()


def test_with_costs_the_confusion_matrix_is_read_in_costs():
    found = of_classes([1, 1, 0, 0, 0], [0.1, 0.9, 0.3, 0.4, 0.1], Cutoff(1, 0.2, (5, 1)))
    assert "2 false alarms. That costs 1.4 a row, against 0.6 " in confusion(found).sentence


def test_true_probabilities_pass_as_calibrated_and_bent_ones_do_not():
    samples = [calibrated(500, seed) for seed in range(40)]
    assert sum(calibration(of_classes(y, p), 1).holds for y, p in samples) >= 35
    assert not any(calibration(of_classes(y, p**2), 1).holds for y, p in samples)


def test_coverage_tells_honest_intervals_from_narrow_ones():
    rng = np.random.default_rng(0)
    values, noise = rng.random(4000), rng.normal(size=4000)
    honest = coverage_by_level(of_quantities(values + noise, values))
    assert honest.observed == pytest.approx(honest.promised, abs=0.02)
    assert "too narrow" in coverage_by_level(of_quantities(values + 2 * noise, values)).sentence
    funnel = coverage_by_prediction(of_quantities(values + 2 * values * noise, values))
    assert "or more, the intervals are too narrow" in funnel.sentence


@pytest.mark.parametrize("name", ["binary", "multiclass", "regression"])
def test_the_baselines_learn_and_meet_the_same_rows(name, request):
    model, X, y, X_new, y_new = request.getfixturevalue(name)
    strange = X_new.assign(purpose=X_new["purpose"].mask(X_new.index % 20 == 0, "boat"))
    card = assess_model(model, strange, y_new, (X, y)).scores
    assert len(card.comparisons) == 2
    assert all(scores.headline.value > 0.65 for scores in card.models.values())


def test_baselines_cope_with_a_dozen_rows_that_lack_a_class(multiclass):
    rows = np.r_[np.flatnonzero(multiclass.y == "A")[:11], np.flatnonzero(multiclass.y == "C")[0]]
    X = multiclass.X.iloc[rows].assign(income=np.nan)
    fitted = baselines.fit_baselines(
        multiclass.model, labelled_rows(multiclass.model, X, multiclass.y.iloc[rows])
    )
    for values in fitted.predict(multiclass.X_new).values():
        assert values[:, [0, 2]].sum(1) == pytest.approx(1)


def test_baselines_on_a_sample_admit_it(binary, monkeypatch):
    monkeypatch.setattr(baselines, "_MOST_WORK", 0)
    monkeypatch.setattr(baselines, "_FEWEST_SAMPLED", 100)
    card = assess_model(binary.model, binary.X_new, binary.y_new, (binary.X, binary.y)).scores
    assert "learned from 100 rows and this model from 600" in card.notes[-1]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("rows", [1, 4, 200])
@pytest.mark.parametrize("name", ["binary", "multiclass", "regression", "treeless"])
def test_every_figure_draws_and_no_sentence_holds_nan(name, rows, request):
    model, _, _, X, y = request.getfixturevalue(name)
    predictions = predict_rows(model, labelled_rows(model, X[:rows], y[:rows]))
    found, rates = measure_performance(predictions), group_rates(predictions, X["income"])
    charts = [*performance_charts(found), *calibration_charts(found), *group_charts(rates)]
    assert all(to_plotly(chart).data for chart in charts)
    tables = [table.to_string() for table in (found.scores.frame(), rates.frame())]
    text = " ".join([*tables, *found.findings, *rates.sentences, *(c.finding for c in charts)])
    assert "nan" not in text.lower()


def test_runs_on_the_same_rows_are_paired_under_one_cutoff(binary, treeless):
    X, y = binary.X_new, binary.y_new
    ours = ModelReport(binary.model.with_cutoff(Cutoff(0, 0.01)), X.assign(note="extra"), y)
    found = compare(ours, ModelReport(treeless.model, X, y))
    assert "is better than the other model" in found.sentences[0]
    assert not found.theirs.predictions.chosen.any()
    assert list(found.frame().set_index("Score").loc["Sensitive columns used"])[1] == "none"


def test_other_rows_and_other_targets_are_not_paired(binary, regression):
    model, _, _, X, y = binary
    ours = ModelReport(model, X, y)
    moved = compare(ours, ModelReport(model, X.assign(age=X["age"] + 1), y))
    assert "not scored on the same rows" in moved.sentences[0]
    apart = compare(ours, ModelReport(regression.model, X, regression.y_new))
    assert "different questions" in apart.sentences[0]
    assert not moved.scores.comparisons and not apart.scores.comparisons
    assert not pd.isna(apart.frame()).any(axis=None)


def test_calibration_does_not_average_sure_rows_into_unsure_ones():
    chances = np.r_[np.linspace(0.001, 0.01, 55), np.linspace(0.99, 0.999, 14)]
    stated = calibration(of_classes(chances > 0.5, chances), 1).stated
    assert (np.abs(stated - 0.5) > 0.48).all()
