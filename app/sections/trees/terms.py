"""A model's terms, each as a chart."""

import streamlit as st

from app.sections.trees.figure2 import HALF_WIDTH
from app.widgets import literal, show_chart
from ntk_core.figures.terms import term_charts, terms_caption
from ntk_core.trees.rules.card import ModelCard

_PAGE_SIZE = 24


def show_terms(card: ModelCard) -> None:
    st.markdown(literal(terms_caption(card)))
    if card.scaled:
        st.caption(literal(f"The points are scaled as on the Overview page. {card.decision}"))
    charts = list(term_charts(card))
    pages = -(-len(charts) // _PAGE_SIZE)
    start = (st.pagination(pages) - 1) * _PAGE_SIZE if pages > 1 else 0
    for at, chart in enumerate(charts[start : start + _PAGE_SIZE]):
        if at % 2 == 0:
            places = st.columns(2, gap="large")
        with places[at % 2]:
            show_chart(chart, f"term-{start + at}", width=HALF_WIDTH)
