"""Start the dashboard and drive it in Chromium. benchmarks/app_speed.py uses this too."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import psutil
import pypdfium2
from playwright.sync_api import TimeoutError as PlaywrightTimeout
from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).resolve().parents[2]
PATIENCE_SECONDS = 180

expect.set_options(timeout=PATIENCE_SECONDS * 1000)

# True once no script is running and nothing on the page has changed for a moment.
_SETTLED = """quiet => {
  const app = document.querySelector('[data-testid="stApp"]');
  const busy = !app || app.dataset.testScriptState !== "notRunning"
    || !document.querySelector("h1, [data-testid=stAlert], [data-testid=stException]")
    || document.querySelector('[data-testid="stSkeleton"], [data-stale="true"]');
  if (busy || !window.calmSince) window.calmSince = busy ? 0 : performance.now();
  return !busy && performance.now() - window.calmSince > quiet;
}"""


def find_chromium():
    names = (os.environ.get("NTK_CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    flags = ["background-networking", "component-update", "sync", "quic", "gpu"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=find_chromium(),
            args=["--no-first-run", *(f"--disable-{flag}" for flag in flags)],
        )
        yield browser
        browser.close()


class Server:
    """``ntk app`` on a free loopback port, with its runs in ``home``."""

    def __init__(self, home, *flags, env=None):
        self.home, self.flags, self.env = Path(home), flags, env or {}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.home / "server.log"

    def command(self):
        return ["-m", "ntk_core", "app", "--no-browser", "--port", str(self.port), *self.flags]

    def __enter__(self):
        return self.start()

    def start(self):
        self.home.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, *self.command()],
                cwd=ROOT,
                env={**os.environ, "NTK_HOME": str(self.home), **self.env},
                stdout=log,
                stderr=log,
            )
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self._answers():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"The server did not start:\n{self.log.read_text()}")
            time.sleep(0.1)
        return self

    def __exit__(self, *_):
        self.kill()

    def _answers(self):
        connection = HTTPConnection("127.0.0.1", self.port, timeout=5)
        try:
            connection.request("GET", "/_stcore/health")
            return connection.getresponse().status == 200
        except OSError:
            return False
        finally:
            connection.close()

    def workers(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def kill(self):
        """Kill the server and its workers at once, as a power cut would."""
        if self.process.poll() is None:
            workers = self.workers()
            self.process.kill()
            for worker in workers:
                with suppress(psutil.NoSuchProcess):
                    worker.kill()
        self.process.wait()


class Dashboard:
    """One visitor. ``page`` is Playwright's, for whatever the methods here do not cover."""

    def __init__(self, browser, url, **profile):
        self.url = url
        self.outside_requests = []
        self.context = browser.new_context(
            **{"viewport": {"width": 1440, "height": 1000}} | profile
        )
        self.context.set_default_timeout(PATIENCE_SECONDS * 1000)
        self.context.route(re.compile(f"^(?!{re.escape(url)}/)"), self._refuse)
        self.page = self.context.new_page()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.context.close()

    def _refuse(self, route):
        self.outside_requests.append(route.request.url)
        route.abort()

    @property
    def main(self):
        return self.page.get_by_test_id("stMain")

    @property
    def selection(self):
        """The address bar's ``run``, ``tree``, ``node`` and ``row``, as text."""
        return dict(parse_qsl(urlsplit(self.page.evaluate("location.href")).query))

    def address(self, title="Overview", **selection):
        path = "" if title == "Overview" else title.lower()
        return f"{self.url}/{path}?{urlencode(selection)}"

    def open(self, title="Overview", **selection):
        """Load a page afresh, and wait until its run has finished training."""
        self.page.goto(self.address(title, **selection))
        self.wait_for_training()

    def go(self, title):
        """Follow the sidebar to a page."""
        self.page.get_by_test_id("stSidebarNav").get_by_text(title, exact=True).click()
        expect(self.main.get_by_role("heading", level=1)).to_have_text(title)
        self.settle()

    def reload(self):
        self.page.reload()
        self.settle()

    def settle(self, quiet_ms=400):
        """Wait for the page to finish drawing, and fail if it shows a traceback."""
        self.page.evaluate("window.calmSince = 0")
        self.page.wait_for_function(_SETTLED, arg=quiet_ms, polling=25)
        faults = self.page.get_by_test_id("stException").all_inner_texts()
        assert not faults, faults

    def wait_for_training(self):
        self.settle()
        expect(self.main.get_by_test_id("stProgress")).to_have_count(0)
        self.settle()

    def button(self, name):
        return self.page.get_by_role("button", name=name).filter(visible=True).first

    def click(self, name):
        """Press the first button whose name holds this text."""
        self.button(name).click()
        self.settle()

    def choose(self, label, option):
        """Pick an option of the select box with this label."""
        self.pick(self.page.get_by_test_id("stSelectbox").filter(has_text=label).first, option)

    def pick(self, widget, option, exact=False):
        """Pick an option of a select box or a multiselect."""
        self.unfold(widget)
        self.page.get_by_role("option", name=option, exact=exact).first.click()
        self.settle()

    def unfold(self, widget):
        """Open the list of a select box or a multiselect."""
        box, first = widget.locator("input"), self.page.get_by_role("option").first
        box.scroll_into_view_if_needed()
        self.settle()
        box.click()
        try:
            first.wait_for(timeout=10_000)
        except PlaywrightTimeout:  # A late scroll or redraw closes the list.
            box.press("ArrowDown")
        expect(first).to_be_visible()

    def upload(self, path, position=0):
        self.main.locator("input[type=file]").nth(position).set_input_files(path)
        self.settle(quiet_ms=1000)

    def download(self, name):
        """Press a download button and return the file's bytes."""
        with self.page.expect_download() as started:
            self.button(name).click()
        return Path(started.value.path()).read_bytes()

    def point_at(self, chart, text):
        """Rest the mouse on a label of the figure with this key. Plotly needs a hover to click."""
        label = self.page.locator(f".st-key-{chart}").get_by_text(text).first
        label.scroll_into_view_if_needed()
        box = label.bounding_box()
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
        self.page.wait_for_timeout(200)

    def press_mouse(self):
        self.page.mouse.down()
        self.page.mouse.up()

    def metric(self, name):
        tile = self.page.get_by_test_id("stMetric").filter(has_text=name).first
        return tile.get_by_test_id("stMetricValue").inner_text()

    def text(self):
        return self.main.inner_text()

    def screenshot(self, path):
        """Save the whole page, which scrolls inside its own frame."""
        size = self.page.viewport_size
        height = self.page.get_by_test_id("stMainBlockContainer").evaluate("e => e.scrollHeight")
        self.page.set_viewport_size({**size, "height": max(size["height"], height)})
        self.settle()
        self.page.screenshot(path=path)
        self.page.set_viewport_size(size)


def pdf_text(content):
    """Return a PDF's words, with single spaces between them."""
    pages = pypdfium2.PdfDocument(content)
    return " ".join(" ".join(page.get_textpage().get_text_range() for page in pages).split())
