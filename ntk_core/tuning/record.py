"""A snapshot of a study, with the numbers of the paper's Figure 3."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from optuna import Study
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from ntk_core.errors import InputError
from ntk_core.tuning.history import has_score
from ntk_core.wording import joined, quoted

TEST_SCORE = "test_score"
"""The user attribute in which a trial may note its score on test rows."""

_STATES = {
    TrialState.COMPLETE: "complete",
    TrialState.PRUNED: "pruned",
    TrialState.FAIL: "failed",
    TrialState.RUNNING: "running",
    TrialState.WAITING: "waiting",
}


def leaders(scores: np.ndarray) -> np.ndarray:
    """Return the position of the highest score so far, at each position. Ties keep the first."""
    improves = np.append(True, scores[1:] > np.maximum.accumulate(scores)[:-1])
    return np.maximum.accumulate(np.where(improves, np.arange(len(scores)), 0))


@dataclass(frozen=True, eq=False)
class StudyRecord:
    """A study's trials at one moment. People count trials from 1, where Optuna counts from 0."""

    name: str
    metric: str
    direction: StudyDirection
    trials: tuple[FrozenTrial, ...]

    @classmethod
    def of(cls, study: Study) -> Self:
        if len(study.directions) > 1:
            raise InputError(
                f"The study {quoted(study.study_name)} has several objectives, so no trial is "
                "simply the best. Choose a study with one objective."
            )
        metric = (study.metric_names or ["score"])[0]
        return cls(study.study_name, metric, study.direction, tuple(study.trials))

    @property
    def maximises(self) -> bool:
        return self.direction == StudyDirection.MAXIMIZE

    @cached_property
    def scored(self) -> list[FrozenTrial]:
        return [trial for trial in self.trials if has_score(trial)]

    @cached_property
    def numbers(self) -> np.ndarray:
        return np.array([trial.number + 1 for trial in self.scored])

    @cached_property
    def scores(self) -> np.ndarray:
        return np.array([trial.values[0] for trial in self.scored])

    @cached_property
    def test_scores(self) -> np.ndarray | None:
        """Each scored trial's test score, where all of them have one."""
        noted = [trial.user_attrs.get(TEST_SCORE) for trial in self.scored]
        return np.array(noted) if all(isinstance(score, float) for score in noted) else None

    @cached_property
    def leaders(self) -> np.ndarray:
        """For each scored trial, the position in ``scored`` of the best until then."""
        return leaders(self.scores if self.maximises else -self.scores)

    @property
    def best(self) -> FrozenTrial:
        return self.scored[self.leaders[-1]]

    @property
    def tally(self) -> str:
        """Such as "28 complete and 2 failed"."""
        counts = Counter(trial.state for trial in self.trials)
        return joined(
            f"{counts[state]:,} {word}" for state, word in _STATES.items() if counts[state]
        )

    def frame(self) -> pd.DataFrame:
        """Return one row per trial: its number, state, score and settings."""
        outcomes = pd.DataFrame(
            [(trial.number + 1, _STATES[trial.state], trial.value) for trial in self.trials],
            columns=["Trial", "State", "Score"],
        )
        settings = pd.DataFrame([trial.params for trial in self.trials])
        mixed = settings.select_dtypes(object, exclude="str").columns
        settings = settings.astype(dict.fromkeys(mixed, "str"))
        clashing = {name: f"{name} (setting)" for name in outcomes.columns}
        return outcomes.join(settings.rename(columns=clashing))
