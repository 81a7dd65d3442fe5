from io import StringIO

import numpy as np
import pandas as pd
import pytest

from ntk_core import InputError, interpret, load, merge_nodes, save
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.trees import routing
from tests.handmade import GRID, applicants, build, gate, random_model

X = applicants()
YOUNG, CHEF = gate(X, 295, age=-10), gate(X, -10, job={"chef": 20})
OWNER = gate(X, -10, home={"own": 20})


def suggestions(model):
    return interpret(model, X, model.predict(X)).merges


def row_of(merges, tree, node):
    return merges[(merges["tree"] == tree) & (merges["node"] == node)]


def answers(model):
    return model.response(model.latent_mean(model.read_cells(X)))


def one_tree(gates, values=(1, 0.4, -0.3, -1), **settings):
    return build(X, gates, list(values), depth=2, classes=["no", "yes"], **settings)


@pytest.mark.parametrize(
    ("model", "node", "reason", "action"),
    [
        (one_tree([YOUNG, gate(X, 0, rate=1e-3), CHEF]), 2, "near 0.5", "Replace with one leaf"),
        (one_tree([YOUNG, gate(X, 1.5), CHEF]), 2, "stays near 0.82", "Replace with one leaf"),
        (one_tree([gate(X, -12), YOUNG, CHEF]), 1, "stuck", "Keep only its no side"),
        (one_tree([gate(X, -12), YOUNG, CHEF]), 2, "Hardly any row", "Replace with one leaf"),
        (one_tree([YOUNG, OWNER, CHEF], (1, 1, 0, -1)), 2, "same effect", "Replace with one leaf"),
        (one_tree([YOUNG, OWNER, CHEF], (0.5, 0.501, 0.5, 0.502)), 1, "idle", "Drop the tree"),
    ],
)
def test_each_kind_of_free_merge_is_found(model, node, reason, action):
    (row,) = row_of(suggestions(model), 1, node).itertuples()
    assert reason in row.reason
    assert (row.action, row.free) == (action, True)


def test_far_apart_values_with_one_effect_merge_without_passing_between_them():
    bowl = 3 * GRID[None, :, None] ** 2
    model = one_tree([10 * YOUNG, OWNER, CHEF], (0.8, -0.8, 0, 0.3), curves=bowl)
    (row,) = row_of(suggestions(model), 1, 2).itertuples()
    assert "same effect" in row.reason
    assert row.max_change < 0.002


def test_small_weights_alone_do_not_make_a_merge_free():
    merges = suggestions(one_tree([gate(X, 0, age=1e-4), OWNER, CHEF], (1, -1, 1, -1)))
    assert "near 0.5" in row_of(merges, 1, 1)["reason"].item()
    assert not merges["free"].any()


@pytest.mark.parametrize("classes", [None, "ab", "abc"])
@pytest.mark.parametrize("planning_rows", [(50, 50), (400, 400)])
def test_the_stated_effect_is_what_the_merge_does(classes, planning_rows, monkeypatch):
    monkeypatch.setattr(routing, "_PLANNING_ROWS", planning_rows)
    monkeypatch.setattr(routing, "_MOST_CHUNK_ROWS", 300)
    model = random_model(X, 5, trees=2, classes=classes and list(classes), sharpness=3)
    model = model.with_cutoff(Cutoff(0, 0.3)) if classes else model
    before, merges = answers(model), suggestions(model)
    assert set(merges["becomes"]) > {"leaf"}
    for _, row in merges.iterrows():
        merged = merge_nodes(model, row)
        assert np.abs(answers(merged) - before).max() == pytest.approx(row["max_change"], abs=1e-9)
        assert len(merged.gp_.shape.node_index) == 14 - row["removes"] < 14
        if classes:
            assert np.mean(merged.predict(X) != model.predict(X)) == pytest.approx(
                row["changed_share"]
            )
    np.testing.assert_array_equal(answers(model), before)


def test_numbers_never_change_and_a_new_leaf_takes_the_leftmost():
    model = one_tree([YOUNG, OWNER, gate(X, -12)])
    merged = merge_nodes(model, row_of(suggestions(model), 1, 3))
    result = interpret(merged, X, model.predict(X))
    assert result.nodes[["node", "left", "right"]].to_numpy().tolist() == [[1, 2, 6], [2, 4, 5]]
    assert result.leaves["leaf"].tolist() == [1, 2, 3]
    assert result.leaves["value"][2] == pytest.approx(-1, abs=1e-4)
    assert (len(merged.merges_), model.merges_) == (1, ())


def test_nested_merges_apply_together_in_any_order():
    model = one_tree([gate(X, -12), YOUNG, CHEF])
    merges = suggestions(model)
    for rows in (merges, merges[::-1], pd.concat([merges, merges])):
        kept = merge_nodes(model, rows[rows["node"] < 3])
        assert list(kept.gp_.shape.node_index) == [(1, 3)]
        np.testing.assert_allclose(answers(kept), answers(model), atol=1e-4)
        gone = merge_nodes(model, rows)
        assert gone.gp_.shape.trees == ()
        assert np.ptp(answers(gone), axis=0).max() == 0


def test_a_suggestion_outlives_merges_elsewhere_but_not_in_its_own_part():
    model = one_tree([YOUNG, OWNER, CHEF])
    merges = suggestions(model)
    merged = merge_nodes(model, row_of(merges, 1, 2))
    assert len(merge_nodes(merged, row_of(merges, 1, 3)).gp_.shape.node_index) == 1
    with pytest.raises(InputError, match="no node 2 in tree 1"):
        merge_nodes(merged, row_of(merges, 1, 2))
    with pytest.raises(InputError, match="before that part of the tree changed"):
        merge_nodes(merged, row_of(merges, 1, 1))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: suggestions(one_tree([CHEF, YOUNG, OWNER])), "another model"),
        (lambda rows: rows.assign(tree=7), "no node"),
        (lambda rows: rows.assign(value=5.0), "altered"),
        (lambda rows: rows.assign(becomes="up"), "altered"),
        (lambda rows: rows[["tree", "node"]], "Keep all their columns"),
        (lambda rows: 3, "not rows"),
    ],
)
def test_rows_that_do_not_fit_are_refused(spoil, message):
    model = one_tree([YOUNG, OWNER, CHEF])
    with pytest.raises(InputError, match=message):
        merge_nodes(model, spoil(suggestions(model)))


def test_suggestions_and_merged_models_survive_the_disk(regression, tmp_path):
    model, rows, y, _, _ = regression
    merges = interpret(model, rows, y).merges.head(2)
    save(model, tmp_path / "full.ntk")
    merged = merge_nodes(load(tmp_path / "full.ntk"), pd.read_csv(StringIO(merges.to_csv())))
    save(merged, tmp_path / "merged.ntk")
    again = load(tmp_path / "merged.ntk")
    np.testing.assert_allclose(again.predict(rows), merge_nodes(model, merges).predict(rows))
    assert [row["reason"] for row in again.merges_] == merges["reason"].tolist()
    assert np.isfinite(again.predict_interval(rows)).all()
    assert merge_nodes(model, merges[:0]).gp_.shape == model.gp_.shape
