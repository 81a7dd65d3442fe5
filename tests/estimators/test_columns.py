"""What columns mean survives training, the model file and a later table."""

from datetime import time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from ntk_core import (
    InputError,
    ModelReport,
    NeuralTreeClassifier,
    export_python,
    interpret,
    read_table,
)
from ntk_core.decisions.batch import score_rows
from ntk_core.estimators.inputs import match_numbered
from ntk_core.estimators.model_file import from_bytes, to_bytes

N = 400
RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "months": RNG.choice([*range(30), *[-9, 9_999_999, np.inf, np.nan] * 3], N),
        "ends": RNG.choice(np.array([*range(19_000, 19_020), 0, 0, 0], "M8[D]"), N),
        "wait": pd.to_timedelta(RNG.integers(0, 200_000, N), "s"),
        "departs": [time(hour, 30) for hour in RNG.integers(0, 24, N)],
        "insured": RNG.random(N) < 0.5,
    }
)
RISK = X["months"].replace({-9: 40, 9_999_999: -10, np.inf: 40}).fillna(-10)
Y = RISK + X["wait"].dt.days * 8 + X["insured"] * 8 + RNG.normal(0, 2, N) > 22


@pytest.fixture(scope="module")
def model():
    declared = {"ends": [pd.Timestamp("1970-01-01"), "9999-12-31"]}
    fitted = NeuralTreeClassifier(special_values=declared, random_state=0).fit(X, Y)
    return from_bytes(to_bytes(fitted), "m.ntk")


def test_each_code_has_its_own_effect_and_no_range_warning(model):
    rows = X.iloc[[0] * 4].assign(months=[-9, np.inf, 9_999_999, np.nan])
    scored = score_rows(model, rows)
    assert scored["prediction"].tolist() == ["True", "True", "False", "False"]
    assert set(scored["warnings"]) == {""}
    months, ends = model.encoder_.columns[:2]
    assert (months.codes, months.low, months.high) == ((-9, 9_999_999, np.inf), 0, 29)
    assert ends.codes == (0, 2_932_896)


def test_rules_print_codes_as_codes(model):
    found = interpret(model, X, Y)
    assert "code 9999999" in found.rules_text()
    assert found.rule_agreement > 0.9


@pytest.mark.parametrize(
    "later",
    [
        lambda model: read_table(X.to_csv(index=False).encode(), like=model).frame,
        lambda model: read_table(X.to_parquet(), like=model).frame,
        lambda _: pa.table(X),
        lambda _: pl.from_pandas(X).lazy(),
        lambda _: X.astype(object),
        lambda _: X.astype({"insured": int, "wait": str, "departs": str}),
    ],
    ids=["CSV", "Parquet", "Arrow", "polars", "objects", "database"],
)
def test_the_same_rows_get_the_same_answers_in_any_form(model, later):
    assert_allclose(model.predict_proba(later(model)), model.predict_proba(X), atol=1e-9)


def test_codes_of_an_unknown_column_are_refused(model):
    with pytest.raises(InputError, match='special_values names "age"'):
        clone(model).set_params(special_values={"age": [-9]}).fit(X, Y)


def test_columns_named_by_numbers_match_by_name():
    years = pd.DataFrame([[3, 1, 2]], columns=[2023, 2021, 2022])
    assert match_numbered(years, ["2021", "2022", "2023"], 3)["2021"].item() == 1
    shuffled = pd.DataFrame([[3, 1, 2]], columns=[2, 0, 1])
    assert match_numbered(shuffled, None, 3).to_numpy().tolist() == [[1, 2, 3]]


def test_the_whole_table_tells_training_rows_from_their_held_out_copies():
    coarse = pd.DataFrame({"a": np.arange(90) % 3, "b": np.arange(90) % 2})
    trained = np.arange(90) < 70
    fitted = NeuralTreeClassifier().fit(coarse[trained], (coarse["a"] > 0)[trained])
    again = from_bytes(to_bytes(fitted), "m.ntk")
    assert again.seen(coarse).all()
    y = coarse["a"] > 0
    assert ModelReport(again, coarse, y).split.trained.tolist() == trained.tolist()
    assert ModelReport(again, coarse[~trained], y[~trained]).scores.basis == "20 held-out rows"


def test_names_of_two_levels_match_by_name(loans):
    names = pd.MultiIndex.from_tuples([("age", ""), ("amount", "sum")])
    X = loans[["age", "amount"]].set_axis(names, axis=1)
    model = from_bytes(to_bytes(NeuralTreeClassifier("scorecard").fit(X, loans["outcome"])))
    assert model.feature_names_in_.tolist() == ["age", "amount sum"]
    np.testing.assert_array_equal(model.predict_proba(X.iloc[:, ::-1]), model.predict_proba(X))


def test_a_target_that_took_an_inputs_name_gets_its_own(loans):
    X = loans[["age", "amount"]]
    assert NeuralTreeClassifier("scorecard").fit(X, X["age"] % 2).target_name_ == "target"


@pytest.mark.parametrize("preset", ["readable", "paper"])
def test_a_column_of_nothing_but_rare_labels_does_no_harm(loans, preset):
    X = loans[["age", "amount"]][:200].assign(agent=[f"A{n // 3}" for n in range(200)])
    model = NeuralTreeClassifier(preset, n_trees=1, depth=1).fit(X, loans["outcome"][:200])
    report = ModelReport(from_bytes(to_bytes(model)), X, loans["outcome"][:200])
    assert report.decision(X[:1]).predictions == pytest.approx(model.predict_proba(X[:1])[0])
    assert "A1" not in report.interpretation.rules_text() + export_python(model)
