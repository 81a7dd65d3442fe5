import hashlib
import json
import subprocess
import sys
from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from ntk_core import InputError, load, merge_nodes, save, undo
from ntk_core.estimators import model_file
from ntk_core.estimators.cutoff import Cutoff

EVERY_KIND = ["binary", "multiclass", "regression", "ensemble", "networks", "treeless"]


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_a_saved_model_comes_back_whole(kind, request, tmp_path):
    model, X, _, X_new, _ = request.getfixturevalue(kind)
    save(model, tmp_path / "m.ntk")
    again = load(tmp_path / "m.ntk")
    assert vars(again).keys() == vars(model).keys()
    assert again.get_params() == model.get_params()
    np.testing.assert_array_equal(again.predict(X_new), model.predict(X_new))
    np.testing.assert_allclose(again.predict_interval(X_new), model.predict_interval(X_new), 1e-12)
    assert again.background_.equals(model.background_)
    assert again.seen(X).all()
    assert not again.seen(X_new).any()


@pytest.mark.parametrize("name", ["regressor", "networks"])
def test_files_of_format_1_give_the_answers_they_always_gave(name):
    """The files stand for those that users already have. Never make them again."""
    folder = Path(__file__).with_name("format_1")
    expected = json.loads((folder / "expected.json").read_text())
    model, rows = load(folder / f"{name}.ntk"), pd.DataFrame(expected["rows"])
    np.testing.assert_allclose(model.predict(rows), expected[name]["predictions"], atol=1e-7)
    np.testing.assert_allclose(model.predict_interval(rows), expected[name]["intervals"], atol=1e-7)


@pytest.mark.parametrize("name", ["corrected", "scorecard"])
def test_files_of_format_2_give_the_answers_they_always_gave(name):
    """Never make these again either."""
    folder = Path(__file__).with_name("format_2")
    saved = json.loads((folder / "expected.json").read_text())
    model, rows, expected = load(folder / f"{name}.ntk"), pd.DataFrame(saved["rows"]), saved[name]
    assert model.predict(rows).tolist() == pytest.approx(expected["predictions"])
    np.testing.assert_allclose(model.predict_interval(rows), expected["intervals"], atol=1e-7)
    assert model_file.to_bytes(model) == (folder / f"{name}.ntk").read_bytes()
    if name == "corrected":
        assert model.history_[-1].reason == "Not asked any more"
        np.testing.assert_allclose(undo(model).predict_proba(rows), expected["undone"], atol=1e-7)


@pytest.mark.parametrize("name", ["points", "rates", "paper", "long"])
def test_files_of_format_3_give_the_answers_they_always_gave(name):
    """Nor these."""
    folder = Path(__file__).with_name("format_3")
    saved = json.loads((folder / "expected.json").read_text())
    model, rows, expected = load(folder / f"{name}.ntk"), pd.DataFrame(saved["rows"]), saved[name]
    assert model.predict(rows).tolist() == pytest.approx(expected["predictions"])
    np.testing.assert_allclose(model.predict_interval(rows), expected["intervals"], atol=1e-7)
    assert model_file.to_bytes(model) == (folder / f"{name}.ntk").read_bytes()
    assert model.fingerprints_.is_partial == (name == "long")
    if name == "points":
        assert model.predict_points(rows).tolist() == expected["scores"]
        assert undo(undo(model)).predict_points(rows).tolist() == expected["undone"]
        assert model.adverse_.gap_wordings == {"income": "No income stated"}


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[1].glob("*/format_1/**/*.ntk")))
def test_a_model_of_format_1_is_written_back_byte_for_byte(path):
    assert model_file.to_bytes(load(path)) == path.read_bytes()


def test_merges_of_format_1_keep_their_fingerprint_and_their_hash():
    """Both values are the first release's."""
    folder = Path(__file__).with_name("format_1")
    model = load(folder / "regressor.ntk")
    merge = {"tree": 1, "node": 2, "becomes": "leaf", "value": 0.25, "fingerprint": "m20970122980b"}
    content = model_file.to_bytes(merge_nodes(model, merge))
    assert hashlib.sha256(content).hexdigest()[:16] == "ee1b5dff12acba14"


