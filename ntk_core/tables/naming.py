"""What a column's name hints at."""

import re

_ID_WORDS = frozenset({"id", "uuid", "guid", "identifier"})
_GLUED_ID = re.compile(r"(?:user|customer|client|order|row|member|patient|passenger|loan)id")
_POSTCODE = re.compile(r"(?:^| )(?:zip|zip ?code|post ?code|postal ?code|plz|postleitzahl)$")
_DATE_WORDS = frozenset({"date", "datum", "dob", "fecha"})


def name_words(name: str) -> list[str]:
    """Split "PassengerId" or "loan_id" into lower-case words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W_]+|#", spaced.lower())


def is_named_id(name: str) -> bool:
    """Whether the name calls the column an id."""
    words = name_words(name)
    return bool(
        _GLUED_ID.fullmatch(name.lower()) or _ID_WORDS & set(words[-1:]) or words[:1] == ["id"]
    )


def is_named_postcode(name: str) -> bool:
    """Whether the name is that of a postcode, whose digits are no amount."""
    return bool(_POSTCODE.search(" ".join(name_words(name))))


def is_named_date(name: str) -> bool:
    """Whether the name calls the column a date."""
    return not _DATE_WORDS.isdisjoint(name_words(name))
