import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, roc_auc_score

import ntk_core
from ntk_core.cli.main import main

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
    assert 'A higher income never raises the chance that outcome is "bad".' in printed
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
