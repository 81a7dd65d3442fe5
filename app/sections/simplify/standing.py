"""The model as it is now beside the model as trained, and the steps between them."""

import pandas as pd
import streamlit as st

from app import state
from app.kept import offer_to_take_back
from app.reports import report_of
from app.widgets import input_errors, literal
from ntk_core.evaluation.impact import history_table
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.runs.run import Run
from ntk_core.trees.history import starting_point
from ntk_core.trees.merge_wording import merge_table

WIDE_REASONS = {"Why": st.column_config.TextColumn(width="large")}


def show_standing(run: Run) -> None:
    report, model = report_of(run), run.model
    now, before = _headlines(report), {}
    if model.history_ and model.as_trained.encoder_.can_read(run.split.X.head(100)):
        before = _headlines(
            state.cached(run, "start", lambda: report.with_model(starting_point(model)))
        )
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True):
            for name, (text, meaning) in now.items():
                old = before.get(name, (text,))[0]
                was = None if old == text else f"was {old}"
                st.metric(name, text, was, delta_color="off", delta_arrow="off", help=meaning)
        what = "Scores and rule agreement" if report.summary.agreement else "Scores"
        basis = f"{what} are on {report.summary.scores.basis}."
        if model.gp_.drawn is not model.gp_:
            basis = f"Tree 1 only draws the strongest terms, and is not on the card. {basis}"
        st.caption(literal(f"{basis} {model.interval_caution}"))


def show_history(run: Run) -> None:
    model, earlier = run.model, run.edits.earlier
    if earlier is not None and earlier.of_model != run.edits.of_model:
        offer_to_take_back(run, "Bring back what was undone")
    if not (model.history_ or model.merges_):
        return
    st.markdown("### Changes after training")
    if model.history_:
        table = state.cached(run, "history", lambda: history_table(report_of(run)))
        st.table(table.map(literal), hide_index=True, border="horizontal")
        _undo_buttons(run)
    if model.merges_:
        with st.expander("Merges applied, each measured alone"):
            merges = merge_table(model, pd.DataFrame(list(model.merges_)))
            st.dataframe(merges, hide_index=True, column_config=WIDE_REASONS)


def _headlines(report: ModelReport) -> dict[str, tuple[str, str | None]]:
    summary, trained = report.summary, report.model.as_trained.gp_
    sizes = {"Nodes": summary.nodes, "Trees": summary.trees} if trained.drawn.trees else {}
    sizes |= {"Terms": summary.terms} if trained.terms else {}
    sizes["Columns used"] = len(summary.columns)
    figures = dict.fromkeys(filter(None, (*summary.headlines[:2], summary.agreement)))
    return {name: (f"{size:,}", None) for name, size in sizes.items()} | {
        figure.name: (figure.text, figure.meaning) for figure in figures
    }


def _undo_buttons(run: Run) -> None:
    with st.container(horizontal=True), input_errors():
        if st.button("Undo the last step", key=f"undo-{run.version}", icon=":material/undo:"):
            run.undo()
            st.rerun()
        if len(run.model.history_) > 1 and st.button("Undo all", key=f"undo-all-{run.version}"):
            run.undo_all()
            st.rerun()
