import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import ntk_core
from ntk_core import InputError, ModelReport
from ntk_core.cli.main import main
from ntk_core.evaluation import folds, stability
from ntk_core.evaluation.validation import score_periods, suggest_validation
from ntk_core.metrics.scores import METRICS
from ntk_core.metrics.splits import Validation
from tests.browser.driver import pdf_text
from tests.evaluation.made_up import calibrated, of_classes


@pytest.fixture(scope="module")
def leaky():
    """Each customer comes on one day, from a shop of their own. Their outcome is a coin's toss."""
    rng = np.random.default_rng(0)
    who = rng.permutation(np.repeat(np.arange(60), 10))
    X = pd.DataFrame(
        {
            "customer_id": [f"C{n}" for n in who],
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(7 * who, "D"),
            "shop": [f"shop {n}" for n in who],
            "noise": rng.normal(size=600),
        }
    )
    return X, pd.Series(rng.permutation(["yes", "no"] * 30)[who], name="left")


@pytest.fixture(
    scope="module", params=[{"split_by_time": "day"}, {"split_by_group": "customer_id"}]
)
def honest(leaky, request):
    X, y = leaky
    model = ntk_core.NeuralTreeClassifier(n_trees=2, random_state=0, **request.param)
    held = ntk_core.hold_out(model, X, y)
    return ModelReport(model.fit(X[~held], y[~held]), X, y)


def test_at_random_the_leak_scores_well(leaky):
    X, y = leaky
    model = ntk_core.NeuralTreeClassifier(n_trees=2, random_state=0)
    held = ntk_core.hold_out(model, X, y)
    assert ModelReport(model.fit(X[~held], y[~held]), X, y).scores["auc"].value > 0.9


def test_split_honestly_it_scores_as_chance_does(honest):
    assert len(honest.held_out) == 120 and honest.split_sentence.startswith("Split by")
    assert honest.model.validation.column not in honest.model.encoder_.names
    for scores in honest.performance().scores.models.values():
        assert scores["auc"].value < 0.8


def test_every_refit_and_every_fold_keeps_the_split(honest, monkeypatch):
    model, X, y, trained = honest.model, honest.split.X, honest.split.y, []

    def remember(model, rows, seed):
        trained.append(X.loc[rows.X.index])
        assert model.validation.column in rows.X
        return model

    for module in (folds, stability):
        monkeypatch.setattr(module, "refit", remember)
    scored = folds.cross_validate(model, X, y, 2).rows
    assert len(scored) == (400 if model.split_by_time else 600)
    stability.measure_stability(model, X, y, X[:2], 2)
    assert [set(rows["customer_id"].value_counts()) for rows in trained] == [{10}] * 4


def test_the_splitter_inside_fit_has_the_same_groups(honest, monkeypatch):
    def stop(task, progress):
        raise StopIteration(task.splitter)

    monkeypatch.setattr("ntk_core.training.dense.fitting.fit_preset", stop)
    with pytest.raises(StopIteration) as stopped:
        clone(honest.model).set_params(preset="accurate").fit(honest.split.X, honest.split.y)
    fold_of = stopped.value.value.folds(4, seed=0)
    assert (pd.Series(fold_of).groupby(honest.split.X["customer_id"]).nunique() == 1).all()


def test_rows_that_break_the_split_are_not_passed_off_as_honest(honest):
    rows = honest.training
    again = pd.concat([rows.X, rows.X[:7].assign(noise=9.0)]), pd.concat([rows.y, rows.y[:7]])
    assert ModelReport(honest.model, *again).split_sentence.startswith("7 of the 7 held-out rows")


def test_dates_and_repeating_ids_are_suggested(leaky, loans):
    assert set(suggest_validation(leaky[0])) == {
        Validation(time="day"),
        Validation(group="customer_id"),
    }
    assert not suggest_validation(loans.rename(columns={"opened": "date_of_birth"}))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"split_by_time": "shop"}, '"shop" should hold dates'),
        ({"split_by_group": "client"}, '"client" is missing'),
        ({"split_by_group": "left"}, '"left" is the target'),
        ({"split_by_group": "shop", "split_by_time": "day"}, "Choose one"),
    ],
)
def test_a_bad_column_is_named(leaky, settings, message):
    with pytest.raises(InputError, match=message):
        ntk_core.hold_out(ntk_core.NeuralTreeClassifier(**settings), *leaky)


def test_the_choices_go_from_fit_to_the_scores_and_the_record(loans, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    loans.drop(columns=["grade", "loss"]).to_csv("t.csv", index=False)

    def ntk(words):
        assert main(words.split()) == 0
        return capsys.readouterr().out

    fit = "fit t.csv --target outcome --out m.ntk --trees 2 --protected sex --split-by-time opened"
    assert "every held-out row is later" in ntk(fit)
    policy = "--refer 0.1 --adverse bad --reason amount A7 Large --out m.ntk"
    found = json.loads(ntk(f"evaluate m.ntk t.csv {policy} --json"))
    assert found["referred"] == pytest.approx(0.1, abs=0.07) and found["fairness"]["sex"]
    last = found["periods"][-1]
    rows = loans[loans["opened"] >= pd.Period(last["period"]).start_time]
    expected = roc_auc_score(rows["outcome"], ntk_core.load("m.ntk").predict_proba(rows)[:, 1])
    assert (last["rows"], last["auc"]["value"]) == (len(rows), pytest.approx(expected))
    ntk("report m.ntk t.csv --out r.pdf --sections performance,record")
    text = pdf_text((tmp_path / "r.pdf").read_bytes())
    for words in (
        'later rows, by "opened"',
        'Protected columns "sex"',
        "nearest to 10%",
        "period by period",
    ):
        assert words in text


def test_a_period_of_a_few_rows_is_listed_but_not_judged():
    truth, chances = calibrated(204)
    days = pd.Series(pd.to_datetime(["2024-01-31"] * 4 + ["2024-02-10", "2024-03-10"] * 100))
    periods = score_periods(of_classes(truth, chances), days, METRICS["auc"], 1)
    assert list(periods.frame().iloc[0][:3]) == ["2024-01-31", "4", "too few rows"]
    assert periods.sentence.startswith("Over 2 periods") and "2024-01" not in periods.sentence
