"""What a visitor changed after training: merges, corrections, the decision policy and notes.

Each visitor has an edits file of their own in the run's folder. Until they change something
they see the owner's, so a shared link shows the owner's work and nobody can alter another's.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from pydantic import Field

from ntk_core.errors import InputError
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.policy import Adverse
from ntk_core.estimators.step import Action, Step
from ntk_core.runs.disk import from_json, read_json, saved_as, saving, to_json, write_json
from ntk_core.runs.folder import RunFolder

Merges = tuple[dict[str, Any], ...]
"""Rows of ``interpret(...).merges`` that were applied together, and are undone together."""

_Cutoff = Annotated[
    Cutoff, saved_as(positive=int, threshold=float, costs=tuple[float, float] | None)
]
_Adverse = Annotated[Adverse, saved_as(position=int, codes=dict[str, tuple[str, str]])]
_Correction = Annotated[
    Step,
    saved_as(action=Action, arguments=dict[str, Any], text=str, reason=str, number=float | None),
]


@dataclass(frozen=True)
class Edits:
    """The fields are the keys of an edits file.

    Attributes:
        steps: Merges and corrections, in their order. Format 1 named their key.
        undone: How many of the steps that came in the model's own file were taken back first.
    """

    steps: Annotated[tuple[Merges | _Correction, ...], Field(alias="merges")] = ()
    cutoff: _Cutoff | None = None
    kept: dict[str, Any] = field(default_factory=dict)
    referral_share: float | None = None
    adverse: _Adverse | None = None
    undone: int = 0

    @property
    def of_model(self) -> "Edits":
        """Only what changes the predictions, without the policy that acts on them."""
        return Edits(self.steps, undone=self.undone)

    @property
    def corrections(self) -> list[Step]:
        return [step for step in self.steps if isinstance(step, Step)]

    def digest(self) -> str:
        """Return a short text that changes whenever the model does."""
        return hashlib.sha256(to_json(replace(self, kept={}))).hexdigest()[:12]

    def as_stored(self) -> "Edits":
        """Return these edits as they would come back from the disk."""
        return from_json(to_json(self), Edits, "edits")


def read_edits(folder: RunFolder, visitor: str, owner: str) -> Edits:
    try:
        return (
            read_json(folder.edits_file(visitor), Edits)
            or read_json(folder.edits_file(owner), Edits)
            or Edits()
        )
    except InputError as error:
        raise InputError(
            "The saved changes to this run (merges, corrections, cut-off and notes) are damaged.\n"
            "Whoever made them can discard them on the Train page. The model as trained is kept."
        ) from error


def change_edits(
    folder: RunFolder, visitor: str, owner: str, change: Callable[[Edits], Edits]
) -> Edits:
    """Apply a change to the edits on disk, under a lock, so that two tabs lose nothing."""
    with saving(), folder.editing_lock:
        folder.record()
        edits = change(read_edits(folder, visitor, owner)).as_stored()
        path = folder.edits_file(visitor)
        path.parent.mkdir(exist_ok=True)
        write_json(path, edits)
    return edits
