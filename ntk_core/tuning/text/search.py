"""Search for the best fine-tuning recipe, and keep the best classifier in a file."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from optuna import Study, Trial
from optuna.samplers import BaseSampler
from optuna.storages import BaseStorage
from optuna.trial import FixedTrial, FrozenTrial

from ntk_core.errors import InputError
from ntk_core.files import write_atomically
from ntk_core.tuning.studies import complete_trials, continue_to, join_study
from ntk_core.tuning.text.classifier import read_header
from ntk_core.tuning.text.recipe import suggest_recipe
from ntk_core.tuning.text.task import FineTuned, TextTask


@dataclass(frozen=True)
class Winner:
    """The trial whose classifier was saved. It was chosen on validation accuracy alone."""

    study: str
    trial: int
    settings: dict[str, Any]
    validation: float
    test: float


def setup_of(task: TextTask) -> dict[str, Any]:
    """Return all that must be the same for two trials' scores to compare."""
    return {
        "data": task.corpus.digest(),
        "model": task.pretrained.encoder.name_or_path,
        "max_length": (task.pretrained.tokenizer.truncation or {})["max_length"],
        "seed": task.seed,
    }


def setup_tag(task: TextTask) -> str:
    """Return a short hash of the setup, to tell studies of one table apart."""
    return hashlib.sha256(json.dumps(setup_of(task)).encode()).hexdigest()[:6]


def join_text_study(storage: BaseStorage, name: str, sampler: BaseSampler, task: TextTask) -> Study:
    return join_study(storage, name, sampler, setup_of(task), "validation accuracy", "maximize")


def tune_text(
    task: TextTask,
    study: Study,
    trials: int,
    out: Path,
    on_trial: Callable[[Study, FrozenTrial], None] | None = None,
) -> Winner:
    """Bring the study to this many trials. ``out`` holds the best classifier all along."""
    best_file = _BestFile(out, study.study_name, setup_tag(task))

    def objective(trial: Trial) -> float:
        attempt = task.run(trial)
        best_file.offer(attempt, trial)
        return attempt.validation

    continue_to(study, objective, trials, on_trial)
    best = max(complete_trials(study), key=lambda trial: trial.values[0])
    saved = best_file.winner()
    if saved is None or saved.validation < best.values[0]:
        # The best trial ran on another machine, or its file is gone.
        saved = best_file.offer(task.attempt(suggest_recipe(FixedTrial(best.params))), best)
    return saved


class _BestFile:
    """A classifier file that several processes may improve, and that a kill leaves whole."""

    def __init__(self, path: Path, study: str, tag: str) -> None:
        self.path, self.study, self.tag = path, study, tag
        # Refuse someone else's file now, not after the first trial.
        self.winner()

    def winner(self) -> Winner | None:
        if not self.path.exists():
            return None
        details = read_header(self.path)["details"]
        if details.pop("setup", None) != self.tag or details["study"] != self.study:
            raise InputError(
                f'"{self.path}" holds the classifier of another study. Move it, or save elsewhere.'
            )
        return Winner(**details)

    def offer(self, attempt: FineTuned, trial: Trial | FrozenTrial) -> Winner:
        """Save the attempt if it beats the file's. Return whichever is in the file."""
        with FileLock(self.path.with_name(f".{self.path.name}.lock")):
            saved = self.winner()
            if saved is not None and saved.validation >= attempt.validation:
                return saved
            won = Winner(self.study, trial.number, trial.params, attempt.validation, attempt.test)
            attempt.classifier.details = {**asdict(won), "setup": self.tag}
            write_atomically(self.path, attempt.classifier.to_bytes())
            return won
