"""What a classifier makes of its scores, as a program: chances, the verdict and adverse codes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ntk_core.decisions.adverse import MOST_REASONS, columns_by_code
from ntk_core.decisions.borderline import adverse_of
from ntk_core.decisions.points_lost import DECIMALS, better_side, reference_points
from ntk_core.decisions.verdicts import REFER, class_names
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.referrals import Band
from ntk_core.estimators.score_lines import pass_mark, referred_scores
from ntk_core.export.omissions import refers_by_interval
from ntk_core.export.program import (
    Among,
    Constant,
    Expression,
    Formula,
    Place,
    Program,
    Ranking,
    Step,
    choice,
    formula,
    plain_name,
    short,
    weighted,
)
from ntk_core.gp.links import EVEN
from ntk_core.gp.term import Term
from ntk_core.tables.levels import label_text

# PostgreSQL stops where an exponential leaves the range of a double, even at the small end.
EXP = "exp(greatest({power}, -700))"
_LOGISTIC = "1 / (1 + exp(least(greatest({against}, -700), 700)))"
# A row that lies on a line has reached it, in whatever order its score was added up.
_TIE = 1e-10

_Cases = list[tuple[Expression, int]]
"""Conditions, each with the position of the class that the first one to hold decides on."""


def class_outputs(model: NeuralTreeClassifier, scores: Sequence[Step]) -> Program:
    """Return ``prediction``, ``verdict``, each ``probability_<class>`` and a card's ``score``."""
    names = class_names(model)
    values = _logistic(model, scores[0]) if len(scores) == 1 else _softmax(scores)
    chances = [
        Step(f"chance_{plain_name(name, str(k))}", value)
        for k, (name, value) in enumerate(zip(names, values, strict=True), 1)
    ]
    if model.gp_.scale:
        cases, last = _by_score(model, scores[0])
        referrals = _referred_by_score(model, scores[0])
    else:
        best = _greatest("best_chance", [chances[k] for k in _rivals(model)])
        cases, last = _by_chance(model, chances, best)
        referrals = _referred_by_chance(model, chances, best)

    labels = [_label(label) for label in model.classes_]
    prediction = choice(((test, labels[k]) for test, k in cases), labels[last])
    program: dict[str, Expression] = {"prediction": Step("prediction", prediction)}
    if not refers_by_interval(model):
        verdicts = [*((test, REFER) for test in referrals), *((x, names[k]) for x, k in cases)]
        program["verdict"] = choice(verdicts, names[last])
    program |= {f"probability_{name}": own for name, own in zip(names, chances, strict=True)}
    if model.is_scorecard:
        program["score"] = scores[0]
    return program


def reason_outputs(model: Model, prediction: Expression, points: Mapping[Term, Step]) -> Program:
    """Return each ``adverse_code_N`` of a scorecard whose terms give these points."""
    side, reference = better_side(model), reference_points(model)
    losses: dict[str, Expression] = {}
    for code, columns in columns_by_code(model).items():
        expected = round(side * float(reference[columns].sum()), 15)
        own = [(-side, step) for term, step in points.items() if term.at in columns]
        if model.gp_.scale:
            losses[code] = weighted(short(expected), own)
        else:
            loss = weighted(expected, own)
            losses[code] = formula("round({loss} * {unit})", loss=loss, unit=10**DECIMALS)
    assert isinstance(prediction, Step)
    is_adverse = Among(prediction, (_label(model.classes_[adverse_of(model).position]),))
    reasons = Step("reasons", choice([(is_adverse, Ranking(losses))], None))
    return {f"adverse_code_{n}": Place(reasons, n) for n in range(1, MOST_REASONS + 1)}


def _logistic(model: Model, score: Step) -> list[Expression]:
    is_even = formula("{score} > -{even} and {score} < {even}", score=score, even=EVEN)
    odds = Step("log_odds", choice([(is_even, 0.0)], score))
    if scale := model.gp_.scale:
        text = "({score} - {even}) * {slope}"
        odds = Step(
            "log_odds", formula(text, score=score, even=scale.even_score, slope=scale.slope)
        )
    return [formula(_LOGISTIC, against=x) for x in (odds, formula("-{odds}", odds=odds))]


