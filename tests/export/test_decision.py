"""SQL and the Python file give the verdict, the score and the codes of `ntk predict`."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ntk_core import (
    Cutoff,
    NeuralTreeClassifier,
    NeuralTreeRegressor,
    Scaling,
    export_python,
    export_sql,
)
from ntk_core.decisions.verdicts import REFER
from ntk_core.features.points import Slots
from ntk_core.gp.term import Term
from tests.export.cards import BANDS, borrowers, card, later_borrowers, scaled_card
from tests.export.engines import TABLE, SQLite, assert_is_the_model


@pytest.mark.parametrize(
    "made",
    [
        scaled_card,
        lambda: scaled_card(high="bad"),
        lambda: scaled_card(adverse="good").with_cutoff(575),
        card,
        lambda: card().with_cutoff(Cutoff(0, 0.3)),
        lambda: card(None, True, (False, True)),
    ],
    ids=["scaled", "high is bad", "good is adverse", "unscaled", "cut-off", "truth values"],
)
def test_a_card_gives_the_whole_decision(engine, made):
    model = made()
    X = later_borrowers(model)
    found = engine.predict(model, X)
    assert_is_the_model(found, model, X)
    assert found["verdict"].nunique() == 3
    assert 0 < (found["adverse_code_4"] != "").sum() < (found["adverse_code_1"] != "").sum()


def test_a_card_reads_single_precision_columns(database):
    model = scaled_card()
    X = later_borrowers(model).astype({"ratio": "float32", "rate": "float32"})
    assert_is_the_model(database.predict(model, X, {"ratio": "REAL", "rate": "REAL"}), model, X)


@pytest.mark.parametrize("threshold", [0, 1])
def test_a_cut_off_beyond_every_score(engine, threshold):
    model = scaled_card().with_cutoff(Cutoff(0, threshold))
    X = later_borrowers(model)[:40]
    assert_is_the_model(engine.predict(model, X), model, X)


@pytest.mark.parametrize("cutoff", [None, Cutoff(0, 0.5), Cutoff(1, 0.5)])
def test_printed_points_that_add_up_to_even_odds(engine, cutoff):
    model, names = card(), ("ratio", "months", "rate")
    tenths = np.c_[[-0.7, -0.3, -0.2, 0.1, 0.4, 0.6, 1.1, 0]]
    slots = Slots(tuple(np.arange(7.0)), is_banded=True)
    terms = tuple(Term(model.encoder_.names.index(name), slots, 3 * tenths) for name in names)
    model = model.with_gp(replace(model.gp_, terms=terms, intercept=np.array([-0.3]), leading=None))
    model = model.with_cutoff(cutoff)
    grid = pd.MultiIndex.from_product([range(7)] * 3, names=names).to_frame(index=False)
    X = borrowers()[0][: len(grid)].assign(**grid)
    found = engine.predict(model, X)
    assert (found["score"].abs() < 1e-9).sum() > 5
    assert found["prediction"].tolist() == model.predict(X).tolist()


@pytest.mark.parametrize("cutoff", [None, Cutoff(1, 0.3)])
@pytest.mark.parametrize("fitted", ["binary_trees", "multiclass_trees", "networks"])
def test_referrals_of_any_model(engine, fitted, cutoff, request):
    model, X, _, X_new, _ = request.getfixturevalue(fitted)
    model = model.with_cutoff(cutoff).with_referrals(0.3, X)
    found = engine.predict(model, X_new)
    assert_is_the_model(found, model, X_new)
    assert 0.1 < (found["verdict"] == REFER).mean() < 0.5


def test_what_an_export_cannot_carry_is_left_out_and_named(binary_trees):
    model = binary_trees.model.referring(None, None, None, by_interval=True).with_adverse_class("A")
    assert list(SQLite().predict(model, binary_trees.X)) == [
        "prediction",
        "probability_A",
        "probability_B",
    ]
    for text in (export_sql(model, TABLE), export_python(model)):
        assert "Left out: the verdict" in text
        assert "Left out: the adverse reasons" in text


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_bands_of_a_regressor(engine, loss):
    X, risk = borrowers()
    model = NeuralTreeRegressor("scorecard", bands=BANDS, loss=loss).fit(X, np.exp(risk / 4))
    X = later_borrowers(model)
    assert_is_the_model(engine.predict(model, X), model, X)


def test_dates_and_durations_on_an_edge(engine):
    minutes = np.arange(600) % 120
    X = pd.DataFrame(
        {
            "on": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(600) % 7, "D"),
            "wait": pd.to_timedelta(minutes, "min"),
        }
    )
    bands = {"on": ["2024-01-04"], "wait": [100 / 60]}
    model = NeuralTreeClassifier("scorecard", scaling=Scaling(), bands=bands)
    model.fit(X, (X["on"] >= "2024-01-04") | (minutes >= 100))
    stored = X.assign(wait=minutes / 60) if isinstance(engine, SQLite) else X
    assert len(model.gp_.terms) >= 2
    assert_is_the_model(engine.predict(model, stored), model, X)


def test_the_query_reads_like_the_card():
    model = scaled_card()
    query = export_sql(model, TABLE)
    (term,) = (x for x in model.gp_.terms if model.encoder_.names[x.at] == "months")
    expression = query[query.index("WHEN value_months < 12") : query.index("AS points_months")]
    printed = re.findall(r"(?:THEN|ELSE) (\S+)", expression)
    assert printed == [f"{points:.0f}" for points in term.points[:4, 0]]
    assert re.search(r"WHEN score >= \d+ AND score <= \d+ THEN 'refer to a person'", query)
    assert len(query.splitlines()) < 130


def test_levels_without_points_are_not_listed():
    model = card()
    at = model.encoder_.names.index("use")
    levels = model.encoder_.columns[at].levels
    slots = Slots(groups=((float(levels.index("New car")),), (float(levels.index("=1+1")),)))
    model = model.with_gp(replace(model.gp_, terms=(Term(at, slots, np.c_[[1.0, 0, 0]]),)))
    query = export_sql(model, TABLE)
    assert "new car" in query
    assert "=1+1" not in query
    assert "café" not in query.lower()
