"""The scores beside the baselines, and the curves behind them."""

import streamlit as st

from app import state
from app.sections.performance.rows import (
    choose_class,
    choose_rows,
    show_notes,
    show_pairs,
    show_table,
)
from app.widgets import literal, show_chart
from ntk_core.evaluation.baselines import linear_name
from ntk_core.evaluation.cutoffs import describe_cutoff
from ntk_core.evaluation.fairness import suggested_columns
from ntk_core.evaluation.scores import PairedComparison
from ntk_core.figures.calibration import calibration_charts
from ntk_core.figures.experience import experience_chart
from ntk_core.figures.performance import performance_charts, period_chart
from ntk_core.metrics.bootstrap import INTERVAL
from ntk_core.runs.run import Run

_MARKS = {
    "better": ":green-badge[:material/arrow_upward: Better]",
    "unclear": ":gray-badge[:material/drag_handle: No clear gap]",
    "worse": ":orange-badge[:material/arrow_downward: Worse]",
}


def scores_view(run: Run) -> None:
    controls = st.container(horizontal=True, gap="large")
    report = choose_rows(run, controls)
    label, classifies = choose_class(run, report, controls), report.classifies
    with st.spinner("Training the two baselines"):
        found = report.performance(label)
    scores = found.scores

    st.subheader("Is it better than the usual alternatives?", anchor=False)
    for comparison in scores.comparisons:
        show_comparison(comparison)
    if not scores.comparisons:
        st.markdown(
            "The baselines learn from the model's training rows, which this run's table lacks. "
            "On the Train page, open the model again with its training table."
        )
    show_table(scores.frame())
    rule = describe_cutoff(run.model) if classifies else ""
    basis = f"On {scores.ours.basis}, with {INTERVAL}s in brackets."
    st.caption(literal(" ".join(filter(None, (basis, report.split_sentence, rule)))))
    show_notes(scores.notes)
    with st.expander("What the scores and the baselines are"):
        for score in scores.ours:
            st.markdown(f"**{score.metric.name}.** {score.metric.meaning}")
        st.markdown(
            f"**{linear_name(run.model)}** is the classic choice, "
            "with one weight for each column or level. **Gradient boosting** is a strong model "
            "that cannot be read. Both were given the same columns as this model."
        )
    if periods := state.cached(
        run, ("periods", bool(report.folds), label), lambda: report.periods(label)
    ):
        show_chart(period_chart(periods))
        show_table(periods.frame())
    show_pairs([*performance_charts(found), *calibration_charts(found)])
    if run.model.family:
        name = st.selectbox(
            "Actual over expected, by",
            suggested_columns(run.model, report.split.X.columns),
            width=320,
        )
        show_chart(experience_chart(report.experience(name)))


def show_comparison(comparison: PairedComparison) -> None:
    st.markdown(f"{_MARKS[comparison.outcome]} {literal(comparison.sentence)}")
