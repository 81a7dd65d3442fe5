"""The dashboard's entry: ``ntk app``, or ``streamlit run app/main.py``."""

import sys
from pathlib import Path

import streamlit as st

# Streamlit puts this script's own folder on the path, but `app` is imported from its parent.
ROOT = Path(__file__).resolve().parents[1]
if str(ROOT) not in sys.path:
    sys.path.insert(0, str(ROOT))

from app import serve  # noqa: E402

serve.stay_offline()
serve.wait_until_warm()

from app import navigation, state, theme, visitor  # noqa: E402
from app.run_picker import run_picker  # noqa: E402
from app.widgets import input_errors  # noqa: E402

theme.apply()
page = navigation.current_page()
st.set_page_config(page_title=f"{page.title} · {theme.NAME}")

with input_errors():
    state.show_in_address()
    with st.container(key="unseen"):
        theme.follow_changes()
        visitor.remember()
    with st.sidebar, input_errors():
        run_picker()
    page.run()
