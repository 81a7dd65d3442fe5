from copy import copy

import numpy as np
import pytest

from ntk_core import InputError
from ntk_core.decisions.decision import decide
from ntk_core.decisions.verdicts import REFER, class_to_watch, give_verdicts, positive_class
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.model_file import from_bytes, to_bytes
from ntk_core.estimators.policy import margins


@pytest.mark.parametrize("cutoff", [None, Cutoff(0, 1 / 6), Cutoff(1, 0.7), Cutoff(0, 0.0)])
def test_a_row_is_referred_exactly_when_its_interval_straddles_the_cutoff(binary, cutoff):
    model, X = binary.model.with_cutoff(cutoff), binary.X_new
    bounds, line = model.predict_interval(X), cutoff or Cutoff(0, 0.5)
    low, high = bounds[:, line.positive].T
    straddles = (low < line.threshold) & (line.threshold <= high)
    found = give_verdicts(model, model.read_cells(X))
    assert list(found.labels) == list(np.where(straddles, REFER, model.predict(X)))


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


@pytest.mark.parametrize("name", ["binary", "multiclass"])
@pytest.mark.parametrize("share", [0, 0.05, 0.7])
def test_a_share_refers_that_many_of_the_least_sure_rows_and_is_saved(name, share, request):
    usual, X, *_ = request.getfixturevalue(name)
    model = from_bytes(to_bytes(usual.with_referrals(share, X)))
    found, by_default = (give_verdicts(m, m.read_cells(X)).referred for m in (model, usual))
    assert share - 0.02 <= found.mean() <= share
    assert (found <= by_default).all() or (found >= by_default).all()
    assert model.with_referrals(None).referrals_ == usual.referrals_


def test_without_referrals_no_sentence_says_that_the_interval_is_clear(binary):
    unsure = binary.X[give_verdicts(binary.model, binary.model.read_cells(binary.X)).referred]
    decision = decide(binary.model.with_referrals(0), unsure[:1])
    assert decision.verdict == decision.label and "All of it" not in decision.summary


@pytest.mark.parametrize(("share", "message"), [(10, "such as 0.1"), (0.1, "measured on rows")])
def test_a_share_must_be_one_and_needs_rows(binary, share, message):
    with pytest.raises(InputError, match=message):
        binary.model.with_referrals(share)
