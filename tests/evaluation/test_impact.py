import numpy as np
import pytest
from sklearn.metrics import r2_score, roc_auc_score

from ntk_core import InputError, ModelReport, correct, interpret, measure_impact, merge_nodes
from ntk_core.decisions.verdicts import give_verdicts
from ntk_core.evaluation.impact import history_table
from tests.handmade import applicants, build, gate, tabled


def test_the_scores_and_the_changed_verdicts_are_those_of_the_two_models(binary, loans):
    before = binary.model.with_cutoff(0.7)
    after = correct(before, "Why").drop_column("income")
    impact = measure_impact(before, after, loans, loans["outcome"])
    scores = impact.scores.set_index(["rows", "score"])
    for side, model in (("before", before), ("after", after)):
        auc = roc_auc_score(binary.y_new, model.predict_proba(binary.X_new)[:, 1])
        assert scores.loc[("held-out", "auc"), side] == pytest.approx(auc)
        assert scores.loc[("training", "accuracy"), side] == pytest.approx(
            model.score(binary.X, binary.y)
        )
    old, new = (give_verdicts(model, model.read_cells(loans)).labels for model in (before, after))
    changed = impact.changed.sort_index()
    assert changed.index.tolist() == np.flatnonzero(old != new).tolist()
    assert changed["verdict_after"].tolist() == new[old != new].tolist()
    assert f"{len(changed)} verdicts change" in impact.sentence


def test_for_a_number_the_changed_rows_are_those_whose_prediction_moves(binary):
    X = applicants()
    model = tabled(X, classes=None)
    y, after = model.predict(X), correct(model, "Why").set_points("job", {"chef": 0.5})
    impact = measure_impact(model, after, X, y)
    assert sorted(impact.changed.index) == X.index[X["job"] == "chef"].tolist()
    assert impact.largest_move == pytest.approx(0.2)
    assert (
        impact.score_sentence
        == f"R² on training rows goes from 1.000 to {r2_score(y, after.predict(X)):.3f}."
    )
    with pytest.raises(InputError, match="different questions"):
        measure_impact(model, binary.model, X, y)


def test_free_merges_that_add_up_state_their_joint_effect():
    X = applicants()
    gates = [gate(X, 2950, age=-100), *[gate(X, -50, job={"chef": 100})] * 20]
    model = build(X, gates, [1, -1, *[0.005, -0.005] * 20], depth=1)
    model.noise_variance_, y = 1.0, model.predict(X)
    merges = interpret(model, X, y).merges
    smaller = merge_nodes(model, merges[merges["free"]])
    joint = np.abs(smaller.predict(X) - y).max()
    assert joint > 19 * merges["max_change"][merges["free"]].max()
    (effect,) = history_table(ModelReport(smaller, X, y))["Effect"]
    assert f"the largest move of a predicted target is {joint:.3g}" in effect


def test_rows_without_a_dropped_column_are_not_passed_off_as_new(binary):
    report = ModelReport(
        correct(binary.model, "Why").drop_column("age"), binary.X.drop(columns="age"), binary.y
    )
    assert report.scores.basis == "600 rows that may include training rows"
    assert history_table(report)["Effect"][0].startswith("Not measured")
