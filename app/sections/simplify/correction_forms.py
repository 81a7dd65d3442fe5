"""The fields of each kind of correction. A form returns None until something is changed."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from app import state
from app.reports import report_of
from app.widgets import literal
from ntk_core.decisions.sensitive import used_columns
from ntk_core.estimators.fitted import Model
from ntk_core.features.columns import LevelColumn
from ntk_core.runs.run import Run
from ntk_core.trees.corrections.corrector import Corrector
from ntk_core.trees.corrections.cuts import cut_column, cut_of
from ntk_core.trees.corrections.refitting import can_refit
from ntk_core.trees.rules.listing import score_names
from ntk_core.trees.rules.placed import PlacedTable, placed_tables
from ntk_core.trees.rules.points import PointsRule
from ntk_core.trees.rules.questions import Question
from ntk_core.trees.tree_view import TreeView
from ntk_core.wording import quoted

Form = Callable[[Run, Corrector[Model]], Model | None]

REFIT = "Refit the rest"

_ALL_DIGITS = "%.12g"


def forms_for(run: Run) -> dict[str, Form]:
    """Return the corrections that this kind of model can take."""
    model, gp = run.model, run.model.gp_
    offered: dict[str, tuple[Form, object]] = {
        "Change factors" if model.family else "Change points": (_points, placed_tables(model)),
        "Move a cut": (_cut, gp.drawn.trees and not gp.has_networks),
        "Set a leaf": (_leaf, gp.drawn.trees),
        "Regroup levels": (_regroup, _levels(model)),
        "Drop a term": (_drop_term, gp.terms),
        "Drop a column": (_drop_column, True),
        REFIT: (_refit, can_refit(model) and report_of(run).has_training_table),
    }
    return {name: form for name, (form, is_possible) in offered.items() if is_possible}


def _key(run: Run, *parts: object) -> str:
    """A field starts afresh when the model changes, or when it comes to mean another part."""
    return "-".join(map(str, ("fix", run.trees_version, *parts)))


def _choose_part(run: Run, label: str, parts: Callable[[TreeView], list[int]]) -> Any:
    """Return a tree and a position in it, starting from those selected on the Trees page."""
    result, selected = report_of(run).interpretation, state.selection()
    left, right = st.columns(2)
    trees = result.ranking
    start = trees.index(selected.tree) if selected.tree in trees else 0
    view = result.tree(
        left.selectbox("Tree", trees, start, "Tree {}".format, key=_key(run, "tree"))
    )
    positions = parts(view)
    start = positions.index(selected.node) if selected.node in positions else 0
    return view, right.selectbox(label, positions, start, view.name, _key(run, label, view.number))


def _cut(run: Run, fix: Corrector[Model]) -> Model | None:
    view, node = _choose_part(
        run,
        "Node",
        lambda view: [n for n in view.shape.children if cut_of(view.rule(n)) is not None],
    )
    if node is None:
        st.info("No node of this tree has a threshold or a cut that can be moved exactly.")
        return None
    rule, key = view.rule(node), _key(run, "cut", view.number, node)
    column = cut_column(rule)
    asked = rule.question() if isinstance(rule, PointsRule) else rule.text()
    st.markdown(literal(f"It asks: {asked}?"))
    if isinstance(rule, Question):
        st.caption(
            "The threshold is where the answer is half yes. The whole line moves with it, at this "
            "node alone."
        )
    old: Any = cut_of(rule)
    if column and column.kind == "date":
        old = str(column.write(np.array([old]))[0]).removesuffix(" 00:00:00")
        new = st.text_input("New threshold, as year-month-day", old, key=key)
    else:
        label = "New threshold" if column else "New cut, in points"
        new = st.number_input(label, value=float(old), step=1.0, format=_ALL_DIGITS, key=key)
    return None if new in (old, None) else fix.move_cut(view.number, node, new)


def _leaf(run: Run, fix: Corrector[Model]) -> Model | None:
    view, position = _choose_part(run, "Leaf", lambda view: list(view.leaf_positions))
    st.markdown(
        literal(f"It counts in full for: {view.rules.conditions_to(view.number, position)}.")
    )
    names, leaf = score_names(run.model), view.shape.leaf_at(position)
    at, name, label = view.leaf_positions.index(position), None, "Its amount"
    old = float(view.rules.shown(view.routing.tree.values)[at])
    if view.multiplies:
        label = "Its factor"
    elif len(names) == 1 or not view.is_exact:
        name = st.selectbox("Class", names, key=_key(run, "class")) if len(names) > 1 else names[0]
        amounts = view.rules.effects[view.rules.drawn.shape.leaf_index[view.number, leaf]]
        old = float(amounts[names.index(name)])
        label = (
            f'What it adds to the score of "{name}"' if view.classes else f"What it adds to {name}"
        )
    key = _key(run, "leaf", view.number, leaf, name)
    new = st.number_input(literal(label), value=old, step=0.1, format=_ALL_DIGITS, key=key)
    if new in (old, None):
        return None
    return fix.set_leaf(view.number, leaf, new, label=name if len(names) > 1 else None)


def _points(run: Run, fix: Corrector[Model]) -> Model | None:
    tables = {table.title: table for table in placed_tables(run.model)}
    label = "Table for" if run.model.family else "Points for"
    table = tables[st.selectbox(label, list(tables), key=_key(run, "table"))]
    names = score_names(run.model)
    if table.printed.is_share:
        st.caption("These numbers answer a question of the tree: 1 is yes, and 0 is no.")
    elif table.printed.is_factor:
        st.caption(literal(f"These factors multiply the predicted {names[0]}."))
    elif table.tree is not None:
        st.caption("These points answer the tree's questions: more points lean towards yes.")
    elif run.model.gp_.scale is not None:
        st.caption(literal(f"These are the card's whole points. More favour {quoted(names[0])}."))
    else:
        st.caption(literal(f"These points are added to the score for {', '.join(names)}."))
    headings = ["Share of yes" if table.printed.is_share else "Points"]
    headings = ["Factor"] if table.printed.is_factor else headings
    headings = names if table.tree is None and len(names) > 1 else headings
    is_line = bool(table.printed.knots) and not table.printed.is_banded
    left, right = st.columns(2) if is_line else (st.container(),) * 2
    with left:
        points = _edit_knots(table, headings, _key(run, "knots", table.title)) if is_line else {}
    with right:
        others, rest = _edit_levels(table, headings, _key(run, "levels", table.title))
    if not (points or others or rest):
        return None
    name, node = table.printed.name, next(iter(table.nodes), None)
    return fix.set_points(name, points | others, tree=table.tree, otherwise=rest, node=node)


def _edit_knots(table: PlacedTable, headings: list[str], key: str) -> dict[Any, Any]:
    """Return the amounts whose points were changed or added, and None for those removed."""
    knots = np.array(table.printed.table.slots.knots)
    shown = _points_frame(table, table.printed.table.points[: len(knots)])
    shown.insert(0, "value", table.printed.column.write(knots))
    config = _headings(table, headings)
    edited = st.data_editor(
        shown, hide_index=True, num_rows="dynamic", column_config=config, key=key
    )
    st.caption("Change a value to move a corner of the line, or add or delete a line.")
    old, new = (
        {row[0]: list(row[1:]) for row in frame.dropna().itertuples(False)}
        for frame in (shown, edited)
    )
    return {value: new.get(value) for value in old | new if old.get(value) != new.get(value)}


def _edit_levels(table: PlacedTable, headings: list[str], key: str) -> tuple[dict[Any, Any], Any]:
    """Return the changed points by value, and those of anything else if they were changed."""
    keys, entries = [*table.printed.bands, *table.levels], table.entries
    if table.has_rest:
        keys.append("rest")
    shown = _points_frame(table, np.array([entries.get(key, entries["rest"]) for key in keys]))
    shown.insert(0, "value", [table.word(key) for key in keys])
    config = _headings(table, headings)
    edited = st.data_editor(
        shown, hide_index=True, disabled=["value"], column_config=config, key=key
    )
    old, new = (frame.drop(columns="value").to_numpy(float) for frame in (shown, edited))
    new = np.where(np.isnan(new), old, new)
    changed = {keys[row]: new[row].tolist() for row in np.flatnonzero((old != new).any(1))}
    rest = changed.pop("rest", None)
    return {table.value_of(key): points for key, points in changed.items()}, rest


def _points_frame(table: PlacedTable, points: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(table.printed.shown(points)).rename(columns="points {}".format)


def _headings(table: PlacedTable, headings: list[str]) -> dict[str, Any]:
    number = st.column_config.NumberColumn
    points = {f"points {k}": number(name, format="plain") for k, name in enumerate(headings)}
    return {"value": table.printed.name, **points}


def _levels(model: Model) -> dict[str, dict[str, Any]]:
    """Return, for each name that can be regrouped, its values by their printed words."""
    found = {
        table.printed.name: {table.word(key): table.value_of(key) for key in table.levels}
        for table in placed_tables(model)
        if not table.printed.knots
    }
    if model.gp_.dense:
        used = used_columns(model)
        for column in model.encoder_.columns:
            if isinstance(column, LevelColumn) and column.name in used:
                found[column.name] = {f'"{x}"': x for x in column.levels[: len(column.shares)]}
                found[column.name] |= {"missing": None} if column.gap_share else {}
    return found


def _regroup(run: Run, fix: Corrector[Model]) -> Model | None:
    levels = _levels(run.model)
    name = st.selectbox("Column", list(levels), key=_key(run, "grouped"))
    for table in placed_tables(run.model):
        if table.printed.name == name:
            st.caption(literal(f"{table.title}: {table.printed.cases_text()}"))
    words = st.multiselect(
        "Levels to treat as one", list(levels[name]), key=_key(run, "group", name)
    )
    return fix.regroup(name, [levels[name][word] for word in words]) if len(words) > 1 else None


def _drop_term(run: Run, fix: Corrector[Model]) -> Model | None:
    terms = report_of(run).interpretation.terms.iloc[::-1]
    printed = {term.text(): term.name for term in report_of(run).interpretation.rules.terms}
    names = [printed[rule] for rule in terms["rule"]]
    name = st.selectbox("Term, from the least important", names, None, key=_key(run, "term"))
    return None if name is None else fix.drop_term(name)


def _drop_column(run: Run, fix: Corrector[Model]) -> Model | None:
    names = run.model.encoder_.names
    name = st.selectbox("Column to stop reading", names, None, key=_key(run, "column"))
    return None if name is None else fix.drop_column(name)


def _refit(run: Run, fix: Corrector[Model]) -> Model | None:
    with st.spinner("Fitting the other numbers"):
        return state.cached(run, "refit", lambda: report_of(run).refitted(fix.reason))
