"""The yes-or-no model as one SELECT.

Four steps nest: clean the columns, find each tree's leaf, add up the scores, and decide.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import pandas as pd
from scipy.special import logit

from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.export.sql_inputs import DAYS_SINCE_1970, SqlInput, sql_name, sql_value
from ntk_core.features.columns import Column, LevelColumn
from ntk_core.kernel.shape import TreeShape
from ntk_core.trees.rules.book import Rule, Rulebook
from ntk_core.trees.rules.conditions import Fixed, LevelSet, Threshold
from ntk_core.trees.rules.points import TIE, PointsRule, PrintedTable

# Without it a planner may paste each step into every place where the next one uses it.
_FENCE = f"LIMIT {2**62 - 1} OFFSET 0 -- no real limit: it has this step computed once"
# SQLite refuses expressions over 1,000 deep, and a flat sum is as deep as it is long.
_LONGEST_SUM = 100
# A class this far ahead has a probability of 1, and more could overflow EXP.
_FAR_AHEAD = 500


def write_sql(
    rules: Rulebook, rows: pd.DataFrame, table: str, keep: Sequence[str], dialect: str
) -> str:
    """Write the query. ``rows`` show how the table's values are spelled."""
    rules.require_exportable()
    if dialect not in DAYS_SINCE_1970:
        raise InputError(f"dialect is {dialect!r}. Choose one of: {', '.join(DAYS_SINCE_1970)}.")
    if not isinstance(table, str) or not table.strip():
        raise InputError("The query needs a table to read. Give the table's name.")
    keep = [keep] if isinstance(keep, str) else keep
    model, writer = rules.model, _Writer(rules, rows, dialect)
    trees = model.gp_.shape.trees
    leaves = [f"{writer.branch(tree, tree.root)} AS tree_{tree.number}" for tree in trees]
    leaves += [
        f"{writer.points(term, k)} AS term_{i}_{k + 1}"
        for i, term in enumerate(rules.terms, start=1)
        for k in range(len(rules.base))
    ]
    scores = [f"{writer.score(k)} AS score_{k + 1}" for k in range(len(rules.base))]

    # Kept columns travel under names of their own, since a rule may need the cleaned column.
    prefix = "kept"
    while any(name.lower().startswith(prefix) for name in model.encoder_.names):
        prefix += "_"
    carried = [f"{prefix}{i}" for i in range(1, len(keep) + 1)]
    first = [f"{i.cleaned()} AS {sql_name(i.column.name)}" for i in writer.inputs.values()]
    first += [f"t.{sql_name(name)} AS {alias}" for name, alias in zip(keep, carried, strict=True)]
    source = sql_name(table)
    for items in (first, leaves + carried, scores + carried):
        source = f"(\n{_select(items or ['1 AS one'], source)}\n{_FENCE}\n)"
    last = [f"{alias} AS {sql_name(name)}" for name, alias in zip(keep, carried, strict=True)]
    return _select([f"{_decision(model)} AS prediction", *last], source) + "\n"


