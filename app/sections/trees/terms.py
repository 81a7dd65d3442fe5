"""A model's terms, each as a chart."""

from itertools import islice

import streamlit as st

from app import state
from app.reports import report_of
from app.sections.overview.card import card_of
from app.sections.trees.figure2 import HALF_WIDTH
from app.widgets import literal, show_chart
from ntk_core.figures.engine.chart import Chart
from ntk_core.figures.terms import term_charts, terms_caption
from ntk_core.runs.run import Run

_PAGE_SIZE = 8
_ON_OVERVIEW = 3


@st.fragment
def show_terms(run: Run) -> None:
    card = card_of(run)
    st.markdown("### What each term does")
    st.markdown(literal(terms_caption(card)))
    pages = -(-len(card.rules.terms) // _PAGE_SIZE)
    start = (st.pagination(pages) - 1) * _PAGE_SIZE if pages > 1 else 0
    for at, chart in enumerate(_charts(run, start, _PAGE_SIZE)):
        if at % 2 == 0:
            places = st.columns(2, gap="large")
        with places[at % 2]:
            show_chart(chart, f"term-{start + at}", width=HALF_WIDTH)


def show_strongest_terms(run: Run) -> None:
    for at, chart in enumerate(charts := _charts(run, 0, _ON_OVERVIEW)):
        show_chart(chart, f"term-{at}", width=HALF_WIDTH)
    if charts:
        st.caption(
            "The strongest terms, with 90% intervals. Grey bars, and the shares in brackets, show "
            "where the rows lie. The Trees page draws every term."
        )


def _charts(run: Run, start: int, count: int) -> list[Chart]:
    def draw() -> list[Chart]:
        charts = term_charts(report_of(run).interpretation, card_of(run))
        return list(islice(charts, start, start + count))

    return state.cached(run, ("terms", start, count), draw)
