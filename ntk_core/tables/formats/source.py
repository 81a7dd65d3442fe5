"""Open a path, bytes or a file, unpack it, and tell its format from its first bytes."""

import bz2
import gzip
import io
import lzma
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, cast

from ntk_core.errors import InputError
from ntk_core.tables import limits
from ntk_core.wording import listed

Source = str | os.PathLike[str] | bytes | IO[bytes] | IO[str]

_PIECE = 2**22
_PACKERS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
}
_NOT_TABLES = {
    b"\x89PNG": "a PNG image",
    b"\xff\xd8\xff": "a JPEG image",
    b"GIF87a": "a GIF image",
    b"GIF89a": "a GIF image",
    b"%PDF-": "a PDF document",
    b"{\\rtf": "a rich text document",
    b"SQLite format 3\0": "an SQLite database",
    b"ARROW1\0": "an Arrow file",
    b"7z\xbc\xaf": "a 7z archive",
    b"Rar!\x1a": "a RAR archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
}
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, OSError)


@contextmanager
def open_source(source: Source, *, limited: bool = True) -> Iterator[tuple[IO[bytes], str]]:
    """Yield an unpacked, seekable stream and its format: "text", "workbook" or "parquet".

    The name of a file is never trusted to say what is in it.
    """
    with ExitStack() as stack:
        stream = _seekable(source, stack, limited)
        head = _head(stream)
        unpack = next((use for magic, use in _PACKERS.items() if head.startswith(magic)), None)
        if unpack:
            stream = stack.enter_context(unpack(stream))
        elif head.startswith(b"PK\x03\x04"):
            stream = _unzipped(stream, stack, limited)
        elif limited:
            limits.check_bytes(stream.seek(0, os.SEEK_END))
        yield stream, _format(_head(stream))


def pieces(stream: IO[bytes], *, limited: bool) -> Iterator[bytes]:
    """Yield the whole stream from its start, refusing it as soon as it is too large."""
    with _unpacking():
        stream.seek(0)
        size = 0
        while piece := stream.read(_PIECE):
            size += len(piece)
            if limited:
                limits.check_bytes(size)
            yield piece


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(
            f"The file is damaged or cut short ({error}). Download or export it again."
        ) from error


def _head(stream: IO[bytes]) -> bytes:
    with _unpacking():
        stream.seek(0)
        head = stream.read(16)
        stream.seek(0)
    return head


def _format(head: bytes) -> str:
    if not head:
        raise InputError("The file is empty. Check that the download or export finished.")
    for magic, what in _NOT_TABLES.items():
        if head.startswith(magic):
            raise not_a_table(what)
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    return "parquet" if head.startswith((b"PAR1\x15", b"PAR1\0")) else "text"


def not_a_table(what: str) -> InputError:
    """Return the error for a file that is ``what``."""
    return InputError(
        f"The file is {what}, not a table that can be read. "
        "Export the table as CSV, an Excel workbook or Parquet."
    )


def _seekable(source: Source, stack: ExitStack, limited: bool) -> IO[bytes]:
    if isinstance(source, bytes | bytearray | memoryview):
        return io.BytesIO(source)
    if isinstance(source, str | os.PathLike):
        source = stack.enter_context(_open_path(Path(source)))
        if source.seekable():
            return source
    if not hasattr(source, "read"):
        raise InputError(
            f"A table cannot be read from a {type(source).__name__}. "
            "Give a path, bytes or an open file."
        )
    # The file is read more than once, and the caller's own must stay open.
    copy = stack.enter_context(tempfile.SpooledTemporaryFile(max_size=16 * _PIECE))  # noqa: SIM115
    try:
        while piece := source.read(_PIECE):
            copy.write(piece.encode(errors="replace") if isinstance(piece, str) else piece)
            if limited:
                limits.check_bytes(copy.tell())
    except UnicodeDecodeError as error:
        raise InputError(
            f'The file was opened as {error.encoding} text, which it is not. Open it with "rb".'
        ) from error
    return cast(IO[bytes], copy)


def _open_path(path: Path) -> IO[bytes]:
    try:
        return path.expanduser().open("rb")
    except FileNotFoundError:
        raise InputError(f'The file "{path}" does not exist. Check its name and folder.') from None
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f'Cannot open "{path}": {reason}. Give a file you can read.') from error


def _unzipped(stream: IO[bytes], stack: ExitStack, limited: bool) -> IO[bytes]:
    """Return a workbook as it is, or else the one file in the archive."""
    try:
        with _unpacking():
            archive = stack.enter_context(zipfile.ZipFile(stream))
            names = archive.namelist()
            is_workbook = "[Content_Types].xml" in names or "content.xml" in names
            if limited or is_workbook:
                limits.check_bytes(sum(member.file_size for member in archive.infolist()))
            if is_workbook:
                return stream
            files = [name for name in names if not name.endswith("/") and "__MACOSX" not in name]
            if len(files) != 1:
                raise InputError(
                    f"The zip archive holds {len(files)} files ({listed(files)}). "
                    "Unpack it, and give the one with the table."
                )
            return stack.enter_context(archive.open(files[0]))
    except (RuntimeError, NotImplementedError, UnicodeDecodeError) as error:
        raise InputError(
            "The zip archive has a password or an unusual format. Unpack it, and give the table."
        ) from error
