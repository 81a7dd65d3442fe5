from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

import ntk_core
from ntk_core import InputError
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.runs import exchange


def suggestions(run):
    return ntk_core.interpret(run.model, run.training.X[:100], run.training.y[:100]).merges


def chances(model, run):
    return model.predict_proba(run.held_out.X)


def test_merges_are_replayed_from_the_disk_and_undone_step_by_step(store, run):
    models, versions = [run.model], [run.version]
    for _ in range(2):
        costliest = suggestions(run).query("node > 1").tail(1)
        models.append(ntk_core.merge_nodes(models[-1], costliest))
        run.apply_merges(costliest)
        versions.append(run.version)
    assert len(set(versions)) == 3
    assert store.open(run.id).merge_log["step"].tolist() == [1, 2]
    for model, version in reversed(list(zip(models, versions, strict=True))):
        again = store.open(run.id)
        assert again.version == version
        np.testing.assert_array_equal(chances(again.model, run), chances(model, run))
        again.undo()


def test_a_merge_that_does_not_fit_is_not_saved(store, run):
    with pytest.raises(InputError):
        run.apply_merges(suggestions(run).head(1).assign(tree=999))
    assert store.open(run.id).merge_log.empty


def test_a_second_tab_cannot_undo_or_repeat_what_it_has_not_seen(store, run):
    other_tab = store.open(run.id)
    cheapest = suggestions(other_tab).head(1)
    run.apply_merges(cheapest)
    for stale in (other_tab.undo, lambda: other_tab.apply_merges(cheapest)):
        with pytest.raises(InputError, match="another tab"):
            stale()
    other_tab.set_policy(cutoff=Cutoff(0, 0.3))
    both = store.open(run.id)
    assert (len(both.merge_log), both.model.cutoff_.threshold) == (1, 0.3)


def test_tabs_that_write_at_once_lose_nothing(store, run):
    with ThreadPoolExecutor(8) as tabs:
        list(tabs.map(lambda n: store.open(run.id).keep(f"note {n}", [n]), range(16)))
    assert store.open(run.id).edits.kept == {f"note {n}": [n] for n in range(16)}


def test_the_cutoff_changes_decisions_and_leaves_the_original_alone(store, run):
    trees = run.trees_version
    run.set_policy(cutoff=Cutoff(0, 0.1, costs=(9.0, 1.0)))
    again = store.open(run.id)
    assert again.model.cutoff_ == Cutoff(0, 0.1, (9.0, 1.0))
    decided = again.model.predict(run.held_out.X) == again.model.classes_[0]
    np.testing.assert_array_equal(decided, chances(run.original_model, run)[:, 0] >= 0.1)
    assert again.original_model.cutoff_ is None
    assert again.trees_version == trees


def test_an_edited_model_keeps_its_own_predictions_and_scores_for_monitoring(run):
    run.apply_merges(ntk_core.interpret(run.model, run.training.X, run.training.y).merges.head(1))
    run.set_policy(cutoff=Cutoff(0, 0.2))
    rows, model = run.held_out, exchange.read_model("m.ntk", exchange.model_bytes(run))
    found = ntk_core.monitor(model, rows.X, rows.y)
    assert found.held_out.scores["accuracy"][0] == pytest.approx(model.score(rows.X, rows.y))
    assert ntk_core.monitor(model, run.training.X).predictions.psi == 0


def test_corrections_keep_their_place_among_the_merges(store, run):
    run.apply_merges(suggestions(run).head(1))
    expected = ntk_core.correct(run.model, "Not allowed").drop_column("age")
    with pytest.raises(InputError, match="needs a reason"):
        run.apply_correction(replace(expected.history_[-1], reason=""))
    run.apply_correction(expected.history_[-1])
    again = exchange.open_run(store, "run.zip", exchange.run_bytes(run))
    assert again.model.history_ == expected.history_
    np.testing.assert_array_equal(chances(again.model, run), chances(expected, run))
    assert again.model.reference_.describes(expected)


def test_steps_that_came_in_a_model_file_can_be_undone_too(store, run):
    corrected = ntk_core.correct(run.model, "Not allowed").drop_column("age")
    opened = exchange.open_model(store, "m.ntk", corrected, "loans.csv", run.table, "outcome")
    assert len(opened.held_out) == len(run.held_out)
    opened.undo()
    np.testing.assert_array_equal(
        chances(store.open(opened.id).model, run), chances(run.model, run)
    )
