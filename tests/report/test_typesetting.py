import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pandas as pd
import pypdfium2 as pdfium
import pytest
import typst

from ntk_core.figures.engine.chart import Axis, Bars, Chart
from ntk_core.figures.engine.text_metrics import FONT_FOLDER
from ntk_core.report import fonts
from ntk_core.report.document import (
    Bullets,
    Caution,
    Document,
    Facts,
    Figures,
    Grid,
    Heading,
    Paragraph,
    Section,
    Signatures,
    Tile,
    Tiles,
    Together,
)
from ntk_core.report.typesetting import typeset

MARKUP = [
    "**age**",
    "$x^2$ per_$",
    '#read("a.txt")',
    "<b>A & B</b>",
    "![a](a.png)",
    "= a // b -- c",
    '"a" \\ @b',
    "Größe цель Ηλικία",
]


def bars(names):
    return Chart("Sizes", [Bars(range(len(names)))], y=Axis(categories=names))


def document(*blocks):
    return Document("Report", "Loans", "A test", sections=[Section("First", blocks)])


@pytest.mark.parametrize(
    "blocks",
    [
        lambda: [Paragraph(text) for text in MARKUP],
        lambda: [Heading(text) for text in MARKUP],
        lambda: [Caution(text) for text in MARKUP],
        lambda: [Bullets(MARKUP)],
        lambda: [Tiles([Tile("label", text)]) for text in MARKUP],
        lambda: [Facts([("label", text) for text in MARKUP])],
        lambda: [Grid(["Name"], [[text] for text in MARKUP])],
        lambda: [Figures.wide(bars(MARKUP))],
    ],
    ids=["paragraph", "heading", "caution", "bullets", "tiles", "facts", "table", "figure"],
)
def test_markup_and_alphabets_print_literally(blocks, pdf_text):
    pdf = typeset(document(*blocks()))
    printed = pdf_text(pdf.content)
    assert [text for text in MARKUP if text not in printed] == []
    assert not pdf.font_advice


def test_control_characters_do_not_break_a_figure_or_a_table(pdf_text):
    name = "bell\x07null\x00end"
    pdf = typeset(document(Figures.wide(bars([name])), Grid([name], [[""]])))
    assert pdf_text(pdf.content).count("bell null end") == 2


def test_contents_bookmarks_and_page_numbers_agree(pdf_pages):
    filler = [Paragraph("words " * 300)] * 6
    sections = [Section("Alpha", [*filler, Heading("Inner")]), Section("Beta", filler)]
    content = typeset(Document("Report", "Loans", "A test", sections=sections)).content
    pages = pdf_pages(content)
    marks = {m.get_title(): m.get_dest().get_index() for m in pdfium.PdfDocument(content).get_toc()}
    assert list(marks) == ["1 Alpha", "1.1 Inner", "2 Beta"]
    for title, index in marks.items():
        assert title in pages[index]
        assert re.search(rf"{title}[ .]+{index + 1}\b", pages[0])
    assert all(f"Page {n} of {len(pages)}" in page for n, page in enumerate(pages, 1))


def test_figures_are_vectors():
    pdf = pdfium.PdfDocument(typeset(document(Figures.wide(bars(["a", "b"])))).content)
    kinds = {item.type for page in pdf for item in page.get_objects()}
    assert pdfium.raw.FPDF_PAGEOBJ_PATH in kinds
    assert pdfium.raw.FPDF_PAGEOBJ_IMAGE not in kinds


def test_a_long_name_stays_in_its_place(pdf_clashes):
    name = "x" * 400
    blocks = Grid(["a", "b"], [[name, name]]), Paragraph(name), Tiles([Tile(name, name)] * 3)
    assert not pdf_clashes(typeset(document(*blocks)).content)


