"""Time reading and profiling large tables, and the refusal of those past a limit.

    python -m benchmarks.reading [--only WORD]

Each case runs in a fresh process under a 4 GiB cap on its address space. Linux only.
"""

import argparse
import gzip
import io
import json
import resource
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.measuring import cpu, peak_mebibytes
from ntk_core import InputError, read_table
from ntk_core.tables.limits import MAX_CELLS, MAX_ROWS
from ntk_core.tables.profile import profile_table

CAP = 4 * 2**30


@cache
def loans(rows: int) -> pl.DataFrame:
    """Twenty columns: an id, 8 decimals, 4 counts, a date, 5 categories and a target."""
    rng = np.random.default_rng(0)
    words = pl.Series(["car", "café", "education", "repairs, small"])
    return pl.DataFrame(
        {"id": "L" + pl.Series(np.arange(rows)).cast(pl.String)}
        | {f"amount_{i}": rng.lognormal(8, 1, rows).round(2) for i in range(8)}
        | {f"count_{i}": rng.integers(0, 90, rows) for i in range(4)}
        | {"opened": np.datetime64("2015-01-01") + rng.integers(0, 3000, rows)}
        | {f"kind_{i}": words[rng.integers(0, 4, rows)] for i in range(5)}
        | {"outcome": pl.Series(["good", "bad"])[rng.integers(0, 2, rows)]}
    )


def tidy(rows: int, path: Path) -> None:
    loans(rows).write_csv(path)


def european(rows: int, path: Path) -> None:
    text = loans(rows).write_csv(separator=";", decimal_comma=True, date_format="%d.%m.%Y")
    path.write_bytes(text.encode("cp1252"))


def multiline(rows: int, path: Path) -> None:
    loans(rows).with_columns(pl.col("kind_0").str.replace(", ", ",\n")).write_csv(path)


def parquet(rows: int, path: Path) -> None:
    loans(rows).write_parquet(path)


def workbook(rows: int, path: Path) -> None:
    loans(rows).to_pandas().to_excel(saved := io.BytesIO(), index=False)
    path.write_bytes(saved.getvalue())


def wide(rows: int, path: Path) -> None:
    pl.DataFrame(np.random.default_rng(0).normal(size=(rows, 2000)).round(4)).write_csv(path)


def gzip_bomb(line: bytes, path: Path) -> None:
    path.write_bytes(gzip.compress(line * (2**24 // len(line))) * 512)


def zip_bomb(path: Path) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("[Content_Types].xml", "")
        with book.open("xl/worksheets/sheet1.xml", "w") as sheet:
            sheet.writelines([bytes(2**20)] * 1100)


def far_cell(ref: bytes, path: Path) -> None:
    pd.DataFrame({"a": [1], "b": [2]}).to_excel(saved := io.BytesIO(), index=False)
    with zipfile.ZipFile(saved) as small, zipfile.ZipFile(path, "w") as book:
        for name in small.namelist():
            book.writestr(name, small.read(name).replace(b'r="B2"', b'r="%s"' % ref))


def parquet_bomb(path: Path) -> None:
    column = pa.DictionaryArray.from_arrays(np.zeros(10**6, np.int32), ["x" * 100_000])
    pq.write_table(pa.table({"a": column}), path, store_schema=False)


CASES: dict[str, Callable[[Path], None]] = {
    **{
        f"{write.__name__}, {rows:,} x 20": partial(write, rows)
        for write in (tidy, european, multiline, parquet)
        for rows in (100_000, 1_000_000)
    },
    "workbook, 20,000 x 20": partial(workbook, 20_000),
    "wide, 10,000 x 2,000": partial(wide, 10_000),
    "wide, at the cell limit": partial(wide, MAX_CELLS // 2000),
    "tidy, at the row and cell limits": partial(tidy, MAX_ROWS),
    "bomb: gzip, 8 GiB of short rows": partial(gzip_bomb, b"1,2\n"),
    "bomb: gzip, 8 GiB of wide rows": partial(gzip_bomb, b"1," * 999 + b"1\n"),
    "bomb: workbook, 1.1 GiB sheet": zip_bomb,
    "bomb: workbook, one cell at XFD1048576": partial(far_cell, b"XFD1048576"),
    "bomb: workbook, one cell at CU1000000": partial(far_cell, b"CU1000000"),
    "bomb: parquet, 93 GiB of text": parquet_bomb,
}


def measure(path: str) -> None:
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    start = cpu()
    try:
        table = read_table(path)
    except InputError as error:
        result = {"read s": cpu() - start, "outcome": f"refused: {str(error)[:60]}"}
    else:
        read = cpu()
        profile_table(table, table.frame.columns[-1])
        result = {"read s": read - start, "profile s": cpu() - read, "outcome": "read"}
    print(json.dumps(result | {"peak MiB": peak_mebibytes()}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="run the cases whose name holds this")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        measure(args.measure)
        return
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table"
        for name in (name for name in CASES if args.only in name):
            CASES[name](path)
            command = [sys.executable, "-m", "benchmarks.reading", "--measure", path]
            output = subprocess.check_output(command)
            results[name] = {"file MiB": path.stat().st_size / 2**20} | json.loads(output)
    print(pd.DataFrame.from_dict(results, orient="index").round(1).to_string(na_rep=""))


if __name__ == "__main__":
    main()
