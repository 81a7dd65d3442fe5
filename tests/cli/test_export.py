import hashlib
import runpy

import pytest

from ntk_core import save
from ntk_core.cli.main import main
from tests.export.cards import scaled_card
from tests.export.engines import SQLite, assert_is_the_model


@pytest.fixture
def saved(binary, tmp_path):
    save(binary.model.with_cutoff(0.8), tmp_path / "m.ntk")
    return tmp_path / "m.ntk"


def export(saved, name, *flags):
    out = saved.with_name(name)
    assert main(["export", str(saved), "--out", str(out), *flags]) == 0
    assert hashlib.sha256(saved.read_bytes()).hexdigest() in out.read_text("utf-8")
    return out


def test_sql_returns_the_kept_columns(binary, saved, monkeypatch):
    monkeypatch.setattr("tests.export.engines.TABLE", "loans")
    out = export(saved, "m.sql", "--format", "sql", "--table", "loans", "--keep", "loan_id")
    found = SQLite().run(out.read_text("utf-8"), binary.X_new)
    assert found.pop("loan_id").tolist() == binary.X_new["loan_id"].tolist()
    assert_is_the_model(found, binary.model.with_cutoff(0.8), binary.X_new)


def test_python(binary, saved):
    predict = runpy.run_path(export(saved, "m.py", "--format", "python"))["predict"]
    found = predict(binary.X_new.iloc[0].to_dict())["probability_bad"]
    assert found == pytest.approx(binary.model.predict_proba(binary.X_new[:1])[0, 0], abs=1e-9)


@pytest.mark.parametrize(
    ("form", "name", "left_out"),
    [("sql", "m.sql", "wordings"), ("pmml", "m.pmml", "verdict"), ("table", "m.csv", None)],
)
def test_what_is_left_out_is_said_and_an_export_is_written_again(
    form, name, left_out, tmp_path, capsys
):
    save(scaled_card(), tmp_path / "m.ntk")
    export(tmp_path / "m.ntk", name, "--format", form)
    out = export(tmp_path / "m.ntk", name, "--format", form)
    for text in (capsys.readouterr().out, out.read_text("utf-8")):
        assert f"Left out: the {left_out}" in text if left_out else "Left out" not in text


def test_a_table_never_replaces_data(saved, capsys):
    data = saved.with_name("loans.csv")
    data.write_text("age\n30\n")
    assert main(["export", str(saved), "--format", "table", "--out", str(data)]) == 2
    assert "would replace" in capsys.readouterr().err
    assert data.read_text() == "age\n30\n"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--format", "python", "--keep", "loan_id"], "--keep is for SQL"),
        (["--format", "pmml"], "no scale"),
        (["--format", "sql", "--table", " "], "table's name"),
    ],
)
def test_bad_flags_write_nothing(saved, flags, message, capsys):
    out = saved.with_name("out")
    assert main(["export", str(saved), "--out", str(out), *flags]) == 2
    assert message in capsys.readouterr().err
    assert not out.exists()
