"""The pieces of the Overview page."""

from dataclasses import replace

import streamlit as st

from app import state
from app.navigation import go_to, page_link
from app.reports import report_of
from app.sections.trees.figure2 import HALF_WIDTH
from app.widgets import literal, show_chart
from ntk_core.decisions.verdicts import class_names
from ntk_core.evaluation.summary import Headline, Summary
from ntk_core.figures.influence import importance_chart
from ntk_core.figures.tree_diagram import tree_diagram
from ntk_core.runs.run import Run
from ntk_core.trees.rules.sheet import MOST_NODES
from ntk_core.wording import listed

BESIDE_CARD = 500

_HEADLINES = ("auc", "accuracy", "balanced_accuracy", "r2", "mae", "coverage", "rule_agreement")
_OF_RATES = ("deviance_explained", "gini", "actual_over_expected", "coverage")


def introduce(run: Run, summary: Summary) -> None:
    about = f" {run.sample.about}" if run.sample else ""
    classes = f" ({literal(listed(class_names(run.model)))})" if summary.classifies else ""
    st.markdown(
        f"**{literal(run.name)}.**{about} The task is to predict **{literal(run.target)}**"
        f"{classes}. {summary.size} {summary.changes}"
    )


def show_scores(run: Run, summary: Summary) -> None:
    keys = _OF_RATES if run.model.family else _HEADLINES
    figures = [figure for figure in summary.headlines if figure.key in keys]
    if summary.trees or run.model.merges_:
        figures.append(_merges(run, summary))
    split = report_of(run).split_sentence
    with st.container(gap="xsmall"):
        for column, figure in zip(st.columns(len(figures), border=True), figures, strict=True):
            with column.container(gap=None):
                st.metric(figure.name, figure.text, help=literal(figure.meaning))
                st.caption(figure.interval or _without_interval(figure.key))
        first = figures[0]
        meaning = first.meaning[0].lower() + first.meaning[1:]
        basis = f"Measured on {summary.scores.basis}. {split}".rstrip()
        st.caption(literal(f"{basis} {first.name}: {meaning}"))


def _merges(run: Run, summary: Summary) -> Headline:
    applied, more = len(run.model.merges_), "see the Simplify page"
    meaning = "A merge replaces a node with a leaf, or with one of its sides, without retraining."
    if 0 < summary.nodes <= MOST_NODES:
        result = report_of(run).interpretation
        free = int(result.merges["free"].sum())
        more = f"{free:,} {'more ' * bool(applied)}can be made for free"
        meaning = f"{meaning} {result.merge_sentence}".removesuffix(" These are the cheapest.")
    return Headline("merges", "Merges applied", f"{applied:,}", more, meaning)


def _without_interval(key: str) -> str:
    return "of the card with the model" if key == "rule_agreement" else "no interval"


def show_leading_tree(run: Run, width: int) -> None:
    result = report_of(run).interpretation
    number = result.ranking[0]

    def open_in_trees(position: int) -> None:
        state.select(tree=number, node=position)
        st.session_state["leave-overview"] = True

    # A callback cannot change the page, so it leaves word for this run of the script.
    if st.session_state.pop("leave-overview", False):
        go_to("Trees")
    chart = tree_diagram(result.tree(number), width=width)
    if result.is_exact:
        chart = replace(chart, finding=report_of(run).finding(number))
    show_chart(replace(chart, title="The tree that matters most"), "leading", open_in_trees, width)


def show_importance(run: Run) -> None:
    report = report_of(run)
    with st.spinner("Weighing the columns"):
        chart = importance_chart(report.influence, report.scale(), most=8)
    show_chart(chart, width=HALF_WIDTH)


def show_cautions(run: Run, summary: Summary) -> None:
    notes = list(summary.cautions)
    recipe, model = run.record.recipe, run.model
    if model.protected_columns:
        notes.append(f"The model never reads what is protected: {listed(model.protected_columns)}.")
    if guessed := [
        name for name in model.as_trained.set_aside_ if name not in model.unread_columns
    ]:
        notes.append(f"Training set aside {listed(guessed)}; the Data page says why.")
    if recipe.left_out:
        notes.append(f"The model was trained without {listed(recipe.left_out)}.")
    if run.sample and run.sample.note:
        notes.append(run.sample.note)
    if notes:
        st.markdown("#### Before you rely on it")
        st.markdown("\n".join(f"- {literal(note)}" for note in notes))
    if run.sample:
        st.caption(f"Data: {run.sample.credit}")


def show_next_steps() -> None:
    st.markdown("#### Where next")
    with st.container(gap="xsmall"):
        page_link("Trees", "See each part of the model")
        page_link("Decisions", "See why one row got its decision")
        page_link("Performance", "Compare it with simpler models, and check it for fairness")
        page_link("Report", "Download the report")
        page_link("Data", "Bring a table of your own")
