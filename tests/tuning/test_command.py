"""``ntk tune``, with real trials on a tiny BERT."""

import json
import subprocess
import sys

import optuna
import pytest
from optuna.trial import TrialState

from ntk_core import InputError
from ntk_core.cli.main import main
from ntk_core.tuning import extras
from ntk_core.tuning.studies import complete_trials, open_storage
from ntk_core.tuning.text.classifier import TextClassifier
from ntk_core.tuning.text.corpus import split_corpus

# The command, made to wait in its first trial until it reads a line.
PAUSING = """
import sys
from ntk_core.cli.main import main
from ntk_core.tuning.text.task import TextTask

attempt = TextTask.attempt

def paused(task, recipe):
    TextTask.attempt = attempt
    print("in a trial", flush=True)
    sys.stdin.readline()
    return attempt(task, recipe)

TextTask.attempt = paused
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture
def command(tiny_bert, reviews, tmp_path, monkeypatch):
    monkeypatch.setenv("NTK_HOME", str(tmp_path))
    reviews.to_csv(data := tmp_path / "reviews.csv", index=False)
    columns = ["--text", "review", "--target", "label"]
    out = ["--out", str(tmp_path / "best.safetensors")]
    return ["tune", str(data), *columns, "--model", tiny_bert, "--startup", "2", "--json", *out]


def only_study(home):
    storage = open_storage(home / "studies.db")
    (name,) = optuna.get_all_study_names(storage)
    return optuna.load_study(study_name=name, storage=storage)


def test_it_saves_the_best_on_validation_and_reports_its_test_score(
    command, reviews, tmp_path, capsys
):
    assert main([*command, "--trials", "5"]) == 0
    result, study = json.loads(capsys.readouterr().out), only_study(tmp_path)
    assert len(study.trials) == 5
    assert result["validation"] == study.best_value
    assert result["settings"] == study.trials[result["trial"]].params
    corpus = split_corpus(reviews, "review", "label")
    predicted = TextClassifier.load(result["classifier"]).predict_proba(corpus.test.texts)
    assert (predicted.argmax(1) == corpus.test.labels).mean() == result["test"]

    (tmp_path / "best.safetensors").unlink()
    assert main([*command, "--trials", "5"]) == 0
    assert json.loads(capsys.readouterr().out) == result
    assert len(only_study(tmp_path).trials) == 5


@pytest.mark.slow
def test_two_processes_share_a_study_and_it_resumes_after_a_kill(command, tmp_path):
    def start():
        arguments = [sys.executable, "-c", PAUSING, *command, "--trials", "3"]
        return subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    with start() as killed, start() as survivor:
        assert killed.stdout.readline() == survivor.stdout.readline() == "in a trial\n"
        first, second = only_study(tmp_path).trials
        assert first.state == second.state == TrialState.RUNNING
        assert first.params != second.params
        killed.kill()
        survivor.communicate("\n")
        assert survivor.returncode == 0
    before = complete_trials(only_study(tmp_path))
    assert len(before) == 3

    with open_storage(tmp_path / "studies.db").engine.begin() as connection:
        connection.exec_driver_sql("UPDATE trial_heartbeats SET heartbeat = '2020-01-01 00:00:00'")
    assert main([*command, "--trials", "5"]) == 0
    study = only_study(tmp_path)
    (lost,) = study.get_trials(states=[TrialState.FAIL])
    after = complete_trials(study)
    assert (after[:3], len(after)) == (before, 5)
    assert after[3].params == lost.params


def test_other_settings_may_not_join_a_study_or_replace_its_file(command, capsys):
    assert main([*command, "--trials", "1", "--study", "mine"]) == 0
    assert main([*command, "--study", "mine", "--max-length", "8"]) == 2
    assert "other settings (max_length)" in capsys.readouterr().err
    assert main([*command, "--study", "another"]) == 2
    assert "classifier of another study" in capsys.readouterr().err


def test_bad_numbers_and_a_missing_extra_are_named(command, capsys, monkeypatch):
    assert main([*command, "--trials", "0"]) == 2
    assert "--trials is 0" in capsys.readouterr().err
    monkeypatch.setattr(extras, "find_spec", lambda name: None if name == "transformers" else name)
    assert main(command) == 2
    assert 'pip install "neural-tree-kernel[text]"' in capsys.readouterr().err


def test_a_storage_that_will_not_open_is_named_without_its_password(tmp_path):
    (notes := tmp_path / "notes.db").write_text("This is not a database. " * 20)
    for address in (notes, tmp_path / "absent.db", "nosuchdriver://me:secret@/studies"):
        with pytest.raises(InputError) as caught:
            open_storage(address)
        assert "secret" not in str(caught.value)
    assert not (tmp_path / "absent.db").exists()
