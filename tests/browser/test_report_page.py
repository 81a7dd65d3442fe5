"""The Report page, in a real browser."""

from io import BytesIO

import pandas as pd

from tests.browser.driver import ROOT, pdf_text

PURPOSE = "Screen **new** loans, $5 <b>each</b>."


def test_the_choices_survive_a_reload_and_reach_the_pdf(app):
    app.open("Overview")
    auc = app.metric("AUC")
    app.open("Report", row=2)
    purpose = app.main.get_by_role("textbox", name="Purpose")
    purpose.fill(PURPOSE)
    purpose.blur()
    app.settle()
    app.main.get_by_text("Trees and merges").click()
    app.settle()

    app.reload()
    assert purpose.input_value() == PURPOSE
    purpose.fill(f"{PURPOSE} Typed last.")
    app.click("Make the report")
    text = pdf_text(app.download("Download the PDF"))
    assert f"{PURPOSE} Typed last." in text and f"AUC {auc}" in text
    assert "Row 3: chosen" in text and "Trees and merges" not in text

    assert not purpose.count()
    app.click("Edit the report")
    assert purpose.input_value().endswith("Typed last.")
    assert not app.button("Download the PDF").count()


def test_the_incumbent_survives_a_reload_and_its_rows_come_as_a_file(app):
    def open_view():
        app.main.get_by_role("radio", name="Incumbent").click()
        app.settle()

    app.open("Performance")
    open_view()
    app.choose("The incumbent score", "duration_months")
    app.reload()
    open_view()
    assert 'A high "duration_months" favours "bad"' in app.text()
    swapped = pd.read_csv(BytesIO(app.download("Download the swapped rows")))
    assert f"The two decide {len(swapped)} rows differently" in app.text()
    table = pd.read_csv(ROOT / "sample_data" / "german_credit.csv")
    assert swapped["amount"].tolist() == table["amount"][swapped["row"] - 1].tolist()
