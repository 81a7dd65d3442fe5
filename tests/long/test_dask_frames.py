"""A Dask frame gives the model that its rows give in memory."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from ntk_core import InputError, NeuralTreeClassifier, NeuralTreeRegressor, Scaling
from ntk_core.estimators.model_file import from_bytes, to_bytes

dd = pytest.importorskip("dask.dataframe")

INPUTS = ["row", "age", "value", "region", "is_vintage"]
CASES = {
    "two classes": (NeuralTreeClassifier(), "lapsed", []),
    "three, balanced": (NeuralTreeClassifier(class_weight="balanced"), "grade", []),
    "whole points": (
        NeuralTreeClassifier("scorecard", scaling=Scaling(), min_rows=50),
        "lapsed",
        [],
    ),
    "weights": (NeuralTreeRegressor(weight_column="weight"), "margin", ["weight"]),
    "exposure": (NeuralTreeRegressor(exposure="years"), "claims", ["years"]),
    "groups": (NeuralTreeRegressor("scorecard", split_by_group="broker"), "margin", ["broker"]),
    "a direction": (NeuralTreeClassifier(monotonic_cst={"age": 1}), "lapsed", ["start"]),
}


def answers(model, X):
    return model.predict_interval(X)


@pytest.mark.parametrize("case", CASES)
def test_it_gives_the_model_of_the_rows_in_memory(policies, case):
    model, target, more = CASES[case]
    X, frame = policies[INPUTS + more], dd.from_pandas(policies, npartitions=3)
    here = clone(model).fit(X, policies[target])
    there = from_bytes(to_bytes(clone(model).fit(frame[INPUTS + more], frame[target])))
    assert there.set_aside_.keys() == here.set_aside_.keys() >= {"row"}
    assert (there.n_rows_, there.contradicted_) == (here.n_rows_, here.contradicted_)
    for ours, theirs in zip(there.encoder_.columns, here.encoder_.columns, strict=True):
        for name in ("name", "levels", "low", "high", "gap_share", "is_whole"):
            assert getattr(ours, name, None) == getattr(theirs, name, None)
    np.testing.assert_allclose(answers(there, X), answers(here, X), atol=0.01)
    for ours, theirs in zip(there.reference_.columns, here.reference_.columns, strict=True):
        assert sum(ours.counts) == pytest.approx(sum(theirs.counts))
    assert there.seen(X[policies["weight"] > 0]).all()


def test_copies_count_once(policies):
    few = policies.head(600)
    copied = pd.concat([few] * 10, ignore_index=True)
    frame, inputs = dd.from_pandas(copied, npartitions=4), ["age", "value"]
    once = NeuralTreeClassifier("scorecard").fit(few[inputs], few["lapsed"])
    often = NeuralTreeClassifier("scorecard").fit(frame[inputs], frame["lapsed"])
    widths = [np.diff(answers(own, few[inputs])).mean() for own in (once, often)]
    assert widths[1] == pytest.approx(widths[0], rel=0.15)


def test_empty_partitions_and_other_categories_in_each_do_no_harm(policies):
    table = policies.assign(region=policies["age"] % 3)[["row", "age", "region", "margin"]]
    frame = dd.from_pandas(table, npartitions=6)
    frame = frame[(frame["row"] < 2000) | (frame["row"] >= 6000)].astype({"region": "category"})
    model = NeuralTreeRegressor("scorecard").fit(frame[["age", "region"]], frame["margin"])
    assert (model.n_rows_, model.encoder_.kinds["region"]) == (8000, "level")
    reordered = dd.from_pandas(table[["region", "age"]], npartitions=2)
    np.testing.assert_array_equal(model.predict(reordered), model.predict(table))


def test_a_target_must_have_the_frames_partitions(policies):
    frame = dd.from_pandas(policies, npartitions=3)
    for y in (
        policies["margin"],
        frame["margin"].repartition(npartitions=2),
        frame["value"].dropna(),
    ):
        with pytest.raises(InputError, match="same partitions"):
            NeuralTreeRegressor().fit(frame[["age"]], y)


def test_a_bad_weight_is_named_by_its_row_in_the_whole_table(policies):
    frame = dd.from_pandas(policies.assign(w=np.where(policies["row"] == 9000, -1, 1)), 3)
    with pytest.raises(InputError, match="-1 in row 9,001"):
        NeuralTreeRegressor().fit(frame[["age"]], frame["margin"], frame["w"])
    with pytest.raises(InputError, match="so uneven"):
        NeuralTreeRegressor().fit(frame[["age"]], frame["margin"], (frame["w"] < 0) * 1e6 + 1)


@pytest.mark.parametrize("inputs", [["age"], INPUTS])
def test_a_frame_from_parquet_keeps_each_target_beside_its_row(policies, tmp_path, inputs):
    dd.from_pandas(policies, npartitions=12).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    there = NeuralTreeRegressor("scorecard").fit(frame[inputs], frame["margin"], frame["weight"])
    here = NeuralTreeRegressor("scorecard").fit(
        policies[inputs], policies["margin"], policies["weight"]
    )
    np.testing.assert_allclose(there.predict(policies), here.predict(policies), atol=0.01)
