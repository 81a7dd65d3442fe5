"""Random cards are typeset, and read back letter by letter from the PDF."""

import re
import string
from collections import Counter
from random import Random

import numpy as np
import pypdfium2 as pdfium
import pytest
from pypdfium2.raw import FPDFText_GetUnicode

from ntk_core.report.document import Card, Document, Section
from ntk_core.report.typesetting import typeset
from ntk_core.trees.rules.sheet import Lookup, Panel, Sheet

ALPHABETS = [
    string.ascii_lowercase + "    ",
    string.ascii_uppercase + "__",
    string.ascii_letters + string.digits,
    "MW",
    "ab./,:()!?-   ",
    "ЖШЮждя\u00a0",
]
MARGIN = 52
LONGEST_UNSPLIT_ROW = 600


def label(rng):
    length = rng.choices([2, 8, 14, 30, 120], weights=[3, 6, 6, 3, 1])[0]
    return "".join(["L", *rng.choices(rng.choice(ALPHABETS), k=length), "x"])


def amount(rng, classes, digits):
    numbers = [f"{rng.choice('+−')}{rng.randrange(10**digits):,}" for _ in range(classes)]
    return numbers[0] if classes == 1 else f"({'; '.join(numbers)})"


def lookup(rng, classes, digits):
    rows = []
    for _ in range(rng.choices([1, 3, 8, 70], weights=[5, 5, 5, 1])[0]):
        levels = rng.choices([1, 3, 100], weights=[80, 10, 1])[0]
        case = ", ".join(f'"{label(rng)}"' for _ in range(levels))
        rows.append((case, amount(rng, classes, digits)))
    return Lookup(label(rng), "points", tuple(rows), rng.random() < 0.5, rng.random() < 0.2)


def random_sheet(rng):
    classes, digits = rng.choice([1, 1, 1, 3, 4, 12]), rng.choice([2, 5, 12])
    panels = []
    for tree in range(rng.randint(1, 3)):
        lookups = tuple(lookup(rng, classes, digits) for _ in range(rng.choice([0, 1, 3, 6])))
        leaf = f"leaf 1: add {amount(rng, classes, digits)}"
        question = ("Node 1", f"{label(rng)} is {label(rng)}?", leaf, "go to node 2")
        panels.append(Panel(f"Tree {tree}", "9%", lookups, (question,) * rng.randint(0, 2)))
    return Sheet((f"Start from {label(rng)}.",), tuple(panels), (label(rng),), classes)


def read_page(page):
    """Return a page's text, and the (left, bottom, right, top) of each letter that has ink."""
    text = page.get_textpage()
    letters = [chr(FPDFText_GetUnicode(text, at)) for at in range(text.count_chars())]
    boxes = [text.get_charbox(at) for at, letter in enumerate(letters) if not letter.isspace()]
    # PDFium reports a hyphen at the end of a line as this control character.
    return "".join(letters).replace("\x02", "-"), np.array(boxes, dtype=np.float32)


def overprinted(letters, boxes):
    """Return the words at each letter that shares more room with another than kerning gives."""
    left, bottom, right, top = boxes.T
    found = []
    for at, letter in enumerate(letters):
        # The tail of a Q runs under the letter after it.
        later = slice(at + 2 if letter == "Q" else at + 1, None)
        across = np.minimum(right[at], right[later]) - np.maximum(left[at], left[later])
        up = np.minimum(top[at], top[later]) - np.maximum(bottom[at], bottom[later])
        if ((across > 1.5) & (up > 0)).any():
            found.append(letters[at : at + 20])
    return found


def ink(text):
    return "".join(text.split())


def card_pdf(sheet, names=()):
    document = Document("Report", "Loans", "A test", sections=[Section("Card", [Card(sheet)])])
    return typeset(document, names).content


def require_legible(sheet, names=()):
    _, *pages = pdfium.PdfDocument(card_pdf(sheet, names))
    printed = ""
    for page in pages:
        text, boxes = read_page(page)
        assert overprinted(ink(text), boxes) == []
        body = boxes[: ink(text).rindex("Report:Loans")]
        assert body[:, :2].min() > MARGIN - 4
        assert (body[:, 2:] < np.subtract(page.get_size(), MARGIN - 4)).all()
        printed += text

    tables = [table for panel in sheet.panels for table in panel.lookups]
    rows = [row for table in tables for row in table.rows]
    rows += [question for panel in sheet.panels for question in panel.questions]
    rows += [(table.title, table.note) for table in tables]
    rows += [(line,) for line in (*sheet.steps, *sheet.notes)]
    lines = ["".join(row) for row in rows]
    inked = ink(printed)
    unsplit = [line for line in lines if len(line.encode()) <= LONGEST_UNSPLIT_ROW]
    assert [line for line in unsplit if ink(line) not in inked] == []
    assert not Counter(ink("".join(lines))) - Counter(inked)
    numbers = re.compile(r"[+−][\d,]+")
    assert Counter(numbers.findall(printed)) == Counter(numbers.findall(" ".join(lines)))


def terms(*lookups):
    return Sheet(("Start from 0.",), (Panel("Terms", "", lookups),), (), 1)


def table(*labels, is_wide=False):
    return Lookup("city", "9%", tuple((each, "−46,000") for each in labels), True, is_wide)


@pytest.mark.parametrize("seed", range(12))
def test_a_random_card_is_whole_and_nothing_overprints(seed):
    require_legible(random_sheet(Random(seed)))


@pytest.mark.parametrize(
    "sheet",
    [
        Sheet(("Start from 0.",), (), (), 1),
        terms(table()),
        terms(table("a"), table("b", is_wide=True), table("c")),
        terms(table('"RANCHO_CORDOVA"'), table("b")),
        terms(table(*map(str, range(150))), table("b")),
        terms(table("a", ", ".join(f'"Level {n}"' for n in range(1300)))),
    ],
    ids=["no table", "no row", "wide after narrow", "long word", "tall table", "tall row"],
)
def test_a_card_of_an_awkward_shape(sheet):
    require_legible(sheet)


def test_a_card_that_runs_on_keeps_each_short_tree_on_one_page(pdf_pages):
    lookups = (table(*"abcdefgh", is_wide=True),)
    trees = [
        Panel(f"Tree {n}", "", lookups, (("Node 1", f"Question {n}?", "yes", "no"),) * 7)
        for n in range(9)
    ]
    pages = pdf_pages(card_pdf(Sheet(("Start from 0.",), tuple(trees), (), 1)))
    assert len(pages) > 3
    for page in pages:
        titles = re.findall(r"Tree (\d) city", page)
        assert re.findall(r"Tree (\d) Question", page) == titles
        assert page.count("?") == 7 * len(titles)


def test_the_card_does_not_shorten_a_long_name():
    name = "a very long level " * 10
    require_legible(terms(table(name)), [name])
