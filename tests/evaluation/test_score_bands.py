"""Gini, KS, score bands and the cut-off's curve, against scipy, scikit-learn and pandas."""

import json
from copy import copy

import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score, roc_curve

import ntk_core
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.evaluation.cutoffs import cutoff_curve
from ntk_core.evaluation.remembered import with_reference
from ntk_core.evaluation.score_bands import score_bands
from ntk_core.evaluation.sides import Sides
from ntk_core.figures.calibration import calibration_charts, cutoff_charts
from ntk_core.metrics.scores import ranking_scores
from tests.evaluation.lender import lender
from tests.evaluation.made_up import of_classes


@pytest.mark.parametrize("sign", [1, -1])
def test_gini_and_ks_follow_ties_and_weights(sign):
    rng = np.random.default_rng(0)
    members = rng.random(300) < 0.3
    scores = sign * (rng.integers(0, 8, 300) + 2.0 * members)
    weights = np.column_stack([np.ones(300), rng.uniform(0.1, 5, 300)])
    found = ranking_scores(members, scores, weights)
    assert found["ks"][0] == pytest.approx(ks_2samp(scores[members], scores[~members]).statistic)
    alarms, hits, _ = roc_curve(members, scores, sample_weight=weights[:, 1])
    assert found["ks"][1] == pytest.approx(np.abs(hits - alarms).max())
    area = roc_auc_score(members, scores, sample_weight=weights[:, 1])
    assert found["gini"][1] == pytest.approx(2 * area - 1)


def test_only_two_classes_have_them_and_they_are_no_headlines(multiclass):
    report = lender().report()
    auc, gini = report.scores["auc"], report.scores["gini"]
    assert (gini.low, gini.high) == pytest.approx((2 * auc.low - 1, 2 * auc.high - 1))
    assert "AUC" in gini.metric.meaning and report.scores["ks"].interval
    assert not {"gini", "ks"} & {figure.key for figure in report.summary.headlines}
    many = ntk_core.ModelReport(multiclass.model, multiclass.X_new, multiclass.y_new)
    assert "gini" not in many.scores and "ks" not in many.scores
    with pytest.raises(ntk_core.InputError, match="two classes"):
        many.side_by_side()


@pytest.mark.parametrize("file_format", [2, 3])
def test_an_older_file_gains_no_stored_score_and_is_monitored_as_before(file_format):
    case = lender()
    model = copy(case.model)
    model.format_ = file_format
    found = ntk_core.monitor(with_reference(case.report(model)), case.later)
    assert ("gini" in found.held_out.scores) == (file_format == 3)
    assert found.followed.metric.key == "auc" and "Gini" in found.score_frame()["Score"].tolist()


@pytest.mark.parametrize("high", ["repaid", "default"])
def test_each_band_holds_what_its_scores_say(high):
    case = lender(high)
    weights = np.random.default_rng(1).uniform(1, 4, len(case.table))
    found = case.report(sample_weight=weights).score_bands
    rows = case.held.assign(score=case.model.predict_points(case.held), weight=weights[900:])
    rows["bad"] = rows["outcome"] == "default"
    rows["leaning"] = case.model.predict(case.held)
    assert sum(band.rows for band in found.bands) == 400 and len(found.bands) >= 8
    for band in found.bands:
        own = rows[rows["score"].between(band.low, band.high, inclusive="left")]
        safer = rows["score"] >= band.low if high == "repaid" else rows["score"] < band.high
        assert band.rows == len(own) and own["leaning"].nunique() == 1
        assert band.bad_rate == pytest.approx(np.average(own["bad"], weights=own["weight"]))
        assert band.cumulative_rows == pytest.approx(np.average(safer, weights=rows["weight"]))
        bad = rows["weight"] * rows["bad"]
        assert band.cumulative_bad == pytest.approx(bad[safer].sum() / bad.sum())
        assert band.referred in (0, pytest.approx(1))
        passes = own["leaning"].iloc[0] == "repaid" and not band.referred
        assert band.approved == pytest.approx(float(passes))
    assert found.bands[0].predicted < found.bands[-1].predicted
    assert all(float(band.low).is_integer() or band.low == -np.inf for band in found.bands)
    assert {'"default" rate', "Approval rate", "Referred"} <= set(found.frame())
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["bad"] == "default"


def test_counted_rows_give_the_bands_of_their_cases():
    case = lender()
    counts = np.random.default_rng(2).integers(1, 4, 400)
    model = case.model.with_gp(case.model.gp_).set_params(count_column="n")
    counted = case.report(model, case.held.assign(n=counts), held_out=True)
    spelled = case.report(table=case.held.loc[case.held.index.repeat(counts)], held_out=True)
    assert counted.score_bands.frame().equals(spelled.score_bands.frame())


@pytest.mark.parametrize("cutoff", [None, Cutoff(1, 0.5)])
@pytest.mark.parametrize("bad", [0, 1])
def test_rows_right_on_the_cutoff_stay_with_their_verdict(cutoff, bad):
    chances = np.repeat([0.1, 0.3, 0.5, 0.7, 0.9], 20)
    found = of_classes(np.arange(100) % 2, chances, cutoff)
    bands = score_bands(found, Sides("b", "a", bad, approves=False))
    assert {band.approved for band in bands.bands if band.rows} == {0, 1}
    assert all(band.rows % 20 == 0 for band in bands.bands)
    assert "Referred" not in bands.frame()


def test_a_band_of_probabilities_has_edges_where_referrals_start_and_end(binary):
    model = binary.model.with_cutoff(0.7).with_referrals(0.2, binary.X)
    bands = ntk_core.ModelReport(model, binary.X_new, binary.y_new).score_bands.bands
    assert {round(band.referred, 9) for band in bands if band.rows} == {0, 1}
    assert {round(band.approved, 9) for band in bands if band.rows} == {0, 1}


@pytest.mark.parametrize("high", ["repaid", "default"])
def test_the_cutoffs_curve_is_in_scores_on_a_scale(high):
    case = lender(high)
    curve = cutoff_curve(case.report().predictions)
    scores, bad = case.model.predict_points(case.held), case.held["outcome"] == "default"
    for mark, missed in zip(curve.marks, curve.missed, strict=True):
        passes = scores >= mark if high == "repaid" else scores < mark
        assert missed == pytest.approx(passes[bad].mean())
    in_force = (case.model.predict(case.held) == "repaid")[bad].mean()
    assert curve.missed[curve.at] == pytest.approx(in_force)
    assert (curve.missed[0], curve.missed[-1]) == (0, pytest.approx(1))
    assert cutoff_charts(curve)[0].x.title == f'Lowest score for "{high}"'


def test_referrals_get_a_chart_only_where_there_are_any():
    case = lender()
    assert len(calibration_charts(case.report().performance())) == 2
    nobody = case.report(case.model.with_referrals(None), case.held)
    assert len(calibration_charts(nobody.performance())) == 1
