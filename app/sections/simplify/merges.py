"""Suggested merges, and the tree before and after one."""

import pandas as pd
import streamlit as st

from app import state
from app.sections.simplify.standing import WIDE_REASONS
from app.sections.trees.figure2 import FULL_WIDTH
from app.widgets import input_errors, literal, show_chart
from ntk_core.evaluation.impact import Impact
from ntk_core.figures.simplification import merge_charts
from ntk_core.runs.run import Run
from ntk_core.trees.interpretation import Interpretation
from ntk_core.trees.merge_wording import effect_sentence, merge_table

_CHEAPEST = 8


def apply_button(run: Run, label: str, merges: pd.DataFrame, key: str, primary: bool) -> None:
    """The key holds the model's version, so a click in a stale tab does nothing."""
    kind = "primary" if primary else "secondary"
    if st.button(label, key=f"{key}-{run.version}", type=kind, disabled=merges.empty):  # type: ignore[arg-type]
        with input_errors():
            run.apply_merges(merges)
            st.rerun()


def show_suggestions(run: Run, result: Interpretation) -> None:
    st.markdown("### Suggested merges")
    with st.spinner("Measuring each node's merge"):
        merges = result.merges
    free = merges[merges["free"]]
    st.markdown(literal(f"{result.merge_sentence} {result.sample_note}"))
    shown = merges.head(max(len(free), _CHEAPEST))
    st.dataframe(merge_table(result.model, shown), hide_index=True, column_config=WIDE_REASONS)
    st.caption("Each change is measured with that merge alone; several together can add up.")
    # A merge would turn the leading terms into a tree, which is longer to read.
    printed = free[free["tree"].isin(result.model.gp_.shape.tree_index)]
    if len(printed) > 1:
        _offer_all(run, printed, "" if len(printed) == len(free) else " outside tree 1")

    chosen = merges.iloc[[_choose(run, merges)]]
    row = chosen.iloc[0]
    with st.container(border=True):
        st.markdown(f"**{row['action']}.** {literal(row['reason'])}")
        st.markdown(literal(effect_sentence(result.model, row)))
        if is_sum := result.tree(row["tree"]).is_sum:
            st.warning(
                "The card prints this tree's columns as terms. After a merge they act together, "
                "so it prints the tree, which is longer. To shorten it, drop a term below."
            )
        apply_button(run, "Apply this merge", chosen, f"one-{row['fingerprint']}", not is_sum)
        charts = state.cached(
            run, ("merge", row["fingerprint"]), lambda: merge_charts(result, chosen, FULL_WIDTH)
        )
        for side, chart in zip(("before", "after"), charts, strict=True):
            show_chart(chart, f"merge-{side}", width=FULL_WIDTH)


def _offer_all(run: Run, free: pd.DataFrame, where: str) -> None:
    with st.spinner("Measuring the free merges together"):
        joint = state.cached(run, "joint", lambda: Impact.of(run.model, run.tried(free), run.split))
    with st.container(border=True):
        effect = literal(f"{joint.sentence} {joint.score_sentence}")
        st.markdown(f"**All {len(free):,} free merges{where} together.** {effect}")
        apply_button(run, f"Apply all {len(free):,} free merges", free, "free", primary=False)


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
