"""The Performance page, through Streamlit's test harness."""

import pytest

from ntk_core.decisions.verdicts import give_verdicts
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.evaluation import folds, stability
from ntk_core.runs import jobs, worker
from tests.app.test_shell import add_run, press, show


@pytest.fixture
def page(store, loans):
    def open_view(fitted, view="Scores"):
        run = add_run(store, fitted, loans)
        return run, turn_to(show("performance", run=run.id), view)

    return open_view


@pytest.fixture
def instant_refits(store, monkeypatch):
    """Do a job at once and in this process, with the model itself for each refit."""
    monkeypatch.setattr(
        jobs, "keep_moving", lambda home: [worker.work(home, k) for k in jobs.KINDS[1:]]
    )
    monkeypatch.setattr(stability, "_EXAMPLES", 3)
    for module in (folds, stability):
        monkeypatch.setattr(module, "refit", lambda model, *_, **__: model)


def turn_to(app, view):
    app.session_state["performance-view"] = view
    assert not app.run().exception
    return app


def text(app):
    assert not app.exception
    return " ".join(part.value for part in (*app.markdown, *app.caption, *app.warning))


def saved_cutoff(run):
    return type(run)(run.folder, run.visitor).model.cutoff_


def test_a_cutoff_is_set_from_costs_then_by_hand_then_reset(page, binary):
    run, app = page(binary, "Cut-off")
    app.number_input[0].set_value(4.0)
    press(app, "Use this cut-off")
    assert saved_cutoff(run) == Cutoff(0, 0.2, (4, 1))
    assert "Cost per row" in list(turn_to(app, "Scores").dataframe[0].value["Score"])
    turn_to(app, "Cut-off").radio[0].set_value("By hand").run()
    app.number_input[0].set_value(35.0)
    assert "35.0% or more" in text(press(app, "Use this cut-off"))
    press(app, "Reset")
    assert saved_cutoff(run) is None


def test_a_cost_of_nothing_is_refused_and_changes_nothing(page, multiclass):
    run, app = page(multiclass, "Cut-off")
    app.number_input[1].set_value(0.0)
    assert "two numbers above 0" in press(app, "Use this cut-off").error[0].value
    assert saved_cutoff(run) is None


def test_cross_validation_holds_across_views(page, regression, instant_refits):
    _, app = page(regression)
    app.radio[0].set_value("Cross-validation").run()
    assert "On 800 cross-validated rows" in text(press(app, "Cross-validate"))
    turn_to(app, "Groups").main.selectbox[0].select("loan_id").run()
    assert app.dataframe[0].value["Rows"].astype(int).sum() == 800


def test_stability_is_shown_and_goes_stale_with_a_new_cutoff(page, binary, instant_refits):
    run, app = page(binary, "Stability")
    assert "100% of the decisions stay the same" in text(press(app, "Check stability"))
    run.set_policy(cutoff=Cutoff(0, 0.3))
    assert "It now has no merges and a cut-off of 30.0%" in text(app.run())
    assert "out of date" not in text(press(app, "Check again"))
    run.set_policy(cutoff=Cutoff(1, 0.3))
    assert "out of date" in text(app.run())


def test_retraining_without_sensitive_columns_leads_to_the_comparison(page, binary, store):
    run, app = page(binary, "Groups")
    press(app, "Retrain without them and compare")
    queued = store.own_runs()[0]
    assert set(queued.recipe.left_out) == {"age", "sex", *run.record.recipe.without}
    assert app.main.selectbox[0].value == queued.id


def test_switching_to_a_compared_run_takes_the_cutoff_along(page, binary, treeless):
    other, _ = page(treeless)
    run, app = page(binary)
    run.set_policy(cutoff=Cutoff(0, 0.3))
    turn_to(app, "Compare runs").main.selectbox[0].set_value(other.id).run()
    assert "is better than the other model" in text(app)
    press(app, "Switch to the other run, with this cut-off")
    assert app.session_state["selection"].run == other.id
    assert saved_cutoff(other) == Cutoff(0, 0.3)


def test_comparing_starts_on_the_same_target_and_follows_every_choice(page, binary, regression):
    same, _ = page(binary)
    other, _ = page(regression)
    _, app = page(binary, "Compare runs")
    assert app.main.selectbox[0].value == same.id
    for run in (other, same, other):
        assert app.main.selectbox[0].set_value(run.id).run().main.selectbox[0].value == run.id


def test_the_share_to_refer_is_kept_and_follows_the_cutoff(page, binary):
    run, app = page(binary, "Cut-off")
    app.number_input[-1].set_value(5.0)
    assert "nearest to 5%" in text(press(app, "Use this share"))
    run.set_policy(cutoff=Cutoff(0, 0.1))
    referred = give_verdicts(run.model, run.model.read_cells(binary.X)).referred
    assert referred.mean() == pytest.approx(0.05, abs=0.005)
    app.run().number_input[-1].set_value(20.0)
    assert "nearest to 20%" in text(press(app, "Use this cut-off"))
    app.number_input[0].set_value(30.0)
    app.number_input[-1].set_value(0.0)
    said = text(press(app, "Use this share"))
    assert "No row is referred" in said and "3.2% or more" in said
