import pytest

from ntk_core.runs import jobs
from ntk_core.runs.store import RunStore


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("NTK_HOME", str(tmp_path))
    monkeypatch.setattr(jobs, "keep_moving", lambda home: None)
    return RunStore(tmp_path.resolve())
