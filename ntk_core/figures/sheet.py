"""The card as HTML, for the pages and for notebooks. It takes its ink from the text around it."""

from collections.abc import Iterable, Sequence
from html import escape

from ntk_core.trees.rules.sheet import Lookup, Panel, Sheet

STYLE = """<style>
.ntk-card { font-size: 13.5px; line-height: 1.35; overflow-wrap: anywhere; }
.ntk-card ol { margin: 0 0 .6em; padding-left: 1.4em; }
.ntk-card li, .ntk-card p { font-size: inherit; margin: .25em 0; }
.ntk-card section { border-top: 2px solid #8888; margin-top: .9em; padding-top: .4em; }
.ntk-card header { display: flex; justify-content: space-between; align-items: baseline; }
.ntk-card header b { font-size: 1.15em; }
.ntk-card small { font-size: .92em; font-weight: normal; opacity: .75; }
.ntk-lookups { display: grid; gap: .6em 1em; align-items: start; margin-top: .4em;
  grid-template-columns: repeat(auto-fill, minmax(min(var(--least), 100%), 1fr)); }
.ntk-card table { width: 100%; margin: 0; border-collapse: collapse; font-size: inherit; }
.ntk-card tr { background: none !important; }
.ntk-card th, .ntk-card td { padding: 2px 5px; border: 0; border-bottom: 1px solid #8883;
  text-align: left; vertical-align: top; }
.ntk-card th { border-bottom-color: #8888; font-weight: 600; }
.ntk-lookups :is(th, td):last-child { text-align: right; font-variant-numeric: tabular-nums;
  overflow-wrap: normal; }
.ntk-lookups table:not(.ntk-wide) :is(th, td):last-child { white-space: nowrap; }
.ntk-questions :is(th, td):first-child { white-space: nowrap; }
.ntk-questions td { overflow-wrap: break-word; }
.ntk-adds { background: #4a90c214; }
.ntk-wide { grid-column: 1 / -1; }
</style>"""


def sheet_html(sheet: Sheet) -> str:
    """All text stays text. `STYLE` must be on the page."""
    steps = "".join(f"<li>{escape(step)}</li>" for step in sheet.steps)
    panels = "".join(_panel(panel, sheet.latents) for panel in sheet.panels)
    notes = "".join(f"<p>{escape(note)}</p>" for note in sheet.notes)
    return f'<div class="ntk-card"><ol>{steps}</ol>{panels}<section>{notes}</section></div>'


def lookups_html(lookups: Sequence[Lookup]) -> str:
    """Return a tree's points tables, side by side."""
    return f'<div class="ntk-card">{_lookups(lookups, 1)}</div>'


def _panel(panel: Panel, latents: int) -> str:
    header = f"<header><b>{escape(panel.title)}</b><small>{escape(panel.note)}</small></header>"
    questions = ""
    if panel.questions:
        head = "<tr><th></th><th>Question</th><th>Yes</th><th>No</th></tr>"
        questions = f'<table class="ntk-questions ntk-adds">{head}{_rows(panel.questions)}</table>'
    gap = "<p></p>" * bool(panel.lookups and questions)
    return f"<section>{header}{_lookups(panel.lookups, latents)}{gap}{questions}</section>"


def _lookups(lookups: Sequence[Lookup], latents: int) -> str:
    tables = (
        f'<table class="{"ntk-adds " * lookup.adds}{"ntk-wide" * lookup.is_wide}">'
        f"<tr><th>{escape(lookup.title)}</th><th><small>{escape(lookup.note)}</small></th></tr>"
        f"{_rows(lookup.rows)}</table>"
        for lookup in lookups
    )
    least = 16 if latents == 1 else 24
    return f'<div class="ntk-lookups" style="--least:{least}em">{"".join(tables)}</div>'


def _rows(rows: Iterable[Sequence[str]]) -> str:
    cells = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows)
    return "".join(f"<tr>{row}</tr>" for row in cells)
