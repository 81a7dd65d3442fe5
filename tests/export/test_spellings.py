"""An export reads a column with its proper type, or as the text seen in training, or stops."""

import numpy as np
import pandas as pd
import pytest

from ntk_core import interpret, read_table
from ntk_core.features.learning import decide_columns, learn_encoder
from tests.export.engines import TABLE, QueryError, as_text, assert_is_the_model
from tests.handmade import build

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
    assert_is_the_model(engine.predict(model, as_text(content)), model, X)
    assert_is_the_model(engine.predict(model, X), model, X)


def test_the_rules_read_the_training_file_as_text(database):
    chosen = ("plain", "dollars", "share", "american", "offsets", "city", "clock")
    content = as_csv({name: (NUMBERS | TIMES | DATES | LABELS)[name] for name in chosen})
    X = read_table(content).frame
    assert_rules_agree(database, sensitive_model(X), X, as_text(content))


def test_a_model_that_was_fitted_on_text(engine):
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
    model = sensitive_model(X)
    assert_is_the_model(engine.predict(model, stored, types), model, X)
    if hasattr(engine, "dialect"):
        assert_rules_agree(engine, model, X, stored, types)


@pytest.mark.parametrize("resolution", ["s", "ns"])
def test_durations_as_pandas_stores_them(engine, resolution):
    X = pd.DataFrame({"wait": abs(SPANS).as_unit(resolution)})
    model = sensitive_model(X)
    assert_is_the_model(engine.predict(model, X), model, X)
    if hasattr(engine, "dialect"):
        assert_rules_agree(engine, model, X, X)


def test_integers_that_cannot_be_hours_are_refused(database):
    model = sensitive_model(read_table(as_csv({"wait": TIMES["pandas"]})).frame)
    with pytest.raises(QueryError, match="wait"):
        database.predict(model, pd.DataFrame({"wait": SPANS.as_unit("us").asi8}))


def test_other_spellings_of_labels(engine):
    model = sensitive_model(read_table(as_csv(LABELS)).frame)
    cities = [
        "βολος",
        "Βολος.",
        "ISTANBUL",
        "İSTANBUL",
        "ÎLE–DE–FRANCE\u200b",
        "I\u0302le-de-france",
    ]
    later = {
        "city": each(*cities, " straße\xa0", "STRASSE", "null", "NAN", "Null", "NA", "Paris"),
        "member": each("TRUE", "no", "1", "0.0", "Ja", "maybe", "?"),
        "branch": each("7", "10.0", "00120", "0", "7.5", "70", ""),
    }
    X = read_table(content := as_csv(later), like=model).frame
    assert_is_the_model(engine.predict(model, as_text(content)), model, X)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("dollars", ["twelve", "€12", "12,34", "1.234,5", "--5"]),
        ("euros", ["1.5", "1,234.50 €"]),
        ("american", ["18/10/2021", "2/30/2021", "10/18/2021 9:00 EST", "2021-10-18-5"]),
        ("iso", ["03/04/2021"]),
        ("clock", ["13:75", "5 fortnights", "1:30 sharp"]),
    ],
)
def test_what_cannot_be_read_is_an_error_that_names_the_column(engine, name, cells):
    model = sensitive_model(read_table(as_csv({name: (NUMBERS | TIMES | DATES)[name]})).frame)
    for cell in cells:
        with pytest.raises(QueryError, match=f'The column "{name}" holds .{cell}'):
            engine.predict(model, pd.DataFrame({name: [cell]}))
