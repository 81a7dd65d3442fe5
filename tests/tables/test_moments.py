import numpy as np
import pandas as pd
import pytest

from ntk_core import InputError
from ntk_core.tables.moments import as_moments, can_split_by_time
from tests.tables.samples import read_column

IN_ORDER = [
    ["2021Q4", "2022Q1", "2022Q3"],
    ["Q4 2021", "Q1 2022", "2022-q3"],
    ["4Q99", "1Q00", "Q3'00"],
    ["FY21 Q4", "FY22 Q1", "FY22 Q2"],
    ["H2 2021", "H1 2022", "2022H2"],
    ["Dec-21", "Jan-22", "Jun-22"],
    ["Dez. 21", "März 22", "Okt 22"],
    ["December 2021", "June 2022", "August 2022"],
    ["2021-12", "2022-06", "2022-10"],
    ["12.2021", "06.2022", "10.2022"],
    ["12.2019", "6.2020", "10.2020"],
    ["2021M12", "2022M2", "2022M10"],
    ["2020-W53", "2021-W9", "2021-W22"],
    ["KW 52/2021", "KW 1/2022", "KW 22/2022"],
    ["202112", "202201", "202210"],
]


@pytest.mark.parametrize("periods", IN_ORDER, ids=lambda periods: periods[1])
def test_periods_rise_with_time_as_read_and_as_plain_text(periods):
    cells = [*periods, ""] * 5
    for column in (read_column(cells).frame["x"], pd.Series(cells)):
        for moments in map(as_moments, (column, column.astype("category"))):
            assert moments[0] < moments[1] < moments[2]
            assert np.isnan(moments[3])
        assert can_split_by_time(column)


@pytest.mark.parametrize("step", ["W", "M", "Q", "Y"])
def test_the_periods_of_pandas(step):
    periods = pd.Series(pd.period_range("2021-11-01", periods=9, freq=step))
    assert (np.diff(as_moments(periods)) > 0).all()


@pytest.mark.parametrize(
    ("real", "code"),
    [
        (["2022-03-01", "2022-04-07"], "9999-12-31"),
        ([f"2022-03-{day}" for day in range(10, 30)], "1900-01-01"),
        ([f"2022-03-{day}" for day in range(10, 30)], "2099-12-31"),
        (["202201", "202202"], "999999"),
        (["2019", "2020", "2021", "2022"], "-1"),
        (["2022Q1", "2022Q2"], "9999Q4"),
        (["2022-01", "2022-02"], "9999-12"),
        (["01.2022", "02.2022"], "99.9999"),
    ],
)
def test_a_code_is_no_moment(real, code):
    cells = [code, *real] * 5
    for column in (read_column(cells).frame["x"], pd.Series(cells)):
        assert list(np.isnan(as_moments(column))) == [cell == code for cell in cells]


def test_a_declared_code_is_no_moment_but_a_counter_may_pass_9999():
    column = read_column(["1", "2", "3"], special_values={"x": [3]}).frame["x"]
    assert np.isnan(as_moments(column)[2])
    assert not np.isnan(as_moments(pd.Series(range(9990, 10_000)))).any()


@pytest.mark.parametrize("odd", ["spring", "2022Q5", "Q1", "Jun"])
def test_a_label_that_is_no_time_is_named(odd):
    column = pd.Series(["2022Q1", odd], name="when")
    assert not can_split_by_time(column)
    with pytest.raises(InputError, match=f'"when" should hold .* but has "{odd}"'):
        as_moments(column)


@pytest.mark.parametrize("cells", [[2024, 2024], [True, False], [None, None], [np.nan, np.nan]])
def test_columns_without_two_moments(cells):
    assert not can_split_by_time(pd.Series(cells))
