"""The paper's Figure 2, for the selected run."""

import streamlit as st

from app import state
from app.navigation import page_link
from app.sections.trees import interpretations
from app.sections.trees.figure2 import show_agreement, show_figure2
from app.widgets import page_header

page_header("Trees", "How does the model decide?")
run = state.require_run()
result = interpretations.of_training(run)
held_out = interpretations.of_held_out(run)

if not result.ranking:
    interpretations.show_no_trees(run)
    st.stop()

show_agreement(held_out or result, "held-out rows" if held_out else "training rows")
selection = state.selection()
show_figure2(
    result,
    tree=selection.tree,
    selected=selection.node,
    on_select=lambda tree, position: state.select(tree=tree, node=position),
)
st.caption(f"The figures show the {'training' if len(run.training) else 'held-out'} rows.")
page_link("Simplify", "Merge the nodes that matter little, or export the rules")