def _softmax(scores: Sequence[Step]) -> list[Expression]:
    top = _greatest("top_score", scores)
    odds = [
        Step(f"odds_{k}", formula(EXP, power=formula("{own} - {top}", own=own, top=top)))
        for k, own in enumerate(scores, 1)
    ]
    total = Step("total_odds", weighted(0, ((1, own) for own in odds)))
    return [formula("{own} / {total}", own=own, total=total) for own in odds]


def _by_score(model: Model, score: Step) -> tuple[_Cases, int]:
    high, mark = model.gp_.favoured, pass_mark(model)
    if math.isinf(mark):
        return [], high if mark < 0 else 1 - high
    return [(formula("{score} >= {mark}", score=score, mark=short(mark)), high)], 1 - high


def _referred_by_score(model: Model, score: Step) -> list[Expression]:
    if (ends := referred_scores(model)) is None:
        return []
    low, high = map(short, ends)
    return [formula("{score} >= {low} and {score} <= {high}", score=score, low=low, high=high)]


def _rivals(model: NeuralTreeClassifier) -> list[int]:
    """Return the classes of which the likeliest is predicted, short of the cut-off."""
    cutoff = model.cutoff_
    return [k for k in range(len(model.classes_)) if cutoff is None or k != cutoff.positive]


def _by_chance(
    model: NeuralTreeClassifier, chances: Sequence[Step], best: Step
) -> tuple[_Cases, int]:
    """Follow `NeuralTreeClassifier.decide`."""
    cases: _Cases = []
    if cutoff := model.cutoff_:
        cases.append((_reaches(chances[cutoff.positive], cutoff.threshold), cutoff.positive))
    *earlier, last = _rivals(model)
    to_beat = chances[last] if len(earlier) == 1 else best
    cases += [(formula("{own} >= {best}", own=chances[k], best=to_beat), k) for k in earlier]
    return cases, last


def _referred_by_chance(
    model: NeuralTreeClassifier, chances: Sequence[Step], best: Step
) -> list[Expression]:
    """Follow `Band.refers`."""
    band, cutoff = model.referrals_, model.cutoff_
    tests: list[Expression] = []
    if not isinstance(band, Band):
        return tests
    if band.ends is not None:
        own, (low, high) = chances[1 if cutoff is None else cutoff.positive], band.ends
        within = formula("{own} <= {high} + {tie}", own=own, high=float(high), tie=_tie(high))
        tests.append(formula("{above} and {within}", above=_reaches(own, low), within=within))
    if band.lead > 1 and len(chances) > 2:
        are_near = (
            formula("{own} * {lead} > {best}", own=chances[k], lead=float(band.lead), best=best)
            for k in _rivals(model)
        )
        near = Step("classes_near_best", weighted(0, ((1, choice([(x, 1)], 0)) for x in are_near)))
        is_close = formula("{near} > 1", near=near)
        if cutoff is not None:
            is_decided = _reaches(chances[cutoff.positive], cutoff.threshold)
            is_close = formula("{close} and not {decided}", close=is_close, decided=is_decided)
        tests.append(is_close)
    return tests


def _reaches(chance: Step, line: float) -> Formula:
    text = "{chance} >= {line} - {tie}" if _tie(line) else "{chance} >= {line}"
    return formula(text, chance=chance, line=float(line), tie=_tie(line))


def _tie(line: float) -> float:
    """Printed points can add up to even odds exactly. `EVEN` has made that exact already."""
    return 0.0 if line == 0.5 else float(f"{_TIE * min(line, 1 - line):.0e}")


def _greatest(name: str, steps: Sequence[Step]) -> Step:
    arguments = {f"x{i}": step for i, step in enumerate(steps)}
    return Step(name, Formula(f"greatest({', '.join(f'{{{x}}}' for x in arguments)})", arguments))


def _label(label: object) -> Constant:
    """Return a class as a truth value, a whole number or text."""
    if isinstance(label, bool | np.bool_):
        return bool(label)
    text = label if isinstance(label, str) else label_text(label)
    is_number = isinstance(label, int | float | np.number) and not isinstance(label, np.timedelta64)
    return int(text) if is_number else str(text)
