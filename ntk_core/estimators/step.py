"""One entry in the history of what was done to a model after training."""

from dataclasses import dataclass
from typing import Any, Literal

Action = Literal[
    "merge", "move_cut", "set_leaf", "set_points", "regroup", "drop_term", "drop_column", "refit"
]


@dataclass(frozen=True)
class Step:
    """A correction, or some merges that were applied together.

    Attributes:
        arguments: What it takes to repeat the step, as JSON holds it.
        text: What changed, in words.
        reason: As the person typed it. Merges have none.
        number: A cut or a leaf's amount that the person chose, which rules print unrounded.
    """

    action: Action
    arguments: dict[str, Any]
    text: str = ""
    reason: str = ""
    number: float | None = None
