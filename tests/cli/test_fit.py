import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, roc_auc_score

import ntk_core
from ntk_core.cli.main import main
from tests.browser.driver import pdf_text

SMALL = ["--preset", "paper", "--trees", "2", "--depth", "1"]


@pytest.fixture
def table(loans, tmp_path):
    path = tmp_path / "loans.csv"
    loans.drop(columns=["grade"]).head(300).to_csv(path, index=False)
    return path


def fit(table, *flags, target="outcome", out=None):
    out = out or table.with_name("model.ntk")
    return main(["fit", str(table), "--target", target, "--out", str(out), *flags])


def test_the_json_scores_are_those_of_the_saved_model_on_unseen_rows(table, capsys):
    assert fit(table, "--json", "--without", "loss", *SMALL) == 0
    printed = capsys.readouterr()
    result, model = json.loads(printed.out), ntk_core.load(table.with_name("model.ntk"))
    frame = pd.read_csv(table)
    unseen = frame[~model.seen(frame)]
    assert (result["training_rows"], result["scored_rows"], len(unseen)) == (240, 60, 60)
    assert result["scores"]["auc"] == pytest.approx(
        roc_auc_score(unseen["outcome"], model.predict_proba(unseen)[:, 1])
    )
    assert result["scores"]["accuracy"] == pytest.approx(
        accuracy_score(unseen["outcome"], model.predict(unseen))
    )
    assert list(result["set_aside"]) == ["loan_id"]
    assert "loss" not in model.feature_names_in_
    assert model.reading_["columns"][0]["name"] == "loan_id"
    assert "..." in printed.err


def test_noise_is_reported_as_nothing_found(tmp_path, capsys):
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["a", "b", "y"])
    noise.to_csv(tmp_path / "noise.csv", index=False)
    assert fit(tmp_path / "noise.csv", target="y") == 0
    printed = capsys.readouterr().out
    assert "On 40 held-out rows" in printed
    assert "found nothing" in printed


@pytest.mark.parametrize(
    ("flags", "keywords", "message"),
    [
        ([], {"target": "Outcom"}, 'Did you mean "outcome"'),
        (["--depth", "20"], {}, "depth is 20"),
        (["--seed", "-1"], {}, "seed is -1"),
        (["--without", "height"], {}, "height"),
        ([], {"out": "no/such/folder/m.ntk"}, "folder is missing"),
        ([], {"out": "."}, "is a folder"),
    ],
)
def test_a_mistake_is_a_message_and_status_2(table, capsys, flags, keywords, message):
    assert fit(table, *flags, **keywords) == 2
    printed = capsys.readouterr()
    assert message in printed.err
    assert printed.out == ""
    assert list(table.parent.iterdir()) == [table]


def test_a_missing_file_and_a_single_class_are_refused(table, capsys):
    assert fit(table.with_name("absent.csv")) == 2
    assert "absent.csv" in capsys.readouterr().err
    table.write_text(table.read_text().replace(",bad,", ",good,"))
    assert fit(table) == 2
    assert "only one value" in capsys.readouterr().err


def test_the_table_is_never_overwritten(table):
    before = table.read_bytes()
    assert fit(table, out=table) == 2
    assert table.read_bytes() == before


def test_a_scorecard_keeps_to_the_directions_given_and_says_them(loans, tmp_path, capsys):
    labels = {"car": ">= 5, used", "education": "b", "café": "c", "repairs": "d"}
    frame = loans.drop(columns=["grade", "loss"]).replace({"purpose": labels})
    frame.to_csv(table := tmp_path / "loans.csv", index=False)
    flags = ["--preset", "scorecard", "--increasing", "income", "--increasing", "amount"]
    flags += ["--decreasing", "purpose", "--order", 'purpose=">= 5, used", b,c,d']
    assert fit(table, *flags) == 0
    printed = capsys.readouterr().out
    assert "the model is a scorecard of" in printed and "tree" not in printed
    assert 'A higher income or amount never raises the chance that outcome is "bad".' in printed
    assert '(from ">= 5, used" to "b" to "c" to "d") never lowers' in printed
    assert fit(table, *flags, "--json") == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["trees"], result["nodes"], result["rule_agreement"]) == (0, 0, 1)
    assert result["terms"] and result["directions"] == {"income": 1, "amount": 1, "purpose": -1}
    assert result["contradicted"] == ["amount"]
    assert any('against the direction set for "amount"' in note for note in result["notes"])


@pytest.mark.parametrize(
    ("target", "flags", "message"),
    [
        ("outcome", "--increasing age --preset accurate", "Only the presets"),
        ("purpose", "--increasing age", "4 classes"),
        ("outcome", "--increasing aeg", '"aeg", which the table does not have'),
        ("outcome", "--increasing sex", "no stated order"),
        ("outcome", "--increasing age --decreasing age", "cannot be both"),
        ("outcome", "--increasing sex --order sex", "no equals sign"),
    ],
)
def test_a_direction_that_cannot_hold_is_refused(table, capsys, target, flags, message):
    assert fit(table, *flags.split(), target=target) == 2
    assert message in capsys.readouterr().err
    assert not table.with_name("model.ntk").exists()


