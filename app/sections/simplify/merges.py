"""Suggested merges, the tree before and after one, and the log of those applied."""

import pandas as pd
import streamlit as st

from app import state
from app.reports import report_of
from app.sections.trees.figure2 import FULL_WIDTH
from app.widgets import input_errors, literal, show_chart
from ntk_core.evaluation.summary import Summary
from ntk_core.figures.simplification import merge_charts
from ntk_core.runs.run import Run
from ntk_core.trees.interpretation import Interpretation
from ntk_core.trees.merge_wording import effect_sentence, merge_table

_CHEAPEST = 8
_LAYOUT = {"Why": st.column_config.TextColumn(width="large")}


def apply_button(run: Run, label: str, merges: pd.DataFrame, key: str, primary: bool) -> None:
    """The key holds the model's version, so a click in a stale tab does nothing."""
    kind = "primary" if primary else "secondary"
    if st.button(label, key=f"{key}-{run.version}", type=kind, disabled=merges.empty):  # type: ignore[arg-type]
        with input_errors():
            run.apply_merges(merges)
            st.rerun()


def show_standing(run: Run) -> None:
    """Set the model as it is now beside the model as trained."""
    now, trained = report_of(run).summary, None
    if run.edits.merges:
        as_trained = report_of(run).with_model(run.model.with_gp(run.original_model.gp_))
        trained = state.cached(run, "summary as trained", lambda: as_trained.summary)
    before = _headlines(trained) if trained else {}
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True):
            for name, (text, meaning) in _headlines(now).items():
                was = f"was {before[name][0]}" if name in before else None
                st.metric(name, text, was, delta_color="off", delta_arrow="off", help=meaning)
        st.caption(f"Scores and rule agreement are on {now.scores.basis}.")
        if trained:
            _undo_buttons(run)


def _headlines(summary: Summary) -> dict[str, tuple[str, str | None]]:
    figures = (*summary.headlines[:-1][:2], summary.headlines[-1])
    return {
        "Nodes": (f"{summary.nodes:,}", None),
        "Trees": (f"{summary.trees:,}", None),
        "Columns used": (f"{len(summary.columns):,}", None),
    } | {figure.name: (figure.text, figure.meaning) for figure in figures}


def _undo_buttons(run: Run) -> None:
    with st.container(horizontal=True), input_errors():
        if st.button("Undo", key=f"undo-{run.version}", icon=":material/undo:"):
            run.undo()
            st.rerun()
        if len(run.edits.merges) > 1 and st.button("Undo all", key=f"undo-all-{run.version}"):
            run.undo_all()
            st.rerun()


def show_suggestions(run: Run, result: Interpretation) -> None:
    st.markdown("### Suggested merges")
    with st.spinner("Measuring each node's merge"):
        merges = result.merges
    free = merges[merges["free"]]
    st.markdown(literal(f"{result.merge_sentence} {result.sample_note}"))
    shown = merges.head(max(len(free), _CHEAPEST))
    st.dataframe(merge_table(result.model, shown), hide_index=True, column_config=_LAYOUT)
    st.caption("Each change is measured with that merge alone; several together can add up.")
    if len(free) > 1:
        apply_button(run, f"Apply all {len(free):,} free merges", free, "free", primary=False)

    chosen = merges.iloc[[_choose(run, merges)]]
    row = chosen.iloc[0]
    with st.container(border=True):
        st.markdown(f"**{row['action']}.** {literal(row['reason'])}")
        st.markdown(literal(effect_sentence(result.model, row)))
        apply_button(run, "Apply this merge", chosen, f"one-{row['fingerprint']}", primary=True)
        charts = state.cached(
            run, ("merge", row["fingerprint"]), lambda: merge_charts(result, chosen, FULL_WIDTH)
        )
        for side, chart in zip(("before", "after"), charts, strict=True):
            show_chart(chart, f"merge-{side}", width=FULL_WIDTH)


def _choose(run: Run, merges: pd.DataFrame) -> int:
    """Start from the node selected on the Trees page, or else from the cheapest merge."""
    selection, key = state.selection(), f"merge-choice-{run.version}"
    places = list(zip(merges["tree"].tolist(), merges["node"].tolist(), strict=True))
    ranks = {place: rank for rank, place in enumerate(places)}
    st.session_state[key] = ranks.get((selection.tree, selection.node), 0)

    def select() -> None:
        tree, node = places[st.session_state[key]]
        state.select(tree=tree, node=node)

    return st.selectbox(
        "See a merge before and after, from the cheapest",
        range(len(places)),
        format_func=lambda rank: "Tree {}, node {}".format(*places[rank]),
        key=key,
        on_change=select,
    )


def show_log(run: Run) -> None:
    log = run.merge_log
    if log.empty:
        return
    st.markdown("### Merges applied")
    table = merge_table(run.model, log)
    table.insert(0, "Step", log["step"])
    st.dataframe(table, hide_index=True, column_config=_LAYOUT)
    st.caption("Undo takes back the last step. The model as trained is always kept.")
