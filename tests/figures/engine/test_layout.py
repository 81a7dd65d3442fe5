from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from ntk_core.figures.engine.chart import (
    Axis,
    Bars,
    Chart,
    Heatmap,
    Labels,
    Line,
    Points,
    Reference,
)
from ntk_core.figures.engine.layout import lay_out
from ntk_core.figures.engine.palette import LIGHT
from ntk_core.figures.engine.scene import Boxes, Stroke, Text
from ntk_core.figures.engine.text_metrics import FONT, text_width, wrap

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)
names = st.text("abcWM _/é0", min_size=1, max_size=90)


def scene_of(*marks, width=800, max_height=np.inf, **axes):
    return lay_out(Chart("", marks, **axes), LIGHT, width, max_height)


def shapes_of(scene, kind):
    return [shape for shape in scene.shapes if isinstance(shape, kind)]


def x_labels(values, width=800, **axis):
    scene = scene_of(Points(values, [0, 1]), x=Axis(**axis), width=width)
    return {tick.lines[0]: tick.at for tick in scene.x.ticks}


def sides(scene, text):
    left, _, width, _ = text.box
    return scene.x.offset(text.x) + left + np.array([0, width])


def test_text_is_as_wide_as_matplotlib_sets_it():
    font = FontProperties(family=[FONT], size=12)
    width, *_ = text_to_path.get_text_width_height_descent("credit_amount 1,250", font, False)
    assert text_width("credit_amount 1,250") == pytest.approx(width, rel=0.02)


@seeded
@given(names, st.floats(30, 300))
def test_wrapping_fits_the_room_and_loses_no_letter(text, room):
    lines = wrap(text, room)
    assert max(map(text_width, lines)) <= room
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")


def test_shortened_labels_keep_the_end_that_tells_them_apart():
    (line,) = wrap("status of the existing checking account = none", 150, max_lines=1)
    assert line.startswith("status") and "…" in line and line.endswith("= none")


@seeded
@given(st.lists(names, min_size=1, max_size=80), st.sampled_from([388, 800]))
def test_category_labels_never_overlap(labels, width):
    axis = Axis(categories=labels)
    scene = scene_of(x=axis, y=axis, width=width, max_height=500)
    for a, b in pairwise(scene.y.ticks):
        needed = 13 if len(a.lines) == len(b.lines) == 1 else (len(a.lines) + len(b.lines)) * 7.5
        assert (b.at - a.at) * scene.y.pixels_per_unit >= needed
    for a, b in pairwise(scene.x.ticks):
        widths = text_width("\n".join(a.lines)) + text_width("\n".join(b.lines))
        assert (b.at - a.at) * scene.x.pixels_per_unit >= (16 if scene.x.slanted else widths / 2)
    assert scene.y.margin + scene.x.length <= width


@seeded
@given(st.floats(-1e9, 1e9), st.floats(1e-3, 1e9), st.sampled_from(["", ".0%", ",.0f", "d"]))
def test_every_tick_label_states_its_position(start, length, style):
    for label, at in x_labels([start, start + length], width=388, format=style).items():
        stated = float(label.replace("−", "-").replace(",", "").rstrip("%"))
        assert stated / (100 if style == ".0%" else 1) == pytest.approx(at, abs=length / 100)


def test_small_percentages_gain_a_digit():
    assert x_labels([0, 0.004], format=".0%")["0.20%"] == pytest.approx(0.002)


def test_date_ticks_fall_on_round_dates():
    assert x_labels([18_000, 21_000], dates=True)["2022"] == 18_993
    assert x_labels([19_000, 19_200], dates=True)["2022-03"] == 19_052
    assert x_labels([19_000, 19_005], dates=True)["2022-01-09"] == 19_001


def test_a_log_axis_moves_marks_and_ticks_alike():
    scene = scene_of(Line([0.001, 100], [0, 1]), x=Axis(log=True))
    assert shapes_of(scene, Stroke)[0].x.tolist() == [-3, 2]
    assert x_labels([0.001, 100], log=True)["0.01"] == pytest.approx(-2)


def test_steps_hold_each_value_until_the_next():
    (line,) = shapes_of(scene_of(Line([0, 1, 3], [5, 6, 7], step=True)), Stroke)
    assert (line.x.tolist(), line.y.tolist()) == ([0, 1, 1, 3, 3], [5, 5, 6, 6, 7])


def test_grouped_bars_share_their_row():
    first, second = shapes_of(scene_of(Bars([1], slot=(0, 2)), Bars([1], slot=(1, 2))), Boxes)
    assert -0.5 < first.y0 < first.y1 < 0 < second.y0 < second.y1 < 0.5


def test_the_axis_makes_room_for_the_text_at_the_ends_of_bars():
    scene = scene_of(Bars([5, -5], text=["+5,000.00"] * 2), width=388)
    edges = np.array([sides(scene, text) for text in shapes_of(scene, Text)])
    assert edges.min() > -1 and edges.max() < scene.x.length + 1


@pytest.mark.parametrize("width", [388, 800])
def test_boxed_labels_keep_to_their_room(width):
    rules = ["credit history is one of: all paid back, delay in the past, critical account"] * 4
    labels = Labels(np.arange(4) + 0.5, 0, rules, room=1, border="muted", max_lines=3)
    scene = scene_of(labels, x=Axis(limits=(0, 4), hidden=True), width=width)
    edges = np.concatenate([sides(scene, text) for text in shapes_of(scene, Text)])
    assert len(edges) == 8 and (np.diff(edges) > 0).all()


def test_close_reference_labels_are_stacked():
    lines = Reference(x=0.5, label="cut-off"), Reference(x=0.51, label="average")
    lower, upper = shapes_of(scene_of(*lines, x=Axis(limits=(0, 1))), Text)
    assert upper.box[1] + upper.box[3] <= lower.box[1]


def test_a_diverging_heatmap_is_centred_on_zero():
    scene = scene_of(Heatmap([[-2, 0, 1, 2, np.nan]], title="Weight"))
    low, zero, _, high, gap = shapes_of(scene, Boxes)[0].colours
    assert (low, high) == (LIGHT["negative"], LIGHT["positive"])
    assert zero == gap == LIGHT.roles["blank"]
    assert (scene.key.low, scene.key.high) == ("−2", "2")


def test_a_level_lines_label_avoids_the_curve():
    x = np.linspace(0, 1, 50)
    scene = scene_of(Line(x, np.minimum(x, 0.52)), Reference(y=0.5, label="average"))
    (label,) = shapes_of(scene, Text)
    assert label.align == "left"
