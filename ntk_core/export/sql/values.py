"""Read a number, a duration or a date in SQL as `standalone` does, from a column of any type.

SQLite has no regular expressions, so text is taken apart by trimming. A step is NULL where the
text does not fit, and a column that is stored with its proper type has no text to work on.
"""

from __future__ import annotations

from collections.abc import Mapping

from ntk_core.export.program import Among, Expression, Step, choice
from ntk_core.export.sql.labels import spelled_out
from ntk_core.export.sql.scope import Scope, lower_ascii
from ntk_core.export.standalone import DAY_COUNTS, SIGNS, TIME_UNITS, Dates, Numbers
from ntk_core.features.columns import NumberColumn
from ntk_core.tables.parsing.cells import GAPS_AMONG_VALUES
from ntk_core.tables.parsing.dates import CENTURY_PIVOT, MONTHS
from ntk_core.tables.parsing.numbers import HOURS_IN
from ntk_core.tables.schema import DURATION
from ntk_core.wording import quoted

_TEXT = "CASE WHEN {stored} IS NULL THEN LOWER_ASCII({trimmed}) END"
_SPACES = {"\xa0": " ", "\u202f": " "}
# The reader keeps a unit in its plain form: "m2" for "m²".
_AS_TYPED = str.maketrans("23μ¥", "²³µ￥")
# With a space between the thousands: a first group of up to three digits, and a last of three.
_GROUPED = """
    CASE WHEN {numeral} NOT LIKE '% %' OR (
        {numeral} || '.' LIKE '% ___.%' AND STRPOS({numeral}, ' ') BETWEEN 2 AND 4
        AND {numeral} NOT LIKE '0%' AND {numeral} NOT LIKE '%.% %' AND {numeral} NOT LIKE '% _ %')
    THEN REPLACE({numeral}, ' ', '') END"""
_MOST_SPANS = 4
# A whole number this many times the longest duration in training counts something finer.
_TOO_LONG = 1000

_WORDS_IN_DATES = {
    **{"1st": "1", "2nd": "2", "3rd": "3", "th": "", "1er": "1", " of ": " ", " de ": " "},
    **dict(zip("äéûç", "aeuc", strict=True)),
    **dict.fromkeys("年月日년월일", "-"),
}
_WITHOUT_WEEKDAY = """
    CASE WHEN SUBSTR({day}, 1, 3) IN ('mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun')
    THEN LTRIM({day}, {letters}) ELSE {day} END"""
_SEPARATORS = "'-/., '"
# A condition on a date's first three numbers, and where its year, month and day then are.
_LAYOUTS = (
    ("{word} <> '' AND {c} <> ''", "NULL", "NULL", "NULL"),
    ("{word} <> '' AND LENGTH({a}) = 4", "{a}", "{named}", "COALESCE(NULLIF({b}, ''), '1')"),
    ("{word} <> ''", "{b}", "{named}", "{a}"),
    (
        "LENGTH({a}) = 8 AND {rest} IN ('', '0')",
        *(f"SUBSTR({{a}}, {x})" for x in ("1, 4", "5, 2", "7")),
    ),
    ("LENGTH({a}) = 4 AND {rest} IN ('', '0')", "{a}", "'1'", "'1'"),
    ("LENGTH({a}) = 4", "{a}", "{b}", "COALESCE(NULLIF({c}, ''), '1')"),
    ("LENGTH({b}) = 4 AND {c} = ''", "{b}", "{a}", "'1'"),
)
_DAYS = """
    CASE WHEN {year} >= 1 AND {month} BETWEEN 1 AND 12 AND {day} BETWEEN 1 AND 31
        AND LTRIM({c}, {digits}) = ''
    THEN FIRST_OF_MONTH({year}, {month}) + {day} - 1 END"""
_AHEAD_OF_UTC = """
    CASE WHEN {zone} = '' THEN 0 WHEN SUBSTR({zone}, 1, 1) NOT IN ('+', '-') THEN NULL
    WHEN LENGTH({zone}) <= 3 THEN NUMERAL({zone}) * 3600
    WHEN LENGTH({zone}) <= 5 THEN NUMERAL(SUBSTR({zone}, 1, LENGTH({zone}) - 2)) * 3600
        + NUMERAL(SUBSTR({zone}, 1, 1) || SUBSTR({zone}, LENGTH({zone}) - 1)) * 60 END"""


