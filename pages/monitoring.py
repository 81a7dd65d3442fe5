"""Compare a later table with the rows that the model was trained on."""

from app import state
from app.sections.monitoring.later_table import later_table
from app.sections.monitoring.results import show_monitoring
from app.widgets import page_header

page_header("Monitoring", "Have the rows changed since training, and does the model still work?")

run = state.require_run()
if chosen := later_table(run):
    show_monitoring(run, *chosen)
