import io
import os
import signal
import socket
import subprocess
import sys

import pytest
from joblib import Parallel, delayed

from ntk_core.cli import cluster
from ntk_core.cli.main import COMMANDS, main
from ntk_core.files import write_atomically


def test_help_lists_every_command_without_loading_a_heavy_library():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "ntk_core", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "argparse" in loaded
    assert not loaded & {"numpy", "pandas", "torch", "sklearn", "streamlit", "joblib", "optuna"}
    assert all(f"\n    {command} " in done.stdout for command in COMMANDS)


@pytest.fixture
def own_port():
    """A loopback port that this test holds, and on which nothing answers."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held


def test_a_port_in_use_is_a_clear_error(own_port, capsys):
    own_port.listen()
    port = own_port.getsockname()[1]
    assert main(["app", "--port", str(port)]) == 2
    assert f"port {port}: address already in use" in capsys.readouterr().err


def test_a_scheduler_that_does_not_answer_is_a_clear_error(own_port, capsys, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    address = f"tcp://127.0.0.1:{own_port.getsockname()[1]}"
    assert main(["fit", "a.csv", "--target", "y", "--out", "m.ntk", "--scheduler", address]) == 2
    assert "No Dask scheduler answers" in capsys.readouterr().err


def test_without_dask_the_option_says_what_to_install(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert main(["fit", "a.csv", "--target", "y", "--out", "m.ntk", "--scheduler", "unused"]) == 2
    assert "pip install" in capsys.readouterr().err


def run_instead(monkeypatch, command):
    monkeypatch.setattr("ntk_core.cli.inspect.run", lambda args: command())
    return main(["inspect", "a.csv"])


def test_sigterm_leaves_no_part_of_a_file(tmp_path, monkeypatch):
    def parts():
        yield b"first"
        signal.raise_signal(signal.SIGTERM)

    before = signal.getsignal(signal.SIGTERM)
    assert run_instead(monkeypatch, lambda: write_atomically(tmp_path / "out", parts())) == 143
    assert list(tmp_path.iterdir()) == []
    assert signal.getsignal(signal.SIGTERM) == before


def test_a_killed_worker_is_a_message(monkeypatch, capsys):
    assert run_instead(monkeypatch, lambda: Parallel(2)([delayed(os._exit)(9)])) == 2
    assert "worker process was killed" in capsys.readouterr().err


def test_a_label_that_the_terminal_lacks_is_escaped(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert run_instead(monkeypatch, lambda: print("spłacony é", flush=True)) == 0
    assert sys.stdout.buffer.getvalue() == b"sp\\u0142acony \xe9\n"
