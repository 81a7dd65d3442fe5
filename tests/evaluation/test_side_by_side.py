"""Training, held-out and later rows side by side."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

import ntk_core
from tests.evaluation.lender import lender


def test_each_kind_of_rows_has_its_own_numbers(tmp_path):
    case = lender()
    later = case.later.assign(debts=case.later["debts"] + 8)
    later.loc[:99, "outcome"] = None
    later.to_csv(tmp_path / "june.csv", index=False)
    found = case.report().side_by_side(tmp_path / "june.csv")
    assert [sample.kind for sample in found.samples] == ["training", "held-out", "later"]
    for sample, rows in zip(found.samples, (case.table[:900], case.held, later), strict=True):
        known = rows[rows["outcome"].notna()]
        scores, good = case.model.predict_points(known), known["outcome"] == "repaid"
        assert (sample.rows, sample.with_outcome) == (len(rows), len(known))
        assert sample.bad_rate == pytest.approx(1 - good.mean())
        assert sample.predicted == pytest.approx(case.model.predict_proba(known)[:, 0].mean())
        assert sample.mean_score == pytest.approx(case.model.predict_points(rows).mean())
        passed = (case.model.predict(rows) == "repaid").mean()
        assert passed - sample.referred < sample.approved < passed
        assert sample.ranking["gini"].value == pytest.approx(2 * roc_auc_score(good, scores) - 1)
        assert sample.ranking["ks"].value == pytest.approx(ks_2samp(scores[good], scores[~good])[0])
    assert found.samples[1].psi < 0.1 < found.samples[2].psi
    assert found.samples[2].psi == pytest.approx(
        ntk_core.monitor(case.model, later).predictions.psi
    )
    assert '"june.csv"' in found.notes[0] and "300 later rows" in found.sentence
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["samples"][0]["psi"] is None


def test_later_rows_need_no_outcomes():
    case = lender()
    found = case.report().side_by_side(case.later.drop(columns="outcome"))
    column = found.frame().set_index("Measure")["Later rows"]
    assert column[["Rows", "Rows with an outcome", "Gini"]].tolist() == ["400", "0", "–"]
    assert column["Approval rate"].endswith("%")


@pytest.mark.parametrize("has_outcomes", [True, False])
def test_a_training_row_is_never_a_later_one(has_outcomes):
    case = lender()
    mixed = pd.concat([case.table[:300], case.later], ignore_index=True)
    mixed = mixed if has_outcomes else mixed.drop(columns="outcome")
    found = case.report().side_by_side(mixed)
    assert found.samples[2].rows == 400 and "Left out: 300 rows" in found.notes[0]
    with pytest.raises(ntk_core.InputError, match="trained on every row"):
        case.report().side_by_side(mixed[:300])


def test_later_rows_follow_their_weights():
    case = lender()
    model = case.model.with_gp(case.model.gp_).set_params(weight_column="w")
    later = case.later.assign(w=np.where(case.later["outcome"] == "repaid", 5, 1))
    found = case.report(model).side_by_side(later).samples[2]
    rate = np.average(later["outcome"] == "default", weights=later["w"])
    assert (found.rows, found.bad_rate) == (400, pytest.approx(rate))
