from pathlib import Path

import numpy as np
import pytest

from ntk_core import InputError, correct, interpret, load, merge_nodes, monitor, undo
from ntk_core.decisions.adverse import reason_codes
from ntk_core.estimators.model_file import from_bytes, to_bytes


def edited(model, X):
    """Return a model and its copies after a merge, two corrections and another merge."""

    def merged(model):
        return merge_nodes(model, interpret(model, X, model.predict(X)).merges.head(1))

    models = [model, merged(model)]
    models.append(correct(models[-1], "Not  allowed\n").drop_column(model.encoder_.names[0]))
    tree = models[-1].gp_.trees[0]
    amount = float(tree.leaf_effects.mean())
    models.append(
        correct(models[-1], "Too much").set_leaf(tree.number, tree.shape.leaves[0], amount)
    )
    return [*models, merged(models[-1])]


@pytest.mark.parametrize("is_format_1", [False, True])
def test_a_saved_history_is_undone_step_by_step_to_the_same_bytes(regression, is_format_1):
    old = load(Path(__file__).parents[1] / "estimators/format_1/regressor.ntk")
    model = old if is_format_1 else regression.model
    models = edited(model, X := model.background_)
    again = from_bytes(to_bytes(models[-1]))
    steps = [(step.action, step.reason) for step in again.history_]
    assert steps == [
        ("merge", ""),
        ("drop_column", "Not allowed"),
        ("set_leaf", "Too much"),
        ("merge", ""),
    ]
    for expected in reversed(models):
        np.testing.assert_array_equal(again.predict_interval(X), expected.predict_interval(X))
        assert to_bytes(again) == to_bytes(expected)
        again = undo(again) if again.history_ else again
    assert len({to_bytes(model) for model in models}) == len(models)
    with pytest.raises(InputError, match="nothing to undo"):
        undo(again)


def test_undo_keeps_the_cut_off_and_a_new_fit_forgets_the_history(binary):
    corrected = correct(binary.model, "Why").drop_column("sex").with_cutoff(0.2)
    assert undo(corrected).cutoff_.threshold == 0.2
    assert corrected.fit(binary.X[:50], binary.y[:50]).history_ == ()


def test_a_dropped_column_leaves_the_reason_codes_and_the_monitoring_true(binary):
    model = binary.model.with_adverse_class("bad", {"age": ("A1", "Too young")})
    corrected = correct(model, "Why").drop_column("age")
    assert reason_codes(corrected) == {k: v for k, v in reason_codes(model).items() if k != "age"}
    found = monitor(corrected, binary.X.drop(columns="age"))
    assert [column.psi for column in found.columns] == pytest.approx([0] * 5, abs=1e-9)
    assert found.predictions is None
    assert "edited after" in " ".join(found.notes)
