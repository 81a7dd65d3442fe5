"""SQL reads proper types and plain text, the Python file the training text too, or they stop."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from ntk_core import InputError, export_python, export_sql, interpret, read_table
from ntk_core.features.learning import decide_columns, learn_encoder
from tests.export.engines import TABLE, PythonFile, QueryError, as_text, assert_is_the_model
from tests.handmade import build, random_model

ROWS = 40
_rng = np.random.default_rng(0)
AMOUNTS = _rng.normal(0, 40_000, ROWS).round(2)
STAMPS = pd.Timestamp("1999-11-05") + pd.to_timedelta(_rng.integers(0, 4 * 10**7, ROWS), "s")
SPANS = pd.to_timedelta(_rng.integers(-40_000, 200_000, ROWS), "s")
_SWAP = str.maketrans(",.", ".,")
_GERMAN = {"Mar": "März", "May": "Mai", "Oct": "Okt.", "Dec": "Dez."}


def each(*texts):
    return list(np.resize(texts, ROWS))


NUMBERS = {
    "plain": [
        "",
        "NA",
        "n/a",
        " 12 ",
        "1e3",
        "-.5",
        "+7",
        "#DIV/0!",
        "-inf",
        *map(str, AMOUNTS[9:]),
    ],
    "strays": [*["to follow"] * (ROWS // 10), *map(str, AMOUNTS[ROWS // 10 :])],
    "dollars": [" $ -   ", *(f"${x:,.0f}" if x > 0 else f"(${-x:,.2f})" for x in AMOUNTS[1:])],
    "euros": ["1.234 €", *(f"{x:,.2f}\xa0€".translate(_SWAP) for x in AMOUNTS[1:])],
    "francs": [f"CHF {x:,.2f}".replace(",", "’").replace("-", "−") for x in AMOUNTS],
    "lakhs": ["12,34,567", *(f"{abs(x):,.1f}-" for x in AMOUNTS[1:])],
    "share": [f"{x / 1000:.1f}%" for x in AMOUNTS],
    "area": [f"{abs(x) / 100:.1f} m²" for x in AMOUNTS],
}
TIMES = {
    "pandas": list(map(str, SPANS)),
    "python": [str(x.to_pytimedelta()) for x in SPANS],
    "iso 8601": [abs(x).isoformat() for x in SPANS],
    "words": [f"{x.components.hours}h {x.components.minutes} min" for x in SPANS],
    "minutes": [f"{x.seconds // 60} min" for x in SPANS],
    "clock": list(STAMPS.strftime("%H:%M:%S")),
    "half days": ["12:05 AM", "12:05 PM", *STAMPS[2:].strftime("%I:%M %p")],
}
DATES = {
    "iso": ["", "0000-00-00", "9999-12-31", *STAMPS[3:].strftime("%Y-%m-%d")],
    "offsets": [
        f"{x:%Y-%m-%dT%H:%M:%S}{zone}"
        for x, zone in zip(STAMPS, each("Z", ".25+02:00", "-0330", "+09", " UTC"), strict=True)
    ],
    "american": [f"{x.month}/{x.day}/{x:%Y %I:%M %p}" for x in STAMPS],
    "european": list(STAMPS.strftime("%d.%m.%y")),
    "named": ["Aug 1st, 2000 at 9:05", *STAMPS[1:].strftime("%A, %B %d, %Y")],
    "short names": list(STAMPS.strftime("%d-%b-%y")),
    "german": [f"{x.day}. {_GERMAN.get(f'{x:%b}', f'{x:%b}')} {x.year}" for x in STAMPS],
    "japanese": [f"{x.year}年{x.month}月{x.day}日" for x in STAMPS],
    "compact": list(STAMPS.strftime("%Y%m%d")),
    "months": ["Oct 2000", "3/2000", *STAMPS[2:].strftime("%Y-%m")],
    "sheet date": [str(45_000 + 3 * i) for i in range(ROWS)],
}
LABELS = {
    "city": each("İstanbul", "ΒΟΛΟΣ", "Istanbul", "Île-de-France", "Straße", "", "N/A", "Nan"),
    "member": each("t", "f", "f"),
    "branch": each("007", "010", "120", "000"),
}


def as_csv(columns):
    return pd.DataFrame(columns).to_csv(index=False).encode()


def sensitive_model(X):
    """Return a model with a tree for each column, whose answer moves with every cell."""
    encoder, rng = learn_encoder(X), np.random.default_rng(0)
    own = np.equal.outer(range(X.shape[1]), encoder.owners)
    gates = np.column_stack([own * rng.uniform(0.3, 1.5, own.shape), np.full(len(own), -0.1)])
    model = build(X, gates, rng.uniform(-1, 1, 2 * len(own)), depth=1)
    model.reading_ = {"columns": [x.to_dict() for x in decide_columns(X, {})]}
    return model


def assert_rules_agree(database, model, X, stored, types=None):
    result = interpret(model, X, np.zeros(len(X)))
    found = database.run(result.sql(TABLE, dialect=database.dialect), stored, types)
    np.testing.assert_allclose(found["prediction"], result.rules.predict(result.cells)[:, 0])


@pytest.mark.parametrize(
    ("columns", "kind"),
    [(NUMBERS, "number"), (TIMES, "number"), (DATES, "date"), (LABELS, "level")],
    ids=["numbers", "times", "dates", "labels"],
)
def test_the_training_file_as_text_and_with_types(engine, columns, kind):
    content = as_csv(columns)
    X = read_table(content).frame
    model = sensitive_model(X)
    assert set(model.encoder_.kinds.values()) == {kind}
    assert_is_the_model(engine.predict(model, X), model, X)
    if kind == "level" or isinstance(engine, PythonFile):
        assert_is_the_model(engine.predict(model, as_text(content)), model, X)


def test_plain_numbers_and_iso_dates_as_text(engine):
    zones = each("Z", ".25+02:00", "-03:30", "", ".999999")
    content = as_csv(
        {
            "plain": ["", "NaN", " 12 ", "1e3", "-.5", "+7", *map(str, AMOUNTS[6:])],
            "day": ["", "9999-12-31", "2000-02-29", *STAMPS[3:].strftime("%Y-%m-%d")],
            "moment": [f"{x:%Y-%m-%dT%H:%M:%S}{z}" for x, z in zip(STAMPS, zones, strict=True)],
            "minute": [f"{x:%Y-%m-%d %H:%M}+02:00" for x in STAMPS],
            "clock": TIMES["clock"],
        }
    )
    X = read_table(content).frame
    model = sensitive_model(X)
    assert_is_the_model(engine.predict(model, as_text(content)), model, X)
    if hasattr(engine, "dialect"):
        assert_rules_agree(engine, model, X, as_text(content))


@pytest.mark.parametrize(
    "name", ["dollars", "euros", "share", "lakhs", "words", "american", "compact", "sheet date"]
)
def test_sql_stops_at_any_other_spelling_even_that_of_training(database, name):
    content = as_csv({name: (NUMBERS | TIMES | DATES)[name]})
    with pytest.raises(QueryError, match=f'The column "{name}" holds'):
        database.predict(sensitive_model(read_table(content).frame), as_text(content))


def test_after_decimal_commas_only_text_that_may_part_thousands_is_refused(database):
    model = sensitive_model(read_table(as_csv({"euros": NUMBERS["euros"]})).frame)
    X = pd.DataFrame({"euros": [3.125, 0.125, 1.5, 1234.567]})
    assert_is_the_model(database.predict(model, X, {"euros": "NUMERIC(9, 3)"}), model, X)
    assert_is_the_model(database.predict(model, X[1:].astype(str)), model, X[1:])
    with pytest.raises(QueryError, match=r'The column "euros" holds "3\.125"'):
        database.predict(model, X.astype(str))


def test_domains_are_read_as_their_base_types(postgresql):
    columns = {"euros": NUMBERS["euros"], "on": DATES["european"], "branch": LABELS["branch"]}
    X = read_table(as_csv(columns | {"wait": TIMES["python"]})).frame
    model, X = sensitive_model(X), X.assign(euros=3.125, wait=pd.Timedelta(minutes=90))
    bases = {"euros": "numeric", "on": "date", "branch": "numeric(9, 3)", "wait": "interval"}
    setup = "".join(f"CREATE DOMAIN pg_temp.d_{name} AS {x};" for name, x in bases.items())
    types = {name: f"pg_temp.d_{name}" for name in bases}
    query = export_sql(model, TABLE, dialect="postgresql")
    assert_is_the_model(postgresql.run(query, X, types, setup), model, X)


def test_the_python_file_of_a_model_that_was_fitted_on_text():
    engine = PythonFile()
    X = pd.DataFrame({"paid": NUMBERS["euros"], "on": DATES["american"], "mark": each("?", "a")})
    model = sensitive_model(X)
    assert_is_the_model(engine.predict(model, X), model, X)


def test_proper_types_for_what_was_text_in_training(engine):
    text = {name: (TIMES | DATES | LABELS)[name] for name in ("european", "offsets", "clock")}
    content = as_csv(text | LABELS | {"euros": NUMBERS["euros"], "python": TIMES["python"]})
    X = read_table(content).frame
    stored = X.assign(
        european=X["european"].dt.date,
        offsets=X["offsets"].dt.tz_localize("UTC").dt.tz_convert("America/New_York"),
        clock=STAMPS.time,
        member=X["member"] == "t",
        branch=X["branch"].astype(int),
        python=[str(x).replace("+", "") for x in SPANS],
    )
    types = {"european": "DATE", "offsets": "TIMESTAMPTZ", "clock": "TIME", "python": "INTERVAL"}
    types["euros"] = "NUMERIC(12, 2)"
    if getattr(engine, "dialect", "") == "sqlite":  # It has no intervals.
        stored["python"] = X["python"]
    model = sensitive_model(X)
    assert_is_the_model(engine.predict(model, stored, types), model, X)
    if hasattr(engine, "dialect"):
        assert_rules_agree(engine, model, X, stored, types)


@pytest.mark.parametrize("trained", ["pandas", "clock", "minutes"])
def test_durations_as_pandas_stores_them_are_refused(database, trained):
    model = sensitive_model(read_table(as_csv({"wait": TIMES[trained]})).frame)
    unclear = [-(2**63), 3_600_000_000, *([] if trained == "minutes" else [3600])]
    for integer in unclear:
        with pytest.raises(QueryError, match='The column "wait" holds'):
            database.predict(model, pd.DataFrame({"wait": [integer]}))


@pytest.mark.parametrize("trained", ["pandas", "minutes"])
@pytest.mark.parametrize("resolution", ["s", "ns"])
def test_the_python_file_reads_durations_of_any_kind(trained, resolution):
    model = sensitive_model(read_table(as_csv({"wait": TIMES[trained]})).frame)
    waits = pd.Series(SPANS.as_unit(resolution)).mask(np.arange(ROWS) == 3)
    exec(export_python(model), module := {})
    for cells in (waits.to_numpy(), waits.tolist()):
        found = pd.DataFrame(module["predict"]({"wait": cell}) for cell in cells)
        assert_is_the_model(found, model, waits.to_frame("wait"))


@pytest.mark.parametrize(
    "levels", [("1", "20", "0", "-3"), ("1.5", "2.25", "10"), ("1.50", "2.00")]
)
def test_numbered_levels_in_a_decimal_column(engine, levels, tmp_path):
    X = pd.DataFrame({"grade": pd.Categorical(each(*levels))})
    model = sensitive_model(X)
    stored = pd.DataFrame({"grade": [Decimal(x).quantize(Decimal("1e-8")) for x in X["grade"]]})
    stored.to_parquet(tmp_path / "t.parquet")
    for frame in (stored, read_table(tmp_path / "t.parquet", like=model).frame):
        np.testing.assert_array_equal(model.predict(frame), model.predict(X))
    if getattr(engine, "dialect", "") == "sqlite":
        stored = stored.astype(float)
    assert_is_the_model(engine.predict(model, stored, {"grade": "DECIMAL(18, 8)"}), model, X)


def test_a_columns_collation_joins_no_levels(database):
    X = pd.DataFrame({"gene": each("Aa", "aa", "AA", "é", "e")})
    model, later = sensitive_model(X), pd.DataFrame({"gene": each("aA", "É", *X["gene"][:5])})
    setup, collation = {
        "sqlite": ("", "NOCASE"),
        "duckdb": ("", "NOCASE.NOACCENT"),
        "postgresql": (
            "CREATE COLLATION pg_temp.loose "
            "(provider = icu, locale = 'und-u-ks-level1', deterministic = false);",
            "pg_temp.loose",
        ),
    }[database.dialect]
    query = export_sql(model, TABLE, dialect=database.dialect)
    found = database.run(query, later, {"gene": f"TEXT COLLATE {collation}"}, setup)
    assert_is_the_model(found, model, later)


@pytest.mark.parametrize(
    ("names", "refused"),
    [(("t", "T"), {"sqlite", "duckdb"}), (("é" * 32 + "a", "é" * 32 + "b"), {"postgresql"})],
)
def test_names_that_a_database_takes_for_one_are_refused(database, names, refused):
    X = pd.DataFrame({"a": AMOUNTS, "b": AMOUNTS[::-1]})
    by_column = X.set_axis(names, axis=1)
    for model, rows in [
        (sensitive_model(by_column), by_column),
        (random_model(X, 0, classes=names, columns=1, sharpness=1), X),
    ]:
        if database.dialect in refused:
            with pytest.raises(InputError, match="cannot tell"):
                database.predict(model, rows)
        else:
            assert_is_the_model(database.predict(model, rows), model, rows)


@pytest.mark.parametrize("text", ["Ｉｓｔａｎｂｕｌ", "Istanbul\r", "Île\xa0de", "Straße\u200b"])
def test_sql_stops_at_a_label_that_it_cannot_fold(database, text):
    model = sensitive_model(read_table(as_csv({"city": LABELS["city"]})).frame)
    with pytest.raises(QueryError, match='The column "city" holds'):
        database.predict(model, pd.DataFrame({"city": [text]}))


def test_spacing_and_case_in_labels(engine):
    model = sensitive_model(pd.DataFrame({"use": each("New car", "Acme Inc.", "a\tb", "m²")}))
    cells = [
        "NEW     CAR ",
        "new car.",
        "new car..",
        "newcar",
        "acme inc",
        "a\tb",
        "A B",
        "M2",
        "ü",
    ]
    X = pd.DataFrame({"use": cells})
    assert_is_the_model(engine.predict(model, X), model, X)


def test_other_spellings_of_labels(engine):
    model = sensitive_model(read_table(as_csv(LABELS)).frame)
    cities = [
        "βολος",
        "Βολος.",
        "ISTANBUL",
        "İSTANBUL",
        "ÎLE–DE–FRANCE",
        "I\u0302le-de-france",
    ]
    later = {
        "city": each(*cities, " straße ", "STRASSE", "null", "NAN", "Null", "NA", "Paris"),
        "member": each("TRUE", "no", "1", "0.0", "Ja", "maybe", "?"),
        "branch": each("7", "10.0", "00120", "0", "7.5", "70", ""),
    }
    X = read_table(content := as_csv(later), like=model).frame
    assert_is_the_model(engine.predict(model, as_text(content)), model, X)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("dollars", ["twelve", "€12", "12,34", "1.234,5", "--5"]),
        ("euros", ["1,234.50 €"]),
        ("american", ["18/10/2021", "2/30/2021", "10/18/2021 9:00 EST", "2021-10-18-5"]),
        ("iso", ["03/04/2021", "2021-02-29", "2021-13-01", "2021-01-01 25:00", "now"]),
        ("clock", ["13:75", "5 fortnights", "1:30 sharp"]),
    ],
)
def test_what_cannot_be_read_is_an_error_that_names_the_column(engine, name, cells):
    model = sensitive_model(read_table(as_csv({name: (NUMBERS | TIMES | DATES)[name]})).frame)
    for cell in cells:
        with pytest.raises(QueryError, match=f'The column "{name}" holds .{cell}'):
            engine.predict(model, pd.DataFrame({name: [cell]}))
