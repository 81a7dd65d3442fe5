import json

import pytest

import ntk_core
from ntk_core.cli.main import main
from ntk_core.estimators.cutoff import Cutoff
from tests.evaluation.lender import lender


@pytest.fixture
def evaluate(tmp_path, capsys, loans):
    def call(fitted, *flags, table=loans):
        ntk_core.save(fitted.model, tmp_path / "m.ntk")
        table.to_csv(tmp_path / "loans.csv", index=False)
        status = main(["evaluate", *map(str, (tmp_path / "m.ntk", tmp_path / "loans.csv", *flags))])
        return status, *capsys.readouterr()

    return call


def test_only_new_rows_are_scored_and_the_cutoff_is_saved(evaluate, binary, tmp_path):
    out = tmp_path / "cut.ntk"
    flags = ["--class", "bad", "--costs", 5, 1, "--group", "sex", "--out", out, "--json"]
    status, printed, _ = evaluate(binary, *flags, "--against", tmp_path / "m.ntk")
    found, saved = json.loads(printed), ntk_core.load(out)
    assert (status, found["rows"], found["kind"]) == (0, 200, "held-out")
    assert saved.cutoff_ == Cutoff(0, 1 / 6, (5, 1))
    accuracy = found["scores"]["This model"]["accuracy"]["value"]
    assert accuracy == pytest.approx(saved.score(binary.X_new, binary.y_new))
    assert list(found["differences"]) == ["Logistic regression", "Gradient boosting"]
    assert sum(group["rows"] for group in found["groups"]["sex"]) == 200
    assert found["against"]["differences"]["The other model"]["auc"]["value"] == 0


def test_a_regression_on_new_rows_alone_has_no_baselines(evaluate, regression, loans):
    status, printed, errors = evaluate(regression, "--group", "opened", table=loans[600:])
    assert status == 0
    assert "90% intervals hold" in printed and "Ridge" not in printed
    assert "No baselines" in errors


def test_a_table_of_one_class_is_scored(evaluate, binary, loans):
    status, printed, _ = evaluate(binary, table=loans[600:].query("outcome == 'good'"))
    assert status == 0
    assert 'No scored row is "bad"' in printed


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--cutoff", 0.2], "--class"),
        (["--cutoff", 20, "--class", "bad"], "between 0 and 1"),
        (["--class", "ugly"], 'no class "ugly"'),
        (["--group", "Sexe"], '"Sexe" is missing'),
        (["--target", "result"], '"result" is missing'),
        (["--stability", 4], "needs the training rows"),
        (["--folds", 1], "Choose from 2"),
    ],
)
def test_mistakes_get_a_remedy(evaluate, binary, loans, flags, message):
    status, printed, errors = evaluate(binary, *flags, table=loans[600:])
    assert (status, printed) == (2, "")
    assert message in errors


def test_later_rows_and_an_incumbent_are_in_the_json(evaluate, tmp_path):
    case, later = lender(), tmp_path / "later.csv"
    case.later.drop(columns="outcome").to_csv(later, index=False)
    flags = ["--incumbent", "bureau", "--incumbent-cutoff", 680, "--later", later]
    status, printed, _ = evaluate(case, *flags, "--json", table=case.table)
    found = json.loads(printed)
    assert status == 0 and {"gini", "ks"} < set(found["scores"]["This model"])
    assert sum(band["rows"] for band in found["score_bands"]["bands"]) == 400
    assert [own["with_outcome"] for own in found["side_by_side"]["samples"]] == [900, 400, 0]
    assert found["incumbent"]["swap_set"]["incumbent"]["rows"] == (case.held["bureau"] >= 680).sum()
    assert "The swap set:" in evaluate(case, *flags, table=case.table)[1]
    status, _, errors = evaluate(case, "--incumbent-cutoff", 680, table=case.table)
    assert status and "no column" in errors
