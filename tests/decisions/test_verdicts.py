from copy import copy

import numpy as np
import pytest

from ntk_core.decisions.verdicts import REFER, give_verdicts, margins, positive_class
from ntk_core.estimators.cutoff import Cutoff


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
