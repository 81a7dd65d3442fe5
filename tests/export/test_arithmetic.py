"""Each export gives the model's own numbers, on a real engine."""

import csv
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ntk_core import (
    Cutoff,
    InputError,
    NeuralTreeRegressor,
    correct,
    export_python,
    export_sql,
    interpret,
    load,
    merge_nodes,
)
from ntk_core.export.sql import query
from ntk_core.features.encoder import Encoder
from ntk_core.features.learning import learn_encoder
from ntk_core.features.points import Slots
from ntk_core.gp.term import Term
from ntk_core.training.dense.laplace import rescaled
from tests.export.engines import TABLE, PythonFile, QueryError, SQLite, assert_is_the_model
from tests.export.untidy import later_rows, untidy
from tests.handmade import applicants, build, gate, random_model

FORMAT_1 = Path(__file__).parents[1] / "estimators" / "format_1"
FORMAT_2 = FORMAT_1.with_name("format_2")


@pytest.mark.parametrize("classes", [None, [False, True], ["it's", 'b"\n--', "{c}", "d\\"]])
def test_bent_curves_on_untidy_rows(engine, classes):
    model = random_model(untidy(0), len(classes or ()), trees=6, classes=classes, sharpness=2)
    for frame in (untidy(0), later_rows(0)):
        assert_is_the_model(engine.predict(model, frame), model, frame)


@pytest.mark.parametrize(
    "fitted",
    [
        "binary",
        "multiclass",
        "regression",
        "binary_trees",
        "multiclass_trees",
        "regression_trees",
        "networks",
        "treeless",
    ],
)
def test_trained_models(engine, fitted, request):
    model, _, _, X, _ = request.getfixturevalue(fitted)
    X = X.assign(purpose=X["purpose"].replace("car", "boat"), age=X["age"] * 2 - 40)
    assert_is_the_model(engine.predict(model, X), model, X)


def test_an_ensemble_goes_to_python(ensemble):
    X = ensemble.X_new[:20]
    assert_is_the_model(PythonFile().predict(ensemble.model, X), ensemble.model, X)


def test_a_model_too_large_for_sql_is_refused(networks, monkeypatch):
    monkeypatch.setattr(query, "MOST_WEIGHTS", 10)
    with pytest.raises(InputError, match="Export it as Python"):
        export_sql(networks.model, TABLE)


@pytest.mark.parametrize("name", ["regressor", "networks"])
def test_models_of_format_1(engine, name):
    model = load(FORMAT_1 / f"{name}.ntk")
    rows = pd.DataFrame(json.loads((FORMAT_1 / "expected.json").read_text())["rows"])
    rows.loc[0, rows.select_dtypes(float).columns] = np.inf
    assert_is_the_model(engine.predict(model, rows), model, rows)


@pytest.mark.parametrize("file", sorted(FORMAT_2.glob("*.ntk")), ids=lambda file: file.stem)
@pytest.mark.parametrize("engine", ["sqlite", "python"], indirect=True)
def test_models_of_format_2(engine, file):
    model = load(file)
    rows = model.encoder_.write(model.background_cells_)
    assert_is_the_model(engine.predict(model, rows), model, rows)


def test_parts_of_a_date_and_its_codes(engine):
    rng = np.random.default_rng(0)
    seconds = rng.integers(-(10**9), 2 * 10**9, 200).astype("datetime64[s]")
    X = pd.DataFrame({"at": pd.Series(seconds).mask(np.arange(200) % 9 == 0)})
    X.loc[::10, "at"] = np.datetime64("9999-12-31", "s")
    (column,) = learn_encoder(X).columns
    assert len(column.codes) == 1
    sizes = {"weekday": 7, "month": 12, "hour": 24}
    slots = [
        Slots((), tuple((float(i),) for i in range(size)), part, column.codes)
        for part, size in sizes.items()
    ]
    terms = tuple(Term(0, own, rng.normal(size=(len(own), 1))) for own in slots)
    encoder = Encoder((replace(column, calendar=tuple(sizes)),))
    model = random_model(X, 0, trees=1, depth=1, columns=1, sharpness=0.5, encoder=encoder)
    model = model.with_gp(replace(model.gp_, terms=terms))
    assert_is_the_model(engine.predict(model, X), model, X)


