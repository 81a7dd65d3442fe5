"""Choose the column that holds the score in use today, and compare the model with it."""

import streamlit as st

from app import state
from app.kept import kept_with
from app.sections.performance.rows import choose_rows, show_notes, show_table
from app.sections.performance.scores import show_comparison
from app.widgets import input_errors, literal
from ntk_core.decisions.verdicts import class_names
from ntk_core.evaluation.incumbent import Incumbent, IncumbentChoice, number_columns
from ntk_core.metrics.bootstrap import INTERVAL
from ntk_core.runs.exchange import download_name
from ntk_core.runs.run import Run
from ntk_core.tables.writing import csv_bytes

_COLUMN = "incumbent"


def chosen_incumbent(run: Run) -> IncumbentChoice | None:
    """Return the choice that is kept with the run."""
    if (column := run.kept(_COLUMN)) is None:
        return None
    return IncumbentChoice(column, *(run.kept(key) for key in _keys(column)))


def incumbent_view(run: Run) -> None:
    st.subheader("Is it better than the score in use today?", anchor=False)
    _choose(run)
    if (choice := chosen_incumbent(run)) is None:
        st.info(
            "Choose the column that holds that score. To see whether the model could replace it, "
            "leave that column out on the Data page first. The choice also goes into the report."
        )
        return
    report = choose_rows(run, st.container())
    with input_errors():
        _show(run, report.incumbent(choice))


def _keys(column: str) -> tuple[str, str]:
    """A direction and a cut-off belong to one column."""
    return f"{_COLUMN}-high-{column}", f"{_COLUMN}-cutoff-{column}"


def _choose(run: Run) -> None:
    names = state.cached(run, "number columns", lambda: number_columns(run.split.X), per="run")
    with st.container(horizontal=True, gap="large"):
        column = st.selectbox(
            "The incumbent score",
            names,
            None,
            placeholder="A column of numbers",
            width=320,
            **kept_with(run, _COLUMN, None),
        )
        if column is None:
            return
        high, cutoff = _keys(column)
        st.selectbox(
            "Its high scores favour",
            class_names(run.model),
            None,
            placeholder="As the rows show",
            width=240,
            **kept_with(run, high, None),
        )
        st.number_input(
            "The worst score that it passes",
            value=None,
            step=1.0,
            format="%.12g",
            placeholder="Match this model's share",
            width=300,
            **kept_with(run, cutoff, None),
        )


def _show(run: Run, found: Incumbent) -> None:
    for comparison in found.scores.comparisons:
        show_comparison(comparison)
    show_table(found.frame())
    st.caption(f"On {found.scores.ours.basis}, with {INTERVAL}s in brackets.")
    show_notes(found.notes)

    swaps = found.swaps
    st.subheader("Which rows do they decide differently?", anchor=False)
    st.markdown(literal(swaps.sentence))
    show_table(swaps.frame())
    st.caption(literal(swaps.legend))
    st.download_button(
        "Download the swapped rows",
        lambda: csv_bytes(swaps.numbered_rows()),
        download_name(run, "-swap-set.csv"),
        "text/csv",
        icon=":material/download:",
        on_click="ignore",
        disabled=swaps.rows.empty,
    )
