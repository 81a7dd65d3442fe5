"""Search for better settings, and see what the search has learned."""

import streamlit as st

from app.widgets import page_header
from ntk_core.tuning.extras import require_extra

page_header("Tuning", "Which settings work best, and which of them matter?")
require_extra("tuning")

# These need the extra that was just checked for.
from app.sections.tuning.forest import forest_tuning  # noqa: E402
from app.sections.tuning.studies import saved_studies  # noqa: E402

VIEWS = {"This model's settings": forest_tuning, "Saved studies": saved_studies}

view = st.segmented_control(
    "What to look at",
    list(VIEWS),
    default=next(iter(VIEWS)),
    required=True,
    key="view",
    bind="query-params",
    label_visibility="collapsed",
)
VIEWS[view]()
