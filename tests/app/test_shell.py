"""The selection, the Overview page and the Train page, through Streamlit's test harness."""

from pathlib import Path

import pytest
from sklearn.metrics import r2_score, roc_auc_score
from streamlit.testing.v1 import AppTest

from ntk_core.runs import exchange, jobs
from ntk_core.tables.reading import read_table

ROOT = Path(__file__).resolve().parents[2]


def add_run(store, fitted, loans):
    table = read_table(loans.to_csv(index=False).encode())
    return exchange.open_model(store, "m.ntk", fitted.model, "loans.csv", table, fitted.y.name)


def show(page="overview", **link):
    app = AppTest.from_file(ROOT / "app" / "main.py", default_timeout=120)
    app.query_params.update(link)
    app.run()
    if page != "overview":
        app.switch_page(f"../pages/{page}.py").run()
    assert not app.exception
    return app


def metrics(app):
    return {metric.label: metric.value for metric in app.metric}


def words(app):
    return " ".join(part.value for part in (*app.markdown, *app.caption, *app.info, *app.error))


def press(app, label):
    return next(button for button in app.button if button.label == label).click().run()


def test_the_first_start_queues_german_credit_and_shows_progress(store):
    app = show()
    assert [job.folder.id for job in jobs.waiting(store.home)] == ["sample-german_credit"]
    assert app.get("progress")[0].proto.text == "Next in the queue"


def test_the_overview_scores_classes_on_held_out_rows(store, binary, loans):
    app = show(run=add_run(store, binary, loans).id)
    auc = roc_auc_score(binary.y_new, binary.model.predict_proba(binary.X_new)[:, 1])
    assert metrics(app)["AUC"] == f"{auc:.3f}"
    assert "Rule agreement" not in metrics(app)
    assert len(app.get("plotly_chart")) == 5


def test_the_overview_scores_amounts_on_held_out_rows(store, regression, loans):
    app = show(run=add_run(store, regression, loans).id)
    r2 = r2_score(regression.y_new, regression.model.predict(regression.X_new))
    assert metrics(app)["R²"] == f"{r2:.3f}"


def test_training_rows_are_never_called_held_out(store, binary, loans):
    captions = " ".join(c.value for c in show(run=add_run(store, binary, loans[:600]).id).caption)
    assert "600 training rows" in captions
    assert "held-out" not in captions


def test_the_overview_says_when_nothing_was_found(store, treeless, loans):
    app = show(run=add_run(store, treeless, loans).id)
    assert "found nothing" in app.warning[0].value
    assert not app.get("plotly_chart")


@pytest.mark.parametrize(("run", "message"), [("../x", "not the id"), ("f" * 32, "no such run")])
def test_a_bad_link_is_a_message(store, run, message):
    assert message in show(run=run, tree="-1", row="9" * 5000).error[0].value


def test_the_selection_follows_to_other_pages_and_a_new_run_clears_it(store, binary, loans):
    first, second = add_run(store, binary, loans), add_run(store, binary, loans)
    link = {"run": first.id, "tree": "1", "node": "2", "row": "7"}
    app = show("train", **link)
    assert app.query_params == link
    app.sidebar.selectbox[0].set_value(second.id).run()
    assert app.query_params == {"run": second.id}


def test_train_refuses_depth_20_and_queues_the_mended_settings(store, binary, loans):
    app = show("train", run=add_run(store, binary, loans).id)
    depth = next(field for field in app.number_input if field.label == "Depth")
    depth.set_value(20)
    assert "depth is 20" in press(app, "Start training").error[0].value
    assert jobs.waiting(store.home) == []

    next(field for field in app.number_input if field.label == "Depth").set_value(2)
    app.radio[0].set_value("paper")
    press(app, "Start training")
    queued = store.open(app.query_params["run"])
    assert queued.state == "queued"
    assert (queued.recipe.settings["preset"], queued.recipe.settings["depth"]) == ("paper", 2)
    press(app, "Cancel")
    assert "cancelled" in app.warning[0].value


def test_a_damaged_run_is_listed_and_no_page_fails_for_the_others(store, binary, loans):
    bad, good = add_run(store, binary, loans), add_run(store, binary, loans)
    bad.keep("purpose", "Loans")
    bad.folder.edits_file(store.visitor).write_bytes(b"")
    assert not show("train", run=good.id).error
    app = show("train", run=bad.id)
    assert any("Unreadable" in text.value for text in app.markdown)
    press(app, "Discard the changes")
    assert len(store.own_runs()) == 2


def test_a_double_click_starts_one_run_named_after_the_whole_file(store, loans):
    store.new_draft("loans.2024.csv", loans.to_csv(index=False).encode()).update(target="outcome")
    app = show("train")
    press(press(app, "Start training"), "Start training")
    assert [run.name for run in store.own_runs()] == ["loans.2024, readable"]


def test_no_trials_start_no_search(store, ensemble, loans):
    app = show("tuning", run=add_run(store, ensemble, loans).id)
    app.number_input[0].set_value(0)
    assert "from 1 to 100" in press(app, "Start tuning").error[0].value
    assert jobs.waiting(store.home, "tuning") == []
