from concurrent.futures import ThreadPoolExecutor

import optuna
import pytest
from filelock import FileLock

from ntk_core.tuning.studies import open_storage


@pytest.mark.parametrize("name", ["what?/100%25/a.db", "a.log"])
def test_a_path_names_just_that_file(tmp_path, name):
    optuna.create_study(storage=open_storage(tmp_path / name, create=True), study_name="first")
    assert optuna.get_all_study_names(open_storage(tmp_path / name, create=True)) == ["first"]
    assert (tmp_path / name).stat().st_size
    # Optuna takes this name for its own lock on a journal.
    assert not (tmp_path / "a.log.lock").exists()


def test_a_url_keeps_its_options_apart_from_its_file(tmp_path):
    storage = open_storage(f"sqlite:///{tmp_path}/u.db?timeout=30", create=True)
    with storage.engine.connect() as connection:
        assert connection.exec_driver_sql("PRAGMA busy_timeout").scalar() == 30_000
    assert (tmp_path / "u.db").stat().st_size


def test_a_reader_waits_while_the_tables_are_made(tmp_path):
    open_storage(file := tmp_path / "a.db", create=True)
    with ThreadPoolExecutor() as pool:
        with FileLock(f"{file}.lock"):
            reader = pool.submit(open_storage, file)
            with pytest.raises(TimeoutError):
                reader.result(timeout=1)
        assert optuna.get_all_study_names(reader.result()) == []
