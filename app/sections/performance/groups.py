"""Rates and errors by group, and what to do about a sensitive column."""

import streamlit as st

from app import state
from app.retraining import retrain, show_inheritance
from app.sections.performance.compare import other_run_key
from app.sections.performance.rows import (
    choose_class,
    choose_rows,
    show_notes,
    show_pairs,
    show_sentences,
    show_table,
)
from app.widgets import input_errors, literal
from ntk_core.decisions.sensitive import sensitive_use
from ntk_core.evaluation.fairness import stand_ins, suggested_columns
from ntk_core.figures.groups import group_charts
from ntk_core.metrics.bootstrap import INTERVAL
from ntk_core.runs.run import Run
from ntk_core.wording import listed


def groups_view(run: Run) -> None:
    _sensitive_columns(run)
    st.subheader("Does it treat groups alike?", anchor=False)
    controls = st.container(horizontal=True, gap="large")
    report = choose_rows(run, controls)
    name = controls.selectbox(
        "Group by",
        suggested_columns(run.model, run.split.X.columns),
        key=f"group-{run.id}",
        persist_state="session",
        width=280,
        help="Any column of the table, whether the model uses it or not. Numbers go in bands.",
    )
    label = choose_class(run, report, controls)
    key = "groups", bool(report.folds), name, label
    rates, fairness = state.cached(
        run, key, lambda: (report.groups(name, label), report.fairness(name, label))
    )
    show_sentences([*rates.sentences, *fairness.sentences])
    show_table(rates.frame())
    meanings = " ".join(rate.legend for rate in rates.rates)
    st.caption(literal(f"On {rates.basis}, with {INTERVAL}s in brackets. {meanings}"))
    show_notes(report.predictions.notes)
    show_pairs(group_charts(rates))


def _sensitive_columns(run: Run) -> None:
    use, read = sensitive_use(run.model), run.model.encoder_.names
    if use.used:
        st.warning(literal(use.warning), icon=":material/warning:")
        # The unused ones start chosen too, or the new model may simply turn to them.
        _offer_retrain(run, [name for name in (*use.used, *use.unused) if name in read])
    elif unused := list(dict.fromkeys([*run.model.protected_columns, *use.unused])):
        found = state.cached(run, "stand-ins", lambda: _stand_ins(run, unused), per="trees")
        others = f"{listed(found, 8)} can partly" if found else "Other columns can still"
        st.success(
            literal(
                f"The model does not use {listed(unused)}. {others} stand in for a trait, so "
                "check the groups below."
            ),
            icon=":material/check_circle:",
        )
        if found:
            _offer_retrain(run, found)


def _stand_ins(run: Run, traits: list[str]) -> list[str]:
    present = (name for name in traits if name in run.split.X)
    return list(
        {name: None for trait in present for name in stand_ins(run.model, run.split, trait)}
    )


def _offer_retrain(run: Run, suspects: list[str]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        columns = dict.fromkeys([*suspects, *run.model.encoder_.names])
        without = st.multiselect("Leave out", list(columns), suspects, key=f"without-{run.id}")
        st.button(
            "Retrain without them and compare",
            type="primary",
            disabled=not without,
            on_click=_retrain,
            args=(run,),
        )
    show_inheritance(run.recipe, run)


def _retrain(run: Run) -> None:
    with input_errors():
        without = st.session_state[f"without-{run.id}"]
        other = retrain(run, run.recipe.dropping(without), f"{run.name} without {listed(without)}")
        st.session_state[other_run_key(run)] = other.id
        st.session_state[state.PERFORMANCE_VIEW] = "Compare runs"
