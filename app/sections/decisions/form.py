"""Choose the row to decide on, and change or type its values."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from app import state
from app.kept import kept_key
from app.reports import report_of
from app.widgets import input_errors, literal
from ntk_core.decisions.decision import id_column, row_name, rows_with
from ntk_core.decisions.verdicts import give_verdicts, telling_rows
from ntk_core.decisions.what_if import Entry, code_entries, entry_of
from ntk_core.explanations.cell_text import cell_text
from ntk_core.explanations.scale import Scale
from ntk_core.features.columns import Column, LevelColumn, NumberColumn
from ntk_core.runs.run import Run
from ntk_core.wording import quoted

_LISTED_ROWS = 1000
_OPEN_FIELDS, _MOST_FIELDS = 8, 30
_MOST_LEVELS = 1000
_rounds = count()
_FROM_JSON: dict[str, Any] = {"number": float, "date": pd.Timestamp, "level": str}


@dataclass
class Form:
    """The values typed over one row, or over a typical one. They are kept with the run."""

    run: Run
    row: int | None
    changes: dict[str, Entry]
    round: int = field(default_factory=_rounds.__next__)

    def replace(self, changes: dict[str, Entry]) -> None:
        """Set all values at once. A new round makes new widgets, which start from them."""
        self.changes, self.round = changes, next(_rounds)
        self.keep()

    def keep(self) -> None:
        # JSON holds neither dates nor infinities.
        texts = {
            name: str(entry) if isinstance(entry, date) or entry in (np.inf, -np.inf) else entry
            for name, entry in self.changes.items()
        }
        with input_errors():
            self.run.keep(_kept_as(self.row), {"row": self.row, "changes": texts})


def form_for(run: Run, row: int | None) -> Form:
    key = kept_key(run, _kept_as(row))
    if key not in st.session_state or st.session_state[key].row != row:
        kept = run.kept(_kept_as(row), {})
        kinds = run.model.encoder_.kinds
        changes = {
            name: None if value is None else _FROM_JSON[kinds.get(name, "level")](value)
            for name, value in (kept["changes"] if kept and kept["row"] == row else {}).items()
        }
        st.session_state[key] = Form(run, row, changes)
    form: Form = st.session_state[key]
    # A correction may have dropped a column since its value was typed.
    form.changes = {n: v for n, v in form.changes.items() if n in run.model.encoder_.kinds}
    return form


def _kept_as(row: int | None) -> str:
    return "new-row" if row is None else "what-if"


def pick_row(run: Run) -> int | None:
    """Return the index label of the row to show, or None for one that is typed in.

    The row that the page opens on is not selected: the report would call it the author's choice.
    """
    listing, first = state.cached(run, "decision-rows", lambda: _list_rows(run))
    frame, row = run.frame, state.selection().row
    row = first if row is None or row not in frame.index else row
    ids = id_column(run.model, frame.columns)
    widths = [4, 3, 4, 2, *([3] if ids else [])]
    kind, verdict, among, number, *finder = st.columns(widths, vertical_alignment="bottom")
    ways = ["From the table", "Type one in"]
    if kind.radio("Row", ways, horizontal=True, key="source", bind="query-params") != ways[0]:
        return None

    def on_verdict() -> None:
        if (wanted := st.session_state["verdict-filter"]) is not None:
            state.select(row=listing.index[listing["verdict"] == wanted][0])

    def on_row(key: str, offset: int) -> None:
        if st.session_state[key] is not None:
            state.select(row=st.session_state[key] + offset)

    wanted = None
    if run.task == "classification":
        verdicts = sorted(listing["verdict"].unique())
        wanted = verdict.selectbox(
            "Verdict", verdicts, None, key="verdict-filter", on_change=on_verdict, placeholder="Any"
        )
    shown = listing["text"] if wanted is None else listing["text"][listing["verdict"] == wanted]
    texts = {row: listing["text"].get(row, row_name(row))} | shown.to_dict()
    key = f"row-{run.version}-{row}-{wanted}"
    among.selectbox(
        "Held-out rows" if len(run.held_out) else "Training rows",
        sorted(texts),
        sorted(texts).index(row),
        format_func=texts.__getitem__,
        key=key,
        on_change=on_row,
        args=(key, 0),
    )
    key = f"number-{key}"
    last = int(frame.index.max()) + 1
    number.number_input("Any row", 1, last, row + 1, key=key, on_change=on_row, args=(key, -1))
    if ids:
        _find_by_id(finder[0], frame[ids], f"id-{run.id}-{row}")
    return row


def _find_by_id(place: DeltaGenerator, ids: pd.Series, key: str) -> None:
    def find() -> None:
        if len(rows := rows_with(ids, st.session_state[key])):
            state.select(row=rows[0])

    typed = place.text_input(literal(f"Find by {ids.name}"), key=key, on_change=find).strip()
    if typed and not len(rows_with(ids, typed)):
        st.warning(literal(f"No row has the {ids.name} {quoted(typed)}."))


def show_form(run: Run, form: Form, start: dict[str, Entry], order: Sequence[str]) -> None:
    """Show a field for each column in ``order``: those that the model uses, the strongest first."""
    columns = {column.name: column for column in run.model.encoder_.columns}
    is_new = form.row is None
    st.markdown("#### The row" if is_new else "#### What if")
    st.caption(
        "It starts with typical values. Empty a field for a gap."
        if is_new
        else "Change a value to see the decision move."
    )
    st.button(
        "Undo my changes",
        on_click=form.replace,
        args=({},),
        icon=":material/undo:",
        disabled=not form.changes,
    )
    opened = _MOST_FIELDS if is_new else _OPEN_FIELDS
    for name in order[:opened]:
        _field(columns[name], form, start[name])
    if rest := order[opened:]:
        with st.expander(f"{len(rest):,} more"):
            if len(rest) > _MOST_FIELDS:
                asked = st.multiselect("Columns to change", rest)
                rest = [name for name in rest if name in asked or name in form.changes]
            for name in rest:
                _field(columns[name], form, start[name])
    if unused := len(columns) - len(order):
        st.caption(f"The model ignores {unused:,} of the {len(columns):,} columns.")


def _field(column: Column, form: Form, start: Entry) -> None:
    name = column.name
    key, value = f"field-{form.round}-{name}", form.changes.get(name, start)

    def record() -> None:
        entry = st.session_state[key]
        entry = pd.Timestamp(entry) if isinstance(entry, date) else entry
        form.changes[name] = entry
        if entry == start:
            del form.changes[name]
        form.keep()

    label = f"**{literal(name)}** :orange[(changed)]" if name in form.changes else literal(name)
    common: dict[str, Any] = {"key": key, "on_change": record}
    # A widget whose default is None can be emptied, so the value goes in through its state.
    if isinstance(column, LevelColumn):
        st.session_state.setdefault(key, value)
        levels = dict.fromkeys([*sorted(column.levels[:_MOST_LEVELS]), start, value])
        options = [level for level in levels if level is not None]
        st.selectbox(label, options, None, placeholder="missing", accept_new_options=True, **common)
        return
    common["help"] = (
        f"In training: {cell_text(column, column.low)} to {cell_text(column, column.high)}"
    )
    if codes := code_entries(column, start):
        if _is_code_picked(form, column, label, codes, start):
            return
        common["label_visibility"] = "collapsed"
    if column.kind == "date":
        st.session_state.setdefault(key, None if value is None else pd.Timestamp(value).date())
        st.date_input(label, None, date.min, date.max, format="YYYY-MM-DD", **common)
        return
    st.session_state.setdefault(key, value)
    step = 10.0 ** np.floor(np.log10((column.high - column.low) / 20 or 1))
    step = float(max(step, 1) if column.is_whole else step)
    st.number_input(label, value=None, step=step, format="%.12g", placeholder="missing", **common)


def _is_code_picked(
    form: Form, column: NumberColumn, label: str, codes: dict[str, Entry], start: Entry
) -> bool:
    """Offer a column's codes apart from its real values."""
    name, key = column.name, f"code-{form.round}-{column.name}"
    value = form.changes.get(name, start)
    real = entry_of(column, column.median) if start in codes.values() else start
    entries = {"no code": real} | codes

    def record() -> None:
        changes = form.changes | {name: entries[st.session_state[key]]}
        form.replace({n: entry for n, entry in changes.items() if n != name or entry != start})

    picked = next((at for at, code in enumerate(codes.values(), 1) if code == value), 0)
    st.selectbox(label, entries, picked, key=key, on_change=record)
    return picked > 0


def _list_rows(run: Run) -> tuple[pd.DataFrame, int]:
    """Return the verdict and a description of each row to offer, and the one to start with."""
    model = run.model
    rows = report_of(run).scored.X.sort_index().head(_LISTED_ROWS)
    cells = model.read_cells(rows)
    result = give_verdicts(model, cells)
    scales = [Scale.of(model, output) for output in range(result.values.shape[1])]
    texts = [scales[k].value(own[k]) for own, k in zip(result.values, result.shown, strict=True)]
    verdicts = result.labels
    if result.classes:
        texts = [f"{verdict} ({text})" for verdict, text in zip(verdicts, texts, strict=True)]
    texts = [f"{row_name(row)}: {text}" for row, text in zip(rows.index, texts, strict=True)]
    first = rows.index[next(iter(telling_rows(model, cells).values()))]
    return pd.DataFrame({"verdict": verdicts, "text": texts}, rows.index), int(first)
