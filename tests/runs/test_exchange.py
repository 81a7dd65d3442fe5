import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from ntk_core import InputError
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.runs import exchange
from ntk_core.tables import limits
from ntk_core.tables.reading import read_table


def repacked(data, changes):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out, "w") as new:
        for name, content in ({n: old.read(n) for n in old.namelist()} | changes).items():
            if content is not None:
                new.writestr(name, content)
    return out.getvalue()


def test_an_opened_model_tells_its_training_rows_from_the_rest(run):
    assert run.training.y.index.tolist() == list(range(600))
    assert run.held_out.y.index.tolist() == list(range(600, 800))


def test_a_model_opened_on_new_rows_is_explained_on_those(store, binary):
    table = read_table(binary.X_new.assign(outcome=binary.y_new).to_csv(index=False).encode())
    run = exchange.open_model(store, "m.ntk", binary.model, "new.csv", table, "outcome")
    assert (len(run.training), len(run.held_out)) == (0, 200)
    with pytest.raises(InputError, match="no split to reuse"):
        store.retrain(run, run.recipe)


def test_a_table_with_another_class_is_refused(store, binary, loans_csv):
    table = read_table(loans_csv.replace(b",bad", b",poor"))
    with pytest.raises(InputError, match='holds "poor"'):
        exchange.open_model(store, "m.ntk", binary.model, "new.csv", table, "outcome")


def test_a_downloaded_model_has_the_edits_and_finds_its_table(store, stranger, run):
    run.set_policy(cutoff=Cutoff(0, 0.2))
    model = exchange.read_model("m.ntk", exchange.model_bytes(run))
    assert model.cutoff_ == Cutoff(0, 0.2)
    assert [found.id for found in exchange.fitting_runs(store, model)] == [run.id]
    assert exchange.fitting_runs(stranger, model) == []


def test_a_downloaded_run_opens_as_the_receivers_own(stranger, run):
    run.set_policy(cutoff=Cutoff(0, 0.2))
    run.keep("purpose", "Small loans")
    copy = stranger.open(exchange.open_run(stranger, "run.zip", exchange.run_bytes(run)).id)
    assert copy.is_mine
    assert copy.id != run.id
    assert copy.kept("purpose") == "Small loans"
    np.testing.assert_array_equal(
        copy.model.predict(copy.held_out.X), run.model.predict(run.held_out.X)
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model.ntk": None}, "not a downloaded run"),
        ({"model.ntk": b"nonsense"}, "damaged"),
        ({"table.parquet": b"nonsense"}, "damaged"),
        ({"edits.json": b'{"merges": 3}'}, "damaged"),
        ({"run.json": b'{"format": 99}', "model.ntk": None}, "has format 99"),
    ],
)
def test_a_broken_download_is_refused_and_leaves_no_run(stranger, run, changes, message):
    with pytest.raises(InputError, match=message):
        exchange.open_run(stranger, "run.zip", repacked(exchange.run_bytes(run), changes))
    assert stranger.runs() == []


def test_other_names_in_a_zip_are_not_unpacked(stranger, run, tmp_path):
    data = repacked(exchange.run_bytes(run), {"../../stray.txt": b"x", "stray.txt": b"x"})
    assert exchange.open_run(stranger, "run.zip", data).finished
    assert not list(tmp_path.rglob("stray.txt"))


def test_a_download_has_a_safe_name(run):
    run.rename('../Prêts "juin": 2024')
    assert exchange.download_name(run, ".ntk") == "Prêts-juin-2024.ntk"


def test_cells_that_unpack_past_the_limit_are_refused(stranger, run, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 5_000_000)
    cells = pd.DataFrame({"a": ["x" * 10_000] * 1000}).to_parquet()
    download = repacked(exchange.run_bytes(run), {"table.parquet": cells})
    with pytest.raises(InputError, match="too large"):
        exchange.open_run(stranger, "run.zip", download)
