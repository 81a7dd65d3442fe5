"""The card laid out as small tables, for a page or the PDF. Every cell is ready to print.

Shapes: K latents.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ntk_core._typing import Floats
from ntk_core.features.printing import decimals_of
from ntk_core.trees.merge_wording import changes_sentence
from ntk_core.trees.rules.book import Rulebook
from ntk_core.trees.rules.card import ModelCard
from ntk_core.trees.rules.listing import position_name, score_names
from ntk_core.trees.rules.points import PointsRule, PrintedTable
from ntk_core.wording import number_text, percent, quoted

MOST_NODES = 64

_MOST_CHARACTERS = 40_000
_LONG_TABLE = 500
_MOST_CLASSES_IN_A_CELL = 4
_MOST_DECIMALS = 8


@dataclass(frozen=True)
class Lookup:
    """A table of ``(case, number)`` rows.

    Attributes:
        adds: Its numbers go into the score, and not into a tree's sum.
        is_wide: It needs a whole line.
    """

    title: str
    note: str
    rows: tuple[tuple[str, str], ...]
    adds: bool
    is_wide: bool


@dataclass(frozen=True)
class Panel:
    """One tree, or some terms.

    Attributes:
        questions: ``(node, question, if yes, if no)``. Empty where a lookup says the same.
    """

    title: str
    note: str
    lookups: tuple[Lookup, ...]
    questions: tuple[tuple[str, str, str, str], ...] = ()


@dataclass(frozen=True)
class Sheet:
    """A whole card.

    Attributes:
        steps: How to work a prediction out, in order.
        notes: The directions that hold, how near the card is to the model, and any changes.
        latents: K, the numbers in a cell.
    """

    steps: tuple[str, ...]
    panels: tuple[Panel, ...]
    notes: tuple[str, ...]
    latents: int


def lay_out(card: ModelCard) -> Sheet | None:
    """Return the card's sheet, or None where `why_no_sheet` has a reason."""
    rules = card.rules
    if not rules.is_printable or len(rules.model.gp_.shape.node_index) > MOST_NODES:
        return None
    decimals = max((decimals_of(term.table.points) for term in rules.terms), default=0)
    lay = _exact_tree if rules.model.gp_.is_exact else _restated_tree
    terms, panels = [], []
    for subject, share in card.parts:
        if isinstance(subject, PrintedTable):
            terms.append(_lookup(subject, decimals, percent(share), adds=True))
        else:
            panels.append(lay(rules, subject, share))
    if terms:
        place = 0 if isinstance(card.parts[0].subject, PrintedTable) else len(panels)
        panels.insert(place, Panel("Terms", "each with its share of the effect", tuple(terms)))
    if len(repr(panels)) > _MOST_CHARACTERS:
        return None
    notes = [*card.directions, _fidelity(rules)]
    notes.append(changes_sentence(rules.model))
    start = _cell(rules.base, decimals_of(rules.base)).removeprefix("+")
    if rules.model.family:
        start = number_text(rules.shown(rules.base)[0])
    steps = tuple(card.steps(start))
    return Sheet(steps, tuple(panels), tuple(filter(None, notes)), len(rules.base))


def why_no_sheet(rules: Rulebook) -> str:
    if not rules.is_printable:
        return "This model's nodes are small networks, which no card can restate."
    return (
        f"This model's rules, with {len(rules.model.gp_.shape.node_index):,} nodes, are too many "
        "to print on a card. The Simplify page can merge them, or export them in full."
    )


def shared_lookups(rules: Rulebook, tree: int) -> tuple[Lookup, ...]:
    """Return the tables whose points a tree's nodes add up."""
    tables = rules.shared_tables(tree)
    decimals = max((decimals_of(table.table.points) for table in tables), default=0)
    lookups = (_lookup(table, decimals, "points", adds=False) for table in tables)
    titles = (rules.title_of(tree, table) for table in tables)
    return tuple(replace(own, title=title) for own, title in zip(lookups, titles, strict=True))


def question_lookups(rules: Rulebook, tree: int) -> Iterator[Lookup]:
    """Yield each question of a tree of ramps, after any table of points that it reads."""
    shared = dict(
        zip((t.table for t in rules.shared_tables(tree)), shared_lookups(rules, tree), strict=True)
    )
    for question in rules.questions(tree):
        title, gate = f"{question.letter}: {question.name}", question.gate
        if gate.is_direct:
            yield replace(_lookup(question.printed, 0, "answer", adds=False), title=title)
            continue
        yield from (shared.pop(table) for table in gate.tables if table in shared)
        no, yes = (number_text(end).replace("-", "−") for end in (gate.no, gate.yes))
        rows = (f"at {no} points or less", "no"), (f"at {yes} points or more", "yes")
        yield Lookup(title, "answer", rows, adds=False, is_wide=False)


def asks_one_sum(rules: Rulebook, tree: int) -> bool:
    """Whether every node of a tree compares the sum of all its tables with a cut."""
    asked = rules.rules_of(tree)
    sums = {
        rule.sum_name if isinstance(rule, PointsRule) and rule.is_shared else "" for rule in asked
    }
    return len(sums) == 1 and all(sums)


