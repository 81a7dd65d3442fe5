"""Report: say what the model is for, pick the sections, and download the PDF."""

from app import state
from app.sections.report.form import report_form
from app.widgets import page_header

page_header("Report", "What should the committee read and sign?")
report_form(state.require_run())
