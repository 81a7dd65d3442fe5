"""A lookup that knows only the CSV and its manual gives the model's answers."""

import csv
import io
import math

import numpy as np
import pandas as pd
import pytest

from ntk_core import InputError, NeuralTreeClassifier, NeuralTreeRegressor, export_table
from ntk_core.decisions.batch import score_rows
from tests.export.cards import BANDS, borrowers, card, scaled_card


class Sheet:
    def __init__(self, model):
        self.rows = list(csv.DictReader(io.StringIO(export_table(model), newline="")))

    def of(self, kind, column=None):
        return [x for x in self.rows if x["kind"] == kind and column in (None, x["column"])]

    def amounts(self, record, heading="points", read=float):
        """Return what each term gives, by column."""
        return {
            x["column"]: self._look_up(x["column"], record[x["column"]], heading, read)
            for x in self.of("missing")
        }

    def _look_up(self, name, cell, heading, read):
        if pd.isna(cell):
            return read(self.of("missing", name)[0][heading])
        parse = pd.Timestamp if isinstance(cell, pd.Timestamp) else float
        if isinstance(cell, str):
            found = [x for x in self.of("level", name) if x["value"].removeprefix("'") == cell]
        else:
            listed = self.of("code", name) + self.of("level", name)
            found = [x for x in listed if parse(x["value"]) == cell]
        found += [x for x in self.of("band", name) if not x["to"] or cell < parse(x["to"])]
        if found := found + self.of("other", name):
            return read(found[0][heading])
        knots = self.of("knot", name)
        return np.interp(
            cell, [float(x["value"]) for x in knots], [read(x[heading]) for x in knots]
        )

    def total(self, record, heading="points", read=float):
        return read(self.of("base")[0][heading]) + sum(self.amounts(record, heading, read).values())


def rows():
    X = borrowers()[0][:300]
    return X.assign(gene=X["gene"].replace("AA", "new"), months=X["months"].replace(5, np.nan))


@pytest.mark.parametrize("high", ["good", "bad"])
def test_a_scaled_card_and_its_policy(high):
    model, X = scaled_card(high), rows()
    sheet = Sheet(model)
    (band,), (mark,) = sheet.of("refer_score"), sheet.of("pass_score")
    high, low, adverse = (sheet.of(f"{x}_class")[0]["value"] for x in ("high", "low", "adverse"))
    expected = score_rows(model, X).to_dict("records")
    for record, right in zip(X.to_dict("records"), expected, strict=True):
        score, points, lost = sheet.total(record), sheet.amounts(record), {}
        predicted = high if score >= float(mark["from"]) else low
        is_referred = float(band["from"]) <= score <= float(band["to"])
        for x in sheet.of("reference"):
            below = float(x["points"]) - points[x["column"]]
            lost[x["value"]] = lost.get(x["value"], 0) + (below if adverse == low else -below)
        codes = sorted(
            (x for x in lost if lost[x] > 0 and predicted == adverse), key=lambda x: -lost[x]
        )
        assert score == right["score"]
        assert ("refer to a person" if is_referred else predicted) == right["verdict"]
        assert [*codes, "", "", "", ""][:4] == [right[f"adverse_code_{n}"] for n in (1, 2, 3, 4)]


def test_an_unscaled_card_has_lines_and_probabilities():
    model, X = card().with_cutoff(0.7), rows()
    sheet = Sheet(model)
    chances = 1 / (1 + np.exp([-sheet.total(x) for x in X.to_dict("records")]))
    (band,), (cutoff,) = sheet.of("refer_probability"), sheet.of("cutoff")
    verdicts = np.where(chances >= float(cutoff["from"]), cutoff["value"], "bad").astype(object)
    verdicts[(float(band["from"]) <= chances) & (chances <= float(band["to"]))] = (
        "refer to a person"
    )
    np.testing.assert_allclose(chances, model.predict_proba(X)[:, 1])
    assert verdicts.tolist() == score_rows(model, X)["verdict"].tolist()


def test_factors_an_exposure_and_dates():
    X, risk = borrowers()
    days = np.arange(len(X)) % 100
    X = X.assign(years=1 + days % 3, on=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"))
    model = NeuralTreeRegressor("scorecard", exposure="years", bands=BANDS | {"on": ["2024-02-01"]})
    sheet = Sheet(model.fit(X, X["years"] * np.exp(risk / 4 + (days > 30))))
    logs = [
        sheet.total(x, "factor", lambda text: math.log(float(text)))
        for x in X[:99].to_dict("records")
    ]
    assert sheet.of("band", "on")[0]["to"] == "2024-02-01"
    exposure = X[sheet.of("exposure")[0]["column"]][:99]
    np.testing.assert_allclose(np.exp(logs) * exposure, model.predict(X[:99]))


def test_three_classes_have_a_column_each():
    X, risk = borrowers()
    model = NeuralTreeClassifier("scorecard").fit(X, np.digitize(risk, [-1, 1]))
    sheet, records = Sheet(model), rows().to_dict("records")
    odds = np.exp([[sheet.total(x, f"points_{k}") for k in range(3)] for x in records])
    np.testing.assert_allclose(odds / odds.sum(1, keepdims=True), model.predict_proba(rows()))


def test_a_spreadsheet_runs_no_text():
    values = {x["value"] for x in Sheet(scaled_card()).rows}
    assert {"'=1+1", "'=Too dear"} <= values


def test_trees_are_refused(binary_trees):
    with pytest.raises(InputError, match="has trees"):
        export_table(binary_trees.model)
