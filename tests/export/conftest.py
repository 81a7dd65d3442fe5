"""The engines that run an export. PostgreSQL is a server of the tests' own, with no open port."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.export.engines import DuckDB, PostgreSQL, PythonFile, SQLite


@pytest.fixture(scope="session")
def postgresql():
    # Debian keeps the server's programs off the path.
    folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    pg_ctl = shutil.which("pg_ctl", path=os.pathsep.join(folders))
    if not (pg_ctl and shutil.which("psql")):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("PostgreSQL is not installed, so no export is run on it.")
    # Short, since the path of a socket has a limit, and open to another user.
    with tempfile.TemporaryDirectory(prefix="ntk-pg-") as folder:
        user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
        if user:
            shutil.chown(folder, user)

        def control(*arguments):
            command = [pg_ctl, "--silent", "--pgdata", f"{folder}/data", *arguments]
            subprocess.run(command, check=True, user=user, cwd=folder)

        control("initdb", "-o", "--username ntk --auth trust --encoding UTF8 --no-locale --no-sync")
        options = f"-k {folder} -p 5432 -c listen_addresses= -c fsync=off"
        control("start", "--log", f"{folder}/log", "-o", options)
        try:
            place = {"PGHOST": folder, "PGHOSTADDR": "", "PGPORT": "5432", "PGUSER": "ntk"}
            yield PostgreSQL(place | {"PGDATABASE": "postgres", "PGCLIENTENCODING": "UTF8"})
        finally:
            control("stop", "--mode", "immediate")


@pytest.fixture(scope="session")
def pypmml():
    if not shutil.which("java"):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("Java is not installed, so no PMML is run in pypmml.")
    import pypmml

    yield pypmml
    pypmml.Model.close()


def _engine(request):
    if request.param == "postgresql":
        return request.getfixturevalue("postgresql")
    return {"sqlite": SQLite, "duckdb": DuckDB, "python": PythonFile}[request.param]()


@pytest.fixture(params=["sqlite", "postgresql", "duckdb"])
def database(request):
    return _engine(request)


@pytest.fixture(params=["sqlite", "postgresql", "duckdb", "python"])
def engine(request):
    return _engine(request)