def test_using_a_model_imports_no_pytorch(binary, tmp_path):
    save(binary.model, tmp_path / "m.ntk")
    binary.X_new[:5].assign(y=binary.y_new).to_csv(tmp_path / "rows.csv", index=False)
    script = """
import sys, ntk_core
model, X = ntk_core.load("m.ntk"), ntk_core.read_table("rows.csv").frame
model.predict_interval(X)
assert not {"numba", "dask"} & set(sys.modules)
ntk_core.explain(model, X), ntk_core.interpret(model, X, X["y"]).merges
assert not {"torch", "gpytorch"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_the_cut_off_is_saved(binary):
    cutoff = Cutoff(0, 1 / 6, (5.0, 1.0))
    again = model_file.from_bytes(model_file.to_bytes(binary.model.with_cutoff(cutoff)))
    assert again.cutoff_ == cutoff
    declined = again.predict_proba(binary.X_new)[:, 0] >= 1 / 6
    np.testing.assert_array_equal(again.predict(binary.X_new) == "bad", declined)


def test_the_file_holds_no_training_row(binary):
    assert b"L0001" not in model_file.to_bytes(binary.model)
    assert not binary.model.seen(binary.model.background_).any()


def test_any_flipped_byte_or_cut_is_reported(binary):
    content = model_file.to_bytes(binary.model)
    for at in np.random.default_rng(0).integers(len(content), size=60):
        flipped = bytearray(content)
        flipped[at] ^= 0x10
        for damaged in (bytes(flipped), content[:at]):
            with pytest.raises(InputError, match="damaged"):
                model_file.from_bytes(damaged)


@pytest.mark.parametrize("fault", ["leaves", "class", "cutoff", "columns"])
def test_a_right_checksum_over_an_unusable_model_is_reported(multiclass_trees, fault):
    model = copy(multiclass_trees.model)
    if fault == "leaves":
        trees = tuple(replace(tree, values=tree.values[1:]) for tree in model.gp_.trees)
        model.gp_ = replace(model.gp_, trees=trees)
    elif fault == "class":
        model.classes_ = model.classes_[:-1]
    elif fault == "cutoff":
        model.cutoff_ = Cutoff(3, 0.5)
    else:
        model.encoder_ = replace(model.encoder_, columns=model.encoder_.columns[:-1])
    with pytest.raises(InputError, match="damaged"):
        model_file.from_bytes(model_file.to_bytes(model))


@pytest.mark.parametrize("dtype", ["M8[D]", "M8[us]", "M8[ns]", "m8[s]"])
def test_dates_and_durations_are_saved_as_classes(binary, dtype):
    model = copy(binary.model)
    model.classes_ = np.array([19_000, 19_031], dtype=dtype)
    again = model_file.from_bytes(model_file.to_bytes(model))
    np.testing.assert_array_equal(again.classes_, model.classes_, strict=True)


def test_a_model_trained_on_a_gpu_can_be_refitted_without_one(binary):
    model = copy(binary.model)
    model.device = model.device_ = "cuda"
    content = model_file.to_bytes(model)
    again = model_file.from_bytes(content)
    clone(again).check_settings()
    assert again.device == "auto"
    assert model_file.to_bytes(again) == content


def test_a_newer_format_says_to_upgrade():
    header = json.dumps({"__metadata__": {"ntk": json.dumps({"format": 99})}}).encode()
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        model_file.from_bytes(len(header).to_bytes(8, "little") + header)


def test_missing_paths_are_input_errors(binary, tmp_path):
    with pytest.raises(InputError, match="Cannot open"):
        load(tmp_path / "absent.ntk")
    with pytest.raises(InputError, match="Cannot write"):
        save(binary.model, tmp_path / "absent" / "m.ntk")


def test_the_same_model_has_the_same_file(binary):
    fits = (
        clone(binary.model).set_params(random_state=None, n_jobs=jobs) for jobs in (None, None, 2)
    )
    assert len({model_file.to_bytes(model.fit(binary.X, binary.y)) for model in fits}) == 1
