"""Every release must open this committed run folder, with the same predictions."""

import json
import shutil
from pathlib import Path

import numpy as np

from ntk_core.runs.disk import from_json, to_json
from ntk_core.runs.edits import Edits
from ntk_core.runs.jobs import JobProgress
from ntk_core.runs.store import RunStore

FIXTURE = Path(__file__).with_name("format_1")


def test_a_run_of_format_1_opens_with_its_edits_and_the_same_predictions(tmp_path):
    expected = json.loads((FIXTURE / "expected.json").read_text())
    (run,) = RunStore(shutil.copytree(FIXTURE, tmp_path / "home")).runs()
    assert (run.name, run.state, run.record.format) == ("Penguins", "finished", 1)
    assert (run.table.frame.shape, run.record.recipe.without) == ((344, 8), ("year",))
    assert (len(run.merge_log), run.kept("report-purpose")) == (2, "Tell the species apart.")
    assert run.progress.curve

    X = run.held_out.X
    assert X.index.tolist() == expected["rows"]
    assert run.model.seen(run.training.X).all()
    assert run.model.predict(X).tolist() == expected["predictions"]
    for model, key in ((run.original_model, "as_trained"), (run.model, "probabilities")):
        np.testing.assert_allclose(model.predict_proba(X), expected[key], atol=1e-7)


def test_saving_again_keeps_every_key_of_format_1():
    run = FIXTURE / "runs" / "penguins"
    files = {"progress.json": JobProgress, "edits/local.json": Edits}
    for name, kind in files.items():
        data = (run / name).read_bytes()
        saved = json.loads(to_json(from_json(data, kind, name)))
        assert json.loads(data).items() <= saved.items()


def test_a_renamed_run_of_format_1_keeps_its_recipe_and_its_link(tmp_path):
    home = shutil.copytree(FIXTURE, tmp_path / "home")
    (run,) = RunStore(home).runs()
    before = run.recipe
    run.rename("Birds")
    again = RunStore(home, "stranger").open(run.id)
    assert (again.name, again.recipe, again.record.format) == ("Birds", before, 3)
    assert (before.target, before.without, before.settings["preset"]) == (
        "species",
        ("year",),
        "readable",
    )