@dataclass(frozen=True)
class _Writer:
    """Writes expressions, and notes in ``inputs`` the columns that they need."""

    rules: Rulebook
    rows: pd.DataFrame
    dialect: str
    inputs: dict[str, SqlInput] = field(default_factory=dict)

    def branch(self, tree: TreeShape, at: int, depth: int = 1) -> str:
        """Write the number of the leaf in which a row ends."""
        if tree.is_leaf(at):
            return str(tree.leaf_at(at))
        left, right = (self.branch(tree, child, depth + 1) for child in tree.children[at])
        test, line = self._test(self.rules.rule(tree.number, at)), "\n" + "  " * (depth + 1)
        return f"CASE WHEN {test}{line}THEN {left}{line}ELSE {right} END"

    def score(self, latent: int) -> str:
        shape = self.rules.model.gp_.shape
        parts = [f"CAST({sql_value(self.rules.base[latent])} AS DOUBLE PRECISION)"]
        for tree in shape.trees:
            amounts = (self.rules.effects[shape.leaf_index[tree.number, n]] for n in tree.leaves)
            cases = zip(tree.leaves, amounts, strict=True)
            whens = " ".join(f"WHEN {leaf} THEN {sql_value(a[latent])}" for leaf, a in cases)
            parts.append(f"CASE tree_{tree.number} {whens} END")
        parts += [f"term_{i + 1}_{latent + 1}" for i in range(len(self.rules.terms))]
        return _sum(parts, "\n    + ")

    def _input(self, column: Column) -> SqlInput:
        if column.name not in self.inputs:
            self.inputs[column.name] = SqlInput(column, self.rows[column.name], self.dialect)
        return self.inputs[column.name]

    def _test(self, rule: Rule) -> str:
        if isinstance(rule, PointsRule):
            total = _sum([self.points(table) for table in rule.tables], "\n      + ")
            return f"{total}\n      >= {rule.cut} - {TIE:f}"
        if isinstance(rule, Threshold):
            source = self._input(rule.column)
            if math.isinf(rule.cut):
                return f"{source.name} IS {'' if rule.gap_left else 'NOT '}NULL"
            test = f"{source.name} {'<' if rule.low_left else '>='} {source.cell(rule.cut)}"
            return f"{test} OR {source.name} IS NULL" if rule.gap_left else test
        if isinstance(rule, LevelSet):
            named = not rule.unseen_left
            test = self._input(rule.column).is_among(
                rule.levels(named), gaps=rule.gap_left == named
            )
            return test if named else f"NOT ({test})"
        assert isinstance(rule, Fixed)
        return f"1 = {int(rule.left)}"

    def points(self, printed: PrintedTable, latent: int = 0) -> str:
        source, slots, column = self._input(printed.column), printed.table.slots, printed.column
        name, points = source.name, list(map(sql_value, printed.table.points[:, latent]))
        cases = []
        for group, own in zip(slots.groups, points[len(slots.knots) :], strict=False):
            cells = [cell for cell in group if not math.isnan(cell)]
            has_gap = len(cells) < len(group)
            if isinstance(column, LevelColumn):
                test = source.is_among([column.levels[int(cell)] for cell in cells], gaps=has_gap)
            elif slots.part:
                test = f"{source.part(slots.part)} IN ({', '.join(str(int(c)) for c in cells)})"
            else:
                test = " OR ".join([*map(source.is_code, cells), *[f"{name} IS NULL"] * has_gap])
            cases.append((test, own))
        unlisted = [(source.is_code(code), points[-1]) for code in slots.codes]
        cases = unlisted + cases if slots.part else cases + unlisted
        knots = list(zip(map(source.cell, slots.knots), points, strict=False))
        for (x0, y0), (x1, y1) in pairwise(knots):
            line = f"{y0} + ({y1} - {y0}) * ({name} - {x0}) / ({x1} - {x0})"
            cases += [(f"{name} <= {x0}", y0)] * (x0 == knots[0][0]) + [(f"{name} <= {x1}", line)]
        cases += [(f"{name} IS NOT NULL", last) for _, last in knots[-1:]]
        return _case(cases, points[-1], " ")


def _decision(model: Model) -> str:
    if not isinstance(model, NeuralTreeClassifier):
        return "CASE WHEN score_1 < 0 THEN 0 ELSE score_1 END" if model.floor_ == 0 else "score_1"
    labels, cutoff = [sql_value(label) for label in model.classes_], model.cutoff_
    if cutoff is not None and cutoff.threshold == 0:
        return labels[cutoff.positive]
    if len(labels) == 2:
        if cutoff is None:
            return _case([("score_1 > 0", labels[1])], labels[0], " ")
        needed = sql_value(min(float(logit(cutoff.threshold)), _FAR_AHEAD))
        test = f"{'' if cutoff.positive else '-'}score_1 >= {needed}"
        return _case([(test, labels[cutoff.positive])], labels[1 - cutoff.positive], " ")
    scores = {f"score_{k + 1}": label for k, label in enumerate(labels)}
    cases = []
    if cutoff is not None:
        own = f"score_{cutoff.positive + 1}"
        label = scores.pop(own)
        capped = [
            f"CASE WHEN {s} - {own} > {_FAR_AHEAD} THEN 1e200 "
            f"WHEN {own} - {s} > {_FAR_AHEAD} THEN 0 ELSE EXP({s} - {own}) END"
            for s in scores
        ]
        cases.append((f"1 / (1.0 + {_sum(capped, ' + ')}) >= {cutoff.threshold!r}", label))
    # A class that is reached has lost to none before it, so only those after it need a look.
    *names, last = scores
    for i, name in enumerate(names):
        test = " AND ".join(f"{name} >= {other}" for other in [*names[i + 1 :], last])
        cases.append((test, scores[name]))
    return _case(cases, scores[last], "\n    ")


def _case(cases: list[tuple[str, str]], otherwise: str, gap: str) -> str:
    whens = "".join(f"{gap}WHEN {test} THEN {result}" for test, result in cases)
    return f"CASE{whens}{gap}ELSE {otherwise} END"


def _sum(parts: list[str], plus: str) -> str:
    if len(parts) <= _LONGEST_SUM:
        return plus.join(parts) or "0"
    starts = range(0, len(parts), _LONGEST_SUM)
    return _sum([f"({plus.join(parts[i : i + _LONGEST_SUM])})" for i in starts], plus)


def _select(items: list[str], source: str) -> str:
    # No step is indented as a whole, which would alter names and levels that hold a line break.
    return "SELECT\n  " + ",\n  ".join(items) + f"\nFROM {source} AS t"