def read_number(
    scope: Scope, numbers: Numbers, column: NumberColumn, ticks: float | None
) -> Expression:
    """Return the number. ``ticks`` whole numbers make a second, where pandas stored durations."""
    if numbers.unit not in HOURS_IN:
        scope.let("stored", "STORED_NUMBER({raw})")
        text = scope.let("text", _TEXT)
        return _or_stop(scope, numbers, text, _amount(scope, numbers))
    hours = HOURS_IN[numbers.unit]
    seconds = round(hours * 3600, 6)
    number = scope.let("number", "STORED_NUMBER({raw})")
    stored: Expression = scope("COALESCE({number}, STORED_DURATION({raw}) / {s})", s=seconds)
    if ticks:
        counted = scope("{number} / {ticks}", ticks=ticks * seconds)
        stored = choice([(scope("IS_INTEGER({raw})"), counted)], stored)
    elif numbers.unit == DURATION:
        limit = _TOO_LONG * max(abs(column.low), abs(column.high), 1.0)
        is_finer = scope(
            "IS_INTEGER({raw}) AND ABS({number}) > {limit} AND NOT {is_code}",
            limit=limit,
            is_code=Among(number, column.codes),
        )
        stored = choice([(is_finer, _stop(scope, numbers))], stored)
    scope.define("stored", stored)
    text = scope.let("text", _TEXT)
    amount, time = _amount(scope, numbers), _hours(scope)
    found = scope.let("found", "COALESCE({x}, {time} / {hours})", x=amount, time=time, hours=hours)
    return _or_stop(scope, numbers, text, found)


def read_date(scope: Scope, dates: Dates) -> Expression:
    """Return the days since 1970, in UTC."""
    scope.let("stored", "STORED_INSTANT({raw}) / 86400")
    text = scope.let("text", _TEXT)
    scope.let("count", "NUMERAL({text})")
    counted = [
        (
            scope("{count} >= {low} AND {count} < {high}", low=low, high=high),
            scope("({count} - {epoch}) / {per_day}", epoch=epoch, per_day=per_day),
        )
        for low, high, epoch, per_day in DAY_COUNTS
    ]
    _split_off_clock(scope)
    _split_day(scope, dates.order)
    scope.let("days", _DAYS)
    scope.replace("zone", "{tail}", dict.fromkeys(("z", "utc", "gmt", ":"), ""))
    scope.let("ahead", _AHEAD_OF_UTC)
    # The 30th of February would otherwise be a day in March.
    written = scope(
        "CASE WHEN MONTH_AT({days} * 86400) = {month} AND {hour} <= 24 "
        "THEN ((({days} * 24 + {hour}) * 60 + {minute}) * 60 - {ahead} + {second}) / 86400 END"
    )
    return _or_stop(scope, dates, text, scope.define("found", choice(counted, written)))


def _or_stop(scope: Scope, reader: Numbers | Dates, text: Step, found: Step) -> Expression:
    meanings: dict[float | None, list[str]] = {None: [*GAPS_AMONG_VALUES]}
    for word, value in reader.words.items():
        meanings.setdefault(value, []).append(word)
    return choice(
        [
            (Among(text, (None,)), scope("{stored}")),
            (scope("{x} IS NOT NULL", x=found), found),
            *((Among(text, spelled_out(words)), value) for value, words in meanings.items()),
        ],
        _stop(scope, reader),
    )


def _stop(scope: Scope, reader: Numbers | Dates) -> Expression:
    return scope(
        "STOP({problem} || CAST({raw} AS TEXT) || {remedy})",
        problem=f'The column {quoted(reader.name)} holds "',
        remedy=f'", which cannot be read. Store {reader.form}, or NULL.',
    )


def _amount(scope: Scope, numbers: Numbers) -> Step:
    unit = lower_ascii(numbers.unit)
    units = dict.fromkeys(filter(None, (unit, unit.translate(_AS_TYPED))), " ")
    scope.replace("bare", "{text}", _SPACES | {"−": "-", "–": "-"} | units)
    scope.let("core", "TRIM({bare}, ' +-()')")
    dress = scope.let("dress", "REPLACE(REPLACE({bare}, {core}, '#'), ' ', '')")
    marks = {"'": " ", "’": " "} | ({",": " "} if numbers.mark == "." else {".": " ", ",": "."})
    scope.replace("numeral", "{core}", marks)
    scope.let("numeral", _GROUPED)
    return scope.let("amount", "{sign} * NUMERAL({numeral})", sign=_meaning(dress, SIGNS))


