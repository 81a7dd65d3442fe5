"""What the author asks of a report. It imports little, so that the command line can list it."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ntk_core.errors import InputError
from ntk_core.wording import listed

if TYPE_CHECKING:
    from ntk_core.estimators.fitted import Model
    from ntk_core.evaluation.incumbent import IncumbentChoice
    from ntk_core.evaluation.later_rows import LaterRows
    from ntk_core.evaluation.stability import Stability

SECTIONS = {
    "summary": "Summary and limitations",
    "card": "The whole model",
    "purpose": "Purpose",
    "data": "The data and how it was read",
    "performance": "Performance against the baselines",
    "calibration": "Calibration and cut-off",
    "groups": "Groups",
    "trees": "Trees and merges",
    "decisions": "Sample decisions",
    "stability": "Stability",
    "record": "Choices, versions and hashes",
    "sign-off": "Sign-off",
}
"""Each section's key and title, in the order of the report."""

LONGEST_TITLE = 120


@dataclass(frozen=True)
class Brief:
    """See `write_report` for the fields."""

    title: str = ""
    purpose: str = ""
    sections: Collection[str] = tuple(SECTIONS)
    groups: Sequence[str] | None = None
    rows: Sequence[Hashable] = ()
    fixed: Collection[str] | None = None
    stability: Stability | None = None
    label: object = None
    later: LaterRows | None = None
    incumbent: IncumbentChoice | None = None

    def __post_init__(self) -> None:
        if unknown := [key for key in self.sections if key not in SECTIONS]:
            raise InputError(
                f"The report has no section {listed(unknown)}. "
                f"Choose among {listed(SECTIONS, len(SECTIONS))}."
            )
        if not self.sections:
            raise InputError("A report needs at least one section. Choose one.")


def section_title(key: str, model: Model) -> str:
    """Return a section's title. A quantity has no cut-off, and a scorecard no trees."""
    if key == "calibration" and not hasattr(model, "classes_"):
        return f"Calibration of the {'totals and ' * bool(model.family)}intervals"
    if key == "trees" and model.gp_.terms and not model.gp_.drawn.trees:
        return "Columns and their effects"
    return SECTIONS[key]
