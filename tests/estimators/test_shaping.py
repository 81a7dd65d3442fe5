"""``max_terms``, ``min_rows`` and ``bands``."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import ntk_core
from ntk_core import InputError, NeuralTreeClassifier, NeuralTreeRegressor, Scaling, interpret
from ntk_core.estimators.model_file import from_bytes, to_bytes
from ntk_core.evaluation.banding_cost import banding_cost

KINDS = {
    "scaled": lambda **own: NeuralTreeClassifier("scorecard", scaling=Scaling(), **own),
    "scorecard": lambda **own: NeuralTreeClassifier("scorecard", **own),
    "readable": NeuralTreeClassifier,
    "amounts": NeuralTreeRegressor,
}
ORDER = {"grade": list("abcdef")}


@cache
def table(n=3000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        rng.normal(size=(n, 4)).round(2), columns=["strong", "second", "weak", "noise"]
    )
    X["twin"] = (X["strong"] + rng.normal(size=n) / 10).round(2)
    X["grade"] = rng.choice(ORDER["grade"], n, p=[0.02, 0.4, 0.03, 0.3, 0.24, 0.01])
    X["town"] = rng.choice(list("pqrst"), n, p=[0.5, 0.44, 0.02, 0.02, 0.02])
    X["opened"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D")
    risk = 2 * X.strong + X.second * (1 + X.strong) + 0.4 * X.weak + 2 * (X.weak > 2.2)
    risk += X.grade.map(ord) / 3 - 33 + 1.5 * (X.town == "r") + 0.5 * (X.opened > "2022-06-01")
    X.loc[rng.random(n) < 0.01, "weak"] = np.nan
    return X, risk + rng.logistic(size=n)


def fit(kind, **settings):
    X, risk = table()
    y = risk if kind == "amounts" else risk > 0
    return interpret(from_bytes(to_bytes(KINDS[kind](**settings).fit(X, y))), X, y)


@pytest.mark.parametrize("kind", KINDS)
def test_the_most_terms_keeps_one_of_two_twins(kind):
    result = fit(kind, max_terms=2)
    model = result.model
    used = set(np.compress(model.gp_.used_columns(model.encoder_), model.encoder_.names))
    assert used in ({"strong", "second"}, {"twin", "second"})
    assert "at most 2 terms" in result.unused.set_index("column")["reason"]["grade"]


@pytest.mark.parametrize("kind", KINDS)
def test_no_entry_takes_points_from_too_few_rows(kind):
    directed = {"monotonic_cst": {"grade": 1}, "level_order": ORDER}
    for least, is_thin in ((None, True), (200, False)):
        entries = fit(kind, min_rows=least, **directed).evidence.query(
            "column.notna() and points != 0 and rows > 0"
        )
        assert (entries[["rows", "nearest_rows"]].min(axis=None) < 200) == is_thin
        assert {"grade", "weak", "strong"} <= set(entries["column"])


def test_counted_cases_are_rows_to_it():
    X = pd.DataFrame({"town": list("ppqqrr"), "n": [900, 100, 100, 900, 5, 45]})
    model = NeuralTreeClassifier("scorecard", count_column="n", min_rows=100).fit(X, [0, 1] * 3)
    assert np.sign(model.gp_.terms[0].read(model.read_cells(X))[0, ::2]).tolist() == [-1, 1, 0]


@pytest.mark.parametrize("kind", KINDS)
def test_the_analysts_bands_stay_as_they_are_given(kind):
    bands = {"second": [-1, 0.25, 99], "noise": [0], "opened": ["2022-06-01"]}
    result = fit(kind, bands=bands)
    entries = result.evidence.groupby("column")["entry"].agg(list)
    assert entries["second"] == ["under -1", "-1 to under 0.25", "0.25 to under 99", "99 or more"]
    assert entries["opened"] == ["before 2022-06-01", "2022-06-01 or later"]
    rows = result.table[:50]
    low, high, above = (
        result.model.latent_mean(result.model.read_cells(rows.assign(second=value)))
        for value in (-1, 0.24, 0.25)
    )
    assert (low == high).all() and (high != above).all()
    assert all(result.reading(tree).routes for tree in result.ranking)


def test_bands_that_a_direction_makes_level_are_still_printed():
    result = fit("scaled", bands={"second": [0]}, monotonic_cst={"second": -1})
    assert "second: 0 if under 0, 0 if 0 or more" in result.rules_text()


def test_the_cost_of_bands_counts_the_analysts_own():
    X, risk = table()
    model = KINDS["scaled"](bands={"strong": [2]}).fit(X[["strong"]][:2000], risk[:2000] > 0)
    assert "cost something" in banding_cost(ntk_core.ModelReport(model, X[["strong"]], risk > 0))


def test_refits_keep_the_shape_without_a_dropped_column():
    result = fit("scaled", bands={"second": [0], "weak": [0]}, max_terms=4, min_rows=1400)
    model = ntk_core.correct(result.model, "Why").drop_column("weak")
    X, risk = table()
    folds = ntk_core.cross_validate(model, X, risk > 0, 2)
    assert len(folds.ours(model)) == len(X) and list(model.bands) == ["second"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_terms": 0}, "max_terms is 0"),
        ({"min_rows": 0.05}, "whole number"),
        ({"bands": [1, 2]}, "must map columns"),
        ({"bands": {"strnog": [0]}}, "does not have"),
        ({"bands": {"town": [0]}}, "holds labels"),
        ({"bands": {"weak": [1, 0]}}, "lowest first"),
        ({"bands": {"weak": []}}, "has 0 band edges"),
        ({"bands": {"weak": ["high"]}}, '"high" cannot be a band edge'),
        ({"bands": {"weak": [0]}, "protected": ["weak"]}, "does not read"),
        ({"bands": {"weak": [0]}, "special_values": {"weak": [0]}}, "special code"),
        ({"bands": {"weak": [3]}, "min_rows": 50}, '"3 or more" of "weak" has'),
        ({"min_rows": 2000}, "at least 2,000 of the 3,000 training rows"),
        ({"bands": {"weak": [0], "noise": [0]}, "max_terms": 1}, "2 columns have bands"),
        ({"preset": "paper", "max_terms": 3}, "Only the presets"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        fit("readable", **settings)
