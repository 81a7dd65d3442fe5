"""Keep apart the names that a database would take for one."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ntk_core.errors import InputError
from ntk_core.export.sql.dialects import Dialect
from ntk_core.wording import quoted


def require_distinct(
    dialect: Dialect, names: Collection[str], others: Iterable[str], remedy: str
) -> None:
    """Refuse a name that the database cannot tell from another of them, or from the ``others``."""
    by_form = {dialect.as_known(name): name for name in names}
    for other in [*names, *others]:
        if (name := by_form.get(dialect.as_known(other), other)) != other:
            flaw = "ignores the case of names"
            if dialect.longest_name:
                flaw = f"cuts names at {dialect.longest_name} bytes"
            raise InputError(
                f"{dialect.title} {flaw}, so it cannot tell {quoted(other)} from {quoted(name)}. "
                f"{remedy}, or export the model as Python."
            )


def kept_names(dialect: Dialect, keep: Iterable[str], outputs: Iterable[str]) -> dict[str, str]:
    """Name each kept column. One that has an output's name makes way, as in `ntk predict`."""
    taken, names = set(map(dialect.as_known, outputs)), {}
    for column in dict.fromkeys(keep):
        name = column
        while dialect.as_known(name) in taken:
            name = f"input_{name}"
        names[name] = column
        taken.add(dialect.as_known(name))
    return names
