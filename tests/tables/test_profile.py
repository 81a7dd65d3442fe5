"""Targets, the columns that are set aside, distributions and warnings."""

import io

import numpy as np
import pandas as pd
import pytest

from ntk_core import InputError, read_table
from ntk_core.figures.columns import distribution_chart
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.profile import profile_table
from ntk_core.tables.screening import screened_like, set_aside
from ntk_core.tables.target import likely_target, split_target

N = 300
RNG = np.random.default_rng(0)
ROW = np.arange(N)
FEATURES = pd.DataFrame(
    {
        "income": RNG.lognormal(size=N),
        "year": 1700 + ROW,
        "x": ROW,
        "num_views": RNG.permutation(10**6)[:N],
        "paid": RNG.random(N),
        "branch": [f"branch {i}" for i in RNG.integers(0, 100, N)],
        "answer": RNG.choice(
            ["all credits at this bank paid back duly", "no credits taken so far"], N
        ),
        "store_id": RNG.choice(["a", "b", "c"], N),
        "ticked": RNG.choice(["x", None], N),
        "opened": pd.date_range("2020-01-01", periods=N),
        "day as text": pd.date_range("2020-01-01", periods=N).strftime("%d.%m.%Y"),
        "amount as text": [f"{i}.5" for i in ROW],
    }
)
Y = RNG.choice(["good", "bad"], N)


def test_real_features_are_never_set_aside():
    assert set_aside(FEATURES) == {}


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("PassengerId", ROW + 1, "An id"),
        ("Unnamed: 0", ROW, "An id"),
        ("account number", RNG.permutation(10**5)[:N] + 10**8, "An id"),
        ("customerID", [f"{i:04}-VHVEG" for i in ROW], "An id"),
        ("loan_id", ["L1", "L2", "L3"], "An id"),
        ("Name", [f"Lee, Ann{i}" for i in ROW], "a name"),
        ("Ticket", [f"PC {min(i, 200 + i % 25)}" for i in ROW], "Like an id"),
        ("notes", [f"called on day {i % 250} about fees" for i in ROW], "Free text"),
        ("closed", [None] * N, "Empty"),
        ("currency", ["EUR"] * N, "Constant"),
        ("town", [f"t{i // 3}" for i in range(30_003)], "Too many levels"),
    ],
)
def test_what_is_set_aside_says_why(name, cells, reason):
    assert reason in set_aside(pd.DataFrame({name: cells}))[name]


def test_a_guess_can_be_overruled_but_a_fact_cannot():
    text = "id,same,y\n" + "".join(f"{i},1,{'ab'[i > 9]}\n" for i in range(30))
    table = read_table(text.encode(), ReadOptions(keep_columns=("id", "same")))
    saved = pd.read_parquet(io.BytesIO(table.frame.to_parquet()))
    assert list(set_aside(split_target(saved, "y").X[:25])) == ["same"]


def test_training_rows_are_screened_as_the_whole_table_was():
    whole = pd.DataFrame({"town": [f"t{i % 60}" for i in ROW], "ref": [f"r{i}" for i in ROW]})
    assert set(set_aside(whole[:60])) == {"town", "ref"}
    assert set(set_aside(screened_like(whole[:60], whole))) == {"ref"}
    assert set(set_aside(screened_like(whole[:10], whole))) == {"ref"}


def split(y, task=None):
    return split_target(pd.DataFrame({"x": range(len(y)), "y": y}), "y", task)


@pytest.mark.parametrize(
    ("kinds", "classes"), [({}, {"aa", "b"}), ({"y": "text"}, {"aa", "Aa", "b"})]
)
def test_spellings_of_a_class_merge_unless_it_is_exact_text(kinds, classes):
    table = read_table(b"x,y\n1,aa\n2,aa\n3,Aa\n4,b\n", ReadOptions(kinds=kinds))
    assert set(split_target(table.frame, "y").y) == classes


