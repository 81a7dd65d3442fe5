import pandas as pd
import pytest

from ntk_core import InputError, read_table
from ntk_core.tables.formats import splitting
from tests.tables.samples import NAMES, ROWS, assert_is_sample, lines, read_lines, said, values

HEAD, *BODY = lines()


@pytest.fixture(params=[100, splitting.STRETCH], ids=["many blocks", "one block"], autouse=True)
def stretch(request, monkeypatch):
    monkeypatch.setattr(splitting, "STRETCH", request.param)


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", ", ", " ", "   ", " | ", "~", " ; "])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_separators_and_line_ends(separator, end):
    assert_is_sample(read_table(end.join(lines(separator)).encode()))


LAYOUTS = {
    "title": (["Loan book", "By the office, all branches", "", HEAD, *BODY], "Loan book"),
    "padded title": (["Loan book,,,,,", ",,,,,", HEAD, *BODY], "line 1"),
    "export details": (["Rows,24", "By,Ann", HEAD, *BODY], "line 2"),
    "comments": (["# one, two, three, four", HEAD, *BODY[:5], "# checked", *BODY[5:]], "8"),
    "separator line": (["sep=;", *lines(";")], "names the separator"),
    "empty rows": ([HEAD, "", *BODY[:9], ",,,,,", "  ", *BODY[9:], ",,,,,"], "4 empty rows"),
    "total": ([HEAD, *BODY, "Total,756,34218,,,"], "line 26, a row of totals"),
    "total in another column": ([HEAD, *BODY, ",,34218,Summe,,"], "line 26"),
    "total without a label": ([HEAD, *BODY, ",756,34218.00,,,"], "line 26"),
    "subtotal": ([HEAD, *BODY[:2], "Subtotal,41,2037.5,,,", *BODY[2:]], "line 4"),
    "mean": ([HEAD, *BODY, "Total,756,,,,", "Average,31.5,,,,"], "line 27"),
    "footnotes": ([HEAD, *BODY, "", "Source: our books, 2024", "(24 rows)"], "Source: our"),
    "repeated header": ([HEAD, *BODY[:7], HEAD, *BODY[7:]], "line 9"),
    "units": ([HEAD, ",years,EUR,,,", *BODY], "line 2"),
    "units as dashes": ([HEAD, ",-,-,,,", *BODY], "line 2"),
    "questions": ([HEAD, "Id,Your age,Your pay,What for,When,How it went", *BODY], "line 2"),
    "group names": (["Who,,,Loan,,", HEAD, *BODY], "line 1"),
    "trailing separator": ([f"{line}," for line in lines()], "no name and no values"),
    "trailing in rows only": ([HEAD, *(f"{line}," for line in BODY)], "no name and no values"),
    "trailing in header only": ([f"{HEAD},", *BODY], "no name and no values"),
    "index": ([f",{HEAD}", *(f"{i},{x}" for i, x in enumerate(BODY))], "numbers the rows"),
    "R's row names": ([HEAD, *(f'"{i}",{x}' for i, x in enumerate(BODY, 1))], "row name"),
    "single quotes": ([",".join(f"'{c}'" for c in row) for row in [NAMES, *ROWS]], "single"),
    "Markdown": (
        [f"| {lines(' | ')[0]} |", "|---" * 6 + "|", *(f"| {x} |" for x in lines(" | ")[1:])],
        "line 2",
    ),
}


@pytest.mark.parametrize(("text", "note"), LAYOUTS.values(), ids=LAYOUTS)
def test_what_surrounds_a_table_is_skipped_and_noted(text, note):
    table = read_lines(text)
    assert_is_sample(table)
    assert note in said(table)


@pytest.mark.parametrize("above", [["Loans, 2024", "Rows,9"], ["By,Ann,Risk", "Rows,9,all", ""]])
def test_details_above_a_narrow_table(above):
    table = read_lines([*above, "a,b,c", *(f"{i},{i}.5,x" for i in range(9))])
    assert (list(table.frame), len(table.frame)) == (["a", "b", "c"], 9)


def test_a_tidy_file_needs_no_note():
    assert read_lines(lines()).notes == ()


def test_a_row_that_only_looks_like_a_total_stays():
    rows = ["Shell,oil,4", "Total,oil,3", "BP,gas,5", "Eni,gas,6", "Total,gas,7"]
    assert values(read_lines(["firm,trade,size", *rows]), "size") == [4, 3, 5, 6, 7]


def test_a_last_row_with_only_its_name_stays():
    rows = [f"Ann Lee{i},{i},x" for i in range(5)]
    assert len(read_lines(["name,n,kind", *rows, "Bo Ray,,"]).frame) == 6


def test_every_guess_about_the_layout_can_be_overridden():
    assert len(read_lines([HEAD, *BODY, "Total,756,,,,"], keep_rows=True).frame) == 25
    assert list(read_lines(lines(), header_line=2).frame) == ROWS[0]
    assert read_lines(lines(), header_line=0).frame.shape == (25, 6)
    assert list(read_lines(["a;b,c", "1;2,3"], separator=",").frame) == ["a;b", "c"]
    assert values(read_lines(["x,y", '"a,1', "b,2"], quote="")) == ['"a', "b"]
    with pytest.raises(InputError, match="Line 99"):
        read_lines(lines(), header_line=99)


