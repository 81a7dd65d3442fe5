"""Numbers, dates, gaps and levels as people spell them."""

import pickle

import pandas as pd
import pytest

from ntk_core import InputError
from ntk_core.tables.options import AmbiguityError
from tests.tables.samples import read_column, read_lines, said, values

NUMBERS = [
    (["1.5", "-2", "+3e2", ".5", "1E-13"], [1.5, -2, 300, 0.5, 1e-13]),
    (["1,5", "-2,25", "3"], [1.5, -2.25, 3]),
    (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
    (["1.234,5", "1.234"], [1234.5, 1234]),
    (["1.234.567", "1.234"], [1234567, 1234]),
    (["0,234", "1,234"], [0.234, 1.234]),
    (["1 234,5", "2\u00a0000", "3\u202f000"], [1234.5, 2000, 3000]),
    (["1'234.5", "2’000"], [1234.5, 2000]),
    (["$1,200.50", "-$3", "$-4", "($5)", "$(6)", "$ -", "7"], [1200.5, -3, -4, -5, -6, 0, 7]),
    (["12,5 €", "-3 €"], [12.5, -3]),
    (["12,5 zł", "3 zł"], [12.5, 3]),
    (["12,5 Kč", "3 Kč"], [12.5, 3]),
    (["EUR 12", "EUR 3.5"], [12, 3.5]),
    (["12%", "0.5 %"], [12, 0.5]),
    (["(12.5)", "3-", "−4", "１２"], [-12.5, -3, -4, 12]),
    ([f"{i} kg" for i in range(12)], list(range(12))),
    (["1", "inf", "-Infinity"], [1, float("inf"), -float("inf")]),
    (
        ["1", "?", "n/a", "NULL", "NA", "None", "-", ".", "#DIV/0!", "#N/A", " ", "nan"],
        [1, *[None] * 11],
    ),
    (["1700000070304", "1700000072768"], [1700000070304, 1700000072768]),
]


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(("cells", "expected"), NUMBERS, ids=lambda case: str(case[0]))
def test_numbers(cells, expected, separator):
    assert values(read_column(cells, separator)) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["01067", "10115"],
        ["01.11", "45.20"],
        ["4000123412341234", "4000123412341235"],
        ["1", "2", "3", "4 or more"],
        ["36 months", "60 months"],
        ["$5", "€5"],
        ["1.2.10", "1.3.11"],
        ["A11", "A12"],
        ["NA", "ZA", "BW"],
        ["None", "Car", "unknown"],
        ["+", "-"],
        ["May", "June"],
        ["=1+1", "-1+1", "+1+1"],
        ["10.0.0.1", "192.168.100.200"],
    ],
    ids=lambda cells: cells[0],
)
def test_levels_stay_as_written(cells):
    assert values(read_column(cells * 10)) == cells * 10


def test_postcodes_are_codes_by_their_name():
    assert values(read_column(["10115", "80331"], name="Zip code"), "Zip code") == [
        "10115",
        "80331",
    ]


def test_an_id_that_repeats_is_a_code():
    assert values(read_column(["7", "12"] * 5, name="store_id"), "store_id") == ["7", "12"] * 5


def test_times_of_day_are_hours():
    cells = [*(f"{hour}:30" for hour in range(12)), "12:15 AM", "1:00:36 pm"]
    assert values(read_column(cells)) == pytest.approx([*(h + 0.5 for h in range(12)), 0.25, 13.01])


def test_a_stray_word_among_numbers_is_a_gap_and_is_noted():
    table = read_column([*map(str, range(20)), "see note"])
    assert values(table) == [*range(20), None]
    assert '"see note" (line 22)' in said(table)


def test_na_is_a_gap_where_the_file_uses_it_so():
    table = read_lines(["mass,sex,land,paid", "3.5,male,ZA,yes", "NA,NA,NA,NA", "4,female,BW,no"])
    assert table.frame.iloc[1].isna().tolist() == [True, True, False, True]
    assert values(read_column(["a", "?", "N/A", "#REF!", "NULL", ""])) == ["a", *[None] * 5]


def test_spellings_of_one_label_become_the_commonest():
    table = read_column(
        ["good", " Good", "GOOD ", "good.", "good", "café", "cafe\u0301", "it’s", "it's", "it's"]
    )
    assert values(table) == ["good"] * 5 + ["café"] * 2 + ["it's"] * 3
    assert '"Good" as "good"' in said(table)


