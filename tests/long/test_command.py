"""``ntk fit`` on a table that it reads chunk by chunk."""

import json
import os
import resource
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import ntk_core
from ntk_core import ModelReport
from ntk_core.cli.main import main
from ntk_core.tables import limits
from ntk_core.tables.formats import splitting
from ntk_core.tables.long import parts

INPUTS = ["row", "age", "value", "region", "is_vintage"]


@pytest.fixture(autouse=True)
def short_limits(monkeypatch):
    monkeypatch.setattr(splitting, "STRETCH", 2**16)
    monkeypatch.setattr(parts, "_LONG_BYTES", 50_000)
    monkeypatch.setattr(parts, "_LONG_CELLS", 20_000)
    monkeypatch.setattr(parts, "_PART_CELLS", 20_000)


@pytest.fixture
def fit(tmp_path, capsys):
    def run(data, *flags, target="lapsed"):
        out = tmp_path / "model.ntk"
        status = main(["fit", str(data), "--target", target, "--out", str(out), "--json", *flags])
        printed = capsys.readouterr()
        if status:
            assert status == 2 and not out.exists()
            return printed.err
        return json.loads(printed.out), ntk_core.load(out)

    return run


def written(frame, path):
    frame.to_csv(path, index=False)
    return path


def in_folder(frame, folder):
    """Two formats, two orders of the columns, a file of no rows, and Spark's mark of success."""
    folder.mkdir()
    written(frame[:5000], folder / "a.csv")
    frame[5000:9000].to_parquet(folder / "b.parquet", index=False)
    written(frame[9000:].iloc[:, ::-1], folder / "c.csv.gz")
    written(frame[:0], folder / "d.csv")
    (folder / "_SUCCESS").touch()
    return folder


def test_a_file_a_folder_and_row_groups_give_one_model(policies, tmp_path, fit):
    table = policies[[*INPUTS, "lapsed"]]
    table.to_parquet(tmp_path / "all.parquet", row_group_size=1000)
    sources = written(table, tmp_path / "all.csv"), tmp_path / "all.parquet"
    (result, model), *others = map(fit, (*sources, in_folder(table, tmp_path / "folder")))
    assert result["training_rows"] + result["scored_rows"] == len(table)
    assert result["scored_rows"] == pytest.approx(len(table) / 5, rel=0.06)
    assert list(result["set_aside"]) == ["row"]
    assert "island" in model.encoder_.columns[2].levels
    for _, other in others:
        np.testing.assert_allclose(
            other.predict_proba(table), model.predict_proba(table), atol=0.01
        )


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        ("lapsed", []),
        ("lapsed", ["--scale", "600", "50", "20"]),
        ("grade", ["--weight", "weight"]),
        ("margin", ["--split-by-group", "broker"]),
        ("claims", ["--exposure", "years", "--split-by-time", "start"]),
    ],
)
def test_the_streamed_scores_are_those_of_the_held_out_rows(policies, tmp_path, fit, target, flags):
    table = policies[[*INPUTS, *(name for name in flags if name in policies), target]]
    result, model = fit(written(table, tmp_path / "all.csv"), *flags, target=target)
    report = ModelReport(model, table.drop(columns=target), table[target])
    assert len(report.held_out) == result["scored_rows"]
    assert list(result["scores"]) == list(report.scores.to_dict())
    for key, score in report.scores.to_dict().items():
        assert result["scores"][key] == pytest.approx(score["value"], abs=1e-3), key
        width = np.ptp(result["intervals"][key])
        assert width == pytest.approx(score["high"] - score["low"], rel=0.25), key
    assert "flatter" not in report.split_sentence
    if target == "lapsed":
        rows = report.held_out
        chances = model.predict_proba(rows.X)[:, 1]
        assert result["scores"]["auc"] == pytest.approx(roc_auc_score(rows.y, chances), abs=1e-4)
        assert result["scores"]["log_loss"] == pytest.approx(log_loss(rows.y, chances))


def test_counts_are_divided_case_by_case(policies, tmp_path, fit):
    table = policies[[*INPUTS, "cases", "lapsed"]]
    _, model = fit(written(table, tmp_path / "all.csv"), "--count", "cases")
    held = table["cases"].sum() - sum(model.class_rows_)
    assert model.reference_.held_out.basis == f"{held:,} held-out cases"
    assert held == pytest.approx(table["cases"].sum() / 5, rel=0.05)
    assert ModelReport(model, table.drop(columns="lapsed"), table["lapsed"]).split.kind == "untold"


