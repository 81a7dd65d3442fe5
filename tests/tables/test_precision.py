"""A special code stays itself in single precision."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ntk_core import NeuralTreeRegressor, export_python, read_table
from ntk_core.features.learning import decide_columns, learn_encoder

SINGLE = {
    "numpy": lambda X: X.astype("float32"),
    "nullable": lambda X: X.astype("Float32"),
    "arrow dtype": lambda X: X.astype("float32").astype("float32[pyarrow]"),
    "arrow": lambda X: pa.table(X.astype("float32")),
    "polars": lambda X: pl.from_pandas(X.astype("float32")),
    "parquet": lambda X: read_table(X.astype("float32").to_parquet()).frame,
    "widened": lambda X: X.astype("float32").astype("float64"),
}


def coded(code):
    X = pd.DataFrame({"x": np.resize([code, *np.arange(1, 15) * 30.5], 300)})
    return X, np.where(X["x"] == code, 9, X["x"] / 500) + np.arange(300) % 7 / 100


def fitted(X, y, codes):
    return NeuralTreeRegressor("scorecard", special_values=codes).fit(X, y)


@pytest.mark.parametrize("single", SINGLE.values(), ids=SINGLE)
@pytest.mark.parametrize(
    ("code", "declared"),
    [(-9.9, [-9.9]), (-9.9, [np.float32(-9.9)]), (999.9, None), (99_999_999, [99_999_999])],
)
def test_the_precision_of_training_and_of_scoring_changes_nothing(single, code, declared):
    X, y = coded(code)
    codes = declared and {"x": declared}
    expected = fitted(X, y, codes).predict(X)
    assert expected[0] == pytest.approx(9, abs=0.1)
    for model in (fitted(X, y, codes), fitted(single(X), y, codes)):
        assert model.encoder_.columns[0].codes == (code,)
        assert model.predict(X) == pytest.approx(expected)
        assert model.predict(single(X)) == pytest.approx(expected)


@pytest.mark.parametrize("code", [-9.9, 99_999_999])
def test_the_python_export_agrees(code):
    model = fitted(*coded(code), {"x": [code]})
    exec(export_python(model), module := {})
    single = np.float32(code)
    for cell in (code, single, float(single), repr(float(single))):
        assert module["predict"]({"x": cell})["prediction"] == pytest.approx(9, abs=0.1)


@pytest.mark.parametrize(("code", "amount"), [(-9.9, -9.9000001), (99_999_999, 100_000_000)])
def test_a_real_amount_beside_a_code_stays_an_amount(code, amount):
    X = pd.DataFrame({"x": [code, amount, 5, 7]})
    encoder = learn_encoder(X, decide_columns(X, {"x": [code]}))
    assert list(encoder.read(X)[:, 0]) == list(X["x"])
    assert encoder.columns[0].code_shares == (0.25,)
