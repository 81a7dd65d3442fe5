"""Quote, list and count things in notes and errors."""

from collections.abc import Iterable

_LONGEST = 60


def quoted(value: object) -> str:
    """Return the value in quotation marks, on one line, cut short if it is long."""
    text = "".join(c if c.isprintable() else " " for c in str(value)[: _LONGEST + 1])
    return f'"{text}"' if len(text) <= _LONGEST else f'"{text[: _LONGEST - 1]}…"'


def joined(parts: Iterable[object], most: int = 5) -> str:
    """Return "a, b and c", or "a, b and 7 more" past ``most`` parts."""
    items = list(parts)
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def listed(values: Iterable[object], most: int = 5) -> str:
    """Like `joined`, with each value quoted."""
    items = list(values)
    return joined([*map(quoted, items[:most]), *items[most:]], most)


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
