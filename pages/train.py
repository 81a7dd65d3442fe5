"""Train a model, watch it, and manage the runs."""

import streamlit as st

from app import state
from app.job_status import run_status
from app.sections.train.form import train_form
from app.sections.train.open_file import open_file
from app.sections.train.result import train_result
from app.sections.train.run_list import run_list
from app.widgets import input_errors, page_header

page_header("Train", "Which model should be learned from the table?")

run = state.current_run()
if run is not None and not run.finished:
    run_status(run)
elif run is not None and run.is_mine:
    with input_errors():
        train_result(run)

with input_errors():
    train_form(run)

st.subheader("Your runs", anchor=False)
run_list()
with st.expander("Open a downloaded run or model", icon=":material/upload_file:"), input_errors():
    open_file()
