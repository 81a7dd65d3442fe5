"""A column as the incumbent score, and the rows that it and the model decide differently."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import ntk_core
from tests.evaluation.lender import lender


def scored(case):
    rows = case.held[case.held["bureau"] > 0]
    return rows.assign(ours=case.model.predict(rows) == "repaid", bad=rows["outcome"] == "default")


def test_both_are_measured_on_the_rows_that_the_incumbent_scores():
    case = lender()
    weights = pd.Series(np.random.default_rng(0).uniform(1, 3, len(case.table)))
    found, rows = case.report(sample_weight=weights).incumbent("bureau"), scored(case)
    ranks = (case.model.predict_points(rows), rows["bureau"])
    for scores, own in zip(found.scores.models.values(), ranks, strict=True):
        area = roc_auc_score(~rows["bad"], own, sample_weight=weights[rows.index])
        assert scores["auc"].value == pytest.approx(area)
    gap = np.subtract(*(own["gini"].value for own in found.scores.models.values()))
    assert found.frame().set_index("Score")["Difference"]["Gini"].startswith(f"{gap:.3f} (")
    assert (found.high, found.left_out) == ("repaid", 400 - len(rows))
    words = " ".join(found.notes)
    assert "from the training rows" in words and "special code (-9)" in words
    assert "itself reads" not in words
    assert set(json.loads(json.dumps(found.to_dict(), allow_nan=False))["swap_set"]) > {"both"}


def test_the_swap_set_is_at_the_nearest_share_or_at_its_own_cutoff():
    case = lender()
    rows = scored(case)
    gaps = {at: abs((rows["bureau"] >= at).sum() - rows["ours"].sum()) for at in rows["bureau"]}
    assert gaps[case.report().incumbent("bureau").cutoff] == min(gaps.values())

    swaps = case.report().incumbent("bureau", cutoff=680).swaps
    theirs = rows["bureau"] >= 680
    for key, own in (
        ("swapped_in", rows["ours"] & ~theirs),
        ("swapped_out", ~rows["ours"] & theirs),
    ):
        assert swaps.groups[key].rows == own.sum() > 0
        assert swaps.groups[key].bad_rate == pytest.approx(rows["bad"][own].mean())
        listed = swaps.rows[swaps.rows["swap"] == key.removeprefix("swapped_")]
        assert listed.index.equals(rows.index[own])
    assert swaps.rows["model_score"].tolist() == case.model.predict_points(swaps.rows).tolist()


def test_a_score_that_rises_with_the_risk_gives_the_same_answer():
    case = lender()
    turned = case.table.assign(bureau=1000 - case.table["bureau"].where(case.table["bureau"] > 0))
    usual = case.report().incumbent("bureau", cutoff=680)
    found = case.report(table=turned).incumbent("bureau", cutoff=320)
    assert found.high == "default" and "320 or less" in found.notes[1]
    assert found.swaps.frame().equals(usual.swaps.frame())
    assert found.scores.frame().equals(usual.scores.frame())


def test_the_direction_is_the_training_rows_or_the_stated_one():
    case = lender()
    contrary = case.table.assign(bureau=case.table["income"])
    contrary.loc[900:, "bureau"] *= -1
    found = case.report(table=contrary).incumbent("bureau")
    assert found.high == "repaid" and found.scores.models["The incumbent"]["gini"].value < 0
    stated = case.report(table=contrary).incumbent("bureau", high="default")
    assert stated.scores.models["The incumbent"]["gini"].value > 0 and "stated" in stated.notes[0]
    assert "these same rows" in case.report(table=case.held).incumbent("bureau").notes[0]


def test_it_says_when_the_model_reads_the_column():
    assert "The model itself reads" in lender().report().incumbent("income").notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"column": "home"}, "holds text or categories"),
        ({"column": "buraeu"}, 'The table has "bureau"'),
        ({"column": "empty"}, "only gaps"),
        ({"column": "bureau", "high": "fine"}, "no class"),
        ({"column": "bureau", "cutoff": np.nan}, "Give one of its scores"),
    ],
)
def test_a_bad_choice_is_refused(options, message):
    case = lender()
    table = case.table.assign(empty=case.table["bureau"][:900])
    with pytest.raises(ntk_core.InputError, match=message):
        case.report(table=table).incumbent(**options)
