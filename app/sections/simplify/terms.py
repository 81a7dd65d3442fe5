"""What the model would lose without each of its terms."""

import streamlit as st

from app import state
from app.reports import report_of
from app.widgets import literal
from ntk_core.runs.run import Run
from ntk_core.trees.simplifying import term_costs


def show_terms(run: Run) -> None:
    report = report_of(run)
    result, kind = report.interpretation, report.kind_of(report.explained)
    st.markdown("### Terms that could go")
    st.dataframe(state.cached(run, "term costs", lambda: term_costs(result)), hide_index=True)
    st.caption(
        literal(
            f"Each line drops that term alone, on {kind} rows, the cheapest first. To drop one, "
            f'choose "Drop a term" above. {result.sample_note}'
        )
    )
