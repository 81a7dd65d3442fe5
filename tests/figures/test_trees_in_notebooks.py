import re

import pytest

from ntk_core import InputError, interpret
from tests.handmade import applicants, random_model

X = applicants().rename(columns={"age": "<b>$age$"})


@pytest.fixture(scope="module")
def result():
    return interpret(random_model(X, 0, depth=2, classes=["chef", "clerk"]), X, X["job"])


def test_a_notebook_shows_the_leading_trees_with_the_users_text_as_text(result):
    html = result._repr_html_()
    assert html.count("<svg") == 3
    assert re.findall(r"<h4>Tree (\d)", html) == [str(number) for number in result.ranking[:2]]
    assert "&lt;b&gt;$age$" in html
    assert "<b>" not in html


def test_the_plot_holds_every_panel_on_axes_of_its_own(result):
    figure = result.plot(2)
    domains = [axis.domain for axis in figure.select_yaxes()]
    assert len(domains) == len({trace.yaxis for trace in figure.data}) == 5
    edges = [edge for domain in domains[::-1] for edge in domain]
    assert edges == sorted(edges)
    assert "<b>Tree 2</b>" in [note.text for note in figure.layout.annotations]
    with pytest.raises(InputError, match="no tree 9"):
        result.plot(9)


def test_a_model_without_trees_says_so(treeless):
    result = interpret(*treeless[:3])
    assert "no tree" in result._repr_html_()
    with pytest.raises(InputError, match="no tree"):
        result.plot()
