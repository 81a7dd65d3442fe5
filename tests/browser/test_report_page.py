"""The Report page, in a real browser."""

from tests.browser.driver import pdf_text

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
