"""The main job from end to end, and the same with markup in every name."""

import pytest
from playwright.sync_api import expect

from tests.browser.driver import ROOT, pdf_text

PAGES = [script.stem.title() for script in sorted((ROOT / "pages").glob("*.py"))]


def train(app, frame, path):
    frame.to_csv(path, index=False)
    app.open("Data")
    app.upload(path)
    app.click("Go on to Train")
    app.button("Start training").click()
    expect(app.main.get_by_role("progressbar")).to_be_visible()
    expect(app.main).to_contain_text("is ready")
    app.settle()


def report_text(app):
    app.go("Report")
    app.button("Make the report").click()
    return pdf_text(app.download("Download the PDF"))


def test_upload_train_click_merge_undo_and_read_the_pdf(app, loans, tmp_path):
    train(app, loans.drop(columns=["grade", "loss"]), tmp_path / "june.csv")
    app.go("Overview")
    auc = app.metric("AUC")
    assert float(auc) > 0.7
    assert 'Training set aside "loan_id"' in app.text()

    app.point_at("leading", "Node 1")
    app.press_mouse()
    expect(app.main).to_contain_text("Rows that pass through node 1")
    app.settle()
    app.point_at("figure2-diagram", "Leaf 1")
    app.press_mouse()
    expect(app.main).to_contain_text("Rows that end in leaf 1")
    app.settle()
    picked = app.selection
    app.reload()
    assert "Rows that end in leaf 1" in app.text()

    app.go("Simplify")
    assert app.selection == picked
    nodes = int(app.metric("Nodes"))
    app.click("Apply this merge")
    app.reload()
    assert int(app.metric("Nodes")) < nodes
    app.click("Undo")
    assert int(app.metric("Nodes")) == nodes

    text = report_text(app)
    for wanted in ("june.csv", "160 held-out rows", "simply add up", auc, "Sign-off"):
        assert wanted in text


@pytest.mark.slow
def test_a_click_in_a_stale_tab_applies_no_second_merge(app):
    app.open("Simplify")
    nodes, first_tab = int(app.metric("Nodes")), app.page
    app.page = app.context.new_page()
    app.open("Simplify")
    app.click("Apply this merge")
    merged = int(app.metric("Nodes"))
    app.page = first_tab
    app.page.bring_to_front()
    assert int(app.metric("Nodes")) == nodes > merged
    app.click("Apply this merge")
    assert int(app.metric("Nodes")) == merged


def test_figures_follow_a_change_of_theme(app):
    app.open()
    label = app.page.locator(".st-key-leading .annotation-text").first
    light = label.evaluate("text => getComputedStyle(text).fill")
    app.page.emulate_media(color_scheme="dark")
    expect(label).not_to_have_css("fill", light)


# Each name has a mark of its own, so a mark that shows without the rest was acted on.
MARKUP = {
    "qa": "**qa**",
    "qb": "$qb$",
    "qc": "<b>qc</b>",
    "qd": "![qd](x)",
    "qe": "#emph[qe]",
    "qf": "_qf_",
    "qg": "<i>qg</i>",
    "qh": "*qh*",
    "qj": ":red[qj]",
    "qk": "`qk`",
    "qm": "[qm](x)",
    "qn": "~~qn~~",
}


@pytest.fixture
def marked_up(loans):
    columns = {"age": "qa", "income": "qb", "purpose": "qc", "amount": "qd", "sex": "qe"}
    levels = {"bad": "qg", "good": "qh", "car": "qj", "café": "qk", "education": "qm"}
    frame = loans[[*columns, "outcome"]].rename(columns=columns | {"outcome": "qf"})
    return frame.replace(levels).rename(columns=MARKUP).replace(MARKUP)


def views_of(app):
    """Open each of a page's views in turn, and each tab within it."""
    views = app.main.get_by_test_id("stButtonGroup").first.locator("button")
    for view in range(max(1, views.count())):
        if view:
            views.nth(view).click()
            app.settle()
        yield
        for tab in app.main.get_by_role("tab").all()[1:]:
            tab.click()
            app.settle()
            yield


def acted_on(text):
    """Return each place where a mark stands without its whole name."""
    for name in MARKUP.values():
        text = text.replace(name, " ")
    return [text[max(0, at - 60) : at + 30] for mark in MARKUP if (at := text.find(mark)) >= 0]


@pytest.mark.slow
def test_markup_in_names_stays_literal_on_every_page_and_in_the_pdf(app, marked_up, tmp_path):
    train(app, marked_up, tmp_path / "~~qn~~.csv")
    faults, seen = {}, []
    for title in PAGES:
        app.go(title)
        for _ in views_of(app):
            text = app.page.get_by_test_id("stAppViewContainer").text_content()
            seen.append(text)
            faults |= dict.fromkeys(acted_on(text), title)
            assert app.main.locator("img, .katex, a[href='x']").count() == 0, title
    assert faults == {}
    assert [name for name in MARKUP.values() if name not in "".join(seen)] == []
    assert len(seen) > 2 * len(PAGES)

    app.go("Report")
    app.main.get_by_role("textbox", name="Purpose").fill("#pagebreak() *Decide* $1 <b>")
    app.main.get_by_role("heading", level=1).click()
    app.settle()
    text = report_text(app)
    assert "#pagebreak() *Decide* $1 <b>" in text
    assert [name for name in MARKUP.values() if name not in text] == []