@pytest.mark.parametrize("name", ["WOMEN_MWM_WOMEN", "W" * 26, "a\u00a0b" * 30, "." * 200])
def test_a_wide_word_wraps_in_every_block(name, pdf_text, pdf_clashes):
    blocks = [
        Heading(name),
        Grid([name] * 9, [[name] * 9], title=name * 4, note=name * 4),
        Facts([(name, name)] * 3, columns=3, title=name * 4),
        Tiles([Tile(name, name[:13], name)] * 5),
        Signatures(name * 4, ["Yes"], ["Owner"]),
    ]
    content = typeset(Document("Report", name, name, sections=[Section("First", blocks)])).content
    assert not pdf_clashes(content)
    assert "".join(name.split()) * 36 in pdf_text(content).replace(" ", "")


def test_a_row_taller_than_a_page_runs_on(pdf_text, pdf_clashes):
    content = typeset(document(Grid(["a", "b"], [["short", "many words " * 2500]]))).content
    assert pdf_text(content).count("many") == 2500
    assert not pdf_clashes(content)


@pytest.mark.parametrize(("charts", "pages"), [(4, 1), (5, 1), (8, 2)])
def test_blocks_shrink_a_little_to_stay_together(charts, pages, pdf_pages, pdf_clashes):
    chart = replace(bars(list("abcdefgh")), finding="It shows this.")
    together = Together([Figures([[chart] * charts, []]), Paragraph("The end.")])
    content = typeset(document(together)).content
    assert sum("It shows this." in page for page in pdf_pages(content)) == pages
    assert not pdf_clashes(content)


def test_each_caption_is_printed_once(pdf_text):
    charts = [replace(bars(["a"]), caption=text) for text in ("Read so.", "Read so.", "Or so.")]
    printed = pdf_text(typeset(document(*map(Figures.wide, charts))).content)
    assert (printed.count("Read so."), printed.count("Or so.")) == (1, 1)


@pytest.mark.parametrize("paragraphs", [1, 32, 90])
def test_a_document_without_sections_keeps_everything_on_one_page(paragraphs, pdf_pages):
    blocks = [Paragraph(f"Line {n}. " + "words " * 30) for n in range(paragraphs)]
    (page,) = pdf_pages(typeset(Document("Decision", "Row 1", "A test", blocks)).content)
    assert all(f"Line {n}." in page for n in range(paragraphs))


def test_a_cut_table_says_so():
    table = Grid.of(pd.DataFrame({"n": [1, None, 3]}, dtype="Int64"), most=2)
    assert table.rows == [["1"], [""]]
    assert table.note == "The first 2 of 3 lines."


@pytest.mark.parametrize("block", [Paragraph("地区"), Figures.wide(bars(["地区"]))])
def test_an_uncovered_script_names_its_font_in_the_pdf(block, no_system_fonts, pdf_text):
    pdf = typeset(document(block))
    assert "Noto Sans CJK" in pdf.font_advice
    assert "Install Noto Sans CJK" in pdf_text(pdf.content)


def test_an_installed_font_is_found(tmp_path):
    (tmp_path / "stix.ttf").write_bytes((FONT_FOLDER / "STIXGeneral.ttf").read_bytes())
    installed = typst.Fonts(include_system_fonts=False, font_paths=[tmp_path])
    rare = fonts.beyond_bundled_font("é\u200d𝐀区")
    assert rare == {"𝐀", "区"}
    assert fonts.unprintable(rare, installed) == {"区"}


@pytest.mark.parametrize(
    ("text", "font"),
    [("한", "CJK"), ("ก", "Sans Thai"), ("क", "Sans Devanagari"), ("🦊", "Color Emoji")],
)
def test_advice_fits_the_script(text, font):
    assert font in fonts.font_advice(text)


def test_visitors_in_threads_each_get_their_own_document(pdf_text):
    names = [f"visitor {n}" for n in range(6)]
    with ThreadPoolExecutor(3) as pool:
        pdfs = pool.map(lambda name: typeset(document(Figures.wide(bars([name])))), names)
        assert [re.findall(r"visitor \d", pdf_text(pdf.content)) for pdf in pdfs] == [
            [name] for name in names
        ]
