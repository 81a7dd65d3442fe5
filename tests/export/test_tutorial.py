"""The tutorial's commands run as printed, and do what it says."""

import hashlib
import os
import re
import shlex
import subprocess
from pathlib import Path

import pandas as pd

from ntk_core.cli.main import main
from ntk_core.decisions.verdicts import REFER
from tests.browser.driver import pdf_text

ROOT = Path(__file__).parents[2]


def commands():
    page = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    script = "".join(re.findall(r"^```sh\n(.*?)^```", page, re.DOTALL | re.MULTILINE))
    return re.split(r"\n(?! )", script.replace("\\\n", "").strip())


def test_the_tutorial(postgresql, tmp_path, monkeypatch):
    (tmp_path / "sample_data").symlink_to(ROOT / "sample_data")
    monkeypatch.chdir(tmp_path)
    for command in commands():
        if command.startswith("ntk "):
            assert main(shlex.split(command)[1:]) == 0, command
        else:
            subprocess.run(command, shell=True, check=True, env=os.environ | postgresql.environment)

    in_database, by_ntk = (
        pd.read_csv(name, index_col="id").sort_index()
        for name in ("from_postgresql.csv", "from_ntk.csv")
    )
    assert {"verdict", "score", "adverse_code_4"} < set(in_database)
    pd.testing.assert_frame_equal(in_database, by_ntk[list(in_database)], rtol=0, atol=1e-9)
    assert 0.08 < by_ntk["verdict"].eq(REFER).mean() < 0.12
    assert "A term of 48 months is too long" in set(by_ntk["adverse_reason_1"])

    digest = hashlib.sha256(Path("signed.ntk").read_bytes()).hexdigest()
    for name in ("signed.sql", "signed.py", "signed.pmml", "card.csv"):
        assert digest in Path(name).read_text("utf-8"), name
    report = pdf_text(Path("report.pdf").read_bytes())
    record = report[report.rindex("preset = scorecard") :]
    assert digest in record.replace(" ", "")
    for choice in ("duration_months", '"foreign_worker"', "under 1000 from -", "costs 5", "10%"):
        assert choice in record
    assert "113 held-out rows" in pdf_text(Path("monitoring.pdf").read_bytes())
