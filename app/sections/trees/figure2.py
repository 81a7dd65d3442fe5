"""The paper's Figure 2 for any interpretation: four linked panels, a reading and the rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from app.widgets import literal, show_chart
from ntk_core.figures import tree_panels
from ntk_core.figures.sheet import STYLE, lookups_html
from ntk_core.figures.tree_diagram import tree_diagram
from ntk_core.trees.interpretation import Interpretation
from ntk_core.trees.reading import describe_position
from ntk_core.trees.rules.card import HOW_POINTS_WORK
from ntk_core.trees.rules.points import PointsRule
from ntk_core.trees.rules.questions import Question
from ntk_core.trees.rules.sheet import question_lookups, shared_lookups
from ntk_core.trees.tree_view import TreeView
from ntk_core.wording import counted, percent

FULL_WIDTH, HALF_WIDTH = 880, 440

_CHANCE = "Path probability"
_MOST_ROWS_LISTED = 500
_MOST_COLUMNS_LISTED = 40
_MOST_TERMS_SIDE_BY_SIDE = 3

OnSelect = Callable[[int, int | None], None]
"""Called with a tree's number and a position in it, or None for none, before the page reruns."""


def show_agreement(result: Interpretation, rows: str) -> None:
    """Say how far the printed rules can be trusted. ``rows`` names those it was measured on."""
    if result.is_exact:
        return
    sentences = [result.agreement_meaning, result.sample_note, result.agreement_caution]
    show = st.warning if result.agreement_caution else st.info
    show(
        f"**Rule agreement: {result.agreement_text}** on {rows}. {literal(' '.join(sentences))}",
        icon=":material/rule:",
    )


def show_figure2(
    result: Interpretation,
    *,
    tree: int | None,
    selected: int | None,
    on_select: OnSelect,
    key: str = "figure2",
    noun: str = "row",
    finding: Callable[[int], str] | None = None,
) -> None:
    """Draw one tree. A tree or position that the model lacks falls back to the first, or none.

    Args:
        noun: What a row is to the user, such as "trial".
        finding: Says what the tree with a number has found.
    """
    if not result.ranking:
        st.info("This model has no trees, so it gives every row the same prediction.")
        return
    if tree is None or tree not in result.ranking:
        tree, selected = result.ranking[0], selected if tree is None else None
    view = result.tree(tree)
    selected = selected if selected in view.shape.routes else None
    pick = partial(on_select, tree)

    _pickers(result, view, selected, on_select, key)
    with st.container(gap="xsmall"):
        if finding and view.is_exact:
            st.info(literal(finding(tree)), icon=":material/lightbulb:")
        elif lookups := shared_lookups(result.rules, tree):
            st.markdown(f"#### The points that tree {tree}'s nodes add up")
            st.html(STYLE + lookups_html(lookups))
            st.caption(HOW_POINTS_WORK)
    diagram = tree_diagram(view, selected=selected, width=FULL_WIDTH)
    show_chart(diagram, f"{key}-diagram", on_click=pick, width=FULL_WIDTH)
    # The slots stay when nothing is selected: a chart that changed its place would be redrawn.
    with st.container():
        if selected is not None:
            _selection_card(view, selected)

    for at, (name, chart) in enumerate(tree_panels.panels(view, selected).items()):
        if at % 2 == 0:
            places = st.columns(2, gap="large")
        with places[at % 2]:
            show_chart(chart, f"{key}-{name}", pick, HALF_WIDTH)
    with st.container(gap="xsmall"):
        if view.is_exact and not view.is_sum:
            st.markdown(f"#### Tree {tree}'s questions, as on the card")
            st.html(STYLE + lookups_html(list(question_lookups(result.rules, tree))))

    st.markdown(f"#### Tree {tree} in words")
    st.markdown("\n".join(f"- {literal(text)}" for text in result.reading(tree).summary))
    if result.sample_note:
        st.caption(result.sample_note)
    with st.container():
        if selected is not None:
            _rows(result, view, selected, noun)
    if len(result.ranking) + (len(result.terms) and not view.is_sum) > 1:
        ranking = tree_panels.ranking_chart(result, tree)
        show_chart(ranking, f"{key}-ranking", lambda n: on_select(n or tree, None), FULL_WIDTH)


