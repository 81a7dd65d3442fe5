"""Bring a table, check how it was read, and choose what to predict."""

from functools import partial

import streamlit as st

from app import state
from app.sections.data.choices import choose_columns, choose_kind, choose_target, go_on
from app.sections.data.codes import ask_about_codes, choose_codes
from app.sections.data.exposure import choose_exposure
from app.sections.data.own_test import choose_test_file
from app.sections.data.profile import (
    pick_column,
    show_columns,
    show_distribution,
    show_notes,
    show_rows,
    show_size,
    show_warnings,
)
from app.sections.data.reading import read_draft
from app.sections.data.roles import choose_roles
from app.sections.data.source import choose_shown, choose_source, show_origin
from app.widgets import input_errors, page_header
from ntk_core.runs.draft import Draft
from ntk_core.tables.profile import profile_table

page_header("Data", "Was the table read correctly, and what should be predicted?")

with input_errors():
    choose_source()

shown = choose_shown(state.draft(), state.current_run())
draft, run = (shown, None) if isinstance(shown, Draft) else (None, shown)
if draft is not None:
    show_origin(draft)
    table = read_draft(draft)
    if table is None:
        st.stop()
    profile = choose_target(draft, table)
    choose_exposure(draft, table.frame, profile.task)
    choose_columns(draft, profile)
    choose_roles(draft, table.frame)
    choose_test_file(draft)
    show_notes(profile.notes[len(table.notes) :])
    show_warnings(profile)
    ask_about_codes(draft, profile)
    go_on(profile)
elif run is not None:
    show_origin(run)
    table, target, task, without = run.table, run.target, run.task, run.record.recipe.unread
    profile = state.cached(
        run, "profile", partial(profile_table, table, target, task, without), "run"
    )
    show_size(profile)
    show_notes(profile.notes)
    show_warnings(profile)
else:
    st.stop()

show_columns(profile)
with st.container(horizontal=True):
    column = pick_column(profile)
    if draft is not None:
        choose_kind(draft, column)
        is_amount = column.name == profile.target and profile.task == "regression"
        if column.kind in ("number", "date") and (is_amount or column.name in profile.used):
            choose_codes(draft, column)
show_distribution(column)
show_rows(table)
