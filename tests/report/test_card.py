"""The card in the PDF."""

import pypdfium2 as pdfium
import pytest
from pypdfium2.raw import FPDFText_GetFontSize

import ntk_core
from ntk_core.runs.samples import DEFAULT_SAMPLE
from ntk_core.trees.rules.sheet import lay_out


@pytest.fixture(scope="module")
def german():
    table = ntk_core.read_table(DEFAULT_SAMPLE.path)
    X, y = table.frame.drop(columns="credit_risk"), table.frame["credit_risk"]

    def report_on(preset, **settings):
        model = ntk_core.NeuralTreeClassifier(preset, random_state=0, **settings)
        held = ntk_core.hold_out(model, X, y)
        return ntk_core.ModelReport(model.fit(X[~held], y[~held]), X, y, table=table)

    return report_on


def require_one_page(path, sheet):
    """Every cell of the sheet is on the page after the summary's, at 8 points or more."""
    pdf = pdfium.PdfDocument(path)
    first, second = [mark for mark in pdf.get_toc() if mark.level == 0][:2]
    assert "Summary" in first.get_title() and "The whole model" in second.get_title()
    page = pdf[second.get_dest().get_index()]
    assert page.get_size() == pytest.approx((595.3, 841.9), abs=0.1)
    text = page.get_textpage()
    words = text.get_text_range()
    tables = [table for panel in sheet.panels for table in panel.lookups]
    rows = [row for table in tables for row in table.rows]
    rows += [question for panel in sheet.panels for question in panel.questions]
    printed = "".join(words.split())
    for line in (*sheet.steps, *map("".join, rows), *sheet.notes):
        assert "".join(line.split()) in printed
    # The next section may begin on the same page, after the card's last note.
    end = words.find("\n3 ") % len(words)
    inked = (at for at, letter in enumerate(words[:end]) if not letter.isspace())
    assert min(FPDFText_GetFontSize(text, at) for at in inked) >= 8


def test_german_credit_has_a_card_of_one_page(german, tmp_path):
    report = german("readable")
    ntk_core.write_report(report, path := tmp_path / "report.pdf")
    require_one_page(path, lay_out(report.interpretation.model_card()))


def test_a_scorecards_scale_and_directions_are_printed(german, tmp_path, pdf_text):
    scaling, path = ntk_core.Scaling(700, 20, 40, "bad"), tmp_path / "report.pdf"
    report = german("scorecard", monotonic_cst={"duration_months": 1}, scaling=scaling)
    ntk_core.write_report(report, path, sections=["summary", "card"])
    require_one_page(path, lay_out(report.interpretation.model_card()))
    text = pdf_text(path)
    assert 'A score of 700 means odds of 20 to 1 on "bad", and every 40 points' in text
    # It may not lower the chance of "good", and this score runs the other way.
    assert "A higher duration_months never raises the score." in text
    assert text.count('go against the direction set for "duration_months"') == 1
    assert "tree" not in text
    ntk_core.write_report(report, path, sections="record")
    on_record = (
        'Directions A higher duration_months never raises the chance that credit_risk is "bad"'
    )
    assert on_record in pdf_text(path) and "go against the direction" in pdf_text(path)
