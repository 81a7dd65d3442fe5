import csv
import io

import pandas as pd
import pytest

from ntk_core.tables.writing import csv_bytes


def cells(frame):
    return list(csv.reader(io.StringIO(csv_bytes(frame).decode(), newline="")))


@pytest.mark.parametrize("dtype", ["str", object, "category"])
@pytest.mark.parametrize(
    "text", ["=1+1", "+1+1", "-1+1", "@SUM(1,1)", " =A1", "\t=A1", "\r=A1", "＝A1"]
)
def test_a_formula_becomes_text_in_names_and_cells(text, dtype):
    assert cells(pd.DataFrame({text: [text]}, dtype=dtype)) == [[f"'{text}"], [f"'{text}"]]


@pytest.mark.parametrize(
    "text", ["-1", "-1.5e-7", "-1.234,5", "-$5", "+3%", "a=b", "é\r=1", 'a,"b"']
)
def test_numbers_and_plain_text_are_left_alone(text):
    assert cells(pd.DataFrame({"x": [text], "n": [-2.5]}))[1] == [text, "-2.5"]


def test_gaps_and_repeated_names():
    frame = pd.DataFrame([[None, "=1"], [-1, None]], columns=["a", "a"], index=[7, 7], dtype=object)
    assert cells(frame) == [["a", "a"], ["", "'=1"], ["-1", ""]]