def test_copies_stay_on_one_side_but_equal_rows_of_coarse_columns_do_not(policies, tmp_path, fit):
    def sides(table):
        _, model = fit(written(table, tmp_path / "all.csv"))
        held = ModelReport(model, table.drop(columns="lapsed"), table["lapsed"]).split.held
        return pd.Series(held).groupby([table[name] for name in table], dropna=False).nunique()

    copied = pd.concat([policies[["age", "value", "lapsed"]][:4000]] * 3, ignore_index=True)
    assert sides(copied).max() == 1
    coarse = policies[["region", "lapsed"]].assign(young=policies["age"] < 30)
    assert sides(coarse).median() == 2


def test_a_class_too_rare_for_the_sample_is_still_a_class(policies, tmp_path, fit):
    table = policies[["age", "value"]].assign(lapsed=0)
    table.loc[7001:7010, "lapsed"] = range(1, 11)
    _, model = fit(written(table, tmp_path / "all.csv"), "--preset", "scorecard")
    assert model.class_rows_[1:] == (1,) * 10


def test_a_group_is_one_however_each_file_spells_it(policies, tmp_path, fit):
    group = "Customer " + (policies["row"] % 3000).astype(str)
    table = policies[["age", "lapsed"]].assign(
        group=group.where(policies["row"] < 9000, group.str.upper())
    )
    result, _ = fit(written(table, tmp_path / "all.csv"), "--split-by-group", "group")
    assert result["scored_rows"] % 4 == 0
    assert result == fit(
        written(table.assign(group=group), tmp_path / "all.csv"), "--split-by-group", "group"
    )[0] | {"notes": result["notes"]}
    assert "differ only in case" in " ".join(result["notes"])


def test_a_column_may_start_with_nothing_but_strays(policies, tmp_path, fit):
    table = policies[[*INPUTS, "lapsed"]].astype({"age": str})
    table.loc[:4000, "age"], table.loc[:9, "age"] = None, "pending"
    assert fit(written(table, tmp_path / "all.csv"))[1].encoder_.kinds["age"] == "number"


def test_the_model_is_not_written_among_the_tables_files(policies, tmp_path, capsys):
    folder = in_folder(policies[[*INPUTS, "lapsed"]], tmp_path / "folder")
    assert main(["fit", str(folder), "--target", "lapsed", "--out", str(folder / "m.ntk")]) == 2
    assert "among the table's files" in capsys.readouterr().err


def test_a_test_file_is_scored_whole_and_its_training_rows_are_noticed(policies, tmp_path, fit):
    table = policies[[*INPUTS, "lapsed"]]
    data = written(table[:8000], tmp_path / "train.csv")
    later = table[8000:].drop(columns="row")
    result, model = fit(data, "--test", str(written(later, tmp_path / "test.csv")))
    assert (result["training_rows"], result["scored_rows"]) == (8000, 4000)
    assert result["scores"]["log_loss"] == pytest.approx(
        log_loss(later["lapsed"], model.predict_proba(later))
    )
    assert "equal a training row" not in str(result["notes"])
    result, model = fit(data, "--test", str(written(table[7000:11_000], tmp_path / "test.csv")))
    assert any(note.startswith("About 2") and "training row" in note for note in result["notes"])
    assert (model.fingerprints_.held_out, model.reference_.held_out) == ("", None)
    (tmp_path / "model.ntk").unlink()
    assert "are training rows" in fit(data, "--test", str(data))


def test_what_is_odd_deep_in_the_file_is_told_with_its_line(policies, tmp_path, fit):
    table = policies[[*INPUTS, "lapsed"]].astype({"age": str})
    table.loc[10_000, "age"], table.loc[10_001, "region"] = "old", "North "
    table.loc[10_002, "lapsed"] = None
    result, model = fit(written(table, tmp_path / "all.csv"))
    assert 'became gaps: "old" (line 10002)' in " ".join(result["notes"])
    assert 'Left out 1 row with no "lapsed".' in result["notes"]
    assert sorted(model.encoder_.columns[2].levels) == ["east", "island", "north", "south"]
    assert model.reference_.columns[2].counts[-2:] == (0, 0)


