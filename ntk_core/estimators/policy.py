"""What is done with a classifier's answers: its cut-off, its referrals and its reasons."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count

from ntk_core.errors import InputError
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.wording import listed, quoted

VALUE = "{value}"
"""In a wording, it stands for the row's own value."""


@dataclass(frozen=True)
class Adverse:
    """The class for which a row is owed reasons.

    Attributes:
        position: Its place in ``classes_``.
        codes: A code and a wording by column. Where either is empty, the default serves.
        gap_wordings: By column, the wording for a row with a gap or a special code there.
    """

    position: int
    codes: dict[str, tuple[str, str]] = field(default_factory=dict)
    gap_wordings: dict[str, str] = field(default_factory=dict)

    def numbered(self, columns: Sequence[str]) -> Adverse:
        """Give each column without a code the one of its place, or else the first that is free."""
        codes = dict(self.codes)
        taken = {code for code, _ in codes.values()}
        for place, name in enumerate(columns, start=1):
            code, wording = codes.get(name, ("", ""))
            if not code:
                numbers = chain([place], count(len(columns) + 1))
                code = next(f"R{n:02}" for n in numbers if f"R{n:02}" not in taken)
                taken.add(code)
            codes[name] = code, wording
        return replace(self, codes=codes)

    def worded(self, given: Mapping[str, Sequence[str]], columns: Collection[str]) -> Adverse:
        """Add, by column, a code, a wording and perhaps a wording for a gap."""
        codes, gap_wordings = dict(self.codes), dict(self.gap_wordings)
        for name, parts in given.items():
            if name not in columns:
                raise InputError(
                    f"The model reads no column {quoted(name)}, so it cannot be a reason. Choose "
                    f"from {listed(columns, 10)}."
                )
            if not isinstance(parts, tuple | list) or len(parts) not in (2, 3):
                raise InputError(
                    f'{quoted(name)} needs a code and a wording, such as ("R1", "Too little '
                    'income"). A wording for a gap may follow them.'
                )
            code, wording, *for_gap = (" ".join(str(part).split()) for part in parts)
            codes[name] = code, _checked_wording(wording)
            if for_gap:
                gap_wordings[name] = _checked_wording(for_gap[0])
        gap_wordings = {name: wording for name, wording in gap_wordings.items() if wording}
        return Adverse(self.position, codes, gap_wordings)


@dataclass(frozen=True)
class Policy:
    """All that is set on a trained classifier. The fields are the keys under which runs save it.

    Attributes:
        target, classes: What it was set for. The positions refer to these classes.
        by_interval: The share to refer is measured as formats 1 and 2 measured it.
    """

    target: str = ""
    classes: tuple[str, ...] = ()
    cutoff: Cutoff | None = None
    referral_share: float | None = None
    adverse: Adverse | None = None
    by_interval: bool = False

    def for_classes(self, classes: tuple[str, ...]) -> Policy:
        """Return it for another model's classes, less any part about a class that they lack."""
        places = {
            at: classes.index(name) for at, name in enumerate(self.classes) if name in classes
        }
        cutoff = adverse = None
        if self.cutoff is not None and self.cutoff.positive in places:
            cutoff = replace(self.cutoff, positive=places[self.cutoff.positive])
        if self.adverse is not None and self.adverse.position in places:
            adverse = replace(self.adverse, position=places[self.adverse.position])
        return Policy(self.target, classes, cutoff, self.referral_share, adverse)


def with_plain_value(wording: str) -> str:
    """Spell `VALUE` one way, whatever its case and spacing."""
    return re.sub(r"\{\s*value\s*\}", VALUE, wording, flags=re.IGNORECASE)


def _checked_wording(wording: str) -> str:
    wording = with_plain_value(wording)
    if strange := re.findall(r"\{[^{}]*\}", wording.replace(VALUE, "")):
        raise InputError(
            f"The wording {quoted(wording)} holds {strange[0]}, which a letter would print as it "
            f"is. Write {VALUE} for the row's value, or take the braces out."
        )
    return wording
