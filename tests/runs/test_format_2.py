"""Every release must open this committed run folder, and replay its edits to the same model."""

import json
import shutil
from pathlib import Path

import numpy as np

from ntk_core.runs.store import RunStore

FIXTURE = Path(__file__).with_name("format_2")


def test_a_run_of_format_2_opens_with_its_corrections_and_its_policy(tmp_path):
    expected = json.loads((FIXTURE / "expected.json").read_text())
    (run,) = RunStore(shutil.copytree(FIXTURE, tmp_path / "home")).runs()
    assert (run.state, run.record.format) == ("finished", 2)
    assert [step.action for step in run.model.history_] == ["merge", "drop_column"]
    assert (run.edits.referral_share, run.edits.adverse.position) == (0.1, 1)
    X = run.held_out.X
    assert X.index.tolist() == expected["rows"]
    assert run.model.predict(X).tolist() == expected["predictions"]
    np.testing.assert_allclose(run.model.predict_proba(X), expected["probabilities"], atol=1e-7)
