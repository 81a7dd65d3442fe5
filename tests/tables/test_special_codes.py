import numpy as np
import pandas as pd
import pytest

from ntk_core import InputError
from ntk_core.evaluation.grouping import in_groups
from ntk_core.tables.profile import profile_table
from ntk_core.tables.special_codes import likely_codes
from tests.tables.samples import read_column, said

RNG = np.random.default_rng(0)
MONTHS = RNG.integers(0, 61, 900)


@pytest.mark.parametrize(
    ("amounts", "codes"),
    [
        (MONTHS, [9_999_999]),
        (MONTHS, [-9, -8, -7]),
        (MONTHS, [-1]),
        (MONTHS, [-99, 998, 999, 9_999_999]),
        (MONTHS, [365_243]),
        (MONTHS % 5 + 1, [-9, 99]),
        (MONTHS % 8, [-9]),
        (MONTHS + 1950, [0]),
        (RNG.lognormal(10, 1, 900), [-2, -1]),
        (RNG.normal(0, 20, 900), [-999.9]),
    ],
)
def test_codes_are_found(amounts, codes):
    assert likely_codes(np.append(amounts, codes * 60).astype(float), "number") == tuple(codes)


@pytest.mark.parametrize(
    "amounts",
    [
        RNG.integers(-3, 40, 900),
        RNG.normal(12, 6, 900).round().clip(-9),
        RNG.integers(-2, 9, 900),
        RNG.integers(0, 100, 900),
        RNG.choice([-1, 0, 1], 900),
        RNG.choice([9, 19, 49, 99], 900),
        RNG.pareto(0.8, 900).round(),
        RNG.lognormal(10, 1, 900) * (MONTHS > 30),
        [1.0],
        [np.nan, np.inf],
    ],
)
def test_amounts_are_left_alone(amounts):
    assert likely_codes(np.asarray(amounts, dtype=float), "number") == ()


def test_dates_that_stand_for_never_are_named_and_kept_out_of_the_range():
    days = [f"2024-01-{day:02}" for day in range(1, 29)]
    table = read_column([*days, *["1900-01-01", "9999-12-31"] * 3])
    assert "1900-01-01 and 9999-12-31 look like special codes" in said(table)
    column = profile_table(table).column("x")
    assert (column.codes, column.gaps) == ({"1900-01-01": 3, "9999-12-31": 3}, 0)
    assert column.summary.startswith("2024-01-01 to 2024-01-28")
    assert table.frame["x"].max() == pd.Timestamp("9999-12-31")


def test_codes_can_be_declared_or_rejected():
    cells = [*range(30), *[999] * 5]
    assert read_column(cells).columns[1].codes == (999,)
    assert read_column(cells, special_values={"x": ["0", 7]}).columns[1].codes == (0, 7)
    assert profile_table(read_column(cells, special_values={"x": []})).column("x").codes == {}
    with pytest.raises(InputError, match='"none of it" cannot be a code of "x"'):
        read_column(cells, special_values={"x": ["none of it"]})


def test_a_code_is_a_group_of_its_own():
    groups, names = in_groups(pd.Series([1, 2, 3, 999, np.inf, np.nan]))
    assert [names[group] for group in groups] == ["1", "2", "3", "999", "infinity", "(missing)"]
