"""Time the dashboard in a real browser, on German Credit.

    python -m benchmarks.app_speed [--only ratios] [--visitors 10] [--repeats 9]

It starts its own servers on loopback, in empty folders, and stops by itself. Chromium runs on
the same cores as the server, so its drawing is part of every time. The ratios take their
two sides in turns.
"""

import argparse
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from ntk_core.runs import jobs
from ntk_core.runs.samples import DEFAULT_SAMPLE
from tests.browser import driver
from tests.browser.driver import Server, chromium

Row = tuple[str, list[float]]
"""What was timed, and the times."""

Ratio = tuple[str, str, list[tuple[float, float]]]
"""What was timed, against what, and pairs of times."""

_BARE_PAGE = """import plotly.graph_objects as go
import streamlit as st

st.title("Bare")
n = st.session_state["n"] = st.session_state.get("n", 0) + st.button("Redraw")
st.plotly_chart(go.Figure(go.Bar(y=[1, 2, 3 + n], text=["a", "b", f"Draw {n}."])))
"""

_DRAWN = """([selector, text]) =>
  [...document.querySelectorAll(selector)].some(found => found.textContent.includes(text))"""
_IDLE = "document.querySelector('[data-testid=stApp]').dataset.testScriptState === 'notRunning'"

# Lets a page go on polling the server while it draws nothing, as if on another machine.
_DISTANT = """{
  const listen = WebSocket.prototype.addEventListener;
  WebSocket.prototype.addEventListener = function (type, handler, ...rest) {
    const hear = event => window.distant && type === "message" || handler(event);
    return listen.call(this, type, hear, ...rest);
  };
}"""
_LEAVE = "window.distant = true; document.body.style.display = 'none'"

FIRST_FIGURE = (".st-key-leading .annotation-text", "Node")
REASONS = (".st-key-reasons .main-svg text", "")
TREE = (".st-key-figure2-diagram .annotation-text", "Node")
SELECTIONS = (("Node 1", "Rows that pass through node 1"), ("Leaf 1", "Rows that end in leaf 1"))


class BareServer(Server):
    """Streamlit with the dashboard's settings, serving a button and one small chart."""

    def command(self) -> list[str]:
        shutil.copytree(driver.ROOT / "app" / ".streamlit", self.home / ".streamlit")
        (self.home / "bare.py").write_text(_BARE_PAGE)
        flags = [f"--server.port={self.port}", "--server.headless=true"]
        return ["-m", "streamlit", "run", str(self.home / "bare.py"), *flags]


class Dashboard(driver.Dashboard):
    """A visitor without the tests' watch on requests, which turns off the browser's cache."""

    def __enter__(self) -> "Dashboard":
        self.context.unroute_all()
        return self


def wait_for(app: Dashboard, sight: tuple[str, str]) -> None:
    app.page.wait_for_function(_DRAWN, arg=list(sight), polling=10)


def timed(app: Dashboard, act: Callable[[], Any], sight: tuple[str, str]) -> float:
    """Return the seconds from an action until something shows and the page has finished."""
    start = time.perf_counter()
    act()
    wait_for(app, sight)
    app.page.wait_for_function(_IDLE, polling=10)
    seconds = time.perf_counter() - start
    app.settle()
    return seconds


def opening(app: Dashboard, *sights: tuple[str, str]) -> list[float]:
    """Open the dashboard, and return the seconds until each thing shows."""
    start, seconds = time.perf_counter(), []
    app.page.goto(app.url, wait_until="commit")
    for sight in sights:
        wait_for(app, sight)
        seconds.append(time.perf_counter() - start)
    app.settle()
    return seconds


def switch(app: Dashboard, title: str, sight: tuple[str, str]) -> float:
    link = app.page.get_by_test_id("stSidebarNav").get_by_text(title, exact=True)
    return timed(app, link.click, sight)


def clicks(app: Dashboard, count: int) -> Iterator[float]:
    for label, heading in islice(cycle(SELECTIONS), count):
        app.point_at("figure2-diagram", label)
        yield timed(app, app.press_mouse, ("h4", heading))


def decisions(app: Dashboard, count: int) -> Iterator[float]:
    for row in range(101, 101 + count):
        field = app.main.get_by_label("Any row", exact=True)
        field.fill(str(row))
        yield timed(app, lambda field=field: field.press("Enter"), ("h3", f"Row {row}"))


def first_start(browser: Any, home: Path) -> float:
    """Return the seconds from the very first ``ntk app`` until the first figure."""
    with Dashboard(browser, "") as app:
        launched = time.perf_counter()
        with Server(home) as server:
            app.page.goto(server.url, wait_until="commit")
            wait_for(app, FIRST_FIGURE)
            return time.perf_counter() - launched


