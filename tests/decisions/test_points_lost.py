"""A scorecard's adverse reasons, worked by hand from its card and its table of codes."""

import numpy as np
import pandas as pd
import pytest

import ntk_core
from ntk_core import InputError, NeuralTreeClassifier, Scaling
from ntk_core.decisions.adverse import code_table
from ntk_core.estimators.model_file import from_bytes, to_bytes
from tests.estimators.test_whole_points import applicants, scaled
from tests.trees.rules.pencil import points_of_line


def by_hand(model, row, turn):
    text = ntk_core.interpret(model, *applicants()).rules_text()
    lines = {line.partition(":")[0]: line for line in text.splitlines()}
    lost = {}
    for name, code, reference in code_table(model).iloc[:, :3].itertuples(index=False):
        points = float(np.squeeze(points_of_line(lines[name], row, text)[1]))
        lost[code] = lost.get(code, 0) + turn * (reference - points)
    return [code for code in sorted(lost, key=lambda code: -round(lost[code], 6)) if lost[code] > 0]


@pytest.mark.parametrize(("label", "turn"), [("good", 1), ("bad", -1), (None, 1)])
def test_the_reasons_are_the_points_lost_and_no_code_comes_twice(label, turn):
    X, y = applicants()
    model = scaled(label) if label else NeuralTreeClassifier("scorecard").fit(X, y)
    model = model.with_adverse_class("bad", {"age": ("P", "Age"), "home": ("P", "Home")})
    codes = ntk_core.adverse_reasons(model, X).filter(like="code")
    declined = model.predict(X) == "bad"
    assert ((codes["adverse_code_1"] != "") == declined).all()
    for at in np.flatnonzero(declined)[:12]:
        assert list(filter(None, codes.iloc[at])) == by_hand(model, X.iloc[at], turn)


def test_a_letter_says_nothing_untrue_of_a_gap_a_code_or_a_rounded_value():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"ratio": rng.choice([*rng.uniform(0, 1.2, 8), 1, -9, np.nan], 3000)})
    y = np.where(rng.random(3000) < np.where(X.ratio.between(0, 0.9), 0.1, 0.9), "bad", "good")
    settings = {"bands": {"ratio": [0.9, 1]}, "special_values": {"ratio": [-9]}}
    model = NeuralTreeClassifier("scorecard", scaling=Scaling(), **settings).fit(X, y)
    rows = pd.DataFrame({"ratio": [0.9126174, 0.99996, 12345.678, np.nan, -9]})

    def letters(*wordings):
        worded = model.with_adverse_class("bad", {"ratio": ("R", *wordings)})
        return ntk_core.adverse_reasons(from_bytes(to_bytes(worded)), rows).iloc[:, 0].tolist()

    assert letters("{ Value } is high") == [
        *("0.913 is high", "0.99996 is high", "12,345.68 is high"),
        *("ratio is missing", "ratio is code -9"),
    ]
    assert letters("High", "No ratio is on file")[2:] == ["High", *["No ratio is on file"] * 2]
    with pytest.raises(InputError, match=r"holds \{ratio\}"):
        letters("{ratio} is high")
