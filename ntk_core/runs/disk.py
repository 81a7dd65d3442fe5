"""Where runs are kept, and how their files are named, read and written."""

import errno
import os
import re
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple, make_dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_data_path
from pydantic import GetCoreSchemaHandler, GetPydanticSchema, TypeAdapter, ValidationError
from pydantic_core import CoreSchema, core_schema

from ntk_core.errors import InputError
from ntk_core.files import write_atomically

T = TypeVar("T")

_ID = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")
_STALE_SECONDS = 24 * 3600


def default_home() -> Path:
    """Return ``$NTK_HOME``, or else this user's data folder."""
    named = os.environ.get("NTK_HOME")
    return Path(named).expanduser().resolve() if named else user_data_path("neural-tree-kernel")


def new_id() -> str:
    """Return 128 random bits: knowing a shared run's id is the right to see it."""
    return secrets.token_hex(16)


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def child(folder: Path, identifier: str) -> Path:
    """Join an id to a folder. This is the only way that outside text becomes a path."""
    if not is_id(identifier):
        raise InputError("This is not the id of a run.\nCheck that the link was copied whole.")
    return folder / identifier


@contextmanager
def saving() -> Iterator[None]:
    """Turn a failed write into an error that the user can act on."""
    try:
        yield
    except (OSError, InputError) as error:
        # write_atomically names the path, which is the server's business and not a visitor's.
        cause = error if isinstance(error, OSError) else error.__cause__
        if not isinstance(cause, OSError):
            raise
        full = cause.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        problem = "the disk is full" if full else cause.strerror or "the disk refused"
        remedy = "Free some space" if full else "Check the folder that runs are kept in"
        raise InputError(
            f"Could not save: {problem}. Nothing that was saved before is lost.\n"
            f"{remedy}, then try again."
        ) from cause


@contextmanager
def staging(home: Path) -> Iterator[Path]:
    """Lend an empty folder on the runs' own disk, to be filled and then renamed into place."""
    area = home / "staging"
    folder = area / new_id()
    try:
        with saving():
            # Runs hold users' tables, so other accounts on the machine may not read them.
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(parents=True)
            _sweep(area)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _sweep(area: Path) -> None:
    """Remove what a killed process left half built."""
    for leftover in area.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - leftover.stat().st_mtime > _STALE_SECONDS:
                shutil.rmtree(leftover, ignore_errors=True)


def saved_as(**keys: Any) -> GetPydanticSchema:
    """Name the keys of a dataclass that belongs to another part, in the order of its fields.

    Renaming one of its fields then changes no file.
    """
    saved: Any = make_dataclass("Saved", keys.items())

    def schema(kind: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        read = core_schema.no_info_after_validator_function(
            lambda found: kind(*astuple(found)), handler.generate_schema(saved)
        )
        read["serialization"] = core_schema.plain_serializer_function_ser_schema(
            lambda value: dict(zip(keys, astuple(value), strict=True))
        )
        return read

    return GetPydanticSchema(schema)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def to_json(value: object) -> bytes:
    kind: Any = type(value)
    return _adapter(kind).dump_json(value, indent=1, by_alias=True)


def from_json(data: bytes, kind: type[T], name: str) -> T:
    """Parse JSON into a dataclass, checking every field's type."""
    try:
        return _adapter(kind).validate_json(data)  # type: ignore[arg-type]
    except ValidationError as error:
        raise damaged(name) from error


def write_json(path: Path, value: object) -> None:
    with saving():
        write_atomically(path, to_json(value))


def read_json(path: Path, kind: type[T]) -> T | None:
    """Return the dataclass in a file, or None where there is no such file."""
    try:
        return from_json(path.read_bytes(), kind, path.name)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise damaged(path.name) from error


def damaged(name: str) -> InputError:
    return InputError(
        f'The saved file "{name}" is damaged.\nOpen a downloaded copy of the run, or train again.'
    )
