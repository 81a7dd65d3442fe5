import re
import sqlite3
from contextlib import closing

import pandas as pd
from playwright.sync_api import expect

from tests.browser.driver import ROOT

# The labels that show as selected, by their computed style and by lying on a visible strip.
MARKED = """key => {
  const all = name => [...document.querySelectorAll(`.st-key-figure2-${key} ${name}`)];
  const middle = node => (box => box.y + box.height / 2)(node.getBoundingClientRect());
  const strips = all(".shapelayer path").filter(path => getComputedStyle(path).opacity === "1");
  const onStrip = tick => strips.some(strip => Math.abs(middle(strip) - middle(tick)) < 5);
  const outlined = box => getComputedStyle(box.querySelector(".bg")).strokeWidth === "3px";
  return [all(".ytick text").filter(onStrip), all(".annotation").filter(outlined)]
    .flat().map(label => (label.querySelector("tspan") ?? label).textContent);
}"""


def test_a_click_marks_a_part_without_redrawing_and_lists_its_rows(app):
    def click(chart, label, heading):
        app.point_at(f"figure2-{chart}", label)
        app.press_mouse()
        expect(app.main.get_by_role("heading", name=heading)).to_be_visible()
        app.settle()

    app.open("Trees")
    assert "simply add up" in app.text() and "agreement" not in app.text()
    app.page.evaluate("window.drawn = [...document.querySelectorAll('.js-plotly-plot')]")
    leaves = app.page.locator(".st-key-figure2-values .ytick").all_text_contents()
    click("diagram", "Node 1", "Rows that pass through node 1")
    assert app.page.evaluate(MARKED, "values") == leaves
    click("diagram", leaves[0], f"Rows that end in {leaves[0].lower()}")
    assert app.page.evaluate(MARKED, "values") == app.page.evaluate(MARKED, "diagram") == leaves[:1]
    app.choose("Node or leaf", leaves[1])
    assert app.page.evaluate(MARKED, "values") == leaves[1:2]
    # Plotly still has this very point selected, and takes the click as letting go of it.
    click("diagram", leaves[0], f"Rows that end in {leaves[0].lower()}")
    assert app.page.evaluate("drawn.length >= 5 && drawn.every(plot => plot.isConnected)")
    app.reload()
    assert app.page.evaluate(MARKED, "diagram") == leaves[:1]


def test_a_link_to_a_part_that_is_gone_falls_back(app):
    app.open("Trees", tree=999, node=999)
    assert "Tree 1 draws" in app.text()
    assert "Rows that" not in app.text()


def test_merge_shrink_undo_and_export(app):
    app.open("Simplify")
    full = int(app.metric("Nodes"))
    app.click("Apply this merge")
    merged = int(app.metric("Nodes"))
    assert merged < full
    assert "Merges applied" in app.text()

    slider = app.main.get_by_role("slider").first
    slider.focus()
    for _ in range(4):
        slider.press("ArrowRight")
    app.settle(quiet_ms=1000)
    promised = int(app.button("Shrink to").inner_text().split()[2])
    app.click("Shrink to")
    assert int(app.metric("Nodes")) == promised < merged
    app.click("Undo all")
    assert int(app.metric("Nodes")) == full

    assert re.search(r"\nduration_months: .* at \d+ →", app.download("Rules as text").decode())
    with closing(sqlite3.connect(":memory:")) as database:
        pd.read_csv(ROOT / "sample_data/german_credit.csv").to_sql("loans", database)
        # The click is the first that the page hears of the name.
        app.main.get_by_label("Your table's name").fill("loans")
        found = pd.read_sql(app.download("Model as SQL").decode(), database)["prediction"]
    assert (len(found), set(found)) == (1000, {"good", "bad"})
