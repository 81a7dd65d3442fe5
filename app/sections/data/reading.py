"""Show the reader's guesses about a file, and let each be changed."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol, TypeVar

import streamlit as st

from app.widgets import input_errors, literal
from ntk_core.errors import InputError
from ntk_core.runs.draft import Draft
from ntk_core.tables.formats.opening import list_sheets
from ntk_core.tables.options import (
    DATE_ORDERS,
    DECIMALS,
    ENCODINGS,
    QUOTES,
    SEPARATORS,
    SHARES,
    AmbiguityError,
    ReadOptions,
)
from ntk_core.tables.reading import Table

T = TypeVar("T")

_NOTES_HEIGHT = 260
_ENCODINGS = {name: f"{script} ({name})" for name, script in ENCODINGS.items()}
_WAYS = DATE_ORDERS | {mark: f"decimal {name}" for mark, name in DECIMALS.items()}


class Upload(Protocol):
    """A file with the options chosen for it. ``version`` changes with them."""

    @property
    def id(self) -> str: ...

    @property
    def options(self) -> ReadOptions: ...

    @property
    def version(self) -> str: ...

    def update(self, *, options: ReadOptions) -> None: ...


def read_draft(draft: Draft) -> Table | None:
    """Return the draft's table, or show what stands in the way. Either way, offer the options."""
    above = st.container()
    with st.spinner("Reading the table"):
        table, asked = attempt(draft, lambda: draft.table)
    sheets, sheet = (table.sheets, table.found.sheet) if table else ((), None)
    if table is None:
        with suppress(InputError):
            sheets, sheet = list_sheets(draft.path)
    with above:
        choose_sheet(draft, sheets, sheet)
    if table:
        show_reading_notes(table.notes)
    form = table.format if table else "workbook" if sheets else "text"
    found = table.found if table else ReadOptions()
    reading_controls(draft, form, found, expanded=not (table or asked))
    return table


def attempt(upload: Upload, read: Callable[[], T]) -> tuple[T | None, bool]:
    """Return what was read, or None and whether the reader has a question, which is shown."""
    with input_errors():
        try:
            return read(), False
        except AmbiguityError as question:
            _ask(upload, question)
            return None, True
    return None, False


def show_reading_notes(notes: Sequence[str]) -> None:
    if notes:
        with st.container(border=True, height=_NOTES_HEIGHT if len(notes) > 8 else "content"):
            lines = [f"- {literal(note)}" for note in notes]
            st.markdown("\n".join(["**How the file was read**", *lines]))


def change_options(upload: Upload, **changes: Any) -> None:
    with input_errors():
        upload.update(options=replace(upload.options, **changes))


def try_options(draft: Draft, **changes: Any) -> bool:
    """Change the options, unless the file then cannot be read. Return whether they changed."""
    before = draft.options
    change_options(draft, **changes)
    try:
        with suppress(AmbiguityError):  # The page asks.
            draft.table  # noqa: B018
    except InputError as error:
        change_options(draft, **vars(before))
        st.toast(literal(error), icon=":material/error:", duration="long")
        return False
    return True


def choose_sheet(upload: Upload, sheets: tuple[str, ...], usual: str | None) -> None:
    if len(sheets) > 1:
        key = f"sheet-{upload.version}"
        st.selectbox(
            "Sheet",
            sheets,
            index=sheets.index(upload.options.sheet or usual),
            width=420,
            key=key,
            on_change=lambda: change_options(upload, sheet=st.session_state[key]),
        )


def reading_controls(upload: Upload, form: str, found: ReadOptions, *, expanded: bool) -> None:
    """Offer the options that apply to a file of this format. ``found`` holds the guesses."""
    pickers: list[tuple[str, str, dict[Any, str]]] = []
    if form == "text":
        pickers.append(("Encoding", "encoding", _ENCODINGS))
        pickers.append(("Separator", "separator", SEPARATORS))
        pickers.append(("Quotation marks", "quote", QUOTES))
    if form != "parquet":
        lines = {0: "no names"} | {line: f"line {line}" for line in range(1, 101)}
        pickers.append(("Column names", "header_line", lines))
    pickers.append(("Decimal mark", "decimal", {".": "point: 1,234.5", ",": "comma: 1.234,5"}))
    pickers.append(("Order of dates", "date_order", DATE_ORDERS))
    if upload.options.shares:
        pickers.append(("Percentages", "shares", SHARES))
    with st.expander("Change how the file is read", expanded=expanded, icon=":material/tune:"):
        slots = st.columns(3)
        for position, (label, option, names) in enumerate(pickers):
            with slots[position % 3]:
                _picker(upload, label, option, names, getattr(found, option))
        with st.container(horizontal=True, vertical_alignment="center"):
            if form != "parquet":
                st.checkbox(
                    "Keep rows that look like totals, units or footnotes",
                    upload.options.keep_rows,
                    key=f"keep-rows-{upload.version}",
                    on_change=change_options,
                    args=(upload,),
                    kwargs={"keep_rows": not upload.options.keep_rows},
                )
            _undo_button(upload, [*(option for _, option, _ in pickers), "keep_rows"])


def _undo_button(upload: Upload, shown: list[str]) -> None:
    """Reset only the options that are ``shown`` beside it, and offer them again afterwards."""
    key = f"undone-{upload.id}"
    now, unset = (
        {name: getattr(x, name) for name in shown} for x in (upload.options, ReadOptions())
    )

    def undo() -> None:
        st.session_state[key] = now
        change_options(upload, **unset)

    if now != unset:
        st.button("Undo these changes", key=f"undo-{upload.id}", on_click=undo)
    elif undone := st.session_state.get(key):
        st.button(
            "Bring them back",
            key=f"redo-{upload.id}",
            on_click=change_options,
            args=(upload,),
            kwargs=undone,
        )


def _ask(upload: Upload, question: AmbiguityError) -> None:
    with st.container(border=True):
        st.markdown(f"**Which is meant?** {literal(question.problem)}")
        with st.container(horizontal=True):
            for choice, meaning in question.choices.items():
                label = f"{meaning} ({_WAYS[choice]})" if choice in _WAYS else meaning
                changes = {question.option: choice}
                st.button(label, on_click=change_options, args=(upload,), kwargs=changes)


def _picker(upload: Upload, label: str, option: str, names: dict[Any, str], found: Any) -> None:
    given, key = getattr(upload.options, option), f"{option}-{upload.version}"
    guess = f": {names.get(found, found)}" if given is None and found is not None else ""
    values = [None, *names]
    st.selectbox(
        label,
        range(len(values)),
        index=values.index(given) if given in values else 0,
        format_func=lambda at: names[values[at]] if at else f"Automatic{guess}",
        key=key,
        on_change=lambda: change_options(upload, **{option: values[st.session_state[key]]}),
    )
