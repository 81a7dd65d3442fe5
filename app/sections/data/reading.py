"""Show the reader's guesses about a file, and let each be changed."""

from dataclasses import replace
from typing import Any

import streamlit as st

from app.widgets import input_errors, literal
from ntk_core.errors import InputError
from ntk_core.runs.draft import Draft
from ntk_core.tables.options import (
    DATE_ORDERS,
    DECIMALS,
    ENCODINGS,
    QUOTES,
    SEPARATORS,
    AmbiguityError,
    ReadOptions,
)
from ntk_core.tables.reading import Table

_NOTES_HEIGHT = 260
_ENCODINGS = {name: f"{script} ({name})" for name, script in ENCODINGS.items()}


def read_draft(draft: Draft) -> Table | None:
    """Return the draft's table, or show what stands in the way. Either way, offer the options."""
    table, asked = None, False
    try:
        with st.spinner("Reading the table"):
            table = draft.table
    except AmbiguityError as question:
        _ask(draft, question)
        asked = True
    except InputError as error:
        st.error(literal(error), icon=":material/error:")
    if table and table.notes:
        with st.container(border=True, height=_NOTES_HEIGHT if len(table.notes) > 8 else "content"):
            notes = [f"- {literal(note)}" for note in table.notes]
            st.markdown("\n".join(["**How the file was read**", *notes]))
    with st.expander(
        "Change how the file is read", expanded=not (table or asked), icon=":material/tune:"
    ):
        _controls(draft, table)
    return table


def change_options(draft: Draft, **changes: Any) -> None:
    with input_errors():
        draft.update(options=replace(draft.options, **changes))


def _ask(draft: Draft, question: AmbiguityError) -> None:
    with st.container(border=True):
        st.markdown(f"**Which is meant?** {literal(question.problem)}")
        with st.container(horizontal=True):
            for choice, meaning in question.choices.items():
                way = DATE_ORDERS.get(choice) or f"decimal {DECIMALS[choice]}"
                changes = {question.option: choice}
                st.button(
                    f"{meaning} ({way})", on_click=change_options, args=(draft,), kwargs=changes
                )


def _controls(draft: Draft, table: Table | None) -> None:
    form = table.format if table else "text"
    found = table.found if table else ReadOptions()
    pickers: list[tuple[str, str, dict[Any, str]]] = []
    if table and len(table.sheets) > 1:
        pickers.append(("Sheet", "sheet", {name: name for name in table.sheets}))
    if form == "text":
        pickers.append(("Encoding", "encoding", _ENCODINGS))
        pickers.append(("Separator", "separator", SEPARATORS))
        pickers.append(("Quotation marks", "quote", QUOTES))
    if form != "parquet":
        lines = {0: "no names"} | {line: f"line {line}" for line in range(1, 101)}
        pickers.append(("Column names", "header_line", lines))
    pickers.append(("Decimal mark", "decimal", {".": "point: 1,234.5", ",": "comma: 1.234,5"}))
    pickers.append(("Order of dates", "date_order", DATE_ORDERS))
    slots = st.columns(3)
    for position, (label, option, names) in enumerate(pickers):
        with slots[position % 3]:
            _picker(draft, label, option, names, getattr(found, option))
    with st.container(horizontal=True, vertical_alignment="center"):
        if form != "parquet":
            st.checkbox(
                "Keep rows that look like totals, units or footnotes",
                draft.options.keep_rows,
                key=f"keep-rows-{draft.version}",
                on_change=change_options,
                args=(draft,),
                kwargs={"keep_rows": not draft.options.keep_rows},
            )
        if draft.options != ReadOptions():
            st.button(
                "Undo my changes",
                on_click=change_options,
                args=(draft,),
                kwargs=vars(ReadOptions()),
            )


def _picker(draft: Draft, label: str, option: str, names: dict[Any, str], found: Any) -> None:
    given, key = getattr(draft.options, option), f"{option}-{draft.version}"
    guess = f": {names.get(found, found)}" if given is None and found is not None else ""
    values = [None, *names]

    def changed() -> None:
        changes: dict[str, Any] = {option: values[st.session_state[key]]}
        if option not in ("decimal", "date_order"):
            # The columns may change, so what was chosen for the old ones no longer applies.
            changes |= {"kinds": {}, "keep_columns": ()}
        change_options(draft, **changes)

    st.selectbox(
        label,
        range(len(values)),
        index=values.index(given) if given in values else 0,
        format_func=lambda at: names[values[at]] if at else f"Automatic{guess}",
        key=key,
        on_change=changed,
    )
