"""Every release must open this committed run folder, and replay its edits to the same model."""

import json
import shutil
from pathlib import Path

import numpy as np

from ntk_core.estimators.model_file import model_hash
from ntk_core.estimators.referrals import Band
from ntk_core.runs.older import PRINTED_SCALE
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


def test_its_hash_is_the_one_that_was_signed(tmp_path):
    (run,) = RunStore(shutil.copytree(FIXTURE, tmp_path / "home")).runs()
    assert model_hash(run.model)[:16] == "3e887f8e3c2e71f3"


def test_a_scale_that_was_kept_with_the_page_is_there_to_train_on(tmp_path):
    home = shutil.copytree(FIXTURE, tmp_path / "home")
    (file,) = home.glob("runs/*/edits/local.json")
    kept = {"scaling": True, "scaling-odds": 20.0, "report-title": "June"}
    file.write_text(json.dumps(json.loads(file.read_text()) | {"kept": kept}))
    (run,) = RunStore(home).runs()
    assert (run.kept(PRINTED_SCALE), run.kept("report-title")) == ({"odds": 20}, "June")
    assert model_hash(run.model)[:16] == "3e887f8e3c2e71f3"


def test_its_share_keeps_its_rule_until_another_is_set(tmp_path):
    (run,) = RunStore(shutil.copytree(FIXTURE, tmp_path / "home")).runs()
    run.keep("report-title", "June")
    assert model_hash(run.model)[:16] == "3e887f8e3c2e71f3"
    run.set_policy(referral_share=0.1)
    assert isinstance(run.model.referrals_, Band) and run.model.referrals_.refers_any
    run.set_policy(referral_share=None)
    assert not run.model.referrals_.refers_any
