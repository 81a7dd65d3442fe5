import json

import numpy as np
import pytest
from scipy.stats import binomtest, bootstrap, ks_2samp
from sklearn import metrics

from ntk_core import ModelReport
from ntk_core.errors import InputError
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.validation import labelled_rows
from ntk_core.evaluation.predictions import predict_rows
from ntk_core.evaluation.scores import score_against, score_predictions
from ntk_core.metrics.bootstrap import resample_weights, wilson
from ntk_core.metrics.scores import calibration_error
from tests.evaluation.made_up import calibrated, of_classes, of_quantities


@pytest.mark.parametrize("classes", [2, 4])
def test_a_resample_scores_as_scikit_learn_scores_its_rows(classes):
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 4, (120, classes))  # Small whole numbers give many ties.
    values, truth = counts / counts.sum(1, keepdims=True), rng.integers(classes, size=120)
    weights = resample_weights(120)[:, :4]
    found = of_classes(truth, values).measure(weights)
    for b in range(4):
        rows = np.repeat(np.arange(120), weights[:, b].astype(int))
        y, p = truth[rows], values[rows]
        expected = {
            "auc": metrics.roc_auc_score(y, p[:, 1] if classes == 2 else p, multi_class="ovr"),
            "accuracy": metrics.accuracy_score(y, p.argmax(1)),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, p.argmax(1)),
            "log_loss": metrics.log_loss(y, p),
        }
        if classes == 2:
            expected["gini"] = 2 * expected["auc"] - 1
            expected["ks"] = ks_2samp(p[y == 1, 1], p[y == 0, 1]).statistic
        assert {key: score[b] for key, score in found.items()} == pytest.approx(expected)


def test_regression_scores_match_scikit_learn_far_from_zero():
    rng = np.random.default_rng(0)
    values = 1e9 + rng.normal(size=80)
    truth, weights = values + rng.normal(size=80), resample_weights(80)[:, 3]
    found = of_quantities(truth, values).measure(weights[:, None])
    for key, score in {
        "r2": metrics.r2_score,
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
    }.items():
        assert found[key] == pytest.approx(score(truth, values, sample_weight=weights))
    inside = np.abs(truth - values) < 1.6448536
    assert found["coverage"] == pytest.approx(np.average(inside, weights=weights))


def test_the_interval_agrees_with_scipys_bootstrap():
    truth, chances = calibrated(300)
    losses = -np.log(np.where(truth, chances, 1 - chances))
    expected = bootstrap((losses,), np.mean, method="percentile", rng=0).confidence_interval
    found = score_predictions(of_classes(truth, chances))["log_loss"]
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=0.01)


@pytest.mark.parametrize("hits", [0, 3, 20])
def test_wilson_matches_scipy(hits):
    expected = binomtest(hits, 20).proportion_ci(method="wilson")
    assert wilson(hits, 20) == pytest.approx(tuple(expected))


def test_cost_weighs_each_error():
    found = of_classes([1, 1, 0, 0, 0], [0.1, 0.9, 0.3, 0.4, 0.1], Cutoff(1, 0.2, (5, 1)))
    assert score_predictions(found)["cost"].value == pytest.approx((5 + 1 + 1) / 5)


def test_a_perfect_score_is_not_shown_as_certain():
    scores = score_predictions(of_classes([0, 1] * 10, [0.1, 0.9] * 10))
    assert str(scores["accuracy"]) == "100.0% (83.9% to 100.0%)"
    assert str(scores["auc"]) == "1.000"


def test_one_class_alone_has_no_auc_and_says_why():
    scores = score_predictions(of_classes([0] * 40, np.linspace(0.1, 0.6, 40)))
    assert scores["auc"].text == "not defined"
    assert scores.headline.metric.key == "accuracy"
    assert 'No scored row is "b"' in scores.notes[0]
    assert json.loads(json.dumps(scores.to_dict(), allow_nan=False))["auc"]["value"] is None


def test_two_rows_of_a_class_give_auc_no_interval():
    scores = score_predictions(of_classes([1, 1] + [0] * 98, np.linspace(0.1, 0.9, 100)[::-1] ** 2))
    assert not scores["auc"].interval
    assert 'Fewer than 10 scored rows are "b"' in scores.notes[0]


def test_a_constant_target_has_no_r2():
    scores = score_predictions(of_quantities([0.1] * 30, np.linspace(0, 1, 30)))
    assert scores.headline.metric.key == "rmse"


def test_calibration_error_by_hand():
    probabilities = np.array([[0.95, 0.05], [0.05, 0.95], [0.65, 0.35], [0.35, 0.65]])
    # The 0.95 bin is right once in two, and the 0.65 bin both times.
    assert calibration_error(np.array([0, 0, 0, 1]), probabilities) == pytest.approx(0.4)


def test_pairing_finds_a_gap_that_overlapping_intervals_hide():
    truth, chances = calibrated(600)
    blurred = 0.6 * chances + 0.4 * np.random.default_rng(1).random(600) * 0.7
    sharp, blunt = of_classes(truth, chances), of_classes(truth, blurred)
    card = score_against(sharp, {"Blunt": blunt, "Twin": sharp})
    assert card.ours["auc"].low < card.models["Blunt"]["auc"].high
    assert [contest.outcome for contest in card.comparisons] == ["better", "unclear"]
    assert "is not better than twin" in card.sentences[1]
    assert "is worse than sharp" in score_against(blunt, {"Sharp": sharp}).sentences[0]


def test_equal_ranking_does_not_hide_worse_probabilities():
    truth, chances = calibrated(600)
    card = score_against(of_classes(truth, chances**3), {"Honest": of_classes(truth, chances)})
    assert "Its log loss is worse" in card.sentences[0]


@pytest.mark.parametrize("name", ["binary", "multiclass", "regression"])
def test_scores_agree_with_the_estimators_own(name, request):
    model, _, _, X, y = request.getfixturevalue(name)
    key = "r2" if name == "regression" else "accuracy"
    assert ModelReport(model, X, y).scores[key].value == pytest.approx(model.score(X, y))


def test_labels_match_loosely_and_strangers_are_counted(binary):
    y = binary.y_new.str.upper().mask(np.arange(200) < 7, "pending")
    found = predict_rows(binary.model, labelled_rows(binary.model, binary.X_new, y))
    assert list(np.array(found.classes)[found.truth]) == list(binary.y_new[7:])
    assert '7 rows of 200 with a label that training never saw ("pending")' in found.notes[0]
    with pytest.raises(InputError, match='knows "bad" and "good"'):
        predict_rows(binary.model, labelled_rows(binary.model, binary.X_new, ["x"] * 200))


def test_a_sample_says_so_and_keeps_rows_with_their_outcomes(regression):
    found = predict_rows(
        regression.model,
        labelled_rows(regression.model, regression.X_new, regression.y_new),
        most=50,
    )
    assert "a random 50 of the 200 rows" in found.notes[0]
    assert found.truth == pytest.approx(regression.y_new.to_numpy()[found.rows])
    assert found.values == pytest.approx(regression.model.predict(regression.X_new)[found.rows])


def test_a_class_that_is_never_predicted_is_warned_of():
    truth = [1] * 10 + [0] * 190
    scores = score_predictions(of_classes(truth, np.linspace(0.4, 0.01, 200)))
    assert scores["accuracy"].value == 0.95
    assert 'calls no row "b", so it misses every one of those (10 rows)' in scores.notes[0]
