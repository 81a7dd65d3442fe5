"""No lost work, and more than one visitor, as a browser sees them."""

import numpy as np
import pytest
from playwright.sync_api import expect

import ntk_core
from ntk_core.runs.folder import RunFolder
from ntk_core.runs.jobs import Job


@pytest.fixture
def opened(app, binary, loans, tmp_path):
    """A visitor who has opened the shared two-class model with its table, on the Train page."""
    ntk_core.save(binary.model, tmp_path / "Loans.ntk")
    loans.drop(columns=["grade", "loss"]).to_csv(tmp_path / "loans.csv", index=False)
    app.open("Train")
    app.main.get_by_text("Open a downloaded run or model").click()
    app.upload(tmp_path / "Loans.ntk")
    app.upload(tmp_path / "loans.csv", position=1)
    app.click("Open the model")
    expect(app.main).to_contain_text("200 held-out rows")
    app.go("Train")
    return app


def runs_offered(app):
    app.unfold(app.page.get_by_test_id("stSidebar").get_by_test_id("stSelectbox"))
    names = app.page.get_by_role("option").all_inner_texts()
    app.page.keyboard.press("Escape")
    return [name for name in names if not name.endswith("(sample)")]


@pytest.mark.slow
def test_a_run_is_private_until_shared_and_only_its_owner_manages_it(
    opened, visit, server, binary, tmp_path
):
    ann, bob = opened, visit(server)
    ann.click("Manage")
    ann.page.get_by_label("New name").fill("June")
    ann.click("Rename")
    bob.page.goto(bob.address(**ann.selection))
    expect(bob.main).to_contain_text("its owner has not shared it")
    ann.page.get_by_text("Share by link").click()
    link = ann.page.locator("code").inner_text()
    ann.page.goto(server.url)
    ann.settle()
    assert runs_offered(ann) == ["June"]

    bob.open()
    assert runs_offered(bob) == []
    bob.page.goto(link)
    bob.settle()
    assert runs_offered(bob) == ["June (shared with you)"]
    bob.go("Train")
    assert bob.button("Manage").is_disabled()
    bob.click("Download")
    (tmp_path / "June.ntk").write_bytes(bob.download("The model"))
    np.testing.assert_array_equal(
        ntk_core.load(tmp_path / "June.ntk").predict_proba(binary.X_new),
        binary.model.predict_proba(binary.X_new),
    )
    (tmp_path / "June.zip").write_bytes(bob.download("The whole run"))

    ann.go("Train")
    ann.click("Manage")
    ann.page.get_by_text("Share by link").click()
    expect(ann.page.get_by_text("Only you can open this run")).to_be_visible()
    bob.reload()
    assert "or not shared" in bob.page.get_by_test_id("stSidebar").inner_text()
    ann.page.get_by_text("Delete this run and its table for good").click()
    ann.click("Delete")
    assert "None yet" in ann.text()
    bob.page.goto(link)
    expect(bob.main).to_contain_text("There is no such run")
    bob.go("Train")
    bob.main.get_by_text("Open a downloaded run or model").click()
    bob.upload(tmp_path / "June.zip")
    expect(bob.main).to_contain_text("200 held-out rows")
    assert runs_offered(bob) == ["June"]


@pytest.mark.slow
def test_training_outlasts_a_reload_and_restarts_after_the_server_is_killed(opened, server):
    app, finished = opened, opened.selection["run"]
    app.main.get_by_text("Most accurate", exact=True).click()  # A card trains too fast to catch.
    app.settle()
    app.button("Start training").click()
    app.page.wait_for_url(lambda url: "run=" in url and finished not in url)
    folder = RunFolder(server.home, app.selection["run"])
    expect(app.main).to_contain_text("%)")
    # Frozen, the worker stays in mid-training however slow the browser is.
    for worker in server.workers():
        worker.suspend()
    try:
        app.page.reload()
        expect(app.main.get_by_role("progressbar")).to_be_visible()
        assert (app.selection["run"], Job(folder).state) == (folder.id, "running")
    finally:
        server.kill()
        server.start()

    app.reload()
    assert "Training was interrupted" in app.text()
    app.button("Restart").click()
    app.button("Cancel").click()
    expect(app.main).to_contain_text("Training was cancelled")
    app.button("Restart").click()
    expect(app.main).to_contain_text("is ready")
    app.open(run=finished)
    assert "200 held-out rows" in app.text()
