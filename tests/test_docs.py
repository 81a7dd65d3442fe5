"""The manual's Python examples run, its links lead somewhere, and its names exist."""

import re
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    (tmp_path / "sample_data").symlink_to(ROOT / "sample_data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NTK_HOME", str(tmp_path / "home"))
    names = {"__name__": "example"}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def listed_names():
    """The public interface, by module, as docs/python.md opens with it."""
    opening = (ROOT / "docs" / "python.md").read_text("utf-8").partition("\n## ")[0]
    listed = {"ntk_core": set()}
    for row in re.findall(r"^\| (`.*) \|[^|]*\|$", opening, re.MULTILINE):
        names = re.findall(r"`([\w.]+)`", row)
        module = names.pop(0) if "." in names[0] else "ntk_core"
        listed.setdefault(module, set()).update(names)
    return listed


@pytest.mark.parametrize(("name", "listed"), listed_names().items())
def test_the_listed_interface_exists_and_is_all_that_is_exported(name, listed):
    module = import_module(name)
    assert all(callable(getattr(module, member)) for member in listed)
    assert set(getattr(module, "__all__", listed)) == listed
