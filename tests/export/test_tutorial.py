"""The tutorial's commands run as printed, and do what it says."""

import hashlib
import os
import re
import shlex
import subprocess
from pathlib import Path

import pandas as pd

from ntk_core.cli.main import main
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

    in_database, by_ntk = pd.read_csv("from_postgresql.csv"), pd.read_csv("from_ntk.csv")
    assert list(in_database) == ["prediction", "probability_female", "probability_male"]
    pd.testing.assert_frame_equal(in_database, by_ntk[list(in_database)], rtol=0, atol=1e-6)

    digest = hashlib.sha256(Path("signed.ntk").read_bytes()).hexdigest()
    assert digest in Path("signed.sql").read_text("utf-8")
    monitoring = pdf_text(Path("monitoring.pdf").read_bytes())
    assert digest[:12] in monitoring
    assert "113 held-out rows" in monitoring
    report = pdf_text(Path("report.pdf").read_bytes())
    record = report[report.rindex("preset = readable") :]
    assert digest in record.replace(" ", "")
    for choice in ("body_mass_g", '"island"', '"year"', "Too few Chinstraps", "costs 3"):
        assert choice in record
