"""Store a frame in a real database, or hand it to an exported Python file, and run an export."""

import io
import json
import os
import sqlite3
import subprocess
import warnings
from contextlib import closing
from dataclasses import dataclass

import duckdb
import numpy as np
import pandas as pd

from ntk_core import export_python, export_sql
from ntk_core.decisions.batch import score_rows
from ntk_core.estimators.referrals import ByInterval

TABLE = 'my "table"; --'
# Neither UTC nor a whole number of hours from it, so that a query that uses it is found out.
ZONE = "Asia/Kolkata"

_TYPES = {"b": "BOOLEAN", "i": "BIGINT", "f": "DOUBLE PRECISION", "M": "TIMESTAMP", "m": "INTERVAL"}


class QueryError(Exception):
    pass


class Database:
    def predict(self, model, frame, types=None):
        return self.run(export_sql(model, TABLE, dialect=self.dialect), frame, types)


class SQLite(Database):
    """It has no types for dates, so those that ``types`` names stay text."""

    dialect = "sqlite"

    def run(self, query, frame, types=None, setup=""):
        with closing(sqlite3.connect(":memory:")) as database, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the 'timedelta' type")
            database.executescript(setup)
            collated = {name: x for name, x in (types or {}).items() if "COLLATE" in x}
            frame.to_sql(TABLE, database, index=False, dtype=collated)
            try:
                found = database.execute(query)
                return pd.DataFrame(found.fetchall(), columns=[x[0] for x in found.description])
            except sqlite3.Error as error:
                raise QueryError(error) from None


class DuckDB(Database):
    dialect = "duckdb"

    def run(self, query, frame, types=None, setup=""):
        with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as db:
            db.execute(f"SET TimeZone = '{ZONE}'; {setup} {_storing(frame, types)}")
            try:
                return db.execute(query).df()
            except duckdb.Error as error:
                raise QueryError(error) from None


@dataclass
class PostgreSQL(Database):
    """``environment`` has the variables that lead psql to the server."""

    environment: dict
    dialect = "postgresql"

    def run(self, query, frame, types=None, setup=""):
        script = f"""{setup} {_storing(frame, types)};
            SET TimeZone = '{ZONE}'; SET DateStyle = German;
            SET standard_conforming_strings = off;
            SELECT json_agg(scored) FROM ({query}) AS scored"""
        done = subprocess.run(
            ["psql", "--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "-vON_ERROR_STOP=1"],
            input=script.encode(),
            capture_output=True,
            env=os.environ | self.environment,
        )
        if done.returncode:
            raise QueryError(done.stderr.decode())
        return pd.DataFrame(json.loads(done.stdout))


class PythonFile:
    def predict(self, model, frame, types=None):
        module = {}
        exec(export_python(model), module)
        rows = frame.astype(object).where(frame.notna(), None).to_dict("records")
        try:
            return pd.DataFrame(map(module["predict"], rows))
        except ValueError as error:
            raise QueryError(error) from None


def as_text(content):
    """Return a CSV's cells as they stand, as sqlite3's .import and csv.DictReader give them."""
    return pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)


def assert_is_the_model(found, model, X):
    """The export has those columns of `ntk predict` that it can carry, with their values."""
    if not hasattr(model, "classes_"):
        assert list(found) == ["prediction"]
        np.testing.assert_allclose(found["prediction"], model.predict(X), rtol=0, atol=1e-9)
        return
    numbers = [f"probability_{label}" for label in model.classes_]
    by_interval = isinstance(model.referrals_, ByInterval) and model.referrals_.refers_any
    verdict, codes = [] if by_interval else ["verdict"], []
    if model.is_scorecard:
        numbers.append("score")
        codes = [f"adverse_code_{n}" for n in (1, 2, 3, 4) if model.adverse_]
    assert list(found) == ["prediction", *verdict, *numbers, *codes]
    assert found["prediction"].tolist() == model.predict(X).tolist()
    scored = score_rows(model if codes else model.with_adverse_class(None), model.as_table(X))
    np.testing.assert_allclose(found[numbers], scored[numbers], rtol=0, atol=1e-9)
    for name in [*verdict, *codes]:
        assert found[name].tolist() == scored[name].tolist(), name


def _storing(frame, types):
    """Return SQL that stores the frame. Every other gap among floats is NaN rather than NULL."""
    columns = [
        f"{_quoted(name, chr(34))} {(types or {}).get(name, _TYPES.get(x.dtype.kind, 'TEXT'))}"
        for name, x in frame.items()
    ]
    cells = [
        [_cell(value, x.dtype.kind == "f" and row % 2) for row, value in enumerate(x)]
        for _, x in frame.items()
    ]
    rows = ", ".join(f"({', '.join(row)})" for row in zip(*cells, strict=True))
    table = _quoted(TABLE, '"')
    return f"CREATE TEMP TABLE {table} ({', '.join(columns)}); INSERT INTO {table} VALUES {rows}"


def _cell(value, gap_is_nan):
    if pd.isna(value):
        return "'NaN'" if gap_is_nan else "NULL"
    return _quoted(str(value), "'")


def _quoted(text, mark):
    return mark + text.replace(mark, 2 * mark) + mark
