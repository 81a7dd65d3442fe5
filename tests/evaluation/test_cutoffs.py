from dataclasses import replace

import numpy as np
import pytest

import ntk_core
from ntk_core.decisions.verdicts import give_verdicts
from ntk_core.errors import InputError
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.validation import labelled_rows
from ntk_core.evaluation.cutoffs import cutoff_curve, cutoff_from_costs, describe_cutoff, referral
from ntk_core.evaluation.predictions import predict_rows
from tests.evaluation.made_up import calibrated, of_classes


def test_costs_of_five_to_one_give_a_sixth_and_are_saved(binary, tmp_path):
    cutoff = cutoff_from_costs(binary.model, "BAD", 5, 1, binary.X, binary.y)
    assert cutoff == Cutoff(0, 1 / 6, (5, 1))
    ntk_core.save(binary.model.with_cutoff(cutoff), tmp_path / "m.ntk")
    assert "16.7% or more" in describe_cutoff(ntk_core.load(tmp_path / "m.ntk"))


def test_training_rows_undo_a_shift_in_the_probabilities(binary):
    gp = binary.model.gp_
    shifted = binary.model.with_gp(replace(gp, intercept=gp.intercept - 2))
    models = [
        model.with_cutoff(cutoff_from_costs(model, "bad", 5, 1, binary.X, binary.y))
        for model in (binary.model, shifted)
    ]
    assert (models[0].predict(binary.X_new) == models[1].predict(binary.X_new)).mean() > 0.95
    assert "moved from 16.7% as the probabilities run high" in describe_cutoff(models[1])


@pytest.mark.parametrize(
    ("label", "miss"), [("bad", 0), ("bad", -1), ("bad", np.nan), ("bad", np.inf), ("worse", 5)]
)
def test_bad_costs_and_classes_are_refused(binary, label, miss):
    with pytest.raises(InputError):
        cutoff_from_costs(binary.model, label, miss, 1)


def test_the_curve_counts_errors_as_the_decisions_do():
    truth, chances = calibrated(400)
    chances = chances.round(1).clip(0.1, 0.9)
    curve = cutoff_curve(of_classes(truth, chances, Cutoff(1, 0.2, (4, 1))))
    missed, alarms = truth & (chances < 0.2), ~truth & (chances >= 0.2)
    assert curve.missed[curve.at] == pytest.approx(missed.sum() / truth.sum())
    assert curve.false_alarms[curve.at] == pytest.approx(alarms.sum() / (~truth).sum())
    assert curve.cost[curve.at] == pytest.approx((4 * missed + alarms).mean())


@pytest.mark.parametrize("name", ["binary", "multiclass"])
def test_the_referral_curve_passes_through_the_verdicts(name, request):
    model, _, _, X, y = request.getfixturevalue(name)
    model = model.with_referrals(0.2, X)
    labels = give_verdicts(model, model.read_cells(X)).labels
    kept = np.isin(labels, model.classes_)
    found = referral(predict_rows(model, labelled_rows(model, X, y)))
    assert found.share == pytest.approx(1 - kept.mean())
    assert found.error_left == pytest.approx((labels != y)[kept].mean())
    assert np.interp(found.share, found.referred, found.error) == pytest.approx(found.error_left)


def test_equally_unsure_rows_are_not_told_apart_by_their_order():
    found = referral(of_classes([0] * 50 + [1] * 50, [0.55] * 100))
    assert list(found.referred) == [0]
    assert "refers none of these rows" in found.sentence


@pytest.mark.parametrize(
    ("costs", "words"),
    [((5000, 1), "0.020% or more"), ((1, 5000), "99.980% or more"), ((1234567, 1), "1,234,567")],
)
def test_extreme_costs_are_printed_with_enough_digits(binary, costs, words):
    model = binary.model.with_cutoff(cutoff_from_costs(binary.model, "bad", *costs))
    assert words in describe_cutoff(model)
