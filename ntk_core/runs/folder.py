"""A run's folder on disk, and the record of what the run was asked to do."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from filelock import FileLock
from pydantic import Field

from ntk_core import __version__
from ntk_core.errors import InputError
from ntk_core.estimators.recipe import Recipe
from ntk_core.runs.disk import child, damaged, from_json
from ntk_core.runs.older import upgraded_record

FORMAT = 3

# The year 3000, past which some systems cannot show a time. Milliseconds lie far beyond.
_LATEST = 32_503_680_000


@dataclass(frozen=True)
class Record:
    """What a run was asked to do. The fields are the keys of ``run.json``.

    Attributes:
        created: Seconds since 1970.
        owner: The visitor who made it.
        source: The name of the file that the table came from. Never used as a path.
        recipe: All that was chosen, with its target and task.
        test: The name of the file that is scored, where every row of the table trains.
        is_shared: Whoever has the run's link may open it.
        sample: The key of the sample that the table is, if it is one.
        upload: The id of the draft that it was trained from, or that its table first came from.
    """

    name: str
    created: Annotated[float, Field(ge=0, le=_LATEST)]
    owner: str
    source: str
    recipe: Recipe
    test: str | None = None
    is_shared: bool = False
    sample: str | None = None
    upload: str | None = None
    written_by: str = __version__
    format: int = FORMAT


def parse_record(data: bytes, read_table_json: Callable[[], bytes]) -> Record:
    """Read ``run.json``, refusing a format that this release does not know."""
    try:
        saved = json.loads(data)
        found = saved["format"]
        newer = found > FORMAT
        if found < FORMAT:
            data = json.dumps(upgraded_record(saved, json.loads(read_table_json()))).encode()
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise damaged("run.json") from error
    if newer:
        raise InputError(
            f"This run has format {found}, and this release reads up to format {FORMAT}.\n"
            "Upgrade neural-tree-kernel to open it."
        )
    return from_json(data, Record, "run.json")


def no_such_run() -> InputError:
    """One message serves for a private run too, so that a stranger cannot tell that it exists."""
    return InputError(
        "There is no such run. It may have been deleted, or its owner has not shared it.\n"
        "Check that the link was copied whole, or choose another run."
    )


@dataclass(frozen=True)
class RunFolder:
    """The paths of one run. docs/deployment.md describes each file."""

    home: Path
    id: str

    @property
    def path(self) -> Path:
        return child(self.home / "runs", self.id)

    @property
    def record_file(self) -> Path:
        return self.path / "run.json"

    @property
    def model_file(self) -> Path:
        return self.path / "model.ntk"

    def edits_file(self, visitor: str) -> Path:
        return child(self.path / "edits", visitor).with_suffix(".json")

    @property
    def editing_lock(self) -> FileLock:
        # Kept outside the run, so that locking never revives the folder of a deleted run.
        return FileLock(child(self.home / "locks", self.id).with_suffix(".editing"), timeout=30)

    def record(self) -> Record:
        try:
            return parse_record(
                self.record_file.read_bytes(), (self.path / "table.json").read_bytes
            )
        except (FileNotFoundError, NotADirectoryError):
            raise no_such_run() from None
        except OSError as error:
            raise damaged(self.record_file.name) from error
