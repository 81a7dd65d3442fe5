import re

import numpy as np
import pandas as pd
import pytest

from ntk_core import InputError, interpret
from ntk_core.features.learning import learn_encoder, with_ramps
from ntk_core.features.printing import round_within
from ntk_core.wording import percent
from tests.handmade import applicants, build, gate, random_model

X = applicants()


def stump(weights, table=X, **settings):
    model = build(table, [weights], [0.5, -0.25], depth=1, classes=["no", "yes"], **settings)
    return interpret(model, table, model.predict(table))


@pytest.mark.parametrize(
    ("weights", "rule"),
    [
        (gate(X, 59, age=-2), "age < 30 (missing: no)"),
        (gate(X, -59, age=2), "age ≥ 30 (missing: yes)"),
        (gate(X, -3.14159, rate=1), "rate ≥ 3.14 (missing: yes)"),
        (gate(X, -314.159, rate=100), "rate ≥ 3.142 (missing: yes)"),
        (
            gate(X, -3, home={"free": 5, "tied": 5}),
            'home is "free" or "tied" (missing: no; new level: no)',
        ),
        (gate(X, 3, home={"tied": -9}), 'home is not "tied" (missing: yes; new level: yes)'),
        (gate(X, 1, age=1), "always (how firmly depends on age)"),
        (gate(X, -1), "never"),
    ],
)
def test_one_column_prints_as_a_threshold_or_levels(weights, rule):
    assert stump(weights).nodes["rule"].tolist() == [rule]


def test_dates_print_as_dates():
    table = pd.DataFrame({"opened": pd.date_range("2024-01-01", "2024-01-30")})
    result = stump([-5.0, 0.0], table)
    assert result.leaves["rule"].tolist() == [
        "opened before 2024-01-16",
        "opened on or after 2024-01-16",
    ]


def test_a_node_may_read_only_the_gaps():
    result = stump([0.0, 9.0, 0.0], pd.DataFrame({"pay": [1.0, 2.0, 3.0, np.nan]}))
    assert result.leaves["rule"].tolist() == ["pay is missing", "pay is not missing"]


def test_a_threshold_is_not_rounded_past_the_zeros_beside_it():
    table = pd.DataFrame({"debt": [0.0] * 50 + [*np.linspace(1.5, 1000.5, 50)]})
    result = stump(gate(table, -0.004, debt=0.04), table)
    assert result.rules.goes_left(result.cells)[0].tolist() == [False] * 50 + [True] * 50


def test_a_column_that_bends_back_needs_a_table():
    table = X[["rate"]]
    plain = learn_encoder(table)
    encoder = with_ramps(plain, plain.read(table), 2)
    result = stump([0, 9, -9, -0.5], table, encoder=encoder)
    assert re.match(r"at least \d+ points from rate: 0 at 0 → 1000? at", result.nodes["rule"][0])
    exact = encoder.expand(result.cells) @ [0, 9, -9] - 0.5 > 0
    assert np.mean(result.rules.goes_left(result.cells)[0] == exact) > 0.99


def test_a_points_table_restates_the_node():
    result = stump(gate(X, -1.5, age=0.025, job={"chef": 0.78}))
    average = round(80 * (X["job"] == "chef").mean())
    assert result.nodes["rule"][0] == (
        'at least 103 points from job: 80 if "chef", '
        f'{average} if missing, 0 if "clerk", {average} if anything else; '
        "age: 0 at 20 → 100 at 59, 49 if missing"
    )
    assert result.leaves["rule"][1] == (
        'at node 1, under 103 points, favoured by job "clerk" and low age'
    )


def test_a_table_of_levels_is_small_and_exact():
    result = stump(gate(X, -700, home={"own": 701, "rent": 402, "free": 95}, job={"chef": 299}))
    rule = result.rules.rule(1, 1)
    assert max(printed.table.points.max() for printed in rule.tables) < 100
    expected = (X["home"] == "own") | (X["home"] == "rent") & (X["job"] == "chef")
    assert result.rules.goes_left(result.cells)[0].tolist() == expected.tolist()


def test_a_route_omits_levels_that_went_elsewhere():
    gates = [gate(X, 3, home={"own": -9}), gate(X, -3, home={"own": 9, "tied": 9}), gate(X, 1)]
    model = build(X, gates, [1, 0, 0, 0], depth=2)
    leaves = interpret(model, X, X["age"]).leaves
    assert leaves["rule"][0] == 'home is not "own"; then home is "tied"'


