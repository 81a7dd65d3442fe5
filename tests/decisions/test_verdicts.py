import re
from copy import copy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ntk_core import InputError, NeuralTreeClassifier, correct, load, undo
from ntk_core.decisions.decision import decide
from ntk_core.decisions.verdicts import REFER, class_to_watch, give_verdicts, positive_class
from ntk_core.estimators.close_calls import margins
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.model_file import from_bytes, to_bytes
from ntk_core.estimators.score_lines import pass_mark, referred_scores
from ntk_core.evaluation.cutoffs import describe_referrals
from tests.estimators.test_whole_points import applicants, scaled


@pytest.mark.parametrize("cutoff", [None, Cutoff(0, 1 / 6), Cutoff(1, 0.7), Cutoff(0, 0.0)])
def test_a_row_is_a_close_call_exactly_when_its_interval_straddles_the_cutoff(binary, cutoff):
    model, X = binary.model.with_cutoff(cutoff), binary.X_new
    bounds, line = model.predict_interval(X), cutoff or Cutoff(0, 0.5)
    low, high = bounds[:, line.positive].T
    straddles = (low < line.threshold) & (line.threshold <= high)
    found = give_verdicts(model, model.read_cells(X))
    assert (found.close == straddles).all() and list(found.labels) == list(model.predict(X))


@pytest.mark.parametrize(
    ("cutoff", "probabilities", "expected"),
    [
        (None, [0.6, 0.3, 0.1], "A"),
        (None, [0.46, 0.44, 0.1], REFER),
        (Cutoff(2, 0.2), [0.36, 0.34, 0.3], "C"),
        (Cutoff(2, 0.2), [0.6, 0.22, 0.18], REFER),
        (Cutoff(2, 0.2), [0.46, 0.44, 0.1], REFER),
        (Cutoff(2, 0.9), [0.1, 0.3, 0.6], "B"),
    ],
)
def test_many_classes(multiclass, cutoff, probabilities, expected):
    values = np.array([probabilities])
    bounds = values[..., None] + [-0.05, 0.05]
    model = multiclass.model.with_cutoff(cutoff)
    is_clear = margins(values, bounds, cutoff)[0] >= 1
    assert (model.classes_[model.decide(values)[0]] if is_clear else REFER) == expected


def test_the_class_to_watch(binary):
    model = copy(binary.model)
    assert model.classes_[positive_class(model)] == binary.y.value_counts().idxmin()
    assert positive_class(model.with_cutoff(Cutoff(1, 0.5))) == 1
    model.classes_ = np.array(["No", "Yes"])
    assert positive_class(model) == 1


def test_a_mistyped_label_is_not_the_class_to_watch():
    assert class_to_watch(["no", "ye", "yes"], np.array([400, 1, 2100])) == 2
    assert class_to_watch(["bad", "god", "good"], np.array([300, 2, 700])) == 0
    assert class_to_watch(["bad", "good"], np.array([3, 700])) == 0
    assert class_to_watch(["Bad", "Good"], np.array([520, 480])) == 0


@pytest.mark.parametrize("name", ["binary", "multiclass"])
@pytest.mark.parametrize("share", [0, 0.05, 0.7])
@pytest.mark.parametrize("cutoff", [None, Cutoff(0, 0.15)])
def test_a_share_is_a_band_that_is_saved_stated_and_moved_with_the_cutoff(
    name, share, cutoff, request
):
    usual, X, *_ = request.getfixturevalue(name)
    model = from_bytes(to_bytes(usual.with_referrals(share, X))).with_cutoff(cutoff)
    model = from_bytes(to_bytes(model))
    found, text = give_verdicts(model, model.read_cells(X)), describe_referrals(model)
    assert found.referred.mean() == pytest.approx(share, abs=0.005)
    chances, stated = pd.DataFrame(found.values, columns=model.classes_), np.zeros(len(X), bool)
    if band := re.search(r'of "(\w+)" is from ([\d.]+)% to ([\d.]+)%', text):
        stated |= (100 * chances[band[1]]).between(float(band[2]), float(band[3]))
    if lead := re.search(r"less than ([\d.]+) times", text):
        second, first = np.sort(found.values[:, bool(cutoff) :])[:, -2:].T
        stated |= (first < float(lead[1]) * second) & (not cutoff or found.values[:, 0] < 0.15)
    assert (stated == found.referred).all()
    assert to_bytes(model.with_referrals(None).with_cutoff(None)) == to_bytes(usual)


def test_the_band_follows_a_correction_with_no_rows_at_hand():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 3)), columns=list("abc"))
    y = 2 * X.a + X.b + X.c / 2 + rng.logistic(size=len(X)) > 0
    model = NeuralTreeClassifier("scorecard").fit(X, y).with_referrals(0.2, X)
    changed = from_bytes(to_bytes(correct(model, "Why").drop_column("a")))
    cells = changed.read_cells(X)
    stale = model.referrals_.refers(changed.predict_proba(X), None, None).mean()
    assert abs(give_verdicts(changed, cells).referred.mean() - 0.2) < 0.04 < abs(stale - 0.2)
    assert to_bytes(undo(changed)) == to_bytes(model) and "estimated" in describe_referrals(changed)
    refitted = correct(changed, "Why").refit(X, y)
    assert give_verdicts(refitted, cells).referred.mean() == pytest.approx(0.2, abs=0.003)


def test_one_pass_mark_gives_one_band_however_it_was_set():
    model = scaled().with_referrals(0.1, applicants()[0])
    for chance in np.linspace(0.3, 0.31, 6):
        by_chance = model.with_cutoff(Cutoff(0, chance))
        by_score = model.with_cutoff(pass_mark(by_chance))
        assert referred_scores(by_chance) == referred_scores(by_score)


def test_a_knockout_on_a_few_rows_leaves_the_band_about_as_it_was():
    X = applicants()[0]
    changed = correct(scaled().with_referrals(0.1, X), "Why").set_points("age", {74: -999})
    referred = give_verdicts(changed, changed.read_cells(X)).referred
    assert referred.mean() == pytest.approx(0.1, abs=0.02)


def test_a_close_call_gets_its_verdict_and_is_called_one(binary):
    close = give_verdicts(binary.model, binary.model.read_cells(binary.X)).close
    for rows, is_close in ((binary.X[close], True), (binary.X[~close], False)):
        decision = decide(binary.model, rows[:1])
        assert decision.verdict == decision.label and ("close call" in decision.summary) == is_close


@pytest.mark.parametrize("name", ["format_1/networks.ntk", "format_2/corrected.ntk"])
def test_an_older_model_keeps_its_referrals_until_it_is_given_a_band(name):
    old = load(Path(__file__).parents[1] / "estimators" / name)
    rows, cells = old.background_, old.background_cells_
    margin = old.referrals_.margin
    found = margins(old.predict_proba(rows), old.predict_interval(rows), old.cutoff_)
    assert (give_verdicts(old, cells).referred == (found < margin)).all() and margin > 0
    new = from_bytes(to_bytes(old.with_referrals(0.1, rows)))
    assert give_verdicts(new, cells).referred.mean() == pytest.approx(0.1, abs=0.02)
    np.testing.assert_allclose(new.predict_interval(rows), old.predict_interval(rows), atol=1e-12)
    assert not new.is_scorecard


@pytest.mark.parametrize(("share", "message"), [(10, "such as 0.1"), (0.1, "measured on rows")])
def test_a_share_must_be_one_and_needs_rows(binary, share, message):
    with pytest.raises(InputError, match=message):
        binary.model.with_referrals(share)
