"""``ntk inspect``: show how a file was read."""

import argparse
import json
import math
import sys
import textwrap
import unicodedata
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from ntk_core.cli.reading import add_reading_flags, reading_options
from ntk_core.wording import counted, quoted

if TYPE_CHECKING:
    from ntk_core.tables.profile import Profile

_BLOCKS = " ▁▂▃▄▅▆▇█"


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "inspect",
        help="show how a table is read",
        description="Show how each column is read, every guess made, and what may mislead a model.",
    )
    parser.add_argument("data", metavar="DATA", help="CSV or other text, a workbook, or Parquet")
    parser.add_argument("--target", metavar="COL", help="also check the column to predict")
    parser.add_argument("--task", choices=("classification", "regression"), help="of the target")
    parser.add_argument("--json", action="store_true", help="print JSON")
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    from ntk_core.tables.profile import profile_table
    from ntk_core.tables.reading import read_table

    table = read_table(args.data, reading_options(args))
    profile = profile_table(table, args.target, args.task)
    if args.json:
        read = {"format": table.format, "sheets": table.sheets, "options": table.found.to_dict()}
        print(json.dumps(read | asdict(profile), indent=2))
    else:
        encoding = sys.stdout.encoding or "utf-8"
        text = "\n".join(_lines(profile, bars=encoding.lower().startswith("utf")))
        print(text.encode(encoding, "backslashreplace").decode(encoding))


def _lines(profile: "Profile", *, bars: bool) -> list[str]:
    lines = [f"{counted(profile.rows, 'row')}, {counted(len(profile.columns), 'column')}"]
    if profile.target is not None:
        lines[0] += f"; target {quoted(profile.target)} ({profile.task})"
    shown = profile.frame().drop(columns="Set aside")
    shown["Column"] = [quoted(name)[1:-1] for name in shown["Column"]]
    if bars:
        shown.insert(3, "Distribution", [_sparkline(column.counts) for column in profile.columns])
    rows = [list(shown.columns), *shown.to_numpy().tolist()]
    widths = [max(map(_width, cells)) for cells in zip(*rows, strict=True)]
    lines.append("")
    for row in rows:
        cells = (cell + " " * (room - _width(cell)) for cell, room in zip(row, widths, strict=True))
        lines.append("  ".join(cells).rstrip())
    aside = [f"{quoted(c.name)}. {c.set_aside}" for c in profile.columns if c.set_aside]
    sections = {"Set aside": aside, "Warnings": profile.warnings, "How it was read": profile.notes}
    for title, sentences in sections.items():
        if sentences:
            lines += ["", title]
            lines += [
                textwrap.fill(x, 100, initial_indent="  - ", subsequent_indent="    ")
                for x in sentences
            ]
    return lines


def _sparkline(counts: tuple[int, ...]) -> str:
    return "".join(_BLOCKS[math.ceil(8 * count / max(counts))] for count in counts)


def _width(text: str) -> int:
    """The terminal columns that the text takes: two for each East Asian character."""
    return len(text) + sum(unicodedata.east_asian_width(character) in "WF" for character in text)
