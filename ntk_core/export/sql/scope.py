"""Write the steps that read one column, each in terms of the earlier ones."""

from __future__ import annotations

import re
import string
from collections.abc import Mapping

from ntk_core.export.program import Expression, Formula, Step, formula
from ntk_core.tables.parsing.cells import SPACES

# SQLite's parser has room for about 30 nested calls, and the query around them takes some.
_MOST_NESTED = 8
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_ASCII_SPACES = "".join(c for c in SPACES if c.isascii() and c != "\0")
_OTHER_SPACES = "".join(c for c in SPACES if not c.isascii())
# A database that counts bytes would trim parts of letters along with these spaces.
_SPACES = Step(
    "spaces",
    formula(
        "{plain} || CASE WHEN LENGTH('é') = 1 THEN {other} ELSE '' END",
        plain=_ASCII_SPACES,
        other=_OTHER_SPACES,
    ),
)


class Scope:
    """The named steps of one column. A formula can use each as ``{name}``.

    It begins with ``{raw}``, the column as stored, and ``{trimmed}``, its text. ``LEADING(text,
    characters)`` in a formula is the start of the text that has only those characters.
    """

    def __init__(self, prefix: str, raw: Step) -> None:
        self._prefix = prefix
        self._known: dict[str, Expression] = {
            "raw": raw,
            "digits": string.digits,
            "letters": string.ascii_lowercase,
            "trimmed": formula("TRIM(CAST({raw} AS TEXT), {spaces})", raw=raw, spaces=_SPACES),
        }
        self._count = 0

    def __call__(self, text: str, **arguments: Expression) -> Formula:
        text = re.sub(
            r"LEADING\((\{\w+\}), ([^()]+)\)",
            r"SUBSTR(\1, 1, LENGTH(\1) - LENGTH(LTRIM(\1, \2)))",
            text,
        )
        known = self._known | arguments
        return Formula(text, {name: known[name] for name in re.findall(r"\{(\w+)\}", text)})

    def let(self, name: str, text: str, **arguments: Expression) -> Step:
        return self.define(name, self(text, **arguments))

    def define(self, name: str, value: Expression) -> Step:
        """Name a step. A name can be given again, and then stands for the later step."""
        self._count += 1
        self._known[name] = step = Step(f"{self._prefix}_{self._count}_{name}", value)
        return step

    def replace(self, name: str, text: str, changes: Mapping[str, str]) -> Step:
        """Name a text in which each of the changes has been made, in turn."""
        value = self(text)
        for count, (old, new) in enumerate(changes.items()):
            is_deep = count and not count % _MOST_NESTED
            inner = self.define(name, value) if is_deep else value
            value = formula("REPLACE({text}, {old}, {new})", text=inner, old=old, new=new)
        return self.define(name, value)


def lower_ascii(text: str) -> str:
    """Do what LOWER_ASCII does in a formula."""
    return text.translate(_ASCII_LOWER)
