"""pypmml gives the score and the adverse codes of `ntk predict`."""

import numpy as np
import pandas as pd
import pytest

from ntk_core import InputError, NeuralTreeClassifier, Scaling, adverse_reasons, export_pmml
from tests.export.cards import borrowers, card, later_borrowers, scaled_card

CODES = [f"adverse_code_{n}" for n in (1, 2, 3, 4)]


def scored(pypmml, model, X):
    engine = pypmml.Model.fromString(export_pmml(model))
    rows = X.astype(object).where(X.notna(), None).to_dict("records")
    return pd.DataFrame(dict(engine.predict(row)) for row in rows)


@pytest.mark.parametrize(("high", "adverse"), [("good", "bad"), ("bad", "bad"), ("good", "good")])
def test_scores_and_reasons(pypmml, high, adverse):
    model = scaled_card(high, adverse)
    X = later_borrowers(model)
    found = scored(pypmml, model, X)
    assert set(found) == {"score", *CODES}
    assert found["score"].tolist() == model.predict_points(X).tolist()
    expected = adverse_reasons(model, X)[CODES].to_numpy()
    np.testing.assert_array_equal(found[CODES].fillna("").to_numpy(), expected)
    assert "DEBT" in expected


def test_a_card_without_an_adverse_class_gives_only_its_score(pypmml):
    X, risk = borrowers()
    X = X.assign(ratio=X["ratio"].fillna(np.inf), größe=pd.Categorical(X["größe"]))
    model = NeuralTreeClassifier("scorecard", scaling=Scaling()).fit(X, risk > 0)
    found = scored(pypmml, model, X[:100].astype({"größe": float}))
    assert found.to_dict("list") == {"score": model.predict_points(X[:100]).tolist()}


def test_a_card_without_a_scale_is_refused():
    with pytest.raises(InputError, match="no scale"):
        export_pmml(card())


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("opened", pd.to_datetime(["2020-01-01", "2022-01-01"]), 'dates from "opened"'),
        ("score", [1, 2], "name of an output"),
        ("use", ["a\x01b", "c"], "control character"),
    ],
)
def test_what_pmml_cannot_hold_is_refused(name, cells, message):
    X = pd.DataFrame({name: np.resize(cells, 200)})
    y = np.resize([True, False], 200) ^ (np.arange(200) % 11 == 0)
    with pytest.raises(InputError, match=message):
        export_pmml(NeuralTreeClassifier("scorecard", scaling=Scaling()).fit(X, y))
