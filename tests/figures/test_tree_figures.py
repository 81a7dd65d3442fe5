from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from ntk_core import interpret
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.figures import tree_panels
from ntk_core.figures.engine.chart import Bars, Heatmap, Labels, Ranges, Segments
from ntk_core.figures.engine.plotly import to_plotly
from ntk_core.figures.engine.svg import to_svg
from ntk_core.figures.engine.text_metrics import LEADING, fit, text_width
from ntk_core.figures.simplification import merge_charts, size_curve_chart
from ntk_core.figures.tree_diagram import tree_diagram
from ntk_core.trees.simplifying import size_curve
from tests.handmade import applicants, build, gate, random_model

X = applicants()
PANELS = (
    tree_panels.leaf_value_chart,
    tree_panels.leaf_effect_chart,
    tree_panels.path_chart,
    tree_panels.weight_chart,
)


def marks(chart, kind):
    return [mark for mark in chart.marks if isinstance(mark, kind)]


def interpreted(model, table=X):
    return interpret(model, table, model.predict(table))


@pytest.fixture(scope="module")
def result():
    gates = [gate(X, 2950, age=-100), gate(X, -50, job={"chef": 100}), gate(X, -500, rate=100)]
    model = build(X, gates, [1, 0.5, -0.25, -1], depth=2, classes=["old", "young"])
    return interpret(model, X, np.where(X["age"] < 30, "young", "old"))


@pytest.mark.parametrize(
    "fitted",
    [
        "binary",
        "multiclass",
        "regression",
        "binary_trees",
        "multiclass_trees",
        "regression_trees",
        "ensemble",
        "networks",
    ],
)
def test_every_figure_draws_on_screen(fitted, request):
    model, rows, y, _, _ = request.getfixturevalue(fitted)
    result = interpret(model, rows[:200], y[:200])
    view = result.tree(result.ranking[0])
    leaf = view.leaf_positions[0]
    charts = [tree_diagram(view, selected=leaf), *(panel(view, leaf) for panel in PANELS)]
    for chart in [*charts, tree_panels.ranking_chart(result)]:
        assert to_plotly(chart).data
        assert chart.caption and chart.finding
    assert ("mean input gradient" in charts[-1].caption) == (fitted == "networks")


def test_the_diagram_states_rules_shares_and_mixes(result):
    chart = tree_diagram(result.tree(1))
    answers, boxes = marks(chart, Labels)
    text = dict(zip(boxes.ids, boxes.text, strict=True))
    assert text[1] == "Node 1\nage < 30?"
    assert text[5] == "Leaf 2\n1.00 towards young"
    assert {"yes 25%", "no 75%"} <= set(answers.text)
    widths = dict(zip(answers.text, marks(chart, Segments)[0].width, strict=True))
    assert (widths["no 75%"] - 1) / (widths["yes 25%"] - 1) == pytest.approx(3)
    old, young = marks(chart, Bars)
    assert (old.name, list(old.ids)) == ("old", [4, 5, 6, 7])
    np.testing.assert_allclose(young.values / (old.values + young.values), [1, 1, 0, 0], atol=1e-9)
    assert "age &lt; 30" in to_svg(chart)


@pytest.mark.parametrize("watched", [0, 1])
def test_the_watched_class_is_orange_and_effects_keep_the_cards_signs(result, watched):
    view = interpreted(result.model.with_cutoff(Cutoff(watched, 0.5))).tree(1)
    assert marks(tree_diagram(view), Bars)[watched].colour == 1
    chart = tree_panels.leaf_effect_chart(view)
    assert chart.x.title.endswith(f"towards {view.classes[1]} →")
    assert chart.marks[0].values[0] == pytest.approx(2)
    assert chart.marks[0].colour[0] == ("positive" if watched else "negative")


def test_a_class_that_says_nothing_alone_is_named_with_its_target():
    view = interpreted(build(X, [gate(X, 59, age=-2)], [1, -1], depth=1, classes=[0, 1])).tree(1)
    assert marks(tree_diagram(view), Labels)[-1].text[1] == "Leaf 1\n2.00 towards target = 1"


