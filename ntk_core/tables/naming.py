"""What a column's name hints at."""

import re

_ID_WORDS = frozenset({"id", "uuid", "guid", "identifier"})
_GLUED_ID = re.compile(r"(?:user|customer|client|order|row|member|patient|passenger|loan)id")
_POSTCODE = re.compile(r"(?:^| )(?:zip|zip ?code|post ?code|postal ?code|plz|postleitzahl)$")
_DATE_WORDS = frozenset({"date", "datum", "dob", "fecha"})
_AMOUNT_WORDS = frozenset(
    {"age", "aged", "edad", "years", "months", "weeks", "days", "hours", "duration", "tenure"}
    | {"amount", "income", "salary", "price", "balance", "count", "total", "percent", "pct"}
)
_LABEL_WORDS = frozenset({"band", "bracket", "category", "class", "code", "group", "type"})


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


def is_named_amount(name: str) -> bool:
    """Whether the name calls the column an amount, as "age" does and "age_band" does not."""
    words = name_words(name)
    return not _AMOUNT_WORDS.isdisjoint(words) and _LABEL_WORDS.isdisjoint(words)