def test_with_a_test_file_every_row_trains_and_its_new_rows_are_scored(table, loans, capsys):
    test = table.with_name("later.csv")
    loans[280:500].drop(columns=["grade", "loss"]).iloc[:, ::-1].to_csv(test, index=False)
    assert fit(table, "--json", "--without", "loss", "--test", str(test)) == 0
    result = json.loads(capsys.readouterr().out)
    model, new = ntk_core.load(result["model"]), loans[300:500]
    assert (result["training_rows"], result["scored_rows"]) == (300, 200)
    auc = roc_auc_score(new["outcome"], model.predict_proba(new)[:, 1])
    assert result["scores"]["auc"] == pytest.approx(auc)
    assert any("20 rows that training has too" in note for note in result["notes"])


def test_a_test_file_that_cannot_be_scored_is_refused(table, loans, capsys):
    assert fit(table, "--test", str(table)) == 2
    assert "has no new row" in capsys.readouterr().err
    loans[300:].drop(columns="age").to_csv(test := table.with_name("later.csv"), index=False)
    assert fit(table, "--test", str(test)) == 2
    assert '"later.csv" cannot be scored. The column "age" is missing' in capsys.readouterr().err


def test_a_leak_is_named_here_and_in_python(loans, table, capsys):
    X = loans[["age", "amount"]].assign(recovered=loans["loss"].where(loans["outcome"] == "bad"))
    X.assign(outcome=loans["outcome"]).to_csv(table, index=False)
    assert fit(table) == 0
    assert '"recovered" may give "outcome" away' in capsys.readouterr().out
    with pytest.warns(ntk_core.InputWarning, match='"recovered" may give'):
        ntk_core.NeuralTreeClassifier("scorecard").fit(X, loans["outcome"])


def test_no_file_holds_text_that_few_rows_had(loans, table, monkeypatch):
    monkeypatch.chdir(table.parent)
    rows = loans.drop(columns=["grade", "loss"]).astype({"amount": object})
    rows["holder"] = [f"Secret Person{n}" for n in range(len(rows))]
    rows.loc[:5, "purpose"] = [
        "Secret aunt",
        "SECRET AUNT",
        "Secret b",
        "Secret b",
        'a "Secret" c',
        "Secret d",
    ]
    rows.loc[10:11, "amount"] = ["ask Secret on 555", 'the "Secret" file']
    table.write_text("Extract for Secret Smith\n\n" + rows.to_csv(index=False))
    rows.assign(outcome=["Secret call", *rows["outcome"][1:]]).to_csv("later.csv", index=False)
    commands = [
        "fit loans.csv --target outcome --out m.ntk",
        "report m.ntk later.csv --held-out all --out later.pdf --sections summary,data,trees",
        "correct m.ntk loans.csv --drop-column purpose --reason Policy --out n.ntk",
        "export m.ntk --format sql --out m.sql",
        "export m.ntk --format python --out m.py",
        "report m.ntk loans.csv --group purpose --group holder --out r.pdf "
        "--sections summary,card,data,groups,trees,record",
        "monitor m.ntk loans.csv --out w.pdf",
    ]
    for command in commands:
        assert main(command.split()) == 0
        content = table.with_name(command.partition("--out ")[2].split()[0]).read_bytes()
        text = pdf_text(content) if content.startswith(b"%PDF") else content.decode("latin-1")
        assert "secret" not in text.lower(), command


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("fit loans.csv --target outcome", "notes.json"),
        ("evaluate m.ntk loans.csv --json", "notes.json"),
        ("predict m.ntk loans.csv", "copy.csv"),
        ("predict m.ntk loans.csv", "model.csv"),
        ("report m.ntk loans.csv", "other.ntk"),
        ("monitor m.ntk loans.csv", "copy.csv"),
        ("predict m.ntk loans.csv", "prices.csv"),
        ("export m.ntk --format sql", "other.ntk"),
        ("export m.ntk --format python", "notes.json"),
    ],
)
def test_no_command_replaces_a_file_of_another_kind(
    table, binary, monkeypatch, capsys, command, name
):
    monkeypatch.chdir(table.parent)
    for model in ("m.ntk", "other.ntk", "model.csv"):
        ntk_core.save(binary.model, model)
    table.with_name("prices.csv").write_text("item,price\ntea,2\n")
    table.with_name("notes.json").write_text("{}")
    table.with_name("copy.csv").write_bytes(table.read_bytes())
    before = table.with_name(name).read_bytes()
    assert main([*command.split(), "--out", name]) == 2
    assert (
        "would replace" in capsys.readouterr().err and table.with_name(name).read_bytes() == before
    )


@pytest.mark.parametrize(
    "command",
    [
        "predict m.ntk loans.csv",
        "export m.ntk --format sql",
        "export m.ntk --format python",
        "evaluate m.ntk loans.csv",
    ],
)
def test_a_command_replaces_its_own_output_whatever_its_name(table, binary, monkeypatch, command):
    monkeypatch.chdir(table.parent)
    ntk_core.save(binary.model, "m.ntk")
    assert [main([*command.split(), "--out", "result"]) for _ in range(2)] == [0, 0]


def test_a_flag_that_takes_one_value_is_not_given_two(table, capsys):
    with pytest.raises(SystemExit, match="2"):
        fit(table, "--weight", "age", "--weight", "amount")
    assert "--weight is given twice" in capsys.readouterr().err
    assert fit(table, "--kind", "age=level", "--kind", "age=number") == 2
