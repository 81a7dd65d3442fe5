"""The pieces that every page is made of."""

import hashlib
import pickle
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import streamlit as st

from app import theme
from app.markup import literal
from ntk_core.errors import InputError
from ntk_core.figures.engine.chart import Chart
from ntk_core.figures.engine.highlight import selectable_figure, selection_css, unselected
from ntk_core.figures.engine.plotly import clicked_id, to_plotly
from ntk_core.runs.memo import Memo

__all__ = ["input_errors", "literal", "page_header", "show_chart"]

_figures = Memo(size=128)

# A diagram stays legible down to this share of the width that it was laid out for.
_LEAST_SHARE = 0.85


def page_header(title: str, question: str) -> None:
    with st.container(key="page-header"):
        st.title(title, anchor=False)
        st.markdown(question)


@contextmanager
def input_errors() -> Iterator[None]:
    """Show an ``InputError`` as the library worded it, and go on with the page."""
    try:
        yield
    except InputError as error:
        st.error(literal(error), icon=":material/error:")


def show_chart(
    chart: Chart,
    key: str | None = None,
    on_click: Callable[[Any], None] | None = None,
    width: int = 900,
) -> None:
    """Show a figure with its title, how to read it and what it shows.

    Args:
        on_click: Called with the clicked item's id, before the page runs again.
        width: The expected width in pixels, for wrapping labels: about 450 in half a page.
    """
    name, dark = key or f"chart-{chart.title}", theme.is_dark()

    def report_click() -> None:
        # Plotly takes a second click on one point as letting go of it, and reports no point.
        clicked = clicked_id(st.session_state[name].selection.points)
        clicked = st.session_state.get(f"{name}-clicked") if clicked is None else clicked
        st.session_state[f"{name}-clicked"] = clicked
        if on_click is not None and clicked is not None:
            with input_errors():
                on_click(clicked)

    drawn, draw = (unselected(chart), selectable_figure) if on_click else (chart, to_plotly)
    content = hashlib.sha256(pickle.dumps(drawn)).digest()
    figure = _figures.get((content, draw, dark, width), lambda: draw(drawn, dark, width))
    with st.container(gap="xsmall"):
        if chart.title:
            st.markdown(f"#### {literal(chart.title)}")
        if chart.finding:
            st.markdown(literal(chart.finding))
        # A diagram's boxes cannot shrink, so on a narrow screen it scrolls sideways.
        with st.container(key=f"{'scrolling' if chart.x.hidden else 'fitting'}-{name}"):
            st.plotly_chart(
                figure,
                key=name,
                theme=None,
                config={"displayModeBar": False},
                on_select=report_click if on_click else "ignore",  # type: ignore[arg-type]
                selection_mode="points",
                alt=" ".join(filter(None, (chart.title, chart.finding))) or None,
            )
        if chart.x.hidden:
            st.html(_scrolling_style(_class_of(f"scrolling-{name}"), round(_LEAST_SHARE * width)))
        if on_click:
            container = _class_of(name)
            st.html(f"<style>.{container} {{ {selection_css(chart, figure, dark)} }}</style>")
        if chart.caption:
            st.caption(literal(chart.caption))


def _scrolling_style(frame: str, least: int) -> str:
    hint = 'content: "Scroll sideways for the whole tree →"; font-size: 0.85rem; opacity: 0.7'
    return (
        f"<style>.{frame} {{ overflow-x: auto }} .{frame} > div {{ min-width: {least}px }} "
        f"@media (max-width: {least}px) {{ .{frame}::before {{ {hint} }} }}</style>"
    )


def _class_of(key: str) -> str:
    """Return the class that Streamlit gives the element with a key."""
    return "st-key-" + re.sub(r"[^a-zA-Z0-9_-]", "-", key.strip())
