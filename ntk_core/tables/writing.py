"""Write CSV that a spreadsheet opens without running any of it."""

from io import StringIO
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa

from ntk_core.tables.parsing.cells import matches

# Spreadsheets skip leading white space before they look for a formula.
_FORMULA = r"(?s)(?:[\x00-\x20\x{a0}\x{3000}]*[-=+@＝＋－＠]|[\t\r]).*"
_SIGNED_AMOUNT = r" *[-+] ?[$€£¥]?[0-9.,' ]*[0-9](?:[eE][-+]?[0-9]+)? ?[%$€£¥]? *| *-+ *"


def write_csv(frame: pd.DataFrame, target: str | Path | IO[str], *, header: bool = True) -> None:
    """Write comma-separated UTF-8, without the index.

    Text that a spreadsheet would run gets a leading apostrophe; negative numbers stay numbers.
    To write in chunks, pass one file opened with ``newline=""``, and ``header`` only once.
    """
    safe = pd.DataFrame({i: _defused(column) for i, (_, column) in enumerate(frame.items())})
    names = _defused(pd.Series([str(name) for name in frame.columns], dtype="str")).tolist()
    # With both characters in the line end, the writer quotes cells that hold either of them.
    safe.to_csv(target, index=False, header=header and names, lineterminator="\r\n")


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """Return what `write_csv` writes, for a download."""
    text = StringIO(newline="")
    write_csv(frame, text)
    return text.getvalue().encode()


def _defused(column: pd.Series) -> pd.Series:
    column = column.reset_index(drop=True)
    if column.dtype.kind in "biufM":
        return column
    text = column.astype("str")
    cells = pa.array(text, pa.large_string())
    risky = matches(cells, _FORMULA)
    if not risky.any():
        return text
    return text.mask(risky & ~matches(cells, _SIGNED_AMOUNT), "'" + text)
