"""Find a text file's encoding.

chardet knows the letters of languages, and a sign beside a number only misleads it: "£120" comes
back as "Ł120", and "120 €" as Russian. So it is shown the text without such signs.
"""

import re
from collections import Counter
from collections.abc import Iterable

import chardet

from ntk_core.tables.formats.source import not_a_table
from ntk_core.tables.options import ENCODINGS, AmbiguityError
from ntk_core.wording import quoted

_UNICODE_FORMS = ("ascii", "utf-8-sig", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
_WESTERN = "cp1252"
# No part of a word or of a character of several bytes, nor an initial before its full stop.
_SIGN = re.compile(
    (
        r"(?<![A-Za-z\x80-\xff])"
        r"(?:\xa0?(?:[£€¥¢][km]?|[§±½¼¾‰]|°[CF]?|[ck]?m[²³]|µ[gm])\xa0?|(?<=\d)\xa0)"
        r"(?![@-z.\x80-\x9f\xa1-\xff])"
    ).encode(_WESTERN)
)


def find_encoding(stream: Iterable[bytes]) -> str:
    """Judge by the first piece that is not all ASCII, however late in the file it comes."""
    sample = b""
    for piece in stream:
        if not (sample := piece).isascii():
            break
    signs = [] if sample.isascii() else _signs(sample)
    words = _without(signs, sample) if signs else sample
    allowed = (*ENCODINGS, *_UNICODE_FORMS)
    found = chardet.detect(
        words, max_bytes=len(words), compat_names=False, include_encodings=allowed
    )["encoding"]
    if found is None:
        raise not_a_table("binary data")
    if signs and not found.startswith("utf"):
        return _keeping_signs(found, signs, words)
    return "utf-8" if found in ("ascii", "utf-8-sig") else found


def _signs(sample: bytes) -> list[bytes]:
    """Return the Western signs that stand apart from words more often than not."""
    apart = Counter(_SIGN.findall(sample))
    return [sign for sign, count in apart.items() if count > sample.count(sign) / 2]


def _without(signs: list[bytes], sample: bytes) -> bytes:
    """Put spaces in their place, which keeps the bytes of UTF-16 in step."""
    return _SIGN.sub(lambda found: b" " * len(found[0]) if found[0] in signs else found[0], sample)


def _keeping_signs(found: str, signs: list[bytes], words: bytes) -> str:
    """Return the encoding that reads both the signs and the words, or ask if neither does."""
    lost = [sign for sign in signs if not _read_alike(sign, found)]
    if not lost:
        return found
    if _read_alike(words, found):
        return _WESTERN
    raise AmbiguityError(
        f"The encoding is unclear: the file's signs look Western, but its letters suggest {found}.",
        "encoding",
        {name: quoted(lost[0].decode(name, "replace")) for name in (_WESTERN, found)},
    )


def _read_alike(data: bytes, encoding: str) -> bool:
    return data.decode(encoding, "replace") == data.decode(_WESTERN, "replace")