def test_a_route_lights_one_rows_way_down(result):
    route = result.route(1, result.model.read_cells(X[:1].assign(age=50, rate=9.0)))
    boxes = marks(tree_diagram(result.tree(1), route=route), Labels)[-1]
    lit = {at for at, border in zip(boxes.ids, boxes.border, strict=True) if border == "highlight"}
    assert lit == {1, 3, 6}


def test_a_selection_shows_in_every_panel(result):
    view = result.tree(1)
    assert [list(panel(view, 3).y.selected) for panel in PANELS[:3]] == [[2, 3]] * 3
    assert list(tree_panels.weight_chart(view, 3).x.selected) == [2]
    assert list(tree_panels.weight_chart(view, 5).x.selected) == [0, 1]


@pytest.mark.parametrize("width", [500, 880])
@pytest.mark.parametrize("depth", [1, 3, 4, 6])
def test_boxes_never_overlap_and_the_selected_one_is_drawn(depth, width):
    table = X.add_suffix(" as declared by the applicant")
    view = interpreted(random_model(table, depth, trees=1, depth=depth), table).tree(1)
    leaf = view.leaf_positions[-1]
    boxes = marks(tree_diagram(view, selected=leaf, width=width), Labels)[-1]
    assert leaf in boxes.ids
    frames = []
    for x, y, text, room in zip(boxes.x, boxes.y, boxes.text, boxes.room, strict=True):
        lines, size = fit(text, room - 10, boxes.size, boxes.max_lines)
        half = text_width("\n".join(lines), size) / 2 + 5
        frames.append((x - half, x + half, y - len(lines) * size * LEADING - 10, y))
    for a, b in combinations(frames, 2):
        assert a[1] <= b[0] or b[1] <= a[0] or a[3] <= b[2] or b[3] <= a[2]


def test_path_probabilities_take_the_form_that_suits_them(result):
    sharp = tree_panels.path_chart(result.tree(1))
    young = next(bars for bars in marks(sharp, Bars) if bars.name == "young")
    chefs = (X["job"][X["age"] < 30] == "chef").mean()
    np.testing.assert_allclose(young.values, [chefs, 1 - chefs, 0, 0])
    assert all(name.startswith("★") for name in sharp.y.categories)
    soft = interpreted(random_model(X, 0, sharpness=0.5)).tree(1)
    assert len(marks(tree_panels.path_chart(soft), Ranges)) == 3
    many = interpreted(random_model(X, 0, classes=list("abcdefg"))).tree(1)
    assert marks(tree_panels.path_chart(many), Heatmap)


def test_two_hundred_features_stay_legible():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 200))).add_prefix("c")
    model = build(table, [[*np.arange(1, 201) / 200, 0]], [1, -1], depth=1)
    view = interpreted(model, table).tree(1)
    chart = tree_panels.weight_chart(view)
    assert list(chart.y.categories) == [f"c{i}" for i in range(199, 175, -1)]
    assert "24 of 200" in chart.caption
    assert "points from 200 columns" in marks(tree_diagram(view), Labels)[-1].text[0]


def test_a_tree_that_reads_no_column_still_draws():
    result = interpreted(build(X, [gate(X, 0.1)], [1, -1], depth=1))
    for chart in (tree_diagram(result.tree(1)), *(panel(result.tree(1)) for panel in PANELS)):
        assert to_svg(chart).rstrip().endswith("</svg>")


def test_a_merge_before_and_after(result):
    merges = result.merges.set_index("node", drop=False)
    before, after = merge_charts(result, merges.loc[[2]], 800)
    assert (before.title, after.title) == (
        "Before: tree 1 with 3 nodes",
        "After: tree 1 with 2 nodes",
    )
    assert set(marks(after, Labels)[-1].ids) == {1, 3, 4, 6, 7}
    assert merge_charts(result, merges.loc[[1]], 800)[1].title == "After: tree 1 is gone"


def test_the_size_curve_states_the_choice(result):
    curve = size_curve(result, result)
    assert size_curve_chart(curve, curve.within(0)).finding == (
        "With 1 of the 3 nodes, AUC goes from 1.000 to 1.000 on training rows, "
        "and from 1.000 to 1.000 on held-out rows."
    )