def predict_ratio(folder: Path, repeats: int) -> Ratio:
    def python(*arguments: str | Path) -> float:
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, *arguments], cwd=driver.ROOT, check=True, capture_output=True
        )
        return time.perf_counter() - start

    model, rows, sample = folder / "credit.ntk", folder / "ten.csv", DEFAULT_SAMPLE
    rows.write_bytes(b"".join(sample.path.read_bytes().splitlines(keepends=True)[:11]))
    python("-m", "ntk_core", "fit", sample.path, "--target", sample.target, "--out", model)
    ours = ("-m", "ntk_core", "predict", model, rows, "--out", folder / "scored.csv")
    peer = ("-c", "import sys, pandas, sklearn.ensemble; pandas.read_csv(sys.argv[1])", rows)
    pairs = [(python(*ours), python(*peer)) for _ in range(repeats)]
    against = "Importing pandas and `sklearn.ensemble`, and reading the file"
    return "`ntk predict` on ten rows, as a new process", against, pairs


def click_ratio(browser: Any, folder: Path, repeats: int) -> Ratio:
    def redraw(number: int) -> float:
        bare.button("Redraw").hover()
        return timed(bare, bare.press_mouse, (".main-svg text", f"Draw {number}."))

    with (
        Server(folder / "clicks") as server,
        BareServer(folder / "bare") as bare_server,
        Dashboard(browser, server.url) as app,
        Dashboard(browser, bare_server.url) as bare,
    ):
        app.open("Trees")
        bare.open()
        pairs = [(ours, redraw(n)) for n, ours in enumerate(clicks(app, repeats), start=1)]
    return "A click on a node or leaf", "A bare Streamlit page redrawing one small chart", pairs


def alone(browser: Any, server: Server, repeats: int) -> Iterator[Row]:
    openings = []
    for _ in range(3):
        with Dashboard(browser, server.url) as app:
            openings += opening(app, FIRST_FIGURE)
    yield "First figure, first visitor after a restart", openings[:1]
    yield "First figure, later visitors", openings[1:]
    with Dashboard(browser, server.url) as app:
        app.open()
        yield "Opening the Trees page", [switch(app, "Trees", TREE)]
        yield "Opening the Decisions page", [switch(app, "Decisions", REASONS)]
        yield "A decision with its reasons", list(decisions(app, repeats))
        app.go("Report")
        make = app.button("Make the report").click
        yield "The full PDF report", [timed(app, make, ("button", "Download the PDF"))]


def crowded(browser: Any, server: Server, visitors: int, repeats: int) -> Iterator[Row]:
    with ExitStack() as open_now:
        watcher, *crowd = (
            open_now.enter_context(Dashboard(browser, server.url)) for _ in range(visitors + 1)
        )
        watcher.open("Trees")
        for app in crowd:
            app.page.add_init_script(_DISTANT)
            app.open("Train")
        # Holding the workers' slots lets the whole crowd join the queue before it moves.
        with ExitStack() as held:
            for slot in jobs.slots(server.home):
                held.enter_context(slot)
            for app in crowd:
                app.button("Start training").click()
                wait_for(app, ("[role=progressbar]", ""))
                app.page.wait_for_function(_IDLE, polling=10)
                app.page.evaluate(_LEAVE)
        start = time.perf_counter()
        busy = [seconds for seconds in clicks(watcher, repeats) if jobs.waiting(server.home)]
        yield f"A click while {visitors} visitors train", busy
        while jobs.waiting(server.home) or any(map(jobs.is_held, jobs.slots(server.home))):
            time.sleep(0.2)
        yield f"All {visitors} trainings", [time.perf_counter() - start]


def show(rows: Iterator[Row]) -> None:
    for name, seconds in rows:
        times = f"{statistics.median(seconds):.2f} | {max(seconds):.2f}" if seconds else " | "
        print(f"| {name} | {times} | {len(seconds)} |", flush=True)


def show_ratio(name: str, against: str, pairs: list[tuple[float, float]]) -> None:
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    times = f"{ours:.2f} | {against} | {theirs:.2f} | {ours / theirs:.2f}"
    print(f"| {name} | {times} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the dashboard in a real browser.")
    parser.add_argument("--visitors", type=int, default=10, choices=range(1, 21), metavar="N")
    parser.add_argument("--repeats", type=int, default=9, choices=range(1, 51), metavar="N")
    parser.add_argument("--only", choices=("ratios", "pages"))
    args = parser.parse_args()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    with tempfile.TemporaryDirectory() as name, chromium() as browser:
        folder = Path(name)
        if args.only != "pages":
            print("| What | Median, s | Against | Median, s | Ratio |")
            print("|---|--:|---|--:|--:|")
            show_ratio(*predict_ratio(folder, args.repeats))
            show_ratio(*click_ratio(browser, folder, args.repeats))
        if args.only != "ratios":
            print("\n| What | Median, s | Slowest, s | Times |\n|---|--:|--:|--:|")
            show(iter([("The very first start", [first_start(browser, folder / "home")])]))
            with Server(folder / "home", "--shared") as server:
                show(alone(browser, server, args.repeats))
                show(crowded(browser, server, args.visitors, args.repeats))


if __name__ == "__main__":
    main()