def test_each_kind_can_be_chosen():
    assert values(read_column(["007", "010"], kinds={"x": "number"})) == [7, 10]
    assert values(read_column(["1.0", "2"], kinds={"x": "level"})) == ["1.0", "2"]
    assert values(read_column(["a", "A", "n/a"], kinds={"x": "text"})) == ["a", "A", "n/a"]
    for cell in ("45355", "1709510400", "1709510400000", "20240304"):
        assert values(read_column([cell], kinds={"x": "date"})) == [pd.Timestamp("2024-03-04")]
    with pytest.raises(InputError, match=r'no numbers.* line 2 has "a"'):
        read_column(["a", "b", "c"], kinds={"x": "number"})
    with pytest.raises(InputError, match='"y", but the table has no such column'):
        read_column(["1"], kinds={"y": "number"})


DATES = {
    "2024-03-14": [
        *("2024-03-14", "2024/3/14", "14.03.2024", "14. 3. 2024", "14/03/2024", "3/14/2024"),
        *("14-Mar-24", "14MAR2024", "March 14th, 2024", "Thu, 14 Mar 2024", "14. März 2024"),
        *("14 de marzo de 2024", "2024年3月14日", "3/14/24", "14.03.24"),
    ],
    "2024-03-01": ["2024-03", "Mar 2024", "03/2024"],
    "1965-03-14": ["14.03.65"],
    "2024-03-14 15:04": [
        *("2024-03-14T15:04", "3/14/2024 3:04 PM", "14.03.2024 15:04:00", "2024-03-14 15:04:00Z"),
        *("2024-03-14T20:34:00+05:30", "2024-03-14 10:04:00-0500", "14 Mar 2024 15:04 GMT"),
    ],
    "2024-03-14 00:30:01.25": ["3/14/2024 12:30:01.25 am"],
    "9999-12-31": ["9999-12-31", "31/12/9999"],
}


@pytest.mark.parametrize(("cell", "day"), [(c, day) for day, cells in DATES.items() for c in cells])
def test_dates(cell, day):
    assert values(read_column([cell, "", "n/a"])) == [pd.Timestamp(day), None, None]


@pytest.mark.parametrize("cell", ["20240304", "45355"])
def test_numbers_are_dates_if_the_name_says_so(cell):
    assert values(read_column([cell] * 2, name="date"), "date")[0] == pd.Timestamp("2024-03-04")
    assert values(read_column([cell] * 2)) == [int(cell)] * 2


def test_two_digit_years_are_told_from_days():
    days = pd.date_range("2023-01-01", periods=40, freq="9D")
    for pattern in ("%y-%m-%d", "%d-%m-%y", "%y/%m/%d", "%d/%m/%y", "%m/%d/%y"):
        assert values(read_column(days.strftime(pattern))) == list(days), pattern


def test_ambiguous_dates_ask():
    cells = ["03/04/2024", "05/06/2024"]
    with pytest.raises(AmbiguityError, match=r'"03/04/2024" on line 2.*--date-order dmy') as asked:
        read_column(cells)
    choices = pickle.loads(pickle.dumps(asked.value)).choices
    assert choices == {"dmy": "3 April 2024", "mdy": "4 March 2024"}
    assert values(read_column(cells, date_order="dmy"))[0] == pd.Timestamp("2024-04-03")
    assert values(read_column(cells, date_order="mdy"))[0] == pd.Timestamp("2024-03-04")
    with pytest.raises(AmbiguityError, match="mixes both"):
        read_column([*cells, "13/01/2024", "01/13/2024"])


@pytest.mark.parametrize(("cell", "separator"), [("1,234", ";"), ("1.234", ";"), ("1,234", "\t")])
def test_ambiguous_numbers_ask(cell, separator):
    with pytest.raises(AmbiguityError, match=r"--decimal point .* --decimal comma"):
        read_column([cell, "7"], separator)
    assert values(read_column([cell, "7"], separator, decimal=cell[1])) == [1.234, 7]
    other = ".,".replace(cell[1], "")
    assert values(read_column([cell, "7"], separator, decimal=other)) == [1234, 7]


def test_other_columns_settle_a_doubt_and_it_is_noted():
    table = read_lines(["x;rate;day;due", "1.234;0,5;03/04/2024;25/04/2024"])
    assert table.frame.iloc[0, :3].tolist() == [1234, 0.5, pd.Timestamp("2024-04-03")]
    assert '"1.234" is ambiguous, and read as 1234' in said(table)


def test_custom_settles_a_doubt_and_it_is_noted():
    table = read_column(["1,234", "7"])
    assert values(table) == [1234, 7]
    assert "ambiguous" in said(table)
    assert values(read_column(["03.04.2024"])) == [pd.Timestamp("2024-04-03")]