def test_a_target_is_tidied_and_rows_without_one_are_left_out():
    labelled = split(["good", None, " good", "bad", "good", ""])
    assert labelled.y.to_dict() == {0: "good", 2: "good", 3: "bad", 4: "good"}
    assert labelled.X.index.equals(labelled.y.index)
    assert "2 rows" in labelled.notes[0]


@pytest.mark.parametrize(
    ("y", "task"),
    [
        ([0, 1, None] * 9, "classification"),
        ([True, False], "classification"),
        ([1, 2, 3] * 9, "classification"),
        ([0.5, 1.5, 2.5] * 9, "regression"),
        (list(range(30)) * 9, "regression"),
    ],
)
def test_the_task_is_guessed(y, task):
    assert split(y).task == task


def test_the_task_can_be_chosen():
    assert split([1, 2, 3] * 9, "regression").y.dtype == float
    assert set(split([0.5, 1.5, 2.0] * 9, "classification").y) == {"0.5", "1.5", "2"}


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["good", "good "], "only one value"),
        ([None, None], "empty in every row"),
        ([f"c{i}" for i in range(101)], "limit is 100"),
        (pd.date_range("2020", periods=3), "holds dates"),
    ],
)
def test_a_target_that_cannot_be_learned_is_refused(y, message):
    with pytest.raises(InputError, match=message):
        split(y)


def test_finding_the_target():
    frame = pd.DataFrame(columns=["Churn", "age"])
    assert likely_target(frame) == "Churn"
    with pytest.raises(InputError, match='Did you mean "Churn"'):
        split_target(frame, "churn")


def warnings(y=Y, **more):
    return " ".join(profile_table(FEATURES.assign(**more, y=y), "y").warnings)


@pytest.mark.parametrize(
    "leak",
    [
        np.where(Y == "bad", "written off", "repaid"),
        (Y == "bad") * 100 + RNG.random(N),
        np.where(Y == "bad", RNG.random(N), np.nan),
    ],
    ids=["a copy", "a threshold", "its gaps"],
)
def test_a_column_that_gives_the_target_away(leak):
    assert warnings(leak=leak).startswith('"leak" may give "y" away')


def test_a_column_that_gives_an_amount_away():
    assert warnings(y=FEATURES["income"] ** 2).startswith('"income" may give')


def test_a_merely_good_column_is_no_giveaway():
    assert warnings(score=(Y == "bad") * 2.5 + np.random.default_rng(1).normal(size=N)) == ""


def test_rare_classes_and_missing_targets():
    found = warnings(y=["fraud", "fraud", None, *Y[3:]])
    assert '"fraud" (2 rows)' in found
    assert "missing in 1 row" in found


def test_duplicates_are_counted_as_pandas_counts_them():
    frame = pd.DataFrame(
        np.random.default_rng(1).choice([0, 1, np.nan], (N, 5)), columns=list("abcde")
    )
    expected = f"{frame.duplicated().sum()} duplicate rows"
    assert expected in profile_table(frame).warnings[0]
    assert f"unused columns, it has {expected}" in profile_table(frame.assign(id=ROW)).warnings[0]


def test_every_row_is_counted_once_and_drawn_as_counted():
    frame = FEATURES.assign(far=[1e308, -1e308, np.inf, *ROW[3:]], few=ROW % 3, empty=np.nan)
    profile = profile_table(frame, without={"x": "Left out by choice."})
    for column in profile.columns:
        assert sum(column.counts) + column.rest + column.gaps + sum(column.codes.values()) == N
        assert distribution_chart(column).marks[0].values == column.counts
    assert profile.column("x").counts == (15,) * 20
    assert profile.column("far").rest == 2
    assert profile.column("few").labels == ("0", "1", "2")
    assert profile.column("opened").summary == "2020-01-01 to 2020-10-26, median 2020-05-29"
    assert set(frame) - set(profile.used) == {"x", "empty"}


def test_the_first_target_offered_can_be_learned():
    notes = [f"a remark of many words about case {i}" for i in range(N)]
    assert (
        likely_target(FEATURES.assign(late=ROW % 2, day=FEATURES["opened"], label=notes)) == "late"
    )
