"""What was chosen on one page is still there on the next, after a reload and in a retrain."""

import pytest
from playwright.sync_api import expect

from ntk_core.runs.folder import RunFolder
from tests.browser.driver import pdf_text


def multiselect(app, label):
    return app.page.get_by_test_id("stMultiSelect").filter(has_text=label).first


def start_training(app, server):
    """Press twice, and return the one new run's recipe once that run is shown as ready."""
    before = set((server.home / "runs").iterdir())
    app.button("Start training").dblclick()
    app.page.wait_for_url(lambda url: not any(folder.name in url for folder in before))
    expect(app.main).to_contain_text("is ready")
    app.settle()
    (new,) = set((server.home / "runs").iterdir()) - before
    assert app.selection["run"] == new.name
    return RunFolder(server.home, new.name).record().recipe


@pytest.mark.slow
def test_choices_reach_the_pdf_and_the_next_model(app, server, loans, tmp_path):
    table = loans.drop(columns=["grade", "loss"]).assign(w=1 + 3 * (loans["outcome"] == "good"))
    table[:600].to_csv(tmp_path / "spring.csv", index=False)
    table[600:].to_csv(tmp_path / "summer.csv", index=False)
    app.open("Data")
    app.upload(tmp_path / "spring.csv")
    app.pick(multiselect(app, "Protected columns"), "sex")
    app.choose("Column to predict", "sex")
    app.choose("Column to predict", "outcome")
    app.pick(
        app.page.get_by_test_id("stSelectbox").filter(has_text="weights or counts"), "w", exact=True
    )
    app.main.get_by_text("Test on a file of your own").click()
    app.upload(tmp_path / "summer.csv", position=1)
    assert "tested on 200 rows of “summer.csv”" in app.text()

    app.click("Go on to Train")
    app.main.get_by_text("Scorecard", exact=True).click()
    app.settle()
    app.go("Data")
    app.go("Train")
    app.reload()
    first = start_training(app, server)
    assert (
        first.settings.items()
        >= {"preset": "scorecard", "protected": ["sex"], "weight_column": "w"}.items()
    )

    app.go("Report")
    app.click("Make the report")
    text = pdf_text(app.download("Download the PDF"))
    assert "200 weighted held-out rows" in text and 'Sampling weights, from "w"' in text
    app.go("Performance")
    app.main.get_by_text("Cut-off", exact=True).click()
    app.click("Use this cut-off")
    app.go("Report")
    app.click("Make the report")
    assert pdf_text(app.download("Download the PDF")) != text

    app.go("Data")
    app.main.get_by_text("The selected run:").click()
    app.click("Start again from this table")
    app.go("Train")
    assert "The new model keeps the cut-off" in app.text()
    again = start_training(app, server)
    assert again.settings == first.settings and again.policy.cutoff is not None