def test_a_file_without_names_keeps_its_first_row():
    table = read_lines(BODY)
    assert list(table.frame) == [f"column_{i}" for i in range(1, 7)]
    assert values(table, "column_1")[0] == "L00"


@pytest.mark.parametrize("names", ["0,1,2", "2021,2022,2023", "land,2021,2022", "9,10,11"])
def test_numbers_can_be_names(names):
    table = read_lines([names, *(f"{i * 7 % 5},{i}.5,{i % 3}" for i in range(12))])
    assert list(table.frame) == names.split(",")


def test_group_names_complete_repeated_names():
    table = read_lines(
        ["id,2023,,2024,", ",low,high,low,high", *(f"r{i},1,2,3,4" for i in range(9))]
    )
    assert list(table.frame) == ["id", "2023 low", "2023 high", "2024 low", "2024 high"]


def test_odd_names_stay_and_repeats_are_numbered():
    table = read_lines(['a,a,a (2),,"b, [€]\n""c""", 地区 ', "1,2,3,x,5,6"])
    assert list(table.frame) == ["a", "a (3)", "a (2)", "column_4", 'b, [€] "c"', "地区"]


def test_quoted_cells_hold_anything():
    note = 'said "no",\r\nthen; left'
    cell = '"' + note.replace('"', '""') + '"'
    table = read_lines(["n,x,m", *(f"{i},{cell},{i}" for i in range(30))])
    assert values(table) == [note] * 30


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        ('5" disk', '5" disk'),
        ('"Big" Joe', '"Big" Joe'),
        ('"a, b" ', "a, b"),
        (' "a, b"', "a, b"),
        (r'"say \"a\", b"', 'say "a", b'),
    ],
)
def test_loose_quoting(cell, text):
    assert values(read_lines(["n,x,m", f"1,{cell},2", "3,plain,4"])) == [text, "plain"]


def test_a_dump_with_tabs_may_quote_nothing():
    assert values(read_lines(["x\tn", '"Great film\t1', "dull\t0"])) == ['"Great film', "dull"]


def test_a_short_row_is_filled_and_noted():
    table = read_lines([HEAD, *BODY[:3], "L99,50,10.5", *BODY[3:]])
    assert values(table, "outcome")[3] is None
    assert "Check line 5" in said(table)


def spoiled(text, **changes):
    return [changes.get(f"line_{number}", line) for number, line in enumerate(text, 1)]


EXTRA = "L9,30,1.5,car, used,2024-01-01,good"
FAULTS = {
    "extra cell": (spoiled(lines(), line_12=EXTRA), "Line 12 has 7 cells"),
    "extra cell, trailing separators": (
        [f"{x}," for x in spoiled(lines(), line_12=EXTRA)],
        "Line 12 ",
    ),
    "extra cell below a long cell": (
        spoiled(lines(), line_3='L9,30,1.5,"a\nb",2024-01-01,good', line_12=EXTRA),
        "Line 13 ",
    ),
    "bare decimal commas": ([x.replace(".", ",") for x in lines()], "Line 2 has 7 cells"),
    "open quote": (
        spoiled(lines(), line_9='L9,30,1.5,"car,2024-01-01,good'),
        "Line 9 opens a quot",
    ),
    "open quote in the header": (spoiled(lines(), line_1=f'"{HEAD}'), "Line 1 opens a quot"),
    "two stray quotes": (
        spoiled(
            lines(), line_9='L9,30,1.5,"car,2024-01-01,good', line_10='L8,3,1.5,car",2024-01-01,bad'
        ),
        "Line 9 opens a quot",
    ),
    "header alone": ([HEAD], "no rows"),
    "blank lines": (["", " ", ",,", ",,"], "empty"),
}


@pytest.mark.parametrize(("text", "message"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_refused_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        read_lines(text)


def test_one_column():
    assert values(read_lines(["x", "1,5", "2", "3,25"])) == [1.5, 2, 3.25]
    assert values(read_lines(["x", "New York", "Rome", "Oslo"])) == ["New York", "Rome", "Oslo"]


@pytest.mark.parametrize(
    "note",
    [
        "Rang, wrote, rang again\nPaid, in part",
        "Flat 3, 12, 14\nLeeds, 7",
        "a,b,c\nd,e,f,g\nh,i",
    ],
)
@pytest.mark.parametrize("others", [[10, 20, 30, 40], list("pqrs")], ids=["numbers", "words"])
def test_a_cell_whose_lines_have_a_rows_commas_is_still_one_cell(note, others):
    written = pd.DataFrame({"by": "post", "note": ["x", "y", note, "z"], "a": others, "b": others})
    table = read_table(written.to_csv(index=False).encode())
    assert table.frame.to_dict("list") == written.to_dict("list")
    assert "runs on below line 4" in said(table)
