from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from ntk_core import InputError
from ntk_core.tables.conform import as_dates, as_levels, as_numbers, kind_of, require_columns


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([1.0, np.nan, 0.0]),
        pd.Series([1, None, 0], dtype="Int64"),
        pd.Series([1, pd.NA, 0.0], dtype=object),
        pd.Series([Decimal(1), None, "0"]),
        pd.Series([True, None, False]),
        pd.Series(["$1.00", " ", "0"]),
        pd.Series(["1,0", "n/a", "0"], dtype="category"),
        pd.Series(pd.to_timedelta([1, None, 0], "h")),
        pd.Series([timedelta(hours=1), pd.NaT, timedelta()], dtype=object),
        pd.Series([time(1), None, time()]),
        pd.Series(["yes", None, "No"]),
    ],
)
def test_numbers_of_any_dtype(column):
    assert_array_equal(as_numbers(column), [1, np.nan, 0])


@pytest.mark.parametrize(
    "column",
    [
        pd.to_datetime(pd.Series(["1970-01-31", None])),
        pd.Series([pd.Timestamp("1970-01-31 01:00", tz="Europe/Paris"), None]),
        pd.Series([date(1970, 1, 31), None]),
        pd.Series(["31.01.1970", ""]),
    ],
)
def test_dates_of_any_dtype(column):
    assert_array_equal(as_dates(column), [30, np.nan])
    assert kind_of(column) == "date"


def test_what_cannot_be_coerced_is_named():
    with pytest.raises(InputError, match='"age" should hold numbers, but row 2 has "old"'):
        as_numbers(pd.Series([1, "old"], name="age"))
    with pytest.raises(InputError, match="day or the month first"):
        as_dates(pd.Series(["03/04/2024"], name="day"))


def test_levels_meet_the_known_ones():
    found = as_levels(
        pd.Series([1067.0, " north", "a", "New", None, ""]), ["01067", "North", "a", "A"]
    )
    assert found[:4].tolist() == ["01067", "North", "a", "New"]
    assert found[4:].isna().all()


def test_text_is_only_a_number_if_all_of_it_is():
    numbers = [str(i) for i in range(50)]
    assert kind_of(pd.Series([*numbers, " "])) == "number"
    assert kind_of(pd.Series([*numbers, "old"])) == "level"


def test_missing_columns_come_with_near_matches():
    frame = pd.DataFrame(columns=["Floor Area", "rooms"])
    require_columns(frame, ["rooms"])
    with pytest.raises(InputError, match=r'"floor_area" and "age" are missing.*"Floor Area"'):
        require_columns(frame, ["floor_area", "age", "rooms"])


@pytest.mark.parametrize("known", [["True", "False"], ["ja", "nein", "?"], ["1", "0"], ["Y", "N"]])
@pytest.mark.parametrize("later", [[1, 0], [1.0, 0.0], [True, False], ["t", "f"], ["YES", "no"]])
def test_true_and_false_are_one_thing_in_any_spelling(known, later):
    assert as_levels(pd.Series(later), known).tolist() == known[:2]


def test_a_letter_is_not_always_a_flag():
    assert as_levels(pd.Series([0, False], dtype=object), ["F", "M"]).tolist() == ["0", "0"]


@pytest.mark.parametrize(
    "text",
    ["1 days 02:30:00", "1 day, 2:30:00", "26:30:00", "P1DT2H30M", "26h 30m", "1590 min", "26.5"],
)
def test_a_duration_converts_into_the_unit_of_training(text):
    assert as_numbers(pd.Series([text]), "hours") == pytest.approx([26.5])
    if text != "26.5":
        assert as_numbers(pd.Series([text]), "days") == pytest.approx([26.5 / 24])
