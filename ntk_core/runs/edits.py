"""What a visitor changed after training: merges, corrections, the decision policy and notes.

Each visitor has an edits file of their own in the run's folder. Until they change something
they see the owner's, so a shared link shows the owner's work and nobody can alter another's.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal, get_args

from pydantic import Field

from ntk_core.errors import InputError
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.policy import Adverse, Policy
from ntk_core.estimators.step import Action, Step
from ntk_core.runs.disk import damaged, from_json, saved_as, saving, to_json, write_json
from ntk_core.runs.folder import RunFolder
from ntk_core.runs.older import upgraded_edits

Merges = tuple[dict[str, Any], ...]
"""Rows of ``interpret(...).merges`` that were applied together, and are undone together."""

PolicyPart = Literal["cutoff", "referral_share", "adverse"]

_Cutoff = Annotated[
    Cutoff, saved_as(positive=int, threshold=float, costs=tuple[float, float] | None)
]
_Adverse = Annotated[
    Adverse, saved_as(position=int, codes=dict[str, tuple[str, str]], gap_wordings=dict[str, str])
]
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
        by_interval: The share to refer was set in format 2, and keeps that rule.
        cleared: The parts of the policy in the model's own file that were taken off.
        earlier: These edits before the last undo or reset, until the model changes again.
    """

    steps: Annotated[tuple[Merges | _Correction, ...], Field(alias="merges")] = ()
    cutoff: _Cutoff | None = None
    kept: dict[str, Any] = field(default_factory=dict)
    referral_share: float | None = None
    adverse: _Adverse | None = None
    undone: int = 0
    by_interval: bool = False
    cleared: tuple[PolicyPart, ...] = ()
    earlier: "Edits | None" = None

    def policy_differs(self, other: "Edits", part: PolicyPart) -> bool:
        ours, theirs = ((getattr(x, part), part in x.cleared) for x in (self, other))
        return ours != theirs

    def over(self, policy: Policy) -> Policy:
        """Return the policy in force, given the one in the model's own file."""
        own = {part: getattr(self, part) for part in get_args(PolicyPart)}
        if self.referral_share is not None:
            policy = replace(policy, by_interval=self.by_interval)
        return replace(
            policy, **{k: v for k, v in own.items() if v is not None or k in self.cleared}
        )

    @property
    def of_model(self) -> "Edits":
        """Only what changes the predictions, without the policy that acts on them."""
        return Edits(self.steps, undone=self.undone)

    @property
    def corrections(self) -> list[Step]:
        return [step for step in self.steps if isinstance(step, Step)]

    def digest(self) -> str:
        """Return a short text that changes whenever the model does."""
        return hashlib.sha256(to_json(replace(self, kept={}, earlier=None))).hexdigest()[:12]

    def as_stored(self) -> "Edits":
        """Return these edits as they would come back from the disk."""
        return from_json(to_json(self), Edits, "edits")


def parse_edits(data: bytes) -> Edits:
    try:
        data = json.dumps(upgraded_edits(json.loads(data))).encode()
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise damaged("edits.json") from error
    return from_json(data, Edits, "edits.json")


def read_edits(folder: RunFolder, visitor: str, owner: str) -> Edits:
    try:
        for whose in (visitor, owner):
            with suppress(FileNotFoundError):
                return parse_edits(folder.edits_file(whose).read_bytes())
        return Edits()
    except (InputError, OSError) as error:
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