def test_a_bad_line_is_refused_with_its_file_and_number(policies, tmp_path, fit):
    folder = in_folder(policies[[*INPUTS, "lapsed"]], tmp_path / "folder")
    lines = (folder / "a.csv").read_text().splitlines()
    lines[4320] += ",surplus"
    (folder / "a.csv").write_text("\n".join(lines))
    assert "“a.csv”: Line 4321 has 7 cells, but the header has 6." in fit(folder)


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        (lambda folder: (folder / "year=2024").mkdir(), "holds another"),
        (lambda folder: (folder / "e.csv").write_text("age,other\n1,2\n3,4\n"), "same header"),
        (lambda folder: (folder / "e.png").write_bytes(b"\x89PNG"), "“e.png”: The file is a PNG"),
    ],
)
def test_a_folder_holds_only_the_tables_files(policies, tmp_path, fit, mishap, message):
    mishap(folder := in_folder(policies[[*INPUTS, "lapsed"]], tmp_path / "folder"))
    assert message in fit(folder)


def test_a_short_folder_is_read_as_one_file(policies, tmp_path, fit):
    table = policies[[*INPUTS, "lapsed"]][:600]
    (folder := tmp_path / "folder").mkdir()
    written(table[:250], folder / "a.csv")
    written(table[250:], folder / "b.csv")
    assert fit(folder)[0]["scores"] == fit(written(table, tmp_path / "all.csv"))[0]["scores"]


def test_a_packed_file_past_the_limit_streams_for_a_card_alone(
    policies, tmp_path, fit, monkeypatch
):
    monkeypatch.setattr(parts, "_LONG_BYTES", 2**30)
    monkeypatch.setattr(limits, "MAX_ROWS", 5000)
    data = written(policies[[*INPUTS, "lapsed"]], tmp_path / "all.csv.gz")
    with pytest.raises(
        ntk_core.InputError, match="`ntk fit` trains on a CSV or Parquet file of any"
    ):
        ntk_core.read_table(data)
    assert 'Only "readable" and "scorecard"' in fit(data, "--preset", "accurate")
    assert fit(data)[0]["training_rows"] > 9000


@pytest.mark.parametrize("mishap", ["Ctrl-C", "a full disk"])
def test_a_mishap_leaves_no_model_and_no_scratch_file(tmp_path, mishap):
    rng, folder, scratch = np.random.default_rng(0), tmp_path / "folder", tmp_path / "scratch"
    folder.mkdir(), scratch.mkdir()
    pd.DataFrame(rng.normal(size=(300_000, 4))).add_prefix("x").to_parquet(folder / "a.parquet")
    room = 2**20 if mishap == "a full disk" else resource.RLIM_INFINITY

    def limit():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with subprocess.Popen(
        [sys.executable, "-m", "ntk_core", "fit", "folder", "--target", "x0", "--out", "m.ntk"],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=limit,
    ) as command:
        for line in command.stderr:
            if line.startswith("Preparing"):
                command.send_signal(signal.SIGINT)
    expected = (130, "Stopped.") if mishap == "Ctrl-C" else (2, "set TMPDIR to a folder with more")
    assert command.returncode == expected[0] and expected[1] in line
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.parquet", "folder", "scratch"]


def test_a_folders_model_is_evaluated_and_scored_on_that_folder(policies, tmp_path, fit, capsys):
    folder = in_folder(policies[[*INPUTS, "lapsed"]], tmp_path / "folder")
    result, model = fit(folder)
    arguments = [str(tmp_path / "model.ntk"), str(folder)]
    assert main(["evaluate", *arguments]) == 0
    assert f"On {result['scored_rows']:,} held-out rows" in capsys.readouterr().out
    assert main(["predict", *arguments, "--out", str(tmp_path / "scored.csv")]) == 0
    scored = pd.read_csv(tmp_path / "scored.csv")
    assert scored["prediction"].tolist() == model.predict(policies).tolist()


def test_a_note_on_every_file_comes_once_and_an_error_names_the_tables_row(policies, tmp_path, fit):
    (folder := tmp_path / "folder").mkdir()
    table = policies[["age", "claims"]].astype(str)
    table.loc[11_000, "claims"] = "open"
    for start in range(0, 12_000, 3000):
        table[start : start + 3000].to_csv(folder / f"{start:05}.csv", sep=";", index=False)
    assert "row 11001" in fit(folder, "--task", "regression", target="claims")
    assert ntk_core.read_table(folder).notes.count("Split the cells at each semicolon.") == 1
