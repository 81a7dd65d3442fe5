import numpy as np
import pandas as pd
import pytest

from ntk_core import InputError
from ntk_core.metrics.splits import ALWAYS_TRAINS, Splitter, Validation


def hold_out(X, y, task, seed):
    return Splitter.of(X, y, task == "classification").hold_out(seed)


def measured(rows):
    return pd.DataFrame({"size": np.random.default_rng(0).normal(size=rows)})


def test_a_fifth_of_each_class_is_held_out_and_a_lone_row_trains():
    y = pd.Series(["a"] * 100 + ["b"] * 20 + ["c"])
    held = hold_out(measured(121), y, "classification", seed=0)
    assert y[held].value_counts().to_dict() == {"a": 20, "b": 4}


def test_the_seed_decides():
    X, y = measured(50), pd.Series(np.arange(50.0))
    first, again, other = (hold_out(X, y, "regression", seed) for seed in (0, 0, 1))
    assert first.sum() == 10
    assert (first == again).all()
    assert (first != other).any()


def test_copies_stay_on_one_side_even_under_different_ids():
    X = pd.concat([measured(100)] * 2, ignore_index=True)
    X["customer_id"] = [f"C{n:03}" for n in range(200)]
    held = hold_out(X, pd.Series(["a", "b"] * 100), "classification", seed=0)
    assert held.sum() == 40
    assert (held[:100] == held[100:]).all()


def test_a_coarse_table_keeps_every_combination_for_training():
    X = pd.DataFrame({"colour": ["red", "blue", "green", "grey"] * 50})
    held = hold_out(X, pd.Series(["a", "b"] * 100), "classification", seed=0)
    assert held.sum() == 40
    assert X["colour"][~held].nunique() == 4


def test_a_class_found_only_in_a_copy_still_trains():
    X = pd.concat([measured(20), measured(1)], ignore_index=True)
    y = pd.Series(["a", "b"] * 10 + ["rare"])
    assert not any(hold_out(X, y, "classification", seed)[-1] for seed in range(30))


@pytest.mark.parametrize(
    ("labels", "message"), [("ababa", "Only 5 rows"), ("aabbccddeeff", "one or two rows")]
)
def test_too_little_to_split_is_refused(labels, message):
    with pytest.raises(InputError, match=message):
        hold_out(measured(len(labels)), pd.Series(list(labels)), "classification", seed=0)


def test_folds_share_out_each_class_and_keep_copies_together():
    X = pd.DataFrame({"x": np.r_[np.arange(100), np.arange(20)] / 7})
    classes = np.r_[np.arange(100), np.arange(20)] % 2
    classes[99] = 2
    fold_of = Splitter.of(X, classes, True).folds(5, seed=0)
    assert list(fold_of[100:]) == list(fold_of[:20])
    assert fold_of[99] == ALWAYS_TRAINS
    assert set(pd.crosstab(fold_of[:99], classes[:99]).to_numpy().ravel()) == {9, 10}


def test_a_seed_holds_out_the_rows_that_it_did_in_the_first_release():
    held = hold_out(measured(30), pd.Series(list("bac" * 10)), "classification", seed=7)
    assert list(np.flatnonzero(held)) == [0, 7, 13, 14, 20, 24]


def test_folds_of_a_quantity_each_span_its_range():
    y = np.random.default_rng(1).permutation(40)
    fold_of = Splitter.of(measured(40), y, False).folds(4, seed=0)
    assert (pd.crosstab(fold_of, y // 4).to_numpy() == 1).all()


@pytest.fixture
def visits():
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(50, size=300), "D")
    X = measured(300).assign(day=days, customer=rng.integers(60, size=300))
    return X, rng.integers(2, size=300)


def test_a_group_is_never_on_both_sides(visits):
    X, y = visits
    splitter = Splitter.of(X, y, True, Validation(group="customer"))
    held, sample = splitter.hold_out(0), splitter.sample(0.5, 0)
    others = np.setdiff1d(np.arange(300), sample)
    for one, other in [(~held, held), (sample, others), *splitter.splits(4)]:
        assert not set(X["customer"].iloc[one]) & set(X["customer"].iloc[other])
    assert held.mean() == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize(
    "saved", [lambda d: d, lambda d: d.astype(str), lambda d: d.dt.day_of_year]
)
def test_by_time_every_test_row_is_later_than_every_training_row(visits, saved):
    X, y = visits
    splitter = Splitter.of(X.assign(day=saved(X["day"])), y, True, Validation(time="day"))
    held = splitter.hold_out(0)
    for train, test in [(~held, held), *splitter.take(np.arange(300)).splits(4)]:
        assert X["day"].iloc[train].max() < X["day"].iloc[test].min()
    assert held.mean() == pytest.approx(0.2, abs=0.02)


def test_rows_without_a_date_train_and_rows_without_a_group_stand_alone(visits):
    X, y = visits
    X = X.mask(np.arange(300)[:, None].repeat(3, 1) < 20)
    assert not Splitter.of(X, y, True, Validation(time="day")).hold_out(0)[:20].any()
    assert len(set(Splitter.of(X, y, True, Validation(group="customer")).groups[:20])) == 20


@pytest.mark.parametrize("validation", [Validation(time="year"), Validation(group="year")])
def test_a_column_with_one_value_is_refused_by_name(visits, validation):
    X, y = visits
    with pytest.raises(InputError, match='"year" has 1 different value'):
        Splitter.of(X.assign(year=2024), y, True, validation).hold_out(0)


def by_group(sizes, y):
    X = measured(sum(sizes)).assign(site=np.repeat(np.arange(len(sizes)), sizes))
    return Splitter.of(X, y, y.dtype == bool, Validation(group="site"))


@pytest.mark.parametrize("sizes", [[900, *range(10, 70, 5)], [300, 300, 120, 200, 80], [2] * 500])
@pytest.mark.parametrize("classifies", [True, False])
def test_a_fifth_of_the_rows_is_held_out_however_uneven_the_groups(sizes, classifies):
    y = np.random.default_rng(1).normal(size=sum(sizes))
    splitter = by_group(sizes, y > 0 if classifies else y)
    for seed in range(20):
        assert splitter.hold_out(seed).mean() == pytest.approx(0.2, abs=0.021)


def test_folds_of_uneven_groups_have_like_numbers_of_rows():
    sizes = [200, 190, 100, 100, 90, 60, 50, 50, 40, 40, 30, 20, 10, 10, 10]
    splitter = by_group(sizes, np.random.default_rng(1).random(1000) < 0.3)
    assert np.bincount(splitter.folds(5, seed=0)) == pytest.approx(200, abs=20)


def test_a_rare_class_of_whole_groups_reaches_every_part():
    sizes = np.random.default_rng(0).integers(5, 30, 100)
    y = np.repeat(np.arange(100) < 6, sizes)
    splitter = by_group(sizes, y)
    assert set(splitter.folds(5, seed=0)[y]) == set(range(5))
    assert all(0 < splitter.hold_out(seed)[y].mean() < 0.5 for seed in range(20))


def test_rows_with_a_code_for_a_date_train_and_leave_every_fold_its_rows(visits):
    X, y = visits
    days = X["day"].astype(str).mask(X.index < 150, "9999-12-31")
    splitter = Splitter.of(X.assign(day=days), y, True, Validation(time="day"))
    assert not splitter.hold_out(0)[:150].any()
    assert all(test.min() >= 150 for _, test in splitter.splits(5))
