"""A file that is scored later is read with the model's own column types."""

import gzip
import io
import json
from datetime import datetime, time
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ntk_core import InputError, read_table
from ntk_core.tables import limits
from ntk_core.tables.formats import parquet, splitting
from ntk_core.tables.options import AmbiguityError, ReadOptions
from ntk_core.tables.streaming import read_chunks
from tests.tables.samples import (
    EXPECTED,
    NAMES,
    ROWS,
    lines,
    model_of,
    read_lines,
    said,
    values,
    workbook,
)

TRAINING = read_lines(
    ["code;pay;rate;day;land", "A7;2.500,5;1,5;25/04/2024;ZA", "12;900;2,5;01/02/2024;NA"]
)
MODEL = model_of(TRAINING, code="level", pay="number", rate="number", day="date", land="level")
SAMPLE_MODEL = model_of(read_lines(lines()), income="number", purpose="level", opened="date")


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(splitting, "STRETCH", 1000)
    monkeypatch.setattr(parquet, "_BATCH_CELLS", 300)


def chunks(text_lines, model, **more):
    return list(read_chunks("\n".join(text_lines).encode(), like=model, **more))


def test_training_settles_what_the_later_file_leaves_open():
    later = ["land;day;pay;rate;code;unused", "NA;03/04/2024;1,234;1,234;12;01/02/2020"]
    row = read_lines(later, like=MODEL).frame.iloc[0]
    assert row.tolist() == ["NA", pd.Timestamp("2024-04-03"), 1234, 1.234, "12", "01/02/2020"]


def test_the_later_file_may_prove_another_convention():
    later = ["code,pay,rate,day,land", "1,2500.5,1.5,03/04/2024,ZA", "2,1,1,04/25/2024,ZA"]
    table = read_lines(later, like=MODEL)
    assert values(table, "pay")[0] == 2500.5
    assert values(table, "day")[0] == pd.Timestamp("2024-03-04")


def test_a_change_of_unit_is_noted():
    model = model_of(read_lines(["x,y", "12%,$1", "30%,$2"]), x="number", y="number")
    assert 'training had "$"' in said(read_lines(["x,y", "12,€1"], like=model))


def test_percentages_mean_the_same_however_they_are_stored():
    percent = model_of(read_lines(["x,y", "12%,a", "30%,b"]), x="number")
    fraction = model_of(read_lines(["x,y", "0.12,a", "0.3,b"]), x="number")
    book = workbook(formats={"A": "0.0%", "B": '0"%"'}, a=[["x", "y"], [0.0969, 5], [1, 7]])
    assert values(read_table(book, like=percent)) == [9.69, 100]
    assert values(read_table(book, like=fraction)) == pytest.approx([0.0969, 1])
    assert values(read_table(book), "y") == [5, 7]
    with pytest.raises(AmbiguityError, match=r"0.25 could be 25% or 0.25%.*--shares fraction"):
        read_lines(["x,y", "0.25,a"], like=percent)
    assert values(read_lines(["x,y", "0.25,a"], like=percent, shares="fraction")) == [25]
    assert values(read_lines(["x,y", "0.25,a"], like=percent, shares="percent")) == [0.25]


def test_options_and_readings_are_json():
    options = ReadOptions(separator="\t", header_line=3, kinds={"a": "date"})
    assert ReadOptions.from_dict(json.loads(json.dumps(options.to_dict()))) == options
    assert json.loads(json.dumps(TRAINING.reading)) == TRAINING.reading


@pytest.mark.parametrize(
    "wrong",
    [
        {"separator": ";;"},
        {"decimal": "·"},
        {"encoding": "zlib"},
        {"encoding": "unicode_escape"},
        {"kinds": {"a": "int"}},
        {"header_line": -1},
    ],
)
def test_impossible_options_are_refused(wrong):
    with pytest.raises(InputError):
        ReadOptions(**wrong)


@pytest.mark.parametrize("form", ["text", "gzip", "parquet"])
def test_chunks_keep_every_row_and_its_text_past_any_limit(form, small_blocks, monkeypatch):
    for name in ("MAX_ROWS", "MAX_CELLS"):
        monkeypatch.setattr(limits, name, 10)
    monkeypatch.setattr(limits, "MAX_BYTES", 10_000)
    whole = pd.concat([EXPECTED] * 20, ignore_index=True)
    text = "\n".join([lines()[0], *lines()[1:] * 20]).encode()
    data = {"text": text, "gzip": gzip.compress(text), "parquet": whole.to_parquet()}[form]
    found = list(read_chunks(data, like=SAMPLE_MODEL, rows=17))
    assert max(len(chunk.frame) for chunk in found) == 17
    typed = pd.concat(chunk.frame for chunk in found)
    pd.testing.assert_frame_equal(typed, whole[["income", "purpose", "opened"]])
    pd.testing.assert_frame_equal(
        pd.concat(c.text for c in found), pd.DataFrame(ROWS * 20, columns=NAMES)
    )


def test_a_bad_cell_costs_its_row_a_warning_and_nothing_more():
    model = model_of(TRAINING, pay="number")
    (chunk,) = chunks(["pay,who", '"$1,200.00",007', "ask Bo,8", ",9"], model)
    assert chunk.frame["pay"].fillna(0).tolist() == [1200, 0, 0]
    assert chunk.text.to_numpy().tolist() == [["$1,200.00", "007"], ["ask Bo", "8"], ["", "9"]]
    assert chunk.warnings.tolist() == [
        "",
        'pay: "ask Bo" is not a number, so it counts as a gap',
        "The row has no value in any of the model's columns",
    ]


