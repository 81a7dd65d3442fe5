"""A model's directions in plain words, and the effects that turn back for want of one.

``monotonic_cst`` speaks of ``classes_[1]``. People speak of the class that they watch, which may
be the other one.

Shapes: G values of a column, C columns.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.decisions.sensitive import used_columns
from ntk_core.decisions.verdicts import class_names, class_to_watch, positive_class
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.explanations.cell_text import cell_text
from ntk_core.features.columns import Column, LevelColumn
from ntk_core.features.directions import directions_text
from ntk_core.tables.levels import label_text
from ntk_core.wording import listed, quoted

_QUANTILES = 21
# An effect turns back when it moves against its main way by this share of that main move.
_LEAST_TURN = 0.02


@dataclass(frozen=True)
class Subject:
    """What a direction is said of. ``turn`` is -1 where it falls as the model's latent rises."""

    words: str
    turn: int = 1

    @classmethod
    def of_model(cls, model: Model) -> Subject:
        if not isinstance(model, NeuralTreeClassifier):
            return cls(f"the predicted {model.target_name_}")
        return cls._of_class(class_names(model), positive_class(model), model.target_name_)

    @classmethod
    def of_target(cls, y: pd.Series, task: str) -> Subject | None:
        """Before training. None for three or more classes, where no direction can hold."""
        if task != "classification":
            return cls(f"the predicted {y.name}")
        labels, counts = np.unique(y.to_numpy(), return_counts=True)
        if len(labels) != 2:
            return None
        names = tuple(map(label_text, labels))
        return cls._of_class(names, class_to_watch(names, counts), str(y.name))

    @classmethod
    def _of_class(cls, names: tuple[str, ...], at: int, target: str) -> Subject:
        return cls(f"the chance that {target} is {quoted(names[at])}", 2 * at - 1)


@dataclass(frozen=True)
class Turn:
    """An effect that goes both ways."""

    column: Column
    sentence: str


def describe_directions(model: Model) -> list[str]:
    """Say which directions the model keeps to."""
    directed = [column for column in model.encoder_.columns if column.name in model.directions_]
    if not directed:
        return []
    subject = Subject.of_model(model)
    signs = {name: subject.turn * sign for name, sign in model.directions_.items()}
    return directions_text(directed, signs, subject.words)


def contradiction(model: Model) -> str:
    """Sentences where the training rows go against a direction, else empty."""
    twins = model.twins_
    alone = [name for name in model.contradicted_ if name not in twins]
    sentences = [_against(alone)] if alone else []
    sentences += [_beside_twin(name, twins[name]) for name in model.contradicted_ if name in twins]
    return " ".join(sentences)


def _beside_twin(name: str, twin: str) -> str:
    return (
        f"Taken alone, {quoted(name)} follows its direction. But it is nearly a twin of "
        f"{quoted(twin)}, and what it adds to that column goes the other way. The model keeps to "
        "the direction, at some cost to the fit. Consider leaving one of the two out."
    )


def _against(names: list[str]) -> str:
    one = len(names) == 1
    return (
        f"The training rows go against the direction{'' if one else 's'} set for "
        f"{listed(names, len(names))}. The model keeps to {'it' if one else 'them'} all the same, "
        f"at some cost to the fit. Check that {'it' if one else 'each'} is the right way round."
    )


def find_turns(model: Model) -> list[Turn]:
    """Return the columns whose mean effect both rises and falls, the largest turn first."""
    if model.gp_.n_latents > 1 or model.preset not in ("readable", "scorecard") or model.hidden:
        return []
    subject, used, found = Subject.of_model(model), used_columns(model), []
    for at, column in enumerate(model.encoder_.columns):
        if column.name not in used or len(grid := _grid(model, at)) < 3:
            continue
        effect = subject.turn * _mean_effect(model, at, grid)
        moves = sorted((_largest_rise(effect, 1), _largest_rise(effect, -1)))
        if moves[0][0] > max(_LEAST_TURN * moves[1][0], 1e-9 * np.abs(effect).max()):
            first, second = (
                f"{'rises' if sign > 0 else 'falls'} as {column.name} goes from "
                f"{' to '.join(cell_text(column, grid[i], quote=True) for i in ends)}"
                for _, ends, sign in sorted(moves, key=lambda move: move[1])
            )
            sentence = f"{subject.words[0].upper()}{subject.words[1:]} {first}, but {second}."
            if _turns_again(effect, moves[0][0]):
                sentence += " It turns elsewhere too."
            found.append((moves[0][0], Turn(column, sentence)))
    return [turn for _, turn in sorted(found, key=lambda pair: -pair[0])]


def _grid(model: Model, at: int) -> Floats:
    """Return (G,) cells in order: a column's ordered levels, or its knots and quantiles."""
    column = model.encoder_.columns[at]
    if isinstance(column, LevelColumn):
        return np.array([column.levels.index(level) for level in column.order], dtype=float)
    own = [table.slots for table in model.gp_.tables if table.at == at]
    amounts = column.amounts(model.background_cells_[:, at])
    amounts = amounts[~np.isnan(amounts)]
    # Weekdays, months and hours come round again, and whole numbers without knots are labels.
    if not len(amounts) or not all(slots.knots for slots in own):
        return amounts[:0]
    knots = np.setdiff1d([knot for slots in own for knot in slots.knots], column.codes)
    if not model.gp_.trees:
        return knots
    return np.union1d(knots, np.quantile(amounts, np.linspace(0, 1, _QUANTILES), method="nearest"))


def _mean_effect(model: Model, at: int, grid: Floats) -> Floats:
    """Return the mean value or log-odds, (G,), when every background row has each value in turn."""
    rows = np.repeat(model.background_cells_[None], len(grid), axis=0)
    rows[..., at] = grid[:, None]
    latent = model.latent_mean(np.concatenate(rows))
    return model.gp_.log_odds(latent).reshape(len(grid), -1).mean(1)


def _largest_rise(effect: Floats, sign: int) -> tuple[float, tuple[int, int], int]:
    """Return the largest move of this sign from one place to a later one, with both places."""
    rises = np.triu(sign * (effect - effect[:, None]))
    start, stop = np.unravel_index(rises.argmax(), rises.shape)
    return float(rises[start, stop]), (int(start), int(stop)), sign


def _turns_again(effect: Floats, turn: float) -> bool:
    """Whether, of its moves of at least half that size, it has more than two."""
    is_moving = np.diff(effect) != 0
    signs, steps = np.sign(np.diff(effect))[is_moving], np.abs(np.diff(effect))[is_moving]
    runs = np.bincount(np.cumsum(np.diff(signs, prepend=signs[0]) != 0), steps)
    return bool((runs > turn / 2).sum() > 2)
