"""The Report page and the Trees page's list of rows, through Streamlit's test harness."""

from ntk_core.runs.run import Run
from tests.app.test_shell import add_run, press, show


def test_the_choices_and_their_pdf_are_never_shown_together(store, treeless, loans):
    app = press(show("report", run=add_run(store, treeless, loans).id), "Make the report")
    assert app.get("download_button") and not app.text_area
    press(app, "Edit the report")
    assert not app.get("download_button") and app.text_area


def test_discarded_changes_leave_the_boxes(store, treeless, loans, monkeypatch):
    monkeypatch.setattr(Run, "has_private_edits", True)
    app = show("report", run=add_run(store, treeless, loans).id)
    assert app.text_area[0].set_value("To screen").run().text_area[0].value == "To screen"
    assert press(app, "Discard my changes").text_area[0].value == ""


def test_the_list_of_rows_has_the_tables_own_headers(store, binary, loans):
    app = show("trees", run=add_run(store, binary, loans).id, node="1")
    assert {"Row", "outcome", "amount", "loan_id"} <= set(app.dataframe[0].value)
