"""The pages, and the ways from one to another."""

from pathlib import Path
from typing import NoReturn

import streamlit as st
from streamlit.navigation.page import StreamlitPage

_FOLDER = Path(__file__).resolve().parents[1] / "pages"
_ICONS = {
    "Overview": "home",
    "Data": "table",
    "Train": "model_training",
    "Trees": "account_tree",
    "Simplify": "content_cut",
    "Performance": "monitoring",
    "Decisions": "fact_check",
    "Report": "picture_as_pdf",
    "Monitoring": "monitor_heart",
    "Tuning": "tune",
}


def current_page() -> StreamlitPage:
    pages = [st.Page(_script(title), title=title, icon=_icon(title)) for title in _ICONS]
    return st.navigation(pages, expanded=True)


def page_link(title: str, label: str) -> None:
    """Link to a page by its title. The selection goes along."""
    st.page_link(_script(title), label=label, icon=_icon(title))


def go_to(title: str) -> NoReturn:
    st.switch_page(_script(title))


def _script(title: str) -> Path:
    return _FOLDER / f"{title.lower()}.py"


def _icon(title: str) -> str:
    return f":material/{_ICONS[title]}:"
