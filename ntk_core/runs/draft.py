"""An uploaded file that is not yet a run, with the choices made about it so far.

Each visitor has one draft. It is on disk, so a reload loses neither file nor choices.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from filelock import FileLock

from ntk_core.estimators.recipe import Recipe
from ntk_core.files import write_atomically
from ntk_core.runs.disk import child, damaged, from_json, new_id, saving, to_json, write_json
from ntk_core.runs.memo import Memo
from ntk_core.runs.older import upgraded_draft
from ntk_core.tables.options import ReadOptions, UnknownColumnsError
from ntk_core.tables.reading import Table, read_table
from ntk_core.wording import listed

_CHOICES = "draft.json"
_tables = Memo(size=8)


@dataclass(frozen=True)
class TestUpload:
    """A file to score in place of held-out rows."""

    name: str
    upload: str
    options: ReadOptions = field(default_factory=ReadOptions)


@dataclass(frozen=True)
class Choices:
    """The content of ``draft.json``.

    Attributes:
        upload: The id under which the bytes are kept.
        recipe: It keeps what was chosen for a column that is now the target, or on another sheet.
        digest: That of the file which a run's table first came from, where this is a copy of one.
    """

    name: str
    upload: str
    recipe: Recipe = field(default_factory=Recipe)
    sample: str | None = None
    test: TestUpload | None = None
    digest: str = ""


class Draft:
    def __init__(self, folder: Path, choices: Choices) -> None:
        self.folder = folder
        self.choices = choices

    @classmethod
    def read(cls, folder: Path) -> Draft | None:
        choices = _read_choices(folder)
        return cls(folder, choices) if choices else None

    @classmethod
    def create(cls, folder: Path, name: str, data: bytes, **choices: Any) -> Draft:
        """Replace the draft in a folder. The old one goes only once the new one is whole."""
        draft = cls(folder, Choices(name, new_id(), **choices))
        with saving(), _lock(folder):
            write_atomically(draft.path, data)
            draft._write()
        return draft

    @property
    def name(self) -> str:
        """The file's name, for display. It never becomes a path."""
        return self.choices.name

    @property
    def path(self) -> Path:
        return self._path_of(self.choices.upload)

    @property
    def test_path(self) -> Path | None:
        return self._path_of(self.choices.test.upload) if self.choices.test else None

    @property
    def id(self) -> str:
        return self.choices.upload

    @property
    def options(self) -> ReadOptions:
        return self.choices.recipe.reading

    @property
    def recipe(self) -> Recipe:
        """The choices that apply to the table as it is now read."""
        chosen = replace(self.choices.recipe, reading=self.table.options)
        return chosen.for_columns(self.table.frame.columns)

    @property
    def version(self) -> str:
        """A text that changes with the file and with every choice."""
        return hashlib.sha256(to_json(self.choices)).hexdigest()[:16]

    @property
    def table(self) -> Table:
        """The file as read with the current options."""
        return _tables.get((self.path, to_json(self.options)), self._read_table)

    @property
    def test_table(self) -> Table | None:
        """The test file, with its columns read as the table's are."""
        if (test := self.choices.test) is None:
            return None
        key = self.path, to_json(self.options), to_json(test), *self.recipe.left_out
        like = self.table.trained_on(self.recipe.left_out)
        return _tables.get(
            key, lambda: read_table(self._content(test.upload), test.options, like=like)
        )

    def _read_table(self) -> Table:
        content = self._content(self.choices.upload)
        try:
            table = read_table(content, self.options)
        except UnknownColumnsError as error:
            # Another sheet or header line has other columns. The choices wait for their return.
            table = read_table(content, self.options.for_columns(error.names))
            note = f"The choices made for {listed(error.unknown)} do not apply: no such column."
            table = replace(table, notes=(*table.notes, note))
        return replace(table, digest=self.choices.digest or table.digest)

    def _content(self, upload: str) -> bytes:
        try:
            return self._path_of(upload).read_bytes()
        except FileNotFoundError as error:
            raise damaged(self.name) from error

    def _path_of(self, upload: str) -> Path:
        return child(self.folder, upload).with_suffix(".upload")

    def update(self, *, options: ReadOptions | None = None, **changes: Any) -> None:
        """Save new ``options`` for reading, or other fields of the recipe."""
        changes |= {} if options is None else {"reading": options}
        self._change(lambda now: replace(now, recipe=replace(now.recipe, **changes)))

    def update_settings(self, **changes: Any) -> None:
        self._change(lambda now: replace(now, recipe=now.recipe.with_settings(**changes)))

    def set_test(self, name: str, data: bytes) -> None:
        test = TestUpload(name, new_id())

        def change(now: Choices) -> Choices:
            write_atomically(self._path_of(test.upload), data)
            return replace(now, test=test)

        self._change(change)

    def update_test(self, options: ReadOptions) -> None:
        self._change(lambda now: replace(now, test=now.test and replace(now.test, options=options)))

    def discard_test(self) -> None:
        self._change(lambda now: replace(now, test=None))

    def _change(self, change: Callable[[Choices], Choices]) -> None:
        with saving(), _lock(self.folder):
            current = _read_choices(self.folder)
            # Choices about a file that another tab has since replaced mean nothing.
            if current is not None and current.upload == self.choices.upload:
                self.choices = from_json(to_json(change(current)), Choices, _CHOICES)
                self._write()

    def _write(self) -> None:
        write_json(self.folder / _CHOICES, self.choices)
        for earlier in set(self.folder.glob("*.upload")) - {self.path, self.test_path}:
            earlier.unlink(missing_ok=True)

    def discard(self) -> None:
        with saving(), _lock(self.folder):
            current = _read_choices(self.folder)
            if current is not None and current.upload == self.choices.upload:
                for path in [self.folder / _CHOICES, *self.folder.glob("*.upload")]:
                    path.unlink(missing_ok=True)


def _read_choices(folder: Path) -> Choices | None:
    try:
        saved = upgraded_draft(json.loads((folder / _CHOICES).read_bytes()))
    except FileNotFoundError:
        return None
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise damaged(_CHOICES) from error
    return from_json(json.dumps(saved).encode(), Choices, _CHOICES)


def _lock(folder: Path) -> FileLock:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileLock(folder / "draft.lock", timeout=30)