def _pickers(
    result: Interpretation, view: TreeView, selected: int | None, on_select: OnSelect, key: str
) -> None:
    """The same choices as the clicks, for the keyboard and for parts that are not drawn."""
    tree_key, position_key = f"{key}-tree", f"{key}-position"
    st.session_state[tree_key], st.session_state[position_key] = view.number, selected
    shares = dict(zip(result.ranking, result.trees["importance"], strict=True))
    left, right = st.columns(2, gap="large")
    left.selectbox(
        "Tree, from the one that matters most",
        result.ranking,
        format_func=lambda number: f"Tree {number} ({percent(shares[number])} of the effect)",
        key=tree_key,
        on_change=lambda: on_select(st.session_state[tree_key], None),
    )
    right.selectbox(
        "Node or leaf",
        [*view.shape.children, *view.leaf_positions],
        index=None,
        format_func=view.name,
        placeholder="Click one in any figure, or choose here",
        key=position_key,
        on_change=lambda: on_select(view.number, st.session_state[position_key]),
    )


def _selection_card(view: TreeView, at: int) -> None:
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{view.name(at)}.** {literal(describe_position(view, at))}")
        if at != view.shape.root:
            st.markdown(f"**Route:** {literal(view.rules.conditions_to(view.number, at))}")
        if view.shape.is_leaf(at):
            return
        rule = view.rule(at)
        if isinstance(rule, Question):
            answers = f"Yes with {rule.condition(True)}. No with {rule.condition(False)}."
            st.markdown(f"**Question:** {literal(answers)}")
            return
        if not isinstance(rule, PointsRule):
            st.markdown(f"**Rule for yes:** {literal(rule.text())}")
            return
        if rule.is_shared:
            st.markdown(f"**Rule for yes:** {literal(rule.question())}.")
            return
        st.markdown(f"**Rule for yes:** these add up to {rule.headline()}.")
        _points_tables(rule)
        if any(table.knots for table in rule.tables):
            st.caption(HOW_POINTS_WORK)


def _points_tables(rule: PointsRule) -> None:
    if len(rule.tables) > _MOST_TERMS_SIDE_BY_SIDE:
        rows = [(term.name, *row) for term in rule.tables for row in term.rows()]
        st.dataframe(pd.DataFrame(rows, columns=["Column", "Value", "Points"]), hide_index=True)
        return
    for place, term in zip(st.columns(_MOST_TERMS_SIDE_BY_SIDE), rule.tables, strict=False):
        place.dataframe(
            pd.DataFrame(term.rows(), columns=["value", "Points"]),
            hide_index=True,
            column_config={"value": term.name},
            row_height=28,
        )


def _rows(result: Interpretation, view: TreeView, at: int, noun: str) -> None:
    chances = result.rows_through(view.number, at)
    verb = "end in" if view.shape.is_leaf(at) else "pass through"
    st.markdown(f"#### {noun.capitalize()}s that {verb} {view.name(at).lower()}")
    if chances.empty:
        st.markdown(f"No {noun} goes mostly this way at every node.")
        return
    listed = chances.head(_MOST_ROWS_LISTED)
    first = list(view.columns)
    names = [*first, *(name for name in result.table if name not in view.columns)]
    rows = result.table.iloc[listed.index][names[:_MOST_COLUMNS_LISTED]]
    # Positions count from 1 on every page. A named index, such as a trial's number, is an id.
    is_numbered = rows.index.name is None and pd.api.types.is_integer_dtype(rows.index)
    own = {
        noun.capitalize(): rows.index + 1 if is_numbered else rows.index,
        _CHANCE: listed.to_numpy(),
    }
    # The user's columns may have any name, and the download takes its headers from these.
    theirs: dict[str, Any] = {view.target: result.outcomes.shown(listed.index.to_numpy())}
    theirs |= {str(name): rows[name].array for name in rows if name != view.target}
    frame = pd.DataFrame(own | {f"{n} (column)" if n in own else n: v for n, v in theirs.items()})
    chance = st.column_config.ProgressColumn(format="percent", max_value=1)
    st.dataframe(frame, hide_index=True, column_config={_CHANCE: chance})
    more = f" The surest {len(listed):,} are listed." if len(listed) < len(chances) else ""
    st.caption(
        f"{len(chances):,} of {counted(len(result.table), noun)} go mostly this way at every node."
        f"{more} This tree's columns come first."
    )
