"""Write a file so that a reader finds the old content or the new, never a part."""

import os
import re
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ntk_core.errors import InputError


class FileKind(NamedTuple):
    """What a command writes. ``start`` matches the opening bytes of one that it wrote before."""

    name: str
    start: bytes
    suffixes: tuple[str, ...]


MODEL = FileKind("a model", rb'.{8}\{"__metadata__":\{"ntk":', (".ntk",))
TEXT_MODEL = FileKind("a text classifier", rb'.{8}\{"__metadata__":', (".safetensors",))
PDF = FileKind("a PDF", rb"%PDF-", (".pdf",))
SQL = FileKind("a query", rb"-- A model from Neural Tree Kernel", (".sql",))
PYTHON = FileKind("a Python file", rb"# A model from Neural Tree Kernel", (".py",))
PMML = FileKind("a PMML file", rb'<\?xml.{0,200}name="Neural Tree Kernel"', (".pmml", ".xml"))
CARD = FileKind("a card's table", rb"kind,column,part,value,from,to,", (".csv",))
SCORED = FileKind(
    "a scored table", rb"[^\n\0]*\bprediction\b[^\n\0]*\bwarnings\b", (".csv", ".tsv", ".txt")
)
_KINDS = (MODEL, TEXT_MODEL, PDF, SQL, PYTHON, PMML, CARD, SCORED)
_OPENING_BYTES = 1_000_000


def write_atomically(path: str | os.PathLike[str], content: bytes | Iterable[bytes]) -> None:
    """Write beside ``path``, flush to the disk, then rename over it.

    A link is followed, and a file keeps its mode. A device or a pipe is written to as it is.
    """
    parts = [content] if isinstance(content, bytes) else content
    try:
        if _is_stream(Path(path)):
            with Path(path).open("wb") as stream:
                stream.writelines(parts)
        else:
            _replace(Path(os.path.realpath(path)), parts)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f'Cannot write "{path}": {error.strerror or error}. '
            "Check that the folder exists, is writable and has free space."
        ) from error


def _replace(target: Path, parts: Iterable[bytes]) -> None:
    draft = target.parent / f".{secrets.token_hex(8)}.part"
    try:
        with draft.open("xb") as file:
            # Before any content, which a private file must not show even in its draft.
            if target.exists():
                shutil.copymode(target, draft)
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()


def check_destination(out: str | Path, kind: FileKind, *inputs: str | Path | None) -> None:
    """Find a bad ``--out`` before the work, rather than after it."""
    out = Path(out)
    if out.is_dir():
        raise InputError(f'"{out}" is a folder.\nGive --out the name of a file.')
    for path in map(Path, filter(None, inputs)):
        if out.exists() and path.exists() and out.samefile(path):
            raise InputError(f'--out would overwrite "{path}".\nChoose another name.')
        if path.is_dir() and out.parent.exists() and out.parent.samefile(path):
            raise InputError("--out would lie among the table's files.\nChoose another folder.")
    if out.exists() and not os.access(out, os.W_OK):
        raise InputError(f'"{out}" is read-only.\nMake it writable, or choose another --out.')
    if out.is_file() and not _may_replace(out, kind):
        raise InputError(
            f'--out would replace "{out}", which is not {kind.name}.\n'
            "Choose another name, or delete that file first."
        )
    folder = Path(os.path.realpath(out)).parent
    if not (_is_stream(out) or (folder.is_dir() and os.access(folder, os.W_OK))):
        raise InputError(
            f'Cannot write "{out}": its folder is missing or read-only.\n'
            "Make the folder, or choose another --out."
        )


def _may_replace(path: Path, kind: FileKind) -> bool:
    """Judge by the content where it is one of ours, and otherwise by the name."""
    with path.open("rb") as file:
        start = file.read(_OPENING_BYTES)
    found = next((other for other in _KINDS if re.match(other.start, start, re.DOTALL)), None)
    if found is not None:
        return found == kind
    # Someone's data, under the same suffix.
    if kind in (SCORED, CARD, PMML) and len(start.splitlines()) > 1:
        return False
    return not start or path.suffix.lower() in kind.suffixes
