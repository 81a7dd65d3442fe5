import optuna
import pytest
from playwright.sync_api import expect

from tests.browser.driver import Server

HOSTILE = "**rate** <b>$x$</b>"


def make_study(file, name):
    def objective(trial):
        rate = trial.suggest_float(HOSTILE, 1e-6, 1, log=True)
        return (rate > 0.01) + trial.suggest_int("layers", 0, 3) / 10

    sampler = optuna.samplers.RandomSampler(seed=0)
    optuna.create_study(storage=f"sqlite:///{file}", study_name=name, sampler=sampler).optimize(
        objective, n_trials=25
    )


@pytest.fixture(scope="module")
def tuning_server(browser, tmp_path_factory):
    home = tmp_path_factory.mktemp("tuning")
    make_study(home / "named.db", "offered")
    make_study(home / "studies.db", "private")
    with Server(home, "--shared", env={"NTK_STORAGE": str(home / "named.db")}) as server:
        yield server


@pytest.mark.slow
def test_a_visitor_reads_the_named_storage_and_no_other(visit, tuning_server):
    app = visit(tuning_server)
    app.open("Tuning", view="Saved studies", study="private")
    assert f"The score depends most on {HOSTILE}" in app.text()
    assert app.selection.get("study") != "private"
    app.choose("Node or leaf", "Leaf")
    assert "Trials that end in leaf" in app.text()
    assert "node" not in app.selection


@pytest.mark.slow
def test_tuning_the_forest_outlives_a_reload(app):
    app.open("Tuning", run="sample-as_in_the_paper")
    app.main.get_by_label("Trials", exact=True).fill("1")
    app.click("Start tuning")
    app.reload()
    expect(app.button("Go on tuning")).to_be_visible()
    app.settle()
    assert "The best cross-validated log loss is" in app.text()
