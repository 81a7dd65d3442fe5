"""One small table, and helpers that save it in other ways."""

import io
from types import SimpleNamespace

import pandas as pd
from openpyxl import Workbook

from ntk_core import read_table
from ntk_core.features.learning import learn_encoder
from ntk_core.tables.options import ReadOptions

NAMES = ["id", "age", "income", "purpose", "opened", "outcome"]
ROWS = [
    [f"L{i:02}", str(20 + i), f"{1000 + 37 * i}.25", purpose, f"2024-03-{i + 1:02}", outcome]
    for i, (purpose, outcome) in enumerate(
        zip(["car", "café", "Möbel"] * 8, ["good", "bad"] * 12, strict=True)
    )
]
EXPECTED = pd.DataFrame(ROWS, columns=NAMES).astype(
    {"age": "int64", "income": "float64", "opened": "datetime64[us]"}
)


def lines(separator=","):
    return [separator.join(row) for row in [NAMES, *ROWS]]


def read_lines(text_lines, like=None, **options):
    return read_table("\n".join(text_lines).encode() + b"\n", ReadOptions(**options), like=like)


def read_column(cells, separator=",", name="x", **options):
    """Read the cells as one column of a file, and return the table."""
    rows = [f'k{i % 2}{separator}"{cell}"' for i, cell in enumerate(cells)]
    return read_lines([f"key{separator}{name}", *rows], **options)


def values(table, name="x"):
    return [None if pd.isna(value) else value for value in table.frame[name]]


def assert_is_sample(table):
    pd.testing.assert_frame_equal(table.frame, EXPECTED)


def said(table):
    return " ".join(table.notes)


def workbook(merged=(), formats=(), **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    for cells in merged:
        sheet.merge_cells(cells)
    for column, form in dict(formats).items():
        for cell in sheet[column]:
            cell.number_format = form
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def model_of(table, **kinds):
    """All that the reader asks of a model that was trained on these columns of the table."""
    encoder = learn_encoder(table.frame[list(kinds)])
    assert encoder.kinds == kinds
    return SimpleNamespace(
        encoder_=encoder, reading_=table.reading, target_name_="", weighted_by=None
    )
