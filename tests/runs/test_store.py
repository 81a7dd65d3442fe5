import json

import pandas as pd
import pytest

from ntk_core import InputError
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.runs import exchange, jobs
from ntk_core.runs.samples import SAMPLES
from ntk_core.runs.store import RunStore
from ntk_core.tables.options import ReadOptions


def files_under(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_queued_run_holds_the_table_as_it_was_read(store, draft):
    run = store.open(store.train(draft).id)
    assert (run.state, run.target, run.task) == ("queued", "outcome", "classification")
    pd.testing.assert_frame_equal(run.table.frame, draft.table.frame)
    assert run.table.columns == draft.table.columns
    assert run.table.notes == draft.table.notes
    assert len(run.held_out) == 160
    assert sorted([*run.training.y.index, *run.held_out.y.index]) == list(range(800))


def test_rows_with_no_target_are_on_neither_side(store):
    lines = [f"{n / 7},{'' if n % 10 == 0 else 'ab'[n % 2]}" for n in range(50)]
    run = store.train(store.new_draft("gaps.csv", "\n".join(["size,kind", *lines]).encode()))
    assert {*run.training.y.index, *run.held_out.y.index} == {n for n in range(50) if n % 10}


def test_a_draft_and_its_choices_outlive_the_session(store, draft):
    draft.update(options=ReadOptions(kinds={"age": "level"}), without=["sex"])
    again = RunStore(store.home, "ann").draft()
    assert (again.name, again.recipe.target, again.recipe.without) == (
        "loans.csv",
        "outcome",
        ("sex",),
    )
    assert again.table.frame["age"].dtype == "str"


def test_a_stale_tab_cannot_change_a_newer_upload(store, draft):
    store.new_draft("newer.csv", b"a,b\n1,2\n")
    draft.update(target="sex")
    assert (store.draft().name, store.draft().recipe.target) == ("newer.csv", None)
    assert not draft.path.exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"depth": 20}, "depth is 20"),
        ({"n_trees": 4000, "depth": 8}, "too large"),
        ({"colour": "red"}, 'no setting "colour"'),
        ({"random_state": -1}, "seed is -1"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_queued(store, draft, settings, message):
    draft.update_settings(**settings)
    with pytest.raises(InputError, match=message):
        store.train(draft)
    assert store.runs() == []


def test_a_retrain_keeps_the_held_out_rows(store, draft):
    first = store.train(draft)
    second = store.retrain(first, first.recipe.dropping(["sex"]).with_settings(random_state=5))
    assert second.held_out.y.index.equals(first.held_out.y.index)
    assert [job.folder.id for job in jobs.waiting(store.home)] == [first.id, second.id]


def test_rename_and_delete(store, draft):
    run = store.train(draft)
    run.rename("  June\n review ")
    assert store.open(run.id).name == "June review"
    with pytest.raises(InputError, match="needs a name"):
        run.rename(" ")
    store.delete(run)
    assert store.runs() == jobs.waiting(store.home) == []
    assert not list(store.home.rglob("*.parquet"))
    with pytest.raises(InputError, match="no such run"):
        run.keep("purpose", "too late")
    assert not run.folder.path.exists()


def test_a_visitor_lists_only_the_samples_and_their_own(store, stranger, run, draft):
    sample = store.open("sample-penguins")
    assert [each.id for each in store.runs()] == [run.id, sample.id]
    assert [each.id for each in stranger.runs()] == [sample.id]
    assert stranger.draft() is None
    assert len(run.id) == 32


def test_a_link_shows_the_owners_work_but_cannot_change_it(store, stranger, run):
    run.set_policy(cutoff=Cutoff(0, 0.2))
    run.share(True)
    before = files_under(run.folder.path)
    shared = stranger.open(run.id)
    assert shared.model.cutoff_.threshold == 0.2
    shared.set_policy(cutoff=Cutoff(0, 0.7))
    shared.keep("purpose", "Bob's")
    for action in (
        shared.cancel,
        shared.restart,
        lambda: shared.rename("mine"),
        lambda: shared.share(False),
    ):
        with pytest.raises(InputError, match="Only the visitor who made"):
            action()
    with pytest.raises(InputError, match="Only the visitor who made"):
        stranger.delete(shared)
    assert before.items() <= files_under(run.folder.path).items()
    assert store.open(run.id).model.cutoff_.threshold == 0.2
    assert stranger.open(run.id).model.cutoff_.threshold == 0.7
    shared.discard_edits()
    assert stranger.open(run.id).model.cutoff_.threshold == 0.2


def test_nobody_changes_a_sample_for_another(store, stranger):
    sample = store.open("sample-concrete")
    sample.keep("purpose", "Ann's")
    assert stranger.open(sample.id).kept("purpose") is None
    with pytest.raises(InputError, match="Only the visitor who made"):
        store.delete(sample)


@pytest.mark.parametrize("text", ["", ".", "..", "../drafts", "/etc", "a/b", "a\\b", "a\0", "a\n"])
def test_an_id_is_never_a_path(store, text):
    with pytest.raises(InputError, match="not the id of a run"):
        store.open(text)


@pytest.mark.parametrize("name", ["../../loans.csv", "C:\\Users\\ann\\loans.csv", "/loans.csv"])
def test_a_file_name_is_never_a_path(store, tmp_path, loans_csv, name):
    assert store.train(store.new_draft(name, loans_csv)).source == "loans.csv"
    assert not list(tmp_path.parent.glob("**/home/**/loans.csv"))
    assert list(tmp_path.iterdir()) == [store.home]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "has format 99"),
        ({"name": None}, "is damaged"),
        ({"created": 1.8e12}, "is damaged"),
        ({"created": float("nan")}, "is damaged"),
    ],
)
def test_an_unreadable_run_says_why_and_spares_the_others(store, stranger, draft, change, message):
    bad, good = store.train(draft), store.train(draft)
    record = json.loads(bad.folder.record_file.read_text())
    bad.folder.record_file.write_text(json.dumps(record | change))
    with pytest.raises(InputError, match=message):
        store.open(bad.id)
    assert [run.id for run in store.runs()] == [good.id]
    assert stranger.unreadable() == []
    (listed,) = store.unreadable()
    store.delete(listed)
    assert (bad.folder.path.exists(), good.folder.path.exists()) == (False, True)


