"""Find a text file's encoding, from chardet's ranking."""

import re
from collections.abc import Iterable

import chardet

from ntk_core.tables.formats.source import not_a_table
from ntk_core.tables.options import ENCODINGS, AmbiguityError
from ntk_core.wording import quoted

_UNICODE_FORMS = ("ascii", "utf-8-sig", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
_WESTERN = "cp1252"
_TIE = 0.95


def find_encoding(stream: Iterable[bytes]) -> str:
    """Judge by the first piece that is not all ASCII, however late in the file it comes."""
    sample = b""
    for piece in stream:
        if not (sample := piece).isascii():
            break
    ranking = chardet.detect_all(
        sample,
        ignore_threshold=True,
        max_bytes=len(sample),
        compat_names=False,
        include_encodings=(*ENCODINGS, *_UNICODE_FORMS),
    )
    best, confidence = ranking[0]["encoding"], ranking[0]["confidence"]
    if best is None:
        raise not_a_table("binary data")
    western = [found["confidence"] for found in ranking if found["encoding"] == _WESTERN]
    # chardet knows letters. On a sign such as "£", it has next to no evidence.
    if western and _differ_in_signs_alone(sample, best):
        if western[0] >= _TIE * confidence:
            return _WESTERN
        _ask_if_different(sample, best)
    return "utf-8" if best in ("ascii", "utf-8-sig") else best


def _differ_in_signs_alone(sample: bytes, other: str) -> bool:
    used = (bytes([byte]) for byte in set(sample))
    pairs = ((byte.decode(_WESTERN, "replace"), byte.decode(other, "replace")) for byte in used)
    disputed = [western for western, theirs in pairs if western != theirs]
    return bool(disputed) and not any(map(str.isalpha, disputed))


def _ask_if_different(sample: bytes, other: str) -> None:
    for word in re.split(rb'[\s,;|"]', sample):
        readings = {name: quoted(word.decode(name, "replace")) for name in (_WESTERN, other)}
        if readings[_WESTERN] != readings[other]:
            raise AmbiguityError("The file's encoding is unclear.", "encoding", readings)