def test_a_missing_column_is_named_with_its_near_match():
    with pytest.raises(InputError, match=r'"pay" is missing. The table has "Pay": rename'):
        chunks(["Pay,x", "1,2"], model_of(TRAINING, pay="number"))


def test_chunks_never_switch_convention_in_silence(small_blocks):
    model = model_of(TRAINING, day="date")
    doubtful, proof = ["03/04/2024,a"] * 500, ["04/25/2024,a"]
    found = pd.concat(chunk.frame for chunk in chunks(["day,x", *proof, *doubtful], model))
    assert (found["day"][1:] == "2024-03-04").all()
    with pytest.raises(AmbiguityError, match=r"line 502 .*--date-order mdy"):
        chunks(["day,x", *doubtful, *proof], model)


def test_what_is_skipped_at_the_end_of_a_long_file_is_told(small_blocks):
    found = chunks([lines()[0], *lines()[1:] * 9, "Total,1,2,,,"], SAMPLE_MODEL)
    assert [note for chunk in found for note in chunk.notes] == [
        "Skipped line 218, a row of totals."
    ]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_empty_rows_come_back_and_blank_lines_are_told(end):
    rows = [*lines()[:4], ",,,,,", "", *lines()[4:9], "Late application,,,,,"]
    (chunk,) = read_chunks(end.join(rows).encode(), like=SAMPLE_MODEL)
    assert (len(chunk.text), chunk.notes) == (10, ("Skipped 1 empty row.",))
    assert chunk.text.index[chunk.warnings != ""].tolist() == [3, 9]


def test_columns_that_pass_through_keep_their_names():
    (chunk,) = chunks([",pay,a,a", "0,1,x,y", "1,2,x,y"], model_of(TRAINING, pay="number"))
    assert chunk.header == ("", "pay", "a", "a")
    assert chunk.text.iloc[1].tolist() == ["1", "2", "x", "y"]


def test_parquet_reads_as_its_csv_does_and_passes_through_as_stored():
    stored = {
        "id": pa.array([Decimal("12345678901234567890")], pa.decimal128(38, 0)),
        "pay": pa.array([19.99], pa.float32()),
        "at": pa.array([time(13, 30)]),
        "month": pa.array(pd.period_range("2024-01", periods=1, freq="M")),
        "when": pa.array([pd.Timestamp("2024-01-02 10:00", tz="Europe/Paris")]),
        "a": pa.array([{"b": 1}]),
        "a.b": pa.array([2]),
    }
    pq.write_table(pa.table(stored), file := io.BytesIO())
    (chunk,) = read_chunks(file.getvalue(), like=model_of(TRAINING, pay="number"))
    text = ["12345678901234567890", "19.99", "13:30:00", "2024-01", "2024-01-02 10:00:00+0100", "2"]
    assert chunk.text.iloc[0].tolist() == text
    typed = read_table(file.getvalue()).frame.drop(columns="pay")
    as_csv = read_lines([",".join(chunk.header), ",".join(text)]).frame.drop(columns="pay")
    pd.testing.assert_frame_equal(typed, as_csv)


def test_old_parquet_timestamps_reach_the_year_9999():
    table = pa.table({"x": [datetime(9999, 12, 31)]})
    pq.write_table(table, file := io.BytesIO(), use_deprecated_int96_timestamps=True)
    assert values(read_table(file.getvalue())) == [pd.Timestamp("9999-12-31")]


def test_a_frame_saved_as_parquet_keeps_its_kinds_and_units():
    table = read_lines(["x,y", "12%,1", "30%,2"], kinds={"y": "level"})
    assert read_table(table.frame.to_parquet()).columns == table.columns


def test_the_sheet_with_the_models_columns_is_read():
    book = workbook(lookup=[["code", "name"], *[[1, "a"]] * 30], loans=[NAMES, *ROWS[:3]])
    assert read_table(book, like=SAMPLE_MODEL).found.sheet == "loans"


def test_the_training_file_is_read_as_it_was_and_no_other():
    book = workbook(january=[NAMES, *ROWS[:9]], february=[NAMES, *ROWS[9:]])
    model = model_of(read_table(book, ReadOptions(sheet="february")), income="number")
    assert read_table(book, like=model).found.sheet == "february"
    assert len(read_table(workbook(march=[NAMES, *ROWS]), like=model).frame) == 24


def test_the_target_is_spelled_as_the_classes():
    text = ["x,y", "1,ja", "2,JA", "3,ja", "4,nein"]
    model = model_of(read_lines(text), x="number")
    model.target_name_, model.classes_ = "y", ["ja", "nein"]
    assert values(read_lines(text, like=model), "y") == ["ja", "ja", "ja", "nein"]


def test_merged_cells_are_filled_downwards():
    rows = [["Loans"], ["x", "n"], ["north", 1], [None, 2], [None, 3], ["south", 4]]
    table = read_table(workbook(merged=["A1:B1", "A3:A5"], a=rows))
    assert values(table) == ["north", "north", "north", "south"]
    assert "Filled 2 merged cells" in said(table)
