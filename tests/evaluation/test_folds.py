import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from ntk_core.errors import InputError
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.evaluation import folds
from ntk_core.evaluation.folds import cross_validate


def test_no_row_is_predicted_by_a_model_that_trained_on_it(multiclass, monkeypatch):
    trained_on = []

    def remember(model, rows, seed):
        trained_on.append(set(rows.X.index))
        return model

    monkeypatch.setattr(folds, "refit", remember)
    X, y = multiclass.X[:90], multiclass.y[:90]
    found = cross_validate(multiclass.model, X, y, 3)
    assert [sum(row in rows for rows in trained_on) for row in X.index] == [2] * 90
    model = multiclass.model.with_cutoff(Cutoff(2, 0.1))
    ours, baselines = found.ours(model), found.baselines(model)
    assert list(model.classes_[ours.chosen]) == list(model.predict(X))
    assert ours.bounds == pytest.approx(model.predict_interval(X))
    assert (ours.basis, len(baselines)) == ("90 cross-validated rows", 2)


def test_real_refits_keep_the_order_of_the_classes_and_report_progress(networks):
    model, X, y, _, _ = networks
    counts = []
    found = cross_validate(model, X, y, 2, progress=lambda *count: counts.append(count))
    assert counts == [(0, 2), (1, 2), (2, 2)]
    assert not np.allclose(found.values["This model"], model.predict_proba(X))
    assert all(roc_auc_score(y, values[:, 1]) > 0.7 for values in found.values.values())


@pytest.mark.parametrize(("rows", "count"), [(600, 1), (600, 1000), (6, 5)])
def test_impossible_folds_are_refused(binary, rows, count):
    with pytest.raises(InputError, match="folds"):
        cross_validate(binary.model, binary.X[:rows], binary.y[:rows], count)