def test_a_merged_model(engine):
    X = applicants(60)
    whole = random_model(X, 1, classes=["no", "yes"])
    merged = merge_nodes(whole, interpret(whole, X, whole.predict(X)).merges.head(1))
    assert not np.array_equal(merged.predict_proba(X), whole.predict_proba(X))
    assert_is_the_model(engine.predict(merged, X), merged, X)


def test_a_corrected_model(engine, binary):
    model = correct(binary.model, "Policy").regroup("purpose", ["car", "café"])
    model = correct(model, "Policy").drop_column("income")
    X = binary.X_new[:60].drop(columns="income")
    assert_is_the_model(engine.predict(model, X), model, X)


def test_an_amount_is_never_negative(engine):
    X = applicants(60)
    model = build(X, [gate(X, -20, age=0.5)], [1, -1], depth=1)
    model.floor_ = 0.0
    found = engine.predict(model, X)
    assert 0 < (found["prediction"] == 0).sum() < len(X)
    assert_is_the_model(found, model, X)


@pytest.mark.parametrize("engine", ["sqlite", "python"], indirect=True)
@pytest.mark.parametrize(("classes", "positive"), [("ab", 0), ("ab", 1), ("abc", 1)])
def test_the_cut_off_is_followed_even_by_a_row_that_lies_on_it(engine, classes, positive):
    X = applicants(60)
    model = random_model(X, 3, classes=list(classes), sharpness=1)
    for threshold in (0, 1, *model.predict_proba(X)[:4, positive]):
        cut = model.with_cutoff(Cutoff(positive, threshold))
        assert_is_the_model(engine.predict(cut, X), cut, X)


def test_enormous_scores_neither_overflow_nor_underflow(engine):
    X = applicants(60)
    model = random_model(X, 3, classes=list("abc"), sharpness=1e4)
    model = model.with_gp(rescaled(model.gp_, 1e4, 0))
    assert_is_the_model(engine.predict(model, X), model, X)


def test_a_model_that_reads_no_column_answers_every_row(engine):
    X = applicants(30)
    model = NeuralTreeRegressor().fit(X, np.full(30, 2.5))
    assert engine.predict(model, X)["prediction"].tolist() == [2.5] * 30


def test_a_missing_column_is_named(engine):
    X = applicants(30)
    model = build(X, [gate(X, 59, age=-2)], [1, -1], depth=1)
    assert len(engine.predict(model, X[["age"]])) == 30
    with pytest.raises(QueryError, match="age"):
        engine.predict(model, X.drop(columns="age"))


def test_a_table_may_have_the_name_of_a_stage(monkeypatch):
    X = applicants(30)
    model = random_model(X, 0)
    monkeypatch.setattr("tests.export.engines.TABLE", "Reading_1")
    assert_is_the_model(SQLite().run(export_sql(model, "Reading_1"), X), model, X)


def test_the_python_file_stands_alone(tmp_path):
    X = untidy(0)
    model = random_model(X, 0, classes=["a", "b"], sharpness=2)
    model.target_name_ = 'coding: utf-7 """\rraise SystemExit(1)\nraise SystemExit(1)'
    (tmp_path / "exported.py").write_text(export_python(model), encoding="utf-8")
    X.to_csv(tmp_path / "rows.csv", index=False, encoding="utf-8-sig", quoting=csv.QUOTE_ALL)
    script = """
import csv, json, runpy
predict = runpy.run_path("exported.py")["predict"]
rows = csv.DictReader(open("rows.csv", encoding="utf-8-sig", newline=""))
print(json.dumps([predict(row) for row in rows]))"""
    # Without site packages, and blind to PYTHONPATH.
    output = subprocess.check_output([sys.executable, "-I", "-S", "-c", script], cwd=tmp_path)
    assert_is_the_model(pd.DataFrame(json.loads(output)), model, X)