def _fidelity(rules: Rulebook) -> str:
    if rules.model.gp_.is_exact:
        return "This card is exactly the model."
    return (
        "The card follows each node as a yes or no, where the model blends both sides. So their "
        "scores differ, most near a threshold."
    )


def _exact_tree(rules: Rulebook, number: int, share: float) -> Panel:
    tree = rules.model.gp_.tree(number)
    decimals = decimals_of(tree.values)
    pairs = zip(tree.shape.leaf_positions, tree.values, strict=True)
    leaves = tuple((rules.answers_to(number, at), _cell((own,), decimals)) for at, own in pairs)
    note = "factor" if rules.model.family else "add"
    if rules.model.family:
        cells = (f"× {number_text(factor)}" for factor in rules.shown(tree.values))
        leaves = tuple(zip((answers for answers, _ in leaves), cells, strict=True))
    lookups = [*question_lookups(rules, number), Lookup("Leaves", note, leaves, True, False)]
    if tree.n_latents > 1:
        factors = tree.effect(np.ones(1))[0]
        cells = (f"× {_cell((own,), decimals_of(factors)).lstrip('+')}" for own in factors)
        rows = tuple(zip(map(quoted, score_names(rules.model)), cells, strict=True))
        lookups.append(Lookup("Class", "factor", rows, True, False))
    return Panel(f"Tree {number}", f"{percent(share)} of the effect", tuple(lookups))


def _restated_tree(rules: Rulebook, number: int, share: float) -> Panel:
    shape = rules.model.gp_.shape
    tree, lookups = shape.tree(number), shared_lookups(rules, number)
    effects = {
        at: rules.effects[shape.leaf_index[number, tree.leaf_at(at)]] for at in tree.leaf_positions
    }
    decimals = decimals_of(rules.effects)
    amounts = {at: _cell(effect, decimals) for at, effect in effects.items()}
    title, note = f"Tree {number}", f"{percent(share)} of the effect"
    if asks_one_sum(rules, number):
        bands = tuple((band, amounts[at]) for band, at in _bands(rules, number))
        is_wide = len(rules.base) > _MOST_CLASSES_IN_A_CELL
        return Panel(title, note, (*lookups, Lookup("Sum of points", "add", bands, True, is_wide)))

    def end(at: int) -> str:
        name = position_name(tree, at)
        return f"{name}: add {amounts[at]}" if tree.is_leaf(at) else f"go to {name}"

    questions = []
    for node, (left, right) in tree.children.items():
        rule = rules.rule(number, node)
        asked = rule.text()
        if isinstance(rule, PointsRule) and rule.is_shared:
            reads_all = len(rule.tables) == len(lookups) > 1
            asked = (
                f"{rule.headline()} from all this tree's tables" if reads_all else rule.question()
            )
        questions.append((f"Node {node}", f"{asked}?", end(left), end(right)))
    return Panel(title, note, lookups, tuple(questions))


def _bands(rules: Rulebook, number: int) -> Iterator[tuple[str, int]]:
    """Yield the sums that end in each leaf, from the highest, with the leaf's position."""
    tree = rules.model.gp_.shape.tree(number)
    for at in tree.leaf_positions:
        (span,) = rules.spans(number, at).values()
        if span.low < span.high:
            # Wrapped after "under", a range would seem to end in the amount printed beside it.
            unbroken = span.text().replace(" ", "\N{NO-BREAK SPACE}")
            yield f"{position_name(tree, at)}: {unbroken}", at


def _lookup(table: PrintedTable, decimals: int, note: str, *, adds: bool) -> Lookup:
    cases = [case.condition() for case in table.knots]
    if table.is_banded:
        cases = list(table.bands.values())
    elif len(cases) == 1:
        cases = ["any amount"]
    elif cases and not table.is_flag:
        is_date = table.column.kind == "date"
        cases[0] += " or earlier" if is_date else " or less"
        cases[-1] += " or later" if is_date else " or more"
    cases += [", ".join(case.values) for case in table.groups]
    is_worded = table.is_share or table.is_factor
    cells = (own.amount if is_worded else _cell(own.points, decimals) for own in table.cases)
    rows = tuple(zip(cases, cells, strict=True))
    is_long = sum(map(len, cases)) > _LONG_TABLE
    is_wide = is_long or table.table.points.shape[1] > _MOST_CLASSES_IN_A_CELL
    return Lookup(table.name, note, rows, adds, is_wide)


def _cell(values: Floats | tuple[float, ...], decimals: int) -> str:
    """Print (K,) numbers with their signs, padded with zeros so that a column lines up."""
    texts = []
    for value in np.asarray(values).tolist():
        size = abs(value)
        digits = number_text(size) if decimals > _MOST_DECIMALS else f"{size:,.{decimals}f}"
        texts.append(("+" if value > 0 else "−" if value else "") + digits)
    return texts[0] if len(texts) == 1 else f"({'; '.join(texts)})"
