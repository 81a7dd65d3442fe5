from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import ntk_core
from ntk_core.cli.main import main
from ntk_core.decisions import batch
from ntk_core.decisions.decision import decide
from ntk_core.estimators.cutoff import Cutoff


@pytest.fixture
def predict(tmp_path):
    """Run the command on a frame, and return its status and the scored file as text cells."""

    def run(model, frame, *flags, name="data.csv", out="scored.csv"):
        ntk_core.save(model, tmp_path / "model.ntk")
        data, out = tmp_path / name, tmp_path / out
        (frame.to_parquet if name.endswith("parquet") else frame.to_csv)(data, index=False)
        status = main(
            ["predict", str(tmp_path / "model.ntk"), str(data), "--out", str(out), *flags]
        )
        return status, pd.read_csv(out, dtype="str", keep_default_na=False) if not status else None

    return run


@pytest.mark.parametrize("name", ["data.csv", "data.parquet"])
def test_every_row_comes_back_with_the_models_own_answers(predict, multiclass, name, monkeypatch):
    monkeypatch.setattr(batch, "_CHUNK_ROWS", 64)
    model, X = multiclass.model.with_cutoff(Cutoff(2, 0.2)), multiclass.X_new.iloc[:, ::-1]
    status, scored = predict(model, X, name=name)
    assert status == 0
    assert list(scored)[:9] == [*X, "prediction", "verdict"]
    assert scored["loan_id"].tolist() == X["loan_id"].tolist()
    assert scored["prediction"].tolist() == model.predict(X).tolist()
    bounds = model.predict_interval(X)
    expected = {
        "probability": model.predict_proba(X),
        "low": bounds[..., 0],
        "high": bounds[..., 1],
    }
    for kind, values in expected.items():
        assert scored[[f"{kind}_{c}" for c in "ABC"]].to_numpy(float) == pytest.approx(values)


def test_regression_has_plain_bounds_and_no_verdict(predict, regression):
    model, X = regression.model, regression.X_new[:5]
    scored = predict(model, X, "--reasons", "1")[1]
    assert list(scored)[7:] == ["prediction", "low", "high", "warnings", "reason_1"]
    expected = np.column_stack([model.predict(X), model.predict_interval(X)])
    assert scored[["prediction", "low", "high"]].to_numpy(float) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["binary", "multiclass", "treeless"])
def test_verdicts_and_reasons_are_those_of_the_single_decision(predict, name, request):
    model, X = request.getfixturevalue(name).model, request.getfixturevalue(name).X_new[:30]
    scored = predict(model, X, "--reasons", "8")[1]
    for at in (0, 13, 29):
        decision = decide(model, X.iloc[[at]], fixed=X.columns)
        sentences = [reason.sentence for reason in decision.reasons]
        assert scored.filter(like="reason_").iloc[at].tolist() == (sentences + [""] * 8)[:8]
        assert scored["verdict"][at] == decision.verdict


def test_odd_rows_are_scored_with_warnings(predict, binary, capsys):
    X = binary.X[:40].astype({"age": object})
    X.loc[1, "age"], X.loc[2, "age"], X.loc[3, "purpose"] = "about 30", 300, "yacht"
    warnings = predict(binary.model, X)[1]["warnings"]
    assert warnings[warnings != ""].index.tolist() == [1, 2, 3]
    assert ['"about 30"' in warnings[1], "300" in warnings[2], '"yacht"' in warnings[3]] == [
        True
    ] * 3
    assert "3 rows have a warning." in capsys.readouterr().out


def test_nothing_in_the_input_is_lost_or_can_run(predict, binary, capsys):
    own = {"prediction": "mine", "input_prediction": "007", "note": "=1+1", "change": "-3.50"}
    scored = predict(binary.model, binary.X[:3].assign(**own))[1]
    kept = scored.loc[0, ["input_input_prediction", "input_prediction", "note", "change"]]
    assert kept.tolist() == ["mine", "007", "'=1+1", "-3.50"]
    assert set(scored["prediction"]) <= {"bad", "good"}
    assert 'is kept as "input_input_prediction"' in capsys.readouterr().err


def test_a_missing_column_is_named_with_its_near_match(predict, binary, capsys, tmp_path):
    assert predict(binary.model, binary.X.rename(columns={"income": "Incomes"}))[0] == 2
    message = capsys.readouterr().err
    assert '"income"' in message
    assert '"Incomes"' in message
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.csv", "model.ntk"]


def test_a_run_that_stops_half_way_leaves_the_old_output(predict, binary, monkeypatch, tmp_path):
    score = batch.score_rows

    def stop_at_the_second(model, frame, reasons):
        if frame.index[0]:
            raise KeyboardInterrupt
        return score(model, frame, reasons)

    monkeypatch.setattr(batch, "_CHUNK_ROWS", 64)
    monkeypatch.setattr(batch, "score_rows", stop_at_the_second)
    (tmp_path / "scored.csv").write_text("old")
    assert predict(binary.model, binary.X)[0] == 130
    assert (tmp_path / "scored.csv").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(
    ("flags", "out", "words"),
    [
        ((), "data.csv", "would overwrite"),
        ((), "model.ntk", "would overwrite"),
        ((), ".", "is a folder"),
        ((), "absent/scored.csv", "absent/scored.csv"),
        (("--reasons", "-1"), "scored.csv", "Cannot give -1 reasons"),
        (("--jobs", "0"), "scored.csv", "1 or more"),
    ],
)
def test_a_bad_request_is_an_error_with_status_2(predict, binary, capsys, flags, out, words):
    assert predict(binary.model, binary.X[:3], *flags, out=out)[0] == 2
    assert words in capsys.readouterr().err


def test_chunks_are_read_no_faster_than_they_are_taken(binary, monkeypatch):
    read, reader = [], batch.read_chunks

    def counting(*args, **keywords):
        for chunk in reader(*args, **keywords):
            read.append(chunk)
            yield chunk

    monkeypatch.setattr(batch, "read_chunks", counting)
    parts = batch.score_file(binary.model, binary.X.to_csv(index=False).encode(), chunk_rows=100)
    first = next(parts)
    assert (len(read), first.tally.rows) == (1, 100)
    whole = first.content + b"".join(part.content for part in parts)
    assert pd.read_csv(BytesIO(whole))["loan_id"].tolist() == binary.X["loan_id"].tolist()
