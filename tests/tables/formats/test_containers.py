"""Paths, open files, archives, workbooks and Parquet."""

import bz2
import gzip
import io
import lzma
import zipfile
from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ntk_core import InputError, read_table
from ntk_core.tables import limits
from ntk_core.tables.options import ReadOptions
from tests.tables.samples import EXPECTED, NAMES, assert_is_sample, lines, said, values, workbook

TEXT = "\n".join(lines())
DATA = TEXT.encode()
SHEET = [NAMES, *EXPECTED.astype(object).to_numpy().tolist()]


def zipped(**files):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return saved.getvalue()


def parquet(**columns):
    pq.write_table(pa.table(columns), saved := io.BytesIO())
    return saved.getvalue()


def test_paths_bytes_and_open_files(tmp_path):
    (path := tmp_path / "misnamed.xlsx").write_bytes(DATA)
    with path.open("rb") as file:
        for source in (path, str(path), DATA, file, io.StringIO(TEXT)):
            assert_is_sample(read_table(source))
        assert not file.closed


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, lambda x: zipped(a=x)]
)
def test_packed_files(pack):
    assert_is_sample(read_table(pack(DATA)))
    with pytest.raises(InputError, match="damaged or cut short"):
        read_table(pack(DATA)[:-30])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "empty"),
        (gzip.compress(b""), "empty"),
        (b"\x89PNG\r\n\x1a\n" + bytes(40), "PNG image"),
        (b"%PDF-1.7\n", "PDF"),
        (bytes(range(256)) * 9, "binary"),
        (b'[{"a": 1, "b": 2},\n{"a": 3, "b": 4}]', "JSON"),
        (b"<!DOCTYPE html>\n<p>Sign in, please</p>", "web page"),
        (zipped(a="1", b="2"), "2 files"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "password"),
        (EXPECTED.to_parquet()[:-9], "damaged"),
        (EXPECTED[:0].to_parquet(), "no rows"),
        ("no such file.csv", "does not exist"),
        (".", "holds another"),
        (7, "path, bytes or an open file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_is_named(source, message):
    with pytest.raises(InputError, match=message):
        read_table(source)


def test_a_workbook_opens_at_its_table():
    padded = [[], [None, "Loan book"], *([None, *row] for row in SHEET), [None, "Total", 756]]
    book = workbook(About=[["Ask Ann"]], Loans=padded, Rates=[["x", "y"], [1, 2]])
    table = read_table(book)
    assert_is_sample(table)
    assert (table.found.sheet, table.found.header_line) == ("Loans", 3)
    assert table.sheets == ("About", "Loans", "Rates")
    assert "line 28, a row of totals" in said(table)
    assert values(read_table(book, ReadOptions(sheet="Rates"))) == [1]
    with pytest.raises(InputError, match='Choose from "About", "Loans" and "Rates"'):
        read_table(book, ReadOptions(sheet="Costs"))


def test_typed_cells_are_never_ambiguous():
    rows = [[1.234, "1,5", "007", True], [2.5, 2.125, "010", False], ["#DIV/0!", 3, "123", True]]
    table = read_table(workbook(a=[["x", "typed", "code", "flag"], *rows]))
    assert values(table) == [1.234, 2.5, None]
    assert values(table, "typed") == [1.5, 2.125, 3]
    assert values(table, "code") == ["007", "010", "123"]
    assert values(table, "flag") == ["TRUE", "FALSE", "TRUE"]


def test_parquet_keeps_its_types():
    assert_is_sample(
        read_table(EXPECTED.set_axis(range(50, 2, -2)).astype({"purpose": "category"}).to_parquet())
    )
    stamp = pd.Timestamp("2024-01-01 01:00", tz="Europe/Paris")
    table = read_table(
        parquet(
            x=[Decimal("1.234"), None],
            day=[date(2024, 3, 4), None],
            at=pa.array([stamp, None]),
            flag=[True, None],
            tags=[["a"], []],
            n=[1, None],
            nothing=[None, None],
        )
    )
    assert table.frame.iloc[0, :5].tolist() == [
        1.234,
        datetime(2024, 3, 4),
        datetime(2024, 1, 1),
        "true",
        1,
    ]
    assert table.frame.iloc[1].isna().all()
    assert 'Left out "tags"' in said(table)


def test_parquet_keeps_categories_of_digits_and_long_integers():
    table = read_table(
        pd.DataFrame({"x": pd.Categorical(["1", "2"]), "n": [2**60 + 1, 0]}).to_parquet()
    )
    assert table.frame.iloc[0].tolist() == ["1", 2**60 + 1]


def test_a_typed_column_can_be_read_as_another_kind():
    table = read_table(
        parquet(x=[1, 2], day=[20240304, 20240305]),
        ReadOptions(kinds={"x": "level", "day": "date"}),
    )
    assert values(table) == ["1", "2"]
    assert values(table, "day")[0] == datetime(2024, 3, 4)


LONG = "x" * 20_000


@pytest.mark.parametrize(
    "data",
    [
        DATA * 2000,
        gzip.compress(DATA * 2000),
        zipped(a=DATA * 2000),
        parquet(x=[LONG] * 100),
        workbook(a=[["x"], *[[LONG]] * 100]),
    ],
    ids=["text", "gzip", "zip", "parquet", "workbook"],
)
def test_the_limit_on_bytes_counts_them_unpacked(data, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 2**20)
    with pytest.raises(InputError, match="too large"):
        read_table(data)


def test_a_far_cell_cannot_exhaust_memory():
    with zipfile.ZipFile(io.BytesIO(workbook(a=[["x", "y"], [1, 2]]))) as book:
        files = {
            name: book.read(name).replace(b'r="B2"', b'r="XFD1048576"') for name in book.namelist()
        }
    with pytest.raises(InputError, match="stray cells"):
        read_table(zipped(**files))


@pytest.mark.parametrize("data", [DATA, EXPECTED.to_parquet()], ids=["text", "parquet"])
@pytest.mark.parametrize(("limit", "size"), [("ROWS", 24), ("COLUMNS", 6), ("CELLS", 144)])
def test_limits_on_the_shape(data, limit, size, monkeypatch):
    monkeypatch.setattr(limits, f"MAX_{limit}", size)
    assert_is_sample(read_table(data))
    monkeypatch.setattr(limits, f"MAX_{limit}", size - 1)
    with pytest.raises(InputError, match=f"limit.* {size - 1}"):
        read_table(data)


def test_an_endless_line_is_refused():
    with pytest.raises(InputError, match="a line over the limit"):
        read_table(gzip.compress(b"a" * (limits.MAX_LINE + 1), 1))


def test_only_a_percent_sign_that_scales_makes_a_column_percentages():
    plain = ["0.0_%_);(0.0)_%", "0.0*%", "0.0\\%", '0.0"%"', "[$%-409]0.0", "0.0;0.0;0%"]
    scaled = ["0.0%_);(0.0%)", '0.0%" p.a."', "[Red]0.0%", "0.0__%", "0.0\\\\%"]
    formats = dict(zip("ABCDEFGHIJK", plain + scaled, strict=True))
    book = workbook(formats=formats, a=[list(formats), [0.5] * 11, [0.25] * 11])
    assert list(read_table(book).frame.iloc[0]) == [0.5] * len(plain) + [50] * len(scaled)
