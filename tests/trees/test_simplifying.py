import numpy as np
import pytest
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score

from ntk_core import InputError, interpret, merge_nodes
from ntk_core.trees.simplifying import size_curve, term_costs
from tests.handmade import applicants, build, gate, random_model, tabled

X = applicants()
SCORES = {
    "AUC": lambda model, X, y: roc_auc_score(y, model.predict_proba(X)[:, 1]),
    "Accuracy": lambda model, X, y: accuracy_score(y, model.predict(X)),
    "R²": lambda model, X, y: r2_score(y, model.predict(X)),
}


@pytest.mark.parametrize(
    "fitted",
    ["binary", "multiclass", "regression", "binary_trees", "multiclass_trees", "regression_trees"],
)
def test_the_chosen_model_is_the_smallest_within_the_loss(fitted, request):
    model, rows, y, new_rows, new_y = request.getfixturevalue(fitted)
    curve = size_curve(interpret(model, rows, y), interpret(model, new_rows, new_y))
    chosen, score = curve.within(0.05), SCORES[curve.metric]
    merged = merge_nodes(model, chosen.merges)
    assert len(merged.gp_.drawn.shape.node_index) == chosen.nodes
    assert score(merged, rows, y) == pytest.approx(chosen.training)
    assert score(merged, new_rows, new_y) == pytest.approx(chosen.held_out)
    assert chosen.training >= score(model, rows, y) - 0.05
    smaller = curve.points[curve.points["nodes"] < chosen.nodes]
    assert (smaller["training"] < curve.full.training - 0.05).all()
    assert curve.points["nodes"].iloc[-1] == 0


def test_each_step_measures_its_own_change():
    model = random_model(X, 2, trees=3, sharpness=3)
    merges = size_curve(interpret(model, X, model.predict(X))).merges
    stages = [merge_nodes(model, merges.head(n)).predict(X) for n in range(len(merges) + 1)]
    np.testing.assert_allclose(
        np.abs(np.diff(stages, axis=0)).max(1), merges["max_change"], atol=1e-9
    )
    assert merges["removes"].sum() == 21


def test_idle_nodes_go_first_and_the_true_one_last():
    gates = [gate(X, 2950, age=-100), gate(X), gate(X, -5, job={"chef": 10})]
    model = build(X, gates, [1, 0.8, -0.8, -1], depth=2)
    curve = size_curve(interpret(model, X, model.predict(X)))
    assert curve.merges["node"].tolist() == [2, 3, 1]
    assert [curve.within(loss).nodes for loss in (1e-9, 0.1, 2)] == [2, 1, 0]
    with pytest.raises(InputError, match="0 or more"):
        curve.within(-1)


def test_a_second_shrink_counts_its_loss_from_the_model_as_trained():
    model = random_model(X, 2, trees=3, sharpness=3)
    y = model.predict(X)
    for _ in range(4):
        model = merge_nodes(model, size_curve(interpret(model, X, y)).within(0.05).merges)
    assert 0.95 <= r2_score(y, model.predict(X)) < 1


def test_each_term_shows_what_dropping_it_costs():
    model = tabled(X, trees=False, classes=None)
    y = model.predict(X)
    costs = term_costs(interpret(model, X, y))
    assert costs["Term"].tolist() == ["job", "rate"]
    without_job = 0.59 - X["rate"] / 10
    assert costs["R²"][0] == f"1.000 → {r2_score(y, without_job):.3f}"


def test_held_out_rows_only_report():
    model = random_model(X, 1, classes=["a", "b"])
    training, noise = interpret(model, X, model.predict(X)), np.resize(["a", "b"], len(X))
    blind, seeing = size_curve(training), size_curve(training, interpret(model, X, noise))
    assert blind.points["held_out"].isna().all()
    assert blind.within(0.02).merges.equals(seeing.within(0.02).merges)


def test_a_large_model_is_scored_at_fewer_sizes_and_an_empty_one_at_one(treeless):
    model = random_model(X[:60], 0, trees=30)
    points = size_curve(interpret(model, X[:60], model.predict(X[:60]))).points
    assert len(points) <= 30
    assert points["nodes"].iloc[[0, -1]].tolist() == [210, 0]
    assert size_curve(interpret(treeless.model, treeless.X, treeless.y)).within(0.1).merges.empty
