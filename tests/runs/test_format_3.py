"""Every release must open this committed run folder. Never make it again."""

import json
import shutil
from pathlib import Path

import pytest

from ntk_core.estimators.model_file import to_bytes
from ntk_core.runs.store import RunStore

FIXTURE = Path(__file__).with_name("format_3")


def test_a_run_of_format_3_opens_with_its_recipe_its_correction_and_its_policy(tmp_path):
    expected = json.loads((FIXTURE / "expected.json").read_text())
    (run,) = RunStore(shutil.copytree(FIXTURE, tmp_path / "home")).runs()
    assert (run.state, run.record.format) == ("finished", 3)
    assert (run.recipe.parameters.weight_column, run.model.scaling.base_score) == ("w", 600)
    assert [step.action for step in run.model.history_] == ["drop_column"]
    assert run.model.adverse_.codes["income"] == ("INC", "Too little income")
    assert run.model.referrals_.ends == pytest.approx(expected["band"])
    X = run.held_out.X
    assert X.index.tolist() == expected["rows"]
    assert run.model.predict_points(X).tolist() == expected["scores"]
    assert run.model.predict(X).tolist() == expected["predictions"]
    (file,) = FIXTURE.glob("runs/*/model.ntk")
    assert to_bytes(run.original_model) == file.read_bytes()