def follow_text(text, row):
    """Score a row from the exported text alone, as a person with a pencil would."""

    def points(line):
        name, cases = line.split(": ", 1)
        if cases.startswith("under half a point"):
            return 0
        if "→" in cases:
            values, knots = np.array(re.findall(r"(\d+) at ([\d.]+)", cases), dtype=float).T
            return np.interp(row[name], knots, values)
        return next(
            int(case.split()[0])
            for case in re.split(r", (?=\d)", cases)
            if f'"{row[name]}"' in case
        )

    def answer(rule, table):
        if cut := re.match(r"at least (\d+) points", rule):
            return sum(map(points, table)) >= int(cut[1]) - 1e-9
        if test := re.match(r"(\w+) ([<≥]) ([\d.]+)", rule):
            return (row[test[1]] < float(test[3])) == (test[2] == "<")
        if test := re.match(r'(\w+) is (not |other than )?(".*")', rule):
            return (f'"{row[test[1]]}"' in test[3]) != bool(test[2])
        return {"always": True, "never": False}[re.match("[a-z]+", rule)[0]]

    total = float(re.search(r"Base score: (\S+)", text)[1])
    for tree in text.split("\nTree ")[1:]:
        wanted = "  node"
        for head, *table in (part.split("| ") for part in re.split(r"\n(?! *\|)", tree)):
            if not head.startswith(wanted):
                continue
            rule = head.split(": ", 1)[1].strip()
            if rule.startswith("add "):
                total += float(rule[4:])
                break
            indent = len(head) - len(head.lstrip()) + 4
            wanted = " " * indent + ("yes" if answer(rule, table) else "no")
    return total


@pytest.mark.parametrize("seed", range(3))
def test_following_the_text_by_hand_gives_the_stated_agreement(seed):
    model = random_model(X, seed, classes=["no", "yes"], sharpness=2)
    result = interpret(model, X, model.predict(X))
    scores = np.array([follow_text(result.rules_text(), row) for row in X.to_dict("records")])
    np.testing.assert_allclose(scores, result.rules.predict(result.cells)[:, 0], atol=1e-9)
    assert result.rule_agreement == np.mean((scores > 0) == (model.predict(X) == "yes")) < 1


@pytest.mark.parametrize("sharpness", [1, 30, 1000])
def test_rounding_turns_next_to_no_row(loans, sharpness):
    table = loans[["age", "income", "amount", "purpose", "sex", "opened"]]
    model = random_model(table, 0, trees=8, sharpness=sharpness)
    result = interpret(model, table, loans["loss"])
    exact = model.gp_.dense.weights @ model.encoder_.expand(result.cells).T
    exact += model.gp_.dense.biases[:, None]
    turned = result.rules.goes_left(result.cells) != (exact > 0)
    assert turned.mean() < 0.003
    assert np.abs(exact[turned]).max() < max(0.2, sharpness / 50)


def test_the_table_export_has_every_node_and_leaf():
    table = stump(gate(X, 59, age=-2)).rules_table()
    assert table["part"].tolist() == ["base score", "node 1", "leaf 1", "leaf 2"]
    assert table.loc[1, ["if_yes", "if_no"]].tolist() == ["leaf 1", "leaf 2"]
    assert table["rule"].tolist()[2:] == ["age < 30", "age ≥ 30"]
    assert table["adds_to_yes"].dropna().tolist() == [0, 1, -0.5]


def test_networks_say_that_they_have_no_rule(networks):
    result = interpret(networks.model, networks.X, networks.y)
    assert result.nodes["rule"].str.contains("a small network").all()
    for export in (result.rules_text, result.rules_table, lambda: result.sql("loans")):
        with pytest.raises(InputError, match="small networks"):
            export()


def test_printing_never_hides_a_few_rows():
    assert [percent(s) for s in (0, 1e-5, 0.004, 0.5, 0.996, 0.99999, 1)] == [
        "0%", "<0.1%", "0.4%", "50%", "99.6%", ">99.9%", "100%",
    ]  # fmt: skip
    assert [round_within(1234.567, slack) for slack in (0.005, 0.5, 60)] == [1234.57, 1235, 1200]
