import re
from io import BytesIO

import pandas as pd
import pytest

from tests.browser.driver import ROOT, pdf_text

CHANCE = 'Chance of "bad"'


def percents(text):
    return [float(number) for number in re.findall(r"([\d.]+)%", text)]


def shown(app):
    """Return the verdict's numbers and its sentence, as the page prints them."""
    numbers = [app.metric(name) for name in (CHANCE, "90% interval", "Cut-off")]
    sentence = app.main.get_by_text(re.compile(f"^The {CHANCE} is", re.IGNORECASE)).first
    return [*numbers, sentence.inner_text()]


def missing_from(pdf, texts):
    printed = pdf_text(pdf).replace(" ", "")
    return [text for text in texts if text.replace(" ", "") not in printed]


@pytest.mark.slow
def test_from_a_declined_row_through_a_what_if_and_a_new_cutoff_to_the_pdf(app):
    app.open("Decisions")
    app.choose("Verdict", "bad")
    name = f"Row {int(app.selection['row']) + 1}"
    assert f"{name}: bad" in app.text()
    declined = shown(app)
    assert app.main.get_by_text("Cut-off: 50.0%").is_visible()
    assert percents(declined[0])[0] > 50 == percents(declined[2])[0]
    assert 'the verdict is "bad"' in declined[3] and 'raises the chance of "bad"' in app.text()

    app.main.get_by_role("tab", name="What would change it").click()
    promise = app.main.get_by_text(re.compile("^If .* would be")).first.inner_text()
    app.click("Try it")
    assert f"would be {app.metric(CHANCE)}" in promise
    assert percents(app.metric(CHANCE))[0] <= 50
    assert f"Without the changes it was {declined[0]}" in app.text()
    changed = shown(app)

    app.go("Performance")
    app.main.get_by_role("radio", name="Cut-off").click()
    app.settle()
    app.main.get_by_text("By hand").click()
    app.settle()
    app.main.get_by_label("Cut-off, in percent").fill("2")
    app.click("Use this cut-off")
    app.go("Decisions")
    assert shown(app)[:3] == [*changed[:2], "2.0%"]
    assert f"{name}, with changes: bad" in app.text()
    assert missing_from(app.download("One-page PDF"), [name, *shown(app)]) == []

    app.click("Undo my changes")
    as_it_is = shown(app)
    assert as_it_is[:3] == [*declined[:2], "2.0%"]
    app.go("Report")
    app.click("Make the report")
    assert missing_from(app.download("Download the PDF"), [name, *as_it_is]) == []


def test_an_uploaded_file_comes_back_with_the_reasons_of_the_page(app, tmp_path):
    rows = pd.read_csv(ROOT / "sample_data" / "german_credit.csv", nrows=5)
    rows.to_csv(tmp_path / "june.csv", index=False)
    app.open("Decisions", row=4)
    reasons = app.main.get_by_role("listitem").filter(has_text=", which ")
    first_reason = reasons.first.text_content().strip()
    app.main.get_by_role("radio", name="Score a file").click()
    app.settle()
    app.upload(tmp_path / "june.csv")
    scored = pd.read_csv(BytesIO(app.download("Download the scored file")))
    assert scored[list(rows)].equals(rows)
    assert scored["reason_1"][4] == first_reason
