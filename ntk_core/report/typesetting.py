"""Set a document as a PDF with Typst."""

import json
import math
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from importlib import resources
from pathlib import Path
from typing import Any

import typst

from ntk_core.figures.engine.chart import Chart
from ntk_core.figures.engine.svg import to_svg
from ntk_core.figures.engine.text_metrics import FONT_FOLDER, printable, text_width
from ntk_core.report.document import Document, Element, Figures, Grid, Paragraph, Together
from ntk_core.report.fonts import beyond_bundled_font, font_advice, unprintable
from ntk_core.wording import shortened

LINE_WIDTH = 800
"""A line of the page in chart pixels. The template's text width makes 12 of them 7.3 points."""
GUTTER = 24
LOW_PLOT, TALLEST_PLOT = 200, 820
TABLE_TEXT = 12.4
CELL_PADDING = 21
NARROW_COLUMN = 170
LONGEST_NAME = 80
FONT_FILES = ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf")

_NUMBER = re.compile(r"[-−+<>]?[\d.,]+\s?%?|[–—]?")


@dataclass(frozen=True)
class Pdf:
    """A finished PDF."""

    content: bytes
    font_advice: str = ""
    """Which font to install, if some characters could not be printed. The PDF says so too."""


def typeset(document: Document, names: Iterable[str] = ()) -> Pdf:
    """Return the document as a PDF. Long ``names`` are shortened everywhere but on the card."""
    short = _short_names(names)
    if short:
        note = Paragraph(
            f"Names of over {LONGEST_NAME} characters are shortened with “…”, except on a card."
        )
        document = replace(document, opening=[*document.opening, note])
    explained: set[str] = set()
    data = {
        "kind": document.kind,
        "title": document.title,
        "subtitle": document.subtitle,
        "opening": [_block(block, explained) for block in document.opening],
        "sections": [
            {
                "title": section.title,
                "blocks": [_block(block, explained) for block in section.blocks],
            }
            for section in document.sections
        ],
    }
    payload = json.dumps(_cleaned(data, short), ensure_ascii=False)
    template = resources.files(__package__).joinpath("template.typ").read_bytes()
    rare = beyond_bundled_font(payload)
    with tempfile.TemporaryDirectory() as folder:
        # matplotlib's font folder also holds a font of placeholder boxes for every character,
        # which Typst might prefer to a real one.
        for name in FONT_FILES:
            shutil.copyfile(FONT_FOLDER / name, Path(folder) / name)
        # The system's fonts are left out unless needed, so that every machine sets the same pages.
        fonts = typst.Fonts(include_system_fonts=bool(rare), font_paths=[folder])
        missing = unprintable(rare, fonts)
        advice = font_advice(missing) if missing else ""
        inputs = {"document": payload, "font-advice": advice}
        source = Path(folder) / "template.typ"
        source.write_bytes(template)
        content = typst.compile(source, font_paths=fonts, sys_inputs=inputs)
    return Pdf(content, advice)


def _block(block: Element, explained: set[str]) -> dict[str, Any]:
    kind = {"block": type(block).__name__.lower()}
    if isinstance(block, Together):
        return kind | {"blocks": [_block(inner, explained) for inner in block.blocks]}
    if isinstance(block, Figures):
        count = len(block.columns)
        width = (LINE_WIDTH - GUTTER * (count - 1)) / count
        columns = [[_figure(c, width, explained) for c in charts] for charts in block.columns]
        return kind | {"columns": columns}
    if isinstance(block, Grid):
        return kind | asdict(block) | {"columns": _columns(block)}
    return kind | asdict(block)


def _figure(chart: Chart, width: float, explained: set[str]) -> dict[str, Any]:
    # A screen scrolls, and a page does not: plots that can be lower without loss are made so.
    can_shrink = not chart.y.hidden and len(chart.y.categories or ()) <= 4
    caption = "" if chart.caption in explained else chart.caption
    explained.add(caption)
    return {
        "title": chart.title,
        "caption": caption,
        "finding": chart.finding,
        "share": width / LINE_WIDTH,
        "svg": to_svg(chart, width, LOW_PLOT if can_shrink else TALLEST_PLOT),
    }


def _columns(table: Grid) -> list[dict[str, Any]]:
    """Give each column its share of the line, and say whether it holds only numbers."""
    columns = [[row[i] for row in table.rows] for i in range(len(table.header))]
    needs = [
        CELL_PADDING
        + max(
            *(text_width(word, TABLE_TEXT * 1.15) for word in name.split() or [""]),
            text_width(name, TABLE_TEXT * 0.65),
            *(text_width(cell, TABLE_TEXT) for cell in cells),
        )
        for name, cells in zip(table.header, columns, strict=True)
    ]
    return [
        {"share": share, "numeric": all(_NUMBER.fullmatch(cell) for cell in cells)}
        for share, cells in zip(_shares(needs), columns, strict=True)
    ]


def _shares(needs: Sequence[float]) -> list[float]:
    """Narrow columns get what they need, and the wide ones share the rest."""
    left = float(LINE_WIDTH)
    shares = [0.0] * len(needs)
    order = sorted(range(len(needs)), key=needs.__getitem__)
    weights = [math.sqrt(min(needs[i], LINE_WIDTH)) for i in order]
    for done, i in enumerate(order):
        even, weighted = left / (len(order) - done), left * weights[done] / sum(weights[done:])
        shares[i] = needs[i] if needs[i] <= min(even, NARROW_COLUMN) else min(needs[i], weighted)
        left -= shares[i]
    return shares


def _short_names(names: Iterable[str]) -> dict[str, str]:
    """Give each long name a short form of its own. The longest come first, as they hold others."""
    short, uses = {}, Counter[str]()
    for name in sorted({n for n in names if len(n) > LONGEST_NAME}, key=lambda n: (-len(n), n)):
        uses[form := shortened(name, LONGEST_NAME // 2)] += 1
        short[name] = form if uses[form] == 1 else f"{form} ({uses[form]})"
    return short


def _cleaned(value: Any, short: dict[str, str]) -> Any:
    if isinstance(value, dict):
        if value.get("block") == "card":
            short = {}  # A row is looked up on the card by its whole label.
        return {key: item if key == "svg" else _cleaned(item, short) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_cleaned(item, short) for item in value]
    if not isinstance(value, str):
        return value
    for name in short if len(value) > LONGEST_NAME else ():
        value = value.replace(name, short[name])
    return printable(value.replace("\r\n", "\n"))
