"""Confirm, reject or declare the special codes of a draft's columns."""

from collections.abc import Iterable, Sequence

import streamlit as st

from app.sections.data.reading import change_options, try_options
from app.widgets import literal
from ntk_core.runs.draft import Draft
from ntk_core.tables.profile import ColumnProfile, Profile
from ntk_core.wording import counted, joined, listed

_MOST_QUESTIONS = 5


def ask_about_codes(draft: Draft, profile: Profile) -> None:
    """Ask once for each set of likely codes that nobody has confirmed or rejected yet."""
    doubted: dict[tuple[str, ...], list[ColumnProfile]] = {}
    for column in map(profile.column, profile.used):
        if column.name not in draft.options.special_values and (codes := _finite(column.codes)):
            doubted.setdefault(codes, []).append(column)
    _ask_about_target(draft, profile)
    for number, (codes, columns) in enumerate(list(doubted.items())[:_MOST_QUESTIONS]):
        names = [column.name for column in columns]
        rows = {code: sum(column.codes[code] for column in columns) for code in codes}
        unit = "row" if len(columns) == 1 else "cell"
        found = joined((f"{code} ({counted(count, unit)})" for code, count in rows.items()), 9)
        with st.container(border=True):
            st.markdown(
                f"**Codes or real values?** {literal(f'{listed(names)}: {found}.')} A code stands "
                'for something like "not known" or "never". Unless you say otherwise, each gets '
                "an effect of its own, apart from the real values."
            )
            with st.container(horizontal=True):
                for label, answer in (("Codes", codes), ("Real values", ())):
                    key = f"codes-{number}-{label}"
                    st.button(label, key=key, on_click=_declare, args=(draft, names, answer))


def _ask_about_target(draft: Draft, profile: Profile) -> None:
    if profile.target is None or profile.target in draft.options.special_values:
        return
    if codes := _finite(profile.column(profile.target).codes):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(f"**A code or a real {literal(profile.target)}?** {literal(joined(codes))}")
            for label, answer in (("Leave those rows out", codes), ("Train on them", ())):
                st.button(label, on_click=_declare, args=(draft, [profile.target], answer))


def choose_codes(draft: Draft, column: ColumnProfile) -> None:
    key, codes = f"codes-{draft.version}-{column.name}", _finite(column.codes)

    def changed() -> None:
        declared = {**draft.options.special_values, column.name: st.session_state[key]}
        if not try_options(draft, special_values=declared):
            st.session_state[key] = list(codes)

    st.multiselect(
        "Special codes",
        codes,
        codes,
        accept_new_options=True,
        placeholder=f"None. Type one, as {'9999-12-31' if column.kind == 'date' else '-9'}",
        help='Values that stand for something like "not known". In an input, each gets an '
        "effect of its own. In the target, its rows are left out of training and of the scores.",
        width=280,
        key=key,
        on_change=changed,
    )


def _declare(draft: Draft, names: list[str], codes: Sequence[str]) -> None:
    declared = draft.options.special_values | dict.fromkeys(names, codes)
    change_options(draft, special_values=declared)


def _finite(codes: Iterable[str]) -> tuple[str, ...]:
    """An infinity is a code whatever anybody says."""
    return tuple(code for code in codes if not code.endswith("infinity"))
