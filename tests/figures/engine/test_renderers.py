import html
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

from ntk_core.figures.engine.chart import (
    Axis,
    Bars,
    Chart,
    Heatmap,
    Labels,
    Line,
    Points,
    Ranges,
    Reference,
    Segments,
)
from ntk_core.figures.engine.palette import DARK, LIGHT
from ntk_core.figures.engine.plotly import clicked_id, to_plotly
from ntk_core.figures.engine.svg import to_svg

SVG = "{http://www.w3.org/2000/svg}"
TEXT = "<b>$x$</b> & %{y}"
ESCAPED = "&lt;b&gt;&#36;x&#36;&lt;/b&gt; &amp; %&#123;y}"

EVERYWHERE = Chart(
    "Title",
    [
        Heatmap([[1.0]], title=TEXT, text=[[TEXT]]),
        Bars([0.1], text=[TEXT], name=TEXT, hover=[TEXT]),
        Labels([0], [0], [TEXT]),
        Reference(x=0, label=TEXT),
    ],
    x=Axis(TEXT, categories=[TEXT]),
    y=Axis(TEXT, categories=[TEXT]),
    height=200,
)


def svg_texts(chart):
    return list(ElementTree.fromstring(to_svg(chart)).iter(f"{SVG}text"))


def test_print_keeps_users_text_as_real_literal_text():
    assert [text.text for text in svg_texts(EVERYWHERE)].count(TEXT) == 10


def test_screen_escapes_users_text_in_every_place():
    drawn = repr(to_plotly(EVERYWHERE).to_dict())
    assert html.unescape(ESCAPED) == TEXT
    assert drawn.count(ESCAPED) == 11
    assert "$" not in drawn


def test_printing_leaves_matplotlibs_settings_alone():
    with matplotlib.rc_context({"svg.fonttype": "path"}):
        assert svg_texts(EVERYWHERE)
        assert matplotlib.rcParams["svg.fonttype"] == "path"


def test_a_printed_bar_stands_beside_its_label_and_ends_at_its_value():
    chart = Chart("", [Bars([4, 10], colour=[0, 1])], y=Axis(categories=["top", "bottom"]))
    at = {text.text: (float(text.get("x")), float(text.get("y"))) for text in svg_texts(chart)}
    paths = ElementTree.fromstring(to_svg(chart)).iter(f"{SVG}path")
    (outline,) = (path.get("d") for path in paths if LIGHT[0] in path.get("style", ""))
    x, y = (
        np.array([word for word in outline.split() if not word.isalpha()], float).reshape(-1, 2).T
    )
    assert (x.min(), x.max()) == pytest.approx((at["0"][0], at["4"][0]), abs=0.01)
    assert y.min() < at["top"][1] < y.max() < at["bottom"][1]


def test_number_like_and_repeated_categories_keep_their_places():
    names = ["2024", "1", "1"]
    axis = to_plotly(Chart("", [Bars([1, 2, 3])], y=Axis(categories=names))).layout.yaxis
    assert (list(axis.ticktext), list(axis.tickvals)) == (names, [0, 1, 2])
    assert axis.range == (2.5, -0.5)


def test_a_waterfall_bar_runs_from_its_base():
    (bar,) = to_plotly(Chart("", [Bars([2, -1], base=[5, 7])])).data
    assert (list(bar.base), list(bar.x)) == ([5, 7], [2, -1])


@pytest.mark.parametrize(
    "mark",
    [
        Bars([1], ids=["it"]),
        Points([1], [1], ids=["it"]),
        Ranges([1], [0], [2], ids=["it"]),
        Heatmap([[1]], ids=[["it"]]),
        Labels([1], [1], ["A rule"], fill="paper", ids=["it"]),
    ],
    ids=lambda mark: type(mark).__name__,
)
def test_a_click_on_a_mark_gives_its_id(mark):
    (trace,) = (trace for trace in to_plotly(Chart("", [mark])).data if trace.customdata)
    assert trace.hoverinfo != "skip"
    assert clicked_id([{}, {"customdata": trace.customdata[0]}]) == "it"


def test_the_dark_theme_uses_its_own_colours():
    figure = to_plotly(Chart("", [Line([0, 1], [0, 1])]), dark=True)
    assert (figure.layout.font.color, figure.data[0].line.color) == (DARK["ink"], DARK["accent"])


@pytest.mark.parametrize("values", [[], [3.0], [np.nan, np.inf], [0, 0], [1e300, -1e300], [1e-300]])
@pytest.mark.parametrize("axis", [Axis(), Axis(log=True), Axis(format=".0%"), Axis(format="d")])
def test_degenerate_data_still_draws(values, axis):
    marks = [
        Bars(values, low=values, high=values, text=["x"] * len(values)),
        Ranges(values, values, values, box=(values, values)),
        Line(values, values, low=values, high=values, step=True),
        Points(values, values, shade=values),
        Segments(values, values, values, values),
    ]
    chart = Chart("", marks, x=axis)
    assert not {"nan", "inf"} & set(to_svg(chart).replace('"', " ").split())
    start, end = to_plotly(chart).layout.xaxis.range
    assert -np.inf < start < end < np.inf


# Machado, Oliveira and Fernandes's matrices, which act on linear RGB.
DEFICIENCIES = {
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
}


@pytest.mark.parametrize("palette", [LIGHT, DARK], ids=["light", "dark"])
@pytest.mark.parametrize("matrix", DEFICIENCIES.values(), ids=DEFICIENCIES)
def test_colour_blind_readers_can_tell_signs_and_classes_apart(palette, matrix):
    def seen(colour):
        linear = np.array(matplotlib.colors.to_rgb(palette[colour])) ** 2.2
        return np.clip(matrix @ linear, 0, 1) ** (1 / 2.2)

    assert np.linalg.norm(seen("positive") - seen("negative")) > 0.5
    assert min(np.linalg.norm(seen(a) - seen(b)) for a, b in combinations(range(6), 2)) > 0.1


def test_a_bar_without_length_has_a_dot_to_click():
    bars = Bars([1.0, 0.001], text=["1", "0"], ids=[4, 5])
    figure = to_plotly(Chart("", [bars], x=Axis(), y=Axis(categories=["a", "b"])))
    (dots,) = (trace for trace in figure.data if trace.type == "scatter" and trace.customdata)
    shown = [one for (one,), x in zip(dots.customdata, dots.x, strict=True) if x and x > 0]
    assert shown == [5]
