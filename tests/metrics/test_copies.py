import numpy as np
import pandas as pd
import pytest

from ntk_core.metrics.copies import number_copies
from ntk_core.metrics.splits import Splitter


def people(rows=1000):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, 3)).round(2), columns=list("abc"))
    return X, (rng.random(rows) < 0.1).astype(int)


def stay_together(X, y, sources, classifies=True):
    numbers = number_copies(X.iloc[sources], y[sources], classifies)
    return (pd.Series(numbers).groupby(sources).nunique() == 1).all()


@pytest.mark.parametrize("outcome", ["differs", 0, 1])
@pytest.mark.parametrize("block", [200, 700])
def test_people_with_no_record_are_split_in_proportion(outcome, block):
    X, y = people()
    X[:block] = -9
    if outcome != "differs":
        y[:block] = outcome
    splitter = Splitter.of(X, y, True)
    for seed in range(5):
        assert splitter.hold_out(seed)[:block].mean() == pytest.approx(0.2, abs=0.07)
    assert np.bincount(splitter.folds(5, 0)[:block]) / block == pytest.approx(0.2, abs=0.08)


def test_several_blocks_are_split_beside_a_quantity():
    X, _ = people()
    X[:90] = np.repeat([-9, -8, -7], 30)[:, None].repeat(3, 1)
    assert len(set(number_copies(X, X["a"].to_numpy(), False)[:90])) == 90


@pytest.mark.parametrize("times", [2, 5, 20, 50])
@pytest.mark.parametrize("classifies", [True, False])
def test_an_oversampled_class_stays_together(times, classifies):
    X, y = people()
    rare = np.flatnonzero(y)
    drawn = np.random.default_rng(1).choice(rare, len(rare) * (times - 1))
    for extra in (rare.repeat(times - 1), drawn):
        assert stay_together(X, y, np.r_[np.arange(1000), extra], classifies)


def test_so_does_a_class_of_three_rows():
    X, _ = people()
    y = (np.arange(1000) < 3).astype(int)
    assert stay_together(X, y, np.r_[np.arange(1000), np.arange(3).repeat(49)])


@pytest.mark.parametrize("times", [2, 3])
def test_a_repeated_table_stays_together_though_some_rows_were_equal_before(times):
    X, y = people()
    X[:12] = 0
    assert stay_together(X, y, np.tile(np.arange(1000), times))


def test_a_block_is_split_while_copies_beside_it_are_not():
    X, y = people()
    X[:100] = -9
    sources = np.r_[np.arange(1000), np.flatnonzero(y).repeat(19)]
    numbers = pd.Series(number_copies(X.iloc[sources], y[sources], True))
    assert numbers[sources < 100].is_unique
    assert numbers[sources >= 100].nunique() == 900


@pytest.mark.parametrize("encode", [pd.DataFrame, pd.get_dummies])
def test_rows_of_a_coarse_table_are_no_copies(encode):
    rng = np.random.default_rng(0)
    X = encode(pd.DataFrame(rng.choice(list("abcdefgh"), (2000, 3))))
    assert len(set(number_copies(X, rng.random(2000) < 0.05, True))) == 2000


def test_an_oversampled_class_of_a_grid_stays_together():
    X = pd.DataFrame(np.indices((5, 5, 5, 5)).reshape(4, -1).T)
    y = (X.sum(axis=1) > 12).to_numpy()
    assert stay_together(X, y, np.r_[np.arange(625), np.flatnonzero(y).repeat(49)])
