"""Which columns a model reads, and how.

Of a long table, a sample makes the `Choice`. A survey of all its rows then settles the `Columns`.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.base import is_classifier

from ntk_core.errors import InputError
from ntk_core.estimators.inputs import as_special_values
from ntk_core.estimators.parameters import NeuralTreeParameters
from ntk_core.features.encoder import Encoder
from ntk_core.features.learning import decide_columns, exposure_column, learn_encoder
from ntk_core.features.survey import LevelSurvey, NumberSurvey, Survey, survey
from ntk_core.metrics.rows import Rows
from ntk_core.tables.cautions import giveaways
from ntk_core.tables.limits import MAX_LEVELS
from ntk_core.tables.schema import ColumnReading
from ntk_core.tables.screening import is_unvaried, set_aside
from ntk_core.tables.target import Labelled

_TOO_MANY = f"Too many levels: over the limit of {MAX_LEVELS:,}. Group them."


@dataclass(frozen=True)
class Choice:
    """The columns to survey. Of a sample, those include any that may yet vary in other rows.

    Attributes:
        unusable: Why each id, free text or constant cannot be learned from.
        are_named: The columns have the user's names, without which none is set aside.
        is_sample: Not all the rows were seen.
    """

    readings: list[ColumnReading]
    exposure: ColumnReading | None
    unusable: dict[str, str]
    are_named: bool
    is_sample: bool

    @classmethod
    def of(
        cls, model: NeuralTreeParameters, rows: Rows, *, named: bool, share: float = 1
    ) -> Choice:
        """``rows`` are this ``share`` of the table."""
        frame, unread = rows.X, model.unread_columns
        if model.validation.column is not None:  # An unusable one is refused before training.
            model.splitter(frame, rows.y)
        unusable = (
            {str(name): why for name, why in set_aside(frame, share).items()} if named else {}
        )
        closed = [name for name, why in unusable.items() if share == 1 or not is_unvaried(why)]
        surveyed = frame.drop(columns=[*closed, *(name for name in unread if name in frame)])
        if surveyed.columns.empty:
            raise _no_column(unusable | unread)
        special, exposure = _special_values(model, rows), None
        if (name := model.exposure_column) is not None:
            exposure_column(frame, name, special)
            exposure = ColumnReading(name, "number")
        return cls(decide_columns(surveyed, special), exposure, unusable, named, share < 1)

    def survey(self, rows: Rows) -> list[Survey]:
        """Survey each reading's column, and then any exposure."""
        cases = rows.weights.values if rows.weights.are_counts else None
        return survey(rows.X, [*self.readings, *filter(None, [self.exposure])], cases)

    def reasons(self, surveys: Sequence[Survey]) -> dict[str, str]:
        """Return ``unusable`` as all the rows show it."""
        reasons = dict(self.unusable)
        if not self.is_sample:
            return reasons
        for reading, found in zip(self.readings, surveys, strict=False):
            if found.varies:
                reasons.pop(reading.name, None)
            if self.are_named and isinstance(found, LevelSurvey) and len(found.labels) > MAX_LEVELS:
                reasons[reading.name] = _TOO_MANY
        return {
            name: why.replace(" rows", " sampled rows") if " different values in " in why else why
            for name, why in reasons.items()
        }


@dataclass(frozen=True)
class Columns:
    """Of the ``given`` columns, those that the model reads and those that it has ``set_aside``.

    Attributes:
        signs: The directions, by column name.
        ids: The unusable column that best tells rows apart, if any does.
        leaks: The columns that may give the target away.
    """

    given: tuple[str, ...]
    are_named: bool
    target: str
    encoder: Encoder
    readings: list[ColumnReading]
    set_aside: dict[str, str]
    signs: dict[str, int]
    ids: tuple[str, ...]
    leaks: tuple[str, ...]

    @classmethod
    def of(
        cls,
        model: NeuralTreeParameters,
        rows: Rows,
        choice: Choice,
        surveys: Sequence[Survey],
        latents: int,
    ) -> Columns:
        frame, unread, unusable = rows.X, model.unread_columns, choice.reasons(surveys)
        ignored = unusable | {name: why for name, why in unread.items() if name in frame}
        kept = [at for at, reading in enumerate(choice.readings) if reading.name not in ignored]
        if not kept:
            raise _no_column(ignored)
        readings = [choice.readings[at] for at in kept]
        encoder = learn_encoder(frame, readings, [surveys[at] for at in kept])
        encoder, signs = model.directed(encoder, list(frame), latents)
        task = "classification" if is_classifier(model) else "regression"
        leaks = giveaways(Labelled(frame, rows.y, task, ()), encoder.names)
        if choice.exposure is not None:
            found = surveys[-1]
            assert isinstance(found, NumberSurvey)
            name, special = choice.exposure.name, _special_values(model, rows)
            encoder = Encoder((*encoder.columns, exposure_column(frame, name, special, found)))
        return cls(
            given=tuple(frame.columns),
            are_named=choice.are_named,
            target=str(rows.y.name),
            encoder=encoder,
            readings=readings,
            set_aside=ignored,
            signs=signs,
            ids=_telling_column(frame, [name for name in unusable if name not in unread]),
            leaks=tuple(leaks),
        )


def _special_values(model: NeuralTreeParameters, rows: Rows) -> dict[str, Any]:
    return as_special_values(model.special_values, rows.X, str(rows.y.name))


def _no_column(ignored: dict[str, str]) -> InputError:
    reasons = " ".join(f'"{name}": {why}' for name, why in list(ignored.items())[:5])
    return InputError(
        f"No column is left to learn from. {reasons} "
        "Add a column of numbers, dates or labels that repeat."
    )


def _telling_column(frame: pd.DataFrame, ignored: list[str]) -> tuple[str, ...]:
    variety = {name: frame[name].head(10_000).astype(str).nunique() for name in ignored}
    return tuple(sorted((n for n in variety if variety[n] > 1), key=lambda n: -variety[n])[:1])