def _hours(scope: Scope) -> Step:
    """Read 13:30, "1 day, 2:30:00", "2h 30m" or "PT2H30M"."""
    _split_off_clock(scope)
    scope.let("sign", "CASE WHEN {head} LIKE '-%' THEN -1 ELSE 1 END")
    spans = scope.let("rest", "LTRIM(REPLACE({head}, 'dt', 'd'), '-pt')")
    seconds = {word: round(hours * 3600, 6) for word, hours in TIME_UNITS.items() if word.isalpha()}
    scope.let("total", "0")
    for _ in range(_MOST_SPANS):
        scope.let("count", "NUMERAL(LEADING({rest}, '0123456789.'))")
        scope.let("after", "LTRIM(LTRIM({rest}, '0123456789.'), ' ')")
        unit = _meaning(scope.let("word", "LEADING({after}, {letters})"), seconds)
        scope.let("total", "{total} + CASE WHEN {rest} = '' THEN 0 ELSE {count} * {x} END", x=unit)
        scope.let("rest", "LTRIM(LTRIM({after}, {letters}), ' ,+')")
    return scope.let(
        "hours",
        "CASE WHEN {rest} <> '' OR {tail} <> '' THEN NULL "
        "WHEN {spans} <> '' "
        "THEN ({sign} * {total} + ({hour} * 60 + {minute}) * 60 + {second}) / 3600 "
        "WHEN {colon} > 0 THEN {sign} * ({hour} + {minute} / 60 + {second} / 3600) END",
        spans=spans,
    )


def _split_off_clock(scope: Scope) -> None:
    """Name a clock's ``hour``, ``minute`` and ``second``, and the ``head`` and ``tail``."""
    scope.replace("spaced", "{text}", _SPACES)
    scope.let("colon", "STRPOS({spaced}, ':')")
    scope.let(
        "head",
        "CASE WHEN {colon} > 0 THEN RTRIM(SUBSTR({spaced}, 1, {colon} - 1), {digits}) "
        "ELSE {spaced} END",
    )
    scope.let(
        "clock", "CASE WHEN {colon} = 0 THEN '0:00' ELSE SUBSTR({spaced}, LENGTH({head}) + 1) END"
    )
    scope.let("past", "SUBSTR({clock}, STRPOS({clock}, ':') + 1)")
    scope.replace("tail", "LTRIM({past}, '0123456789:.')", {" ": "", ".": ""})
    scope.let("past", "LEADING({past}, '0123456789:.')")
    scope.let("hour", "NUMERAL(LEADING({clock}, {digits}))")
    scope.let(
        "hour",
        "{hour} + CASE WHEN {tail} LIKE 'am%' AND {hour} >= 12 THEN -12 "
        "WHEN {tail} LIKE 'pm%' AND {hour} < 12 THEN 12 ELSE 0 END",
    )
    scope.replace("tail", "{tail}", {"am": "", "pm": ""})
    scope.let(
        "minute",
        "CASE WHEN {past} || ':' LIKE '__:%' AND NUMERAL(SUBSTR({past}, 1, 1)) < 6 "
        "THEN NUMERAL(SUBSTR({past}, 1, 2)) END",
    )
    scope.let("second", "CASE WHEN LENGTH({past}) = 2 THEN 0 ELSE NUMERAL(SUBSTR({past}, 4)) END")


def _split_day(scope: Scope, order: str) -> None:
    """Name the ``year``, ``month`` and ``day`` that the ``head`` holds."""
    scope.let("day", "CASE WHEN {colon} > 0 THEN RTRIM({head}, ' ,at') ELSE {head} END")
    scope.replace("day", _WITHOUT_WEEKDAY, _WORDS_IN_DATES)
    word = scope.let("word", f"TRIM({{day}}, {{digits}} || {_SEPARATORS})")
    scope.define("named", _meaning(word, {name: str(month) for name, month in MONTHS.items()}))
    scope.let("numbers", f"TRIM(REPLACE({{day}}, {{word}}, ' '), {_SEPARATORS})")
    scope.let("a", "LEADING({numbers}, {digits})")
    scope.let("rest", f"LTRIM(LTRIM({{numbers}}, {{digits}}), {_SEPARATORS})")
    scope.let("b", "LEADING({rest}, {digits})")
    scope.let("c", f"LTRIM(LTRIM({{rest}}, {{digits}}), {_SEPARATORS})")
    places = dict(zip(order, ("{a}", "{b}", "{c}"), strict=False))
    for i, part in enumerate(("year", "month", "day"), 1):
        branches = [(scope(layout[0]), scope(layout[i])) for layout in _LAYOUTS]
        scope.define(part, choice(branches, scope(places.get(part[0], "NULL"))))
    scope.let("month", "NUMERAL({month})")
    scope.let("day", "NUMERAL({day})")
    scope.let(
        "year",
        "NUMERAL({year}) + CASE WHEN LENGTH({year}) = 4 THEN 0 WHEN LENGTH({year}) <> 2 THEN NULL "
        "WHEN NUMERAL({year}) < {pivot} THEN 2000 ELSE 1900 END",
        pivot=CENTURY_PIVOT,
    )


def _meaning(text: Step, meanings: Mapping[str, float | str]) -> Expression:
    groups: dict[float | str, list[str]] = {}
    for word, value in meanings.items():
        groups.setdefault(value, []).append(word)
    return choice(((Among(text, tuple(words)), value) for value, words in groups.items()), None)
