import json

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair

from ntk_core.evaluation.grouping import in_groups, in_periods
from ntk_core.evaluation.groups import group_rates
from tests.evaluation.made_up import calibrated, of_classes, of_quantities


def test_rates_match_fairlearn():
    truth, chances = calibrated(300)
    column = pd.Series(np.random.default_rng(1).choice(list("xyz"), 300), name="region")
    found = group_rates(of_classes(truth, chances), column)
    expected = fair.MetricFrame(
        metrics={
            "flagged": fair.selection_rate,
            "missed": fair.false_negative_rate,
            "false_alarms": fair.false_positive_rate,
        },
        y_true=truth + 0,
        y_pred=(chances > 0.5) + 0,
        sensitive_features=column,
    ).by_group
    for key in expected:
        assert found[key].values == pytest.approx(expected[key][list(found.groups)].to_numpy())


def test_groups_drawn_by_lot_seldom_differ_clearly():
    predictions, rng = of_classes(*calibrated(300)), np.random.default_rng(2)
    lots = (pd.Series(rng.choice(list("uvwxyz"), 300)) for _ in range(60))
    assert sum(group_rates(predictions, lot)["flagged"].is_clear for lot in lots) <= 6


def test_a_small_extreme_group_does_not_hide_a_clear_gap():
    sizes, flagged = {"big": 1000, "large": 1000, "tiny": 10}, {"big": 300, "large": 400, "tiny": 5}
    chances = np.concatenate(
        [np.where(np.arange(n) < flagged[g], 0.9, 0.1) for g, n in sizes.items()]
    )
    column = pd.Series(np.repeat(list(sizes), list(sizes.values())))
    found = group_rates(of_classes(np.zeros(2010, dtype=int), chances), column)
    assert (
        found["flagged"].spread
        == '40% for "large" against 30% for "big", too wide a gap for chance.'
    )
    assert found["missed"].cell(0) == "–"
    assert json.dumps(found.to_dict(), allow_nan=False)


def test_a_regression_that_overestimates_one_group():
    rng = np.random.default_rng(0)
    column = pd.Series(["north", "south"] * 100 + ["isle"])
    truth = rng.normal(size=201)
    values = truth + rng.normal(size=201) + 2 * (column == "south")
    found = group_rates(of_quantities(truth, values), column)
    bias = found["bias"]
    assert bias.is_clear
    assert bias.low[0] < 0 < bias.high[0] < bias.low[1] < 2 < bias.high[1]
    assert found.sentences[-1] == 'Too small to judge, with under 10 rows: "(rare values)".'


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (np.arange(20, 60), ("under 30", "30 to 39", "40 to 49", "50 or more")),
        ([0] * 90 + list(range(1000, 11000, 1000)), ("under 1000", "1000 or more")),
        ([2007, 2008, None], ("2007", "2008", "(missing)")),
        ([np.nan] * 3, ("(missing)",)),
        ([True, False, True], ("True", "False")),
        (pd.date_range("2024-01-01", periods=2), ("2024-01-01", "2024-01-02")),
    ],
)
def test_group_names(values, names):
    assert in_groups(pd.Series(values))[1] == names


@pytest.mark.parametrize("seed", range(20))
def test_every_number_lies_in_the_band_that_names_it(seed):
    rng = np.random.default_rng(seed)
    values = rng.choice([0, 1e6]) + rng.normal(size=60) ** 3 * 10.0 ** rng.integers(-4, 6)
    groups, names = in_groups(pd.Series(values))
    for value, group in zip(values, groups, strict=True):
        low, _, high = names[group].replace(",", "").partition("under ")
        assert float(low.split()[0] if low else "-inf") <= value < float(high or "inf")


def test_many_levels_are_pooled_and_none_is_lost():
    groups, names = in_groups(pd.Series([f"town {i % 30}" for i in range(90)] + [None]))
    assert names[-2:] == ("(21 other values)", "(missing)")
    assert list(np.bincount(groups)) == [3] * 9 + [63, 1]


def test_groups_that_are_all_too_small_are_not_declared_alike():
    found = group_rates(of_classes(*calibrated(12)), pd.Series(list("xy") * 6))
    assert found.sentences == ('Too small to judge, with under 10 rows: "x" and "y".',)


@pytest.mark.parametrize("spell", [int, float, "{:02}".format])
def test_no_numbered_group_with_rows_enough_is_banded_or_pooled(spell):
    codes = np.repeat(np.arange(1, 18), [200, *[10] * 13, 3, 3, 2])
    groups, names = in_groups(pd.Series(map(spell, codes), name="segment"))
    assert [int(name) for name in names[:-1]] == list(range(1, 15))
    assert names[-1] == "(3 other values)"
    assert list(np.bincount(groups)) == [200, *[10] * 13, 8]


@pytest.mark.parametrize(
    ("name", "values", "groups"),
    [
        ("age", 12, 4),
        ("tenure_months", 12, 4),
        ("age_band", 12, 12),
        ("x", 40, 4),
        ("race", 40, 40),
    ],
)
def test_the_name_and_the_number_of_values_tell_amounts_from_labels(name, values, groups):
    assert len(in_groups(pd.Series(np.arange(480) % values + 18, name=name))[1]) == groups


@pytest.mark.parametrize(
    ("periods", "names"),
    [
        (["Q4 2021", "Q1 2022", "Q2 2022"], None),
        (["Dec-21", "Jan-22", "Apr-22"], None),
        ([202111, 202112, 202201], None),
        (["December 2021", "April 2022"], ("2021-12", "2022-04")),
        (["2021-12-05", "2021-12-06", "9999-12-31"], ("2021-12-05", "2021-12-06", "(missing)")),
        (
            [f"2022-W{week}" for week in range(1, 17)],
            tuple(f"2022-W{week} to 2022-W{week + 3}" for week in (1, 5, 9, 13)),
        ),
    ],
)
def test_periods_are_named_and_in_order_of_time(periods, names):
    groups, found = in_periods(pd.Series(periods[::-1] * 30))
    assert found == (names or tuple(map(str, periods)))
    assert (groups[0], groups[-1]) == (len(found) - 1, 0)
