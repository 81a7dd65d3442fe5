"""The printed card, read back by tests/trees/rules/pencil.py."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.base import clone

from ntk_core import (
    Cutoff,
    InputError,
    NeuralTreeClassifier,
    NeuralTreeRegressor,
    Scaling,
    correct,
    interpret,
    merge_nodes,
)
from ntk_core.decisions.verdicts import REFER, give_verdicts
from ntk_core.figures.engine.svg import to_svg
from ntk_core.figures.terms import term_charts
from ntk_core.trees.rules.sheet import lay_out
from tests.handmade import applicants, tabled
from tests.trees.rules.pencil import score_from_sheet, score_from_text

HOMES = ["own", "rent or lease", "free, tied", ">= 2 <b>homes</b>"]
LABELS = {"home": HOMES, "job": ["clerk", "chef"]}
TASKS = ["two classes", "three classes", "a number"]


@cache
def fitted(task, preset):
    """Gaps, a code, a bend, a date, weekdays and an interaction all matter here."""
    rng, n = np.random.default_rng(0), 1500
    X = pd.DataFrame(
        {
            "age": rng.integers(19, 75, n).astype(float),
            "income": rng.lognormal(10.4, 0.5, n).round(2),
            "rate": rng.uniform(0, 1, n),
            "home": rng.choice(HOMES, n),
            "job": rng.choice(LABELS["job"], n),
            "opened": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
        }
    )
    gap, code = rng.random((2, n)) < 0.1
    risk = (
        np.where(code, 3, np.abs(X["age"] - 45) / 10)
        + np.where(gap, 2, -2 * np.log(X["income"] / 33_000))
        + X["home"].map(dict(zip(HOMES, [0, 1, 2, 0], strict=True)))
        + 3 * ((X["job"] == "chef") & (X["rate"] > 0.6))
        + 1.5 * (X["opened"] > "2022-06-01")
        + 2 * (X["opened"].dt.day_of_week >= 5)
        + rng.logistic(size=n) / 2
    )
    X.loc[gap, "income"], X.loc[code, "age"] = np.nan, -9
    X.loc[rng.random(n) < 0.05, "home"] = None
    bands = {"two classes": [4.5], "three classes": [3, 5]}.get(task)
    y = 10_000 * (risk - 4) if bands is None else np.array(list("ABC"))[np.digitize(risk, bands)]
    estimator = NeuralTreeRegressor if bands is None else NeuralTreeClassifier
    model = estimator(preset, special_values={"age": [-9]}).fit(X, y)
    return interpret(model, X, y)


def awkward_rows(result):
    """Rows as in training, then each with a gap, a new label or a value far out of range."""
    rows = result.table[:60].reset_index(drop=True)
    odd = {"age": 200, "income": 1e9, "rate": -5, "home": "boat", "job": "pilot"}
    for i, (name, value) in enumerate((odd | {"opened": pd.Timestamp("2040-02-29")}).items()):
        rows.loc[3 * i : 3 * i + 2, name] = value
        rows.loc[20 + 3 * i : 22 + 3 * i, name] = None
    return rows


def by_pencil(read, printed, rows):
    return np.squeeze([read(printed, row, LABELS) for row in rows.to_dict("records")])


def assert_exact(model, result, rows):
    result = interpret(model, result.table[:50], result.outcomes.shown(np.arange(50)))
    own = model.latent_mean(model.read_cells(rows)).squeeze()
    for read, printed in (
        (score_from_text, result.rules_text()),
        (score_from_sheet, lay_out(result.model_card())),
    ):
        np.testing.assert_allclose(by_pencil(read, printed, rows), own, rtol=0, atol=1e-9)


@pytest.mark.parametrize("task", TASKS)
def test_the_card_stays_exact_through_merges_and_corrections(task):
    result = fitted(task, "readable")
    model, rows, truth = result.model, awkward_rows(result), result.outcomes.shown(slice(None))
    leaf = result.leaves.iloc[-1]
    model = correct(model, "Why").set_leaf(leaf["tree"], leaf["leaf"], 0.125)
    model = correct(model, "Why").drop_column("rate")
    model = correct(model, "Why").refit(result.table, truth)
    while len(merges := interpret(model, result.table[:200], truth[:200]).merges):
        assert_exact(model, result, rows[::4])
        model = merge_nodes(model, merges.head(1))
    assert_exact(model, result, rows)
    assert len(model.merges_) > 2


def test_a_model_of_format_2_is_exact_once_its_trees_are_gone():
    X = applicants()
    model = tabled(X, classes=None)
    merges = interpret(model, X, X["rate"]).merges
    model = merge_nodes(model, merges[merges["node"] == 1].assign(becomes="leaf", value=0.12345678))
    text = interpret(model, X, X["rate"]).rules_text()
    assert "exactly the model" in text
    np.testing.assert_allclose(by_pencil(score_from_text, text, X), model.predict(X), atol=1e-9)


@pytest.mark.parametrize("preset", ["readable", "scorecard"])
@pytest.mark.parametrize("task", TASKS)
def test_a_pencil_gets_the_models_own_score_from_the_text_and_from_the_page(task, preset):
    result = fitted(task, preset)
    card, rows, text = result.model_card(), awkward_rows(result), result.rules_text()
    for words in ("code -9", "missing", "Saturday", "→", " at 202"):
        assert words in text or preset == "readable"
    assert ("question A" in text) == (preset == "readable")
    assert_exact(result.model, result, rows)
    np.testing.assert_allclose(card.score(rows), by_pencil(score_from_text, text, rows), atol=1e-9)
    assert [line.strip() for line in text.split("\n\n", 2)[2].splitlines() if line] == list(
        result.card["text"]
    )


def test_the_instructions_hold_for_a_table_with_points_for_anything_else():
    plain = fitted("a number", "scorecard")
    model = correct(plain.model, "A test").set_points("job", {}, otherwise=-4000)
    rows = awkward_rows(plain)
    card = interpret(model, rows, model.predict(rows)).model_card()
    assert "-4000 if anything else" in card.text()
    assert by_pencil(score_from_text, card.text(), rows) == pytest.approx(model.predict(rows))
    assert by_pencil(score_from_sheet, lay_out(card), rows) == pytest.approx(model.predict(rows))


@pytest.mark.parametrize("task", TASKS)
def test_a_scorecards_card_is_exactly_the_model(task):
    result = fitted(task, "scorecard")
    rows, model = awkward_rows(result), result.model
    scores = by_pencil(score_from_text, result.rules_text(), rows)
    if task == "a number":
        assert scores == pytest.approx(model.predict(rows), rel=1e-9)
    elif task == "two classes":
        assert expit(scores) == pytest.approx(model.predict_proba(rows)[:, 1], rel=1e-9)
    else:
        assert softmax(scores, axis=1) == pytest.approx(model.predict_proba(rows), rel=1e-9)
    assert result.rule_agreement == pytest.approx(1)


def test_the_most_important_part_comes_first():
    shares = fitted("two classes", "readable").card["importance"].dropna()
    assert shares.is_monotonic_decreasing and shares.sum() == pytest.approx(1)


@pytest.mark.parametrize("task", TASKS)
def test_every_term_is_drawn(task):
    result = fitted(task, "scorecard")
    charts = list(term_charts(result, result.model_card()))
    assert [chart.title.partition(":")[0] for chart in charts] == [
        rule.partition(":")[0] for rule in result.terms["rule"]
    ]
    assert all("<svg" in to_svg(chart, 440) for chart in charts)


def test_a_notebook_shows_the_card_with_labels_as_text():
    html = fitted("two classes", "scorecard")._repr_html_()
    assert "&lt;b&gt;homes&lt;/b&gt;" in html and "<b>homes" not in html


@pytest.mark.parametrize(("label", "cutoff"), [("A", None), ("B", 0.2), ("A", Cutoff(0, 0.7))])
def test_a_pencil_gets_the_score_and_the_verdict_of_a_scaled_card(label, cutoff):
    plain = fitted("two classes", "scorecard")
    X, y = plain.table, plain.outcomes.shown(slice(None))
    model = clone(plain.model).set_params(scaling=Scaling(660, 15, 8, label)).fit(X, y)
    model = model.with_referrals(0.1, X).with_cutoff(cutoff)
    rows = pd.concat([awkward_rows(plain), X[60:200]])
    assert_exact(model, plain, rows[:70])
    text = interpret(model, X, y).rules_text()
    assert "→" not in text and "code -9" in text and "before 202" in text
    scores = by_pencil(score_from_text, text, rows)
    assert (scores == model.predict_points(rows)).all()
    mark, low, high = map(
        int, re.search(r"score of (\d+) or more.* from (\d+) to (\d+)\.", text).groups()
    )
    verdicts = np.where(scores >= mark, label, "AB".replace(label, ""))
    verdicts = np.where((low <= scores) & (scores <= high), REFER, verdicts)
    assert (verdicts == give_verdicts(model, model.read_cells(rows)).labels).all()


@pytest.mark.parametrize("bad", [{"odds": 0}, {"points_to_double": -20}, {"base_score": np.nan}])
def test_an_impossible_scale_is_refused(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        Scaling(**bad)
