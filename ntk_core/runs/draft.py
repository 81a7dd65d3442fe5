"""An uploaded file that is not yet a run, with the choices made about it so far.

Each visitor has one draft. It is on disk, so a reload loses neither file nor choices.
"""

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from ntk_core.files import write_atomically
from ntk_core.metrics.splits import AT_RANDOM, Validation
from ntk_core.runs.disk import child, damaged, new_id, read_json, saving, to_json, write_json
from ntk_core.runs.memo import Memo
from ntk_core.tables.options import ReadOptions, UnknownColumnsError
from ntk_core.tables.reading import Table, read_table
from ntk_core.wording import listed

_CHOICES = "draft.json"
_tables = Memo(size=6)


@dataclass(frozen=True)
class Choices:
    """The content of ``draft.json``. ``upload`` is the id under which the bytes are kept."""

    name: str
    upload: str
    options: ReadOptions = field(default_factory=ReadOptions)
    target: str | None = None
    task: str | None = None
    without: tuple[str, ...] = ()
    sample: str | None = None
    protected: tuple[str, ...] = ()
    validation: Validation = AT_RANDOM


class Draft:
    def __init__(self, folder: Path, choices: Choices) -> None:
        self.folder = folder
        self.choices = choices

    @classmethod
    def read(cls, folder: Path) -> "Draft | None":
        choices = read_json(folder / _CHOICES, Choices)
        return cls(folder, choices) if choices else None

    @classmethod
    def create(cls, folder: Path, name: str, data: bytes, **choices: Any) -> "Draft":
        """Replace the draft in a folder. The old one goes only once the new one is whole."""
        draft = cls(folder, Choices(name, new_id(), **choices))
        with saving(), _lock(folder):
            write_atomically(draft.path, data)
            write_json(folder / _CHOICES, draft.choices)
            for earlier in set(folder.glob("*.upload")) - {draft.path}:
                earlier.unlink(missing_ok=True)
        return draft

    @property
    def name(self) -> str:
        """The file's name, for display. It never becomes a path."""
        return self.choices.name

    @property
    def path(self) -> Path:
        return child(self.folder, self.choices.upload).with_suffix(".upload")

    @property
    def options(self) -> ReadOptions:
        return self.choices.options

    @property
    def target(self) -> str | None:
        return self.choices.target

    @property
    def task(self) -> str | None:
        return self.choices.task

    @property
    def without(self) -> tuple[str, ...]:
        return self.choices.without

    @property
    def unread(self) -> tuple[str, ...]:
        """The columns that are left out, protected or split by."""
        split = filter(None, [self.choices.validation.column])
        return (*self.without, *self.choices.protected, *split)

    @property
    def roles(self) -> dict[str, Any]:
        """The estimator's keywords for the columns that are protected or split by."""
        validation = self.choices.validation
        roles = {
            "protected": list(self.choices.protected),
            "split_by_time": validation.time,
            "split_by_group": validation.group,
        }
        return {name: value for name, value in roles.items() if value}

    @property
    def version(self) -> str:
        """A text that changes with the file and with every choice."""
        return hashlib.sha256(to_json(self.choices)).hexdigest()[:16]

    @property
    def table(self) -> Table:
        """The file as read with the current options."""
        return _tables.get((self.path, to_json(self.options)), self._read_table)

    def _read_table(self) -> Table:
        try:
            content = self.path.read_bytes()
        except FileNotFoundError as error:
            raise damaged(self.name) from error
        try:
            return read_table(content, self.options)
        except UnknownColumnsError as error:
            # Another sheet or header line has other columns. The choices wait for their return.
            table = read_table(content, self.options.for_columns(error.names))
            note = f"The choices made for {listed(error.unknown)} do not apply: no such column."
            return replace(table, notes=(*table.notes, note))

    def update(self, **changes: Any) -> None:
        """Save new ``options``, ``target``, ``task`` or ``without``."""
        if "without" in changes:
            changes["without"] = tuple(changes["without"])
        with saving(), _lock(self.folder):
            current = read_json(self.folder / _CHOICES, Choices)
            # Choices about a file that another tab has since replaced mean nothing.
            if current is not None and current.upload == self.choices.upload:
                self.choices = replace(current, **changes)
                write_json(self.folder / _CHOICES, self.choices)

    def discard(self) -> None:
        with saving(), _lock(self.folder):
            current = read_json(self.folder / _CHOICES, Choices)
            if current is not None and current.upload == self.choices.upload:
                (self.folder / _CHOICES).unlink()
            self.path.unlink(missing_ok=True)


def _lock(folder: Path) -> FileLock:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileLock(folder / "draft.lock", timeout=30)