def test_a_record_that_cannot_be_read_at_all_is_the_local_users_to_delete(store, draft):
    run, local = store.train(draft), RunStore(store.home)
    run.folder.record_file.unlink()
    run.folder.record_file.mkdir()
    assert store.runs() == local.runs() == []
    local.delete(*local.unreadable())
    assert not run.folder.path.exists()


def test_empty_edits_are_discarded_by_whoever_made_them(store, stranger, run):
    run.share(True)
    stranger.open(run.id).keep("purpose", "Bob's")
    run.folder.edits_file("bob").write_bytes(b"")
    assert store.unreadable() == []
    (listed,) = stranger.unreadable()
    with pytest.raises(InputError, match="Only the visitor who made"):
        stranger.delete(listed)
    stranger.reset(listed)
    assert stranger.open(run.id).kept("purpose") is None


def test_a_run_is_its_owners_until_shared_and_again_after(store, stranger, run):
    with pytest.raises(InputError, match="no such run"):
        stranger.open(run.id)
    run.share(True)
    copy = exchange.open_run(stranger, "run.zip", exchange.run_bytes(stranger.open(run.id)))
    assert not (copy.record.is_shared or store.retrain(run, run.recipe).record.is_shared)
    run.share(False)
    with pytest.raises(InputError, match="no such run"):
        stranger.open(run.id)


def test_deleting_a_run_leaves_its_upload_and_the_choices(store, draft):
    draft.update_settings(protected=["sex"])
    run = store.train(draft)
    run.cancel()
    store.delete(run)
    assert store.draft().recipe.settings["protected"] == ["sex"]
    store.draft().discard()
    assert not any(files_under(store.home).values())


def test_two_requests_with_one_id_make_one_run(store, draft):
    first, second = (store.train(draft, run_id="f" * 32) for _ in range(2))
    assert [run.id for run in store.runs()] == [first.id] == [second.id]
    assert len(jobs.waiting(store.home)) == 1


@pytest.mark.parametrize("file", ["table.parquet", "table.json", "held_out.npy", "model.ntk"])
def test_a_cut_file_is_a_clear_error(run, file):
    path = run.folder.path / file
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="damaged"):
        run.model.predict(run.held_out.X)


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_each_sample_opens_with_its_target(store, sample):
    run = store.open(sample.run_id)
    assert run.training.y.name == sample.target
    assert f"{len(run.table.frame):,}" in sample.about
    assert set(sample.costs or ()) <= set(run.training.y)
