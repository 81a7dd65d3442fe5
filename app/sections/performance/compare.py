"""The selected run against any other."""

from dataclasses import replace

import streamlit as st

from app import state
from app.job_status import run_status
from app.navigation import page_link
from app.reports import report_of
from app.sections.performance.rows import show_notes, show_pairs, show_sentences, show_table
from app.sections.performance.scores import show_comparison
from app.widgets import input_errors, literal
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.evaluation.comparison import Comparison, compare
from ntk_core.evaluation.fairness import suggested_columns
from ntk_core.evaluation.groups import group_rates
from ntk_core.figures.groups import comparison_charts
from ntk_core.metrics.bootstrap import INTERVAL
from ntk_core.runs.run import Run


def other_run_key(run: Run) -> str:
    """Return the session key of the run that this one is compared with."""
    return f"compare-{run.id}"


def compare_view(run: Run) -> None:
    st.subheader("Is another run better?", anchor=False)
    others = {other.id: other for other in state.store().runs() if other.id != run.id}
    if not others:
        st.markdown("There is no other run yet. Train one with other settings or columns.")
        page_link("Train", "Train another model")
        return
    labels = _labels(others)
    if st.session_state.get(other_run_key(run)) not in others:
        # Runs come newest first. One of the same table and target is the likeliest rival.
        st.session_state[other_run_key(run)] = min(
            others,
            key=lambda key: (others[key].source != run.source, others[key].target != run.target),
        )
    chosen = st.selectbox(
        literal(f"Compare “{run.name}” (this model) with"),
        list(others),
        format_func=labels.__getitem__,
        key=other_run_key(run),
        persist_state="session",
    )
    other = others[chosen]
    if not other.finished:
        run_status(other)
        return
    state.require_run(held_out=True)
    if not len(other.held_out):
        st.info("That run has no rows that its model never saw, so it cannot be scored.")
        return

    reports = report_of(run), report_of(other)
    found = state.cached(run, ("compare", other.version), lambda: compare(*reports))
    if found.same_rows:
        show_comparison(found.scores.comparisons[0])
        show_sentences(found.sentences[1:])
    else:
        st.warning(literal(" ".join(found.sentences)), icon=":material/warning:")
    show_table(found.frame())
    st.caption(f"On held-out rows, with {INTERVAL}s in brackets.")
    show_notes(found.scores.notes)
    cutoff = found.ours.predictions.cutoff if found.same_rows else None
    carried = cutoff if cutoff and other.model.cutoff_ is None else None
    label = f"Switch to the other run{', with this cut-off' if carried else ''}"
    st.button(label, on_click=_switch, args=(other, carried))
    if found.same_rows:
        _by_group(run, found)


def _switch(other: Run, cutoff: Cutoff | None) -> None:
    with input_errors():
        if cutoff:
            other.set_policy(cutoff=cutoff)
        state.select(run=other.id)


def _by_group(run: Run, found: Comparison) -> None:
    """Leaving a column out does not close a gap that other columns carry. This shows if it did."""
    st.subheader("Do they treat groups differently?", anchor=False)
    columns = suggested_columns(run.model, run.split.X.columns)
    name = st.selectbox(
        "Group by", columns, key=f"group-{run.id}", persist_state="session", width=280
    )
    ours = found.ours.predictions
    theirs = replace(found.theirs.predictions, rows=ours.rows)
    rates = (group_rates(each, run.split.X[name], ours.positive) for each in (ours, theirs))
    show_pairs(comparison_charts(*rates))


def _labels(runs: dict[str, Run]) -> dict[str, str]:
    """Number the runs that share a name: a list tells its options apart by their labels."""
    names = [run.name for run in runs.values()]
    return {
        key: f"{name} ({names[i:].count(name)})" if names.count(name) > 1 else name
        for i, (key, name) in enumerate(zip(runs, names, strict=True))
    }
