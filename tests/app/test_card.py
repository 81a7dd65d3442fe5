"""The card, its scale and the directions on the pages, through Streamlit's test harness."""

import numpy as np
import pandas as pd
import pytest

from ntk_core import NeuralTreeClassifier
from ntk_core.runs import worker
from tests.app.test_shell import add_run, metrics, press, show, words


def card_on(app):
    (html,) = (found.proto.body for found in app.get("html") if "<ol>" in found.proto.body)
    return html


def field(fields, words):
    return next(found for found in fields if words in found.label)


def test_the_overview_has_the_card_a_tree_and_the_count_of_merges(store, binary_trees, loans):
    table = loans.assign(loss=pd.concat([binary_trees.y, binary_trees.y_new]))
    app = show(run=add_run(store, binary_trees, table).id)
    assert "A yes, B no" in card_on(app) and metrics(app)["Merges applied"] == "0"
    assert not app.toggle


def test_every_page_shows_a_scorecard(store, scorecard, loans):
    app = show(run=add_run(store, scorecard, loans).id)
    assert "exactly the model" in card_on(app)
    for page in ("simplify", "performance", "decisions", "monitoring", "tuning", "train", "trees"):
        app.switch_page(f"../pages/{page}.py").run()
        assert not app.exception and not app.error, page
        words = " ".join(text.value for text in (*app.markdown, *app.info, *app.warning))
        assert "same prediction" not in words and "one prediction" not in words, page
    assert len(app.get("plotly_chart")) == len(scorecard.model.gp_.terms)


def test_a_scale_trains_a_model_that_every_page_shows_in_points(store, scorecard, loans):
    app = show(run=add_run(store, scorecard, loans.drop(columns=["grade", "loss"])).id)
    field(app.number_input, "Base score").set_value(700)
    field(app.radio, "high score").set_value("bad")
    press(app, "Train on this scale")
    worker.work(store.home)
    (run,) = (run for run in store.own_runs() if run.name.endswith("in points"))
    app = show(run=run.id)
    assert "A score of 700 means odds of 50 to 1 on &quot;bad&quot;" in card_on(app)
    assert any("against the same scorecard without them" in text.value for text in app.caption)
    for page in ("simplify", "performance", "decisions", "monitoring", "tuning", "train", "trees"):
        app.switch_page(f"../pages/{page}.py").run()
        assert not app.exception and not app.error, page


def test_train_shapes_the_card_and_another_preset_takes_the_shape_off(store, loans):
    store.new_draft("loans.csv", loans.to_csv(index=False).encode()).update(target="outcome")
    app = show("train")
    field(app.radio, "matters most").set_value("scorecard").run()
    field(app.toggle, "whole points").set_value(True).run()
    field(app.number_input, "Most terms").set_value(3)
    field(app.multiselect, "own bands").set_value(["age"]).run()
    assert '"age" has 0 band edges' in press(app, "Start training").error[0].value
    field(app.text_input, "each band of age").set_value("30,45, 60").run()
    press(app, "Start training")
    (run,) = store.own_runs()
    assert (run.recipe.parameters.max_terms, run.recipe.parameters.scaling.label) == (3, "good")
    assert run.recipe.settings["bands"] == {"age": ["30", "45", "60"]}
    app = show("train")
    field(app.radio, "matters most").set_value("accurate").run()
    assert not press(app, "Start training").error


def test_train_takes_directions_in_plain_words_and_refuses_bad_ones(store, loans):
    store.new_draft("loans.csv", loans.to_csv(index=False).encode()).update(target="outcome")
    app = show("train")
    field(app.multiselect, "one way only").set_value(["income", "sex"]).run()
    assert 'No direction is picked for "income"' in press(app, "Start training").error[0].value
    income = field(app.radio, "income")
    assert income.options[0] == 'never raises the chance that outcome is "bad"'
    income.set_value(1)
    field(app.radio, "sex").set_value(-1)
    field(app.multiselect, "Pick every label").set_value(["male"])
    assert 'leaves out "female"' in press(app, "Start training").error[0].value
    field(app.multiselect, "Pick every label").set_value(["male", "female"])
    field(app.radio, "matters most").set_value("accurate")
    assert "Only the presets" in press(app, "Start training").error[0].value
    assert store.own_runs() == []

    field(app.radio, "matters most").set_value("scorecard").run()
    press(app, "Start training")
    (run,) = store.own_runs()
    assert run.recipe.settings["monotonic_cst"] == {"income": 1, "sex": -1}
    assert run.recipe.settings["level_order"] == {"sex": ["male", "female"]}
    without = store.retrain(run, run.recipe.dropping(["sex"])).recipe.settings
    assert (without["monotonic_cst"], without.get("level_order")) == ({"income": 1}, None)


@pytest.fixture
def bent(binary, loans):
    """The young and the old do badly, and the direction on income is the wrong way round."""
    is_bad = ((loans["age"] - 45).abs() > 18) | (loans["income"] < 20_000)
    loans = loans.assign(outcome=np.where(is_bad ^ (np.arange(800) % 9 == 0), "yes", "no"))
    model = NeuralTreeClassifier("scorecard", monotonic_cst={"income": 1})
    return binary._replace(model=model.fit(binary.X, loans["outcome"][:600])), loans


def test_the_overview_offers_a_direction_for_a_turn_and_warns_of_a_wrong_one(store, bent):
    app = show(run=add_run(store, *bent).id)
    assert 'go against the direction set for "income"' in app.warning[0].value
    assert any("falls as age goes from" in text.value for text in app.markdown)
    assert field(app.button, "Retrain with").disabled
    field(app.radio, "**age**").set_value(-1).run()
    press(app, "Retrain with these directions")
    assert store.own_runs()[0].recipe.settings["monotonic_cst"] == {"income": 1, "age": -1}


@pytest.mark.parametrize("is_upload", [True, False])
def test_the_preset_and_directions_outlast_a_reload(store, binary, loans, is_upload):
    run = add_run(store, binary, loans).id
    if is_upload:
        store.new_draft("loans.csv", loans.to_csv(index=False).encode()).update(target="outcome")
    app = show("train", run=run)
    field(app.radio, "What matters most").set_value("scorecard").run()
    field(app.multiselect, "push one way").select("age").run()
    field(app.radio, "**age**").set_value(1).run()
    press(show("train", run=run), "Start training")
    settings = store.own_runs()[0].recipe.settings
    assert (settings["preset"], settings["monotonic_cst"]) == ("scorecard", {"age": 1})


@pytest.mark.parametrize("name", ["binary", "multiclass", "regression"])
def test_the_trees_page_has_the_finding_the_terms_and_the_evidence(store, loans, name, request):
    fitted = request.getfixturevalue(name)
    app = show("trees", run=add_run(store, fitted, loans).id)
    assert "simply add up" in words(app)
    assert len(app.get("plotly_chart")) == 5 + len(fitted.model.gp_.terms)
    evidence, *information, unused = (table.value for table in app.dataframe)
    assert bool(information) == ("WoE" in evidence) == (name == "binary")
    assert {"Standard error", "Nearest rows", "Predicted"} < set(evidence)
    assert "loan_id" in unused["column"].tolist()
